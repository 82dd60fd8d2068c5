"""Search for inputs that kill surviving mutants, and keep the few that are needed."""

import time
from collections.abc import Mapping, Sequence
from decimal import Decimal

from likewise.base.errors import BadInput
from likewise.base.json_text import canonical_json
from likewise.base.values import JsonText, digest
from likewise.compare.evidence import Case
from likewise.project.verify_config import DEFAULT_SEARCH
from likewise.verifier.oracle import Oracle, Progress
from likewise.verifier.search.domain import Domain
from likewise.verifier.search.oddities import extremes, strangeness
from likewise.verifier.search.population import MadeUp
from likewise.verifier.search.refusals import Refusals
from likewise.verifier.search.rings import Rings
from likewise.verifier.search.rounds import Avoidance, answers_of_old
from likewise.verifier.strength.mutant_runs import MutantBatch
from likewise.verifier.strength.mutations import Mutation

MAX_PROPOSALS = 200

# As shares of `verify.search`, so that a slow harness needs only the one setting.
_ROUND_SHARES = (0.1, 0.2, 0.4, 0.5, 0.5, 0.5, 0.5, 0.5)
_DRY_ROUNDS = 3  # so many in a row without a kill end the search


def generated_case(text: JsonText) -> Case:
    """The id depends on the input alone, so it is the same on every machine and in every run."""
    return Case(id=f"generated-{digest(text)[:12]}", input=text, origin="generated")


class GapSearch:
    """Each round varies the inputs known so far. Those that kill, or get a new kind of answer, are varied next.

    Nothing derives from a held-out case, because a coder may see the cases that are made here.
    """

    def __init__(self, oracle: Oracle, refusals: Refusals, progress: Progress) -> None:
        self._oracle = oracle
        self._refusals = refusals
        self._progress = progress
        self._deadline = 0.0
        self._domain = Domain(oracle)
        self._rings = Rings(oracle, self._domain, (), ())
        self._avoidance = Avoidance(self._domain)
        self._population = self._domain.population(oracle.held_out)
        self._texts = {seed.source: seed.text for seed in reversed(self._population.seeds)}  # by case id
        self.timed_out = False

    def derive(
        self, survivors: Sequence[Mutation], killed: Mapping[Mutation, list[str]], guard_s: float
    ) -> dict[Mutation, Case]:
        found: dict[Mutation, Case] = {}
        self._deadline = time.monotonic() + guard_s
        size = min(self._oracle.project.config.verify.search or self._oracle.default_search_size, DEFAULT_SEARCH)
        dry = 0
        for number, share in enumerate(_ROUND_SHARES):
            left = [mutation for mutation in survivors if mutation not in found]
            if not left or dry == _DRY_ROUNDS or self.timed_out or self._is_late():
                break
            self._progress("Cases for surviving mutants", len(found), len(survivors))
            known = {**killed, **{mutation: [case.id] for mutation, case in found.items()}}
            count = int(share * size) + 1
            inputs = self._population.by_kind(count)
            if number < 2:
                inputs += self._population.edges((count - len(inputs)) // 2)
            approaches = [self._approach(each, known) for each in left]
            if number >= 2:
                constants = list(dict.fromkeys(constant for near, _ in approaches for constant in near))
                inputs += self._population.balanced(constants, (count - len(inputs)) // 2)
            inputs += self._population.varied(count - len(inputs), approaches)
            killers = self._close([each for each in inputs if self._is_modest(each)], left)
            found |= killers
            dry = 0 if killers else dry + 1
        return found

    def try_inputs(
        self, survivors: Sequence[Mutation], inputs: Sequence[JsonText], guard_s: float
    ) -> dict[Mutation, Case]:
        """Inputs from elsewhere, such as a model, meet the same conditions as derived ones."""
        self._deadline = time.monotonic() + guard_s
        proposed = []
        for proposal in inputs[:MAX_PROPOSALS]:
            try:
                text = canonical_json(proposal)
            except BadInput:
                continue
            proposed += self._domain.proposed(text)
        return self._close(list(filter(self._is_modest, proposed)), survivors)

    def _is_late(self) -> bool:
        is_late = time.monotonic() >= self._deadline
        self.timed_out |= is_late
        return is_late

    def _is_modest(self, made: MadeUp) -> bool:
        """A generated case binds every port for good, so it has no oddity, and no number that only tests limits."""
        sorts = [sort for _, sort in extremes(self._domain.shape, made.document)]
        return sorts.count("large") + sorts.count("vast") < 2 and not self._domain.oddities(made.document)

    def _approach(
        self, survivor: Mutation, killed: Mapping[Mutation, list[str]]
    ) -> tuple[Sequence[Decimal], list[JsonText]]:
        """The constants of its line, and the inputs that reach it: they kill a mutant on a line nearby."""
        nearby = [
            ids for other, ids in killed.items() if other.path == survivor.path and abs(other.line - survivor.line) <= 2
        ]
        reaching = [self._texts[case_id] for ids in nearby for case_id in ids if case_id in self._texts]
        return self._domain.constants.numbers_near(survivor.path, survivor.line), reaching

    def _close(self, inputs: Sequence[MadeUp], survivors: Sequence[Mutation]) -> dict[Mutation, Case]:
        # The same inputs run once more on the old code and once on each survivor, and all of that must fit the guard.
        limit = time.monotonic() + (self._deadline - time.monotonic()) / (len(survivors) + 2)
        answers, cut_short = answers_of_old(self._oracle, inputs, self._avoidance, limit)
        fair = [each for each in inputs if each.text in answers and self._rings.binds(answers[each.text])]
        made = {generated_case(each.text).id: each for each in fair}
        cases = {case_id: generated_case(each.text) for case_id, each in made.items()}
        first = {case_id: answers[each.text] for case_id, each in made.items()}
        batch = MutantBatch(self._oracle, self._refusals, list(cases.values()), first=first)
        batch.keep(batch.expected)
        killers = {}
        for mutation in survivors:
            if batch.cases and not self._is_late():
                killers[mutation] = batch.killers(mutation) or []
        self.timed_out |= cut_short
        chosen = {mutation: cases[case_id] for mutation, case_id in self._fewest(killers, made).items()}
        kept = self._steady(chosen, batch)
        for case in batch.cases:
            answer = batch.expected[case.id]
            if made[case.id].source and (self._population.is_new_kind(answer) or case in kept.values()):
                self._population.adopt(made[case.id], answer)
                self._texts[case.id] = case.input
        return kept

    def _fewest(self, killers: Mapping[Mutation, list[str]], made: Mapping[str, MadeUp]) -> dict[Mutation, str]:
        """For each mutant one of the least strange inputs that kill it, and one already chosen if possible."""
        every = dict.fromkeys(id for ids in killers.values() for id in ids)
        rank = {id: (strangeness(self._domain.shape, made[id].document), len(made[id].text), id) for id in every}
        chosen: dict[Mutation, str] = {}
        for mutation, ids in sorted(killers.items(), key=lambda pair: len(pair[1])):
            shared = [id for id in chosen.values() if id in ids]
            if shared:
                chosen[mutation] = shared[0]
            elif ids:
                chosen[mutation] = min(ids, key=rank.__getitem__)
        return chosen

    def _steady(self, chosen: dict[Mutation, Case], batch: MutantBatch) -> dict[Mutation, Case]:
        """Those that the old code answers the same twice more, away from the inputs that they were found among."""
        if not chosen:
            return {}
        cases = list({case.id: case for case in chosen.values()}.values())
        again = MutantBatch(self._oracle, self._refusals, cases, first=self._oracle.answers(cases))
        return {
            mutation: case
            for mutation, case in chosen.items()
            if batch.agree(case.id, batch.expected[case.id], again.expected.get(case.id))
        }
