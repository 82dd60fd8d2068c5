"""After the cases agree, make up inputs and look for one on which the old and the new code differ."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from likewise.base.errors import BadInput
from likewise.base.json_text import canonical_json, surely_same
from likewise.base.text import counted
from likewise.base.values import JsonText
from likewise.compare.answers import read_reply, substance
from likewise.compare.evidence import Counterexample, Mutant, Search
from likewise.compare.rules import scope_of
from likewise.infra.git.tree import Tree
from likewise.verifier.oracle import Oracle, Progress, spread
from likewise.verifier.search.counterexamples import Group, Groups
from likewise.verifier.search.domain import Domain
from likewise.verifier.search.population import MAX_INPUT_CHARS, MadeUp, Population
from likewise.verifier.search.rings import Rings
from likewise.verifier.search.rounds import Rounds, TriedInput
from likewise.verifier.search.sides import PACE_CASES, Sides, opened
from likewise.verifier.source.source_file import Source
from likewise.verifier.strength.gaps import MAX_PROPOSALS
from likewise.verifier.strength.measuring import Propose
from likewise.verifier.strength.unexercised import PortMutants

# Guards against a slow harness. A count that the user chose gets longer than the default does.
DEFAULT_GUARD_S = 120.0
STATED_GUARD_S = 1800.0
_SETTLING_S = 60.0
_LARGEST_ROUND = 2000
_SMALL_SEARCH = 20  # so few inputs mean a harness that is slow to start, so they all go in one round
_HELD_OUT_SHARE = 0.2
_KEPT_CHARS = 4_000_000  # of inputs and answers, for the mutants of the new code


@dataclass(frozen=True)
class SearchRequest:
    tree: Tree  # as the new side sees it
    new_code: Sequence[Source]
    hidden: Collection[str]  # the held-out cases
    visible_only: bool
    ruled_out: Collection[str]
    waived_paths: Collection[str]
    agreed: dict[JsonText, JsonText]  # some real inputs, with the answer that both sides give
    propose: Propose | None
    progress: Progress


@dataclass
class SearchResult:
    search: Search
    found: list[Counterexample] = field(default_factory=list)
    held_out: list[Counterexample] = field(default_factory=list)  # plausible too, but derived from held-out cases
    unusual: list[Counterexample] = field(default_factory=list)
    unexercised: list[Mutant] = field(default_factory=list)
    substantial: bool = False  # the sides agreed on inputs with real and differing results


def search_for_differences(oracle: Oracle, request: SearchRequest) -> SearchResult:
    with opened(oracle, request.tree) as sides:
        return _Search(oracle, request, sides).run()


class _Search:
    def __init__(self, oracle: Oracle, request: SearchRequest, sides: Sides) -> None:
        self._oracle = oracle
        self._request = request
        self._sides = sides
        verify = oracle.project.config.verify
        self._size = oracle.search_size
        self._guard_s = DEFAULT_GUARD_S if verify.search is None else STATED_GUARD_S
        self._domain = Domain(oracle, request.new_code)
        self._rings = Rings(oracle, self._domain, request.ruled_out, request.waived_paths)
        self._groups = Groups(self._domain, self._rings)
        self._rounds = Rounds(sides, self._domain, time.monotonic() + self._guard_s)
        self._visible = self._domain.population(request.hidden)
        self._held: Population | None = None
        if request.hidden and not request.visible_only:
            self._held = self._domain.population(request.hidden, of_hidden=True)
        self._tried = 0
        self._faults = 0
        self._full_answers: set[JsonText] = set()
        self._agreed = dict(request.agreed)
        self._room = _KEPT_CHARS

    def run(self) -> SearchResult:
        if self._size > _SMALL_SEARCH:
            seeds = [seed.text for seed in self._visible.seeds]
            self._sides.both(lambda side: side.learn_pace(spread(seeds, PACE_CASES)))
        left_out = self._explore()
        self._rounds.deadline = time.monotonic() + _SETTLING_S
        groups = self._settle()
        unexercised: list[Mutant] = []
        if not self._request.visible_only and not left_out and all(group.ring.why for group in groups):
            mutants = PortMutants(self._oracle, self._request.tree, self._request.new_code, self._sides.new.patience_s)
            mutants.run(self._agreed, self._request.progress)
            self._try_proposals(mutants)
            known = {group.ring for group in groups}
            groups += [group for group in self._settle() if group.ring not in known]
            unexercised, left_out = mutants.survivors(), mutants.left_out
        return self._result(groups, unexercised, left_out)

    def _explore(self) -> str:
        """Try as many inputs as the config asks for. The result says why not, if that could not be done."""
        rounds, number = self._rounds, 0
        while self._tried < self._size:
            self._request.progress("Search", self._tried, self._size)
            inputs = self._round(number)
            before = self._tried
            self._take(rounds.run(inputs))
            tried = f"The search ended after {self._tried:,} of {counted(self._size, 'input')}"
            if rounds.stopped:
                return f"{tried}, because {rounds.stopped}."
            if rounds.out_of_time and self._tried < self._size:
                return f"{tried}, at its time limit of {self._guard_s:g} s. Set `verify.search` to a count that fits."
            if self._tried == before and number >= 2:
                break
            number += 1
        if not self._tried and self._visible.too_large:
            return f"No input was made up, because every case is longer than {MAX_INPUT_CHARS:,} characters."
        return ""

    def _round(self, number: int) -> list[MadeUp]:
        """First what the kind makes, then each field's edges, then vast numbers, and changes at random for the rest."""
        size = min(self._size - self._tried, _LARGEST_ROUND)
        if number < 2 and self._size > _SMALL_SEARCH:
            size = min(size, self._size * 35 // 100 + 1)
        inputs: list[MadeUp] = []
        shares = [(self._held, int(size * _HELD_OUT_SHARE)), (self._visible, size)]
        for population, wanted in shares:
            if population is None:
                continue
            inputs += population.by_kind(wanted - len(inputs))
            share = wanted - len(inputs)
            if number == 0:
                odd = population.odd(share // 7)
                inputs += [*population.edges(share - len(odd)), *odd]
            elif number == 1:
                inputs += population.vast(share // 12)
            inputs += population.varied(wanted - len(inputs))
        return inputs

    def _take(self, trials: Sequence[TriedInput]) -> None:
        self._tried += len(trials)
        for trial in trials:
            made, old, new, _ = trial
            if old.startswith('{"fault"'):
                self._faults += 1
                continue
            differs = old != new and not surely_same(old, new) and self._groups.add(trial)
            if not differs and self._room > 0:
                self._agreed[made.text] = new
                self._room -= len(made.text) + len(new)
            population = self._held if made.held_out and self._held else self._visible
            if made.source and population.is_new_kind(old) and self._rings.is_fair(made.document, old):
                population.adopt(made, old)
                if len(self._full_answers) < 2 and self._is_full(old):
                    self._full_answers.add(old)

    def _is_full(self, answer: JsonText) -> bool:
        return substance(read_reply(answer), scope_of(self._oracle.rules)) == "full"

    def _settle(self) -> list[Group]:
        request = self._request
        return self._groups.settle(self._rounds, lambda: opened(self._oracle, request.tree, self._sides), self._size)

    def _try_proposals(self, mutants: PortMutants) -> None:
        survivors = mutants.survivors()
        if not survivors or self._request.propose is None:
            return
        inputs = []
        for proposal in self._request.propose(survivors)[:MAX_PROPOSALS]:
            try:
                text = canonical_json(proposal)
            except BadInput:
                continue
            if len(text) <= MAX_INPUT_CHARS:
                inputs += self._domain.proposed(text)
        self._rounds.deadline = time.monotonic() + self._guard_s
        trials = self._rounds.run(inputs)
        self._take(trials)
        mutants.run({each.made.text: each.new for each in trials}, self._request.progress)

    def _result(self, groups: list[Group], unexercised: list[Mutant], left_out: str) -> SearchResult:
        complete = not left_out
        if self._rounds.unanswered:
            slow = (
                f"The old code did not answer {counted(self._rounds.unanswered, 'made-up input')} in time, so values "
                "like theirs were left out. `verify.inputs` can state the limits of what occurs."
            )
            left_out = f"{left_out} {slow}".strip()
        if 2 * self._faults > self._tried:
            refused = (
                f"The old harness could not run {self._faults:,} of {counted(self._tried, 'made-up input')}. "
                "State what can occur in `verify.inputs`, so that the search spends its inputs there."
            )
            left_out = f"{left_out} {refused}".strip()
        if self._groups.unstable:
            unstable = "The old code differs from itself on some made-up inputs, so differences there were left out."
            left_out = f"{left_out} {unstable}".strip()
        search = Search(tried=self._tried, complete=complete, left_out=left_out)
        result = SearchResult(search, unexercised=unexercised)
        result.substantial = len(self._full_answers) > 1
        visible = {seed.source: self._domain.documents[seed.source] for seed in self._visible.seeds}
        for group in groups:
            counterexample = self._groups.counterexample(group, visible)
            if group.ring.why:
                result.unusual.append(counterexample)
            elif group.best.made.held_out:
                result.held_out.append(counterexample)
            else:
                result.found.append(counterexample)
        return result
