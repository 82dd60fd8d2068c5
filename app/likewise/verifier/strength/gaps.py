"""Search for inputs that kill surviving mutants, and keep the few that are needed."""

import time
from collections.abc import Mapping, Sequence
from decimal import Decimal
from random import Random
from typing import Any, NamedTuple

from likewise.base.errors import BadInput
from likewise.base.json_text import canonical_json, dump_json
from likewise.base.values import JsonText, digest
from likewise.compare.evidence import Case
from likewise.project.config_fields import command_words
from likewise.verifier.oracle import Oracle
from likewise.verifier.search.constants import Constants
from likewise.verifier.search.documents import as_number, load, slot_of, walk
from likewise.verifier.search.quantities import Aim
from likewise.verifier.search.shape import Shape
from likewise.verifier.search.variations import Variations
from likewise.verifier.strength.mutant_runs import MutantBatch, Refusals, kind_of
from likewise.verifier.strength.mutations import Mutation

MAX_INPUT_CHARS = 20_000  # a larger input is not varied
MAX_PROPOSALS = 200

_ROUND_SIZES = (200, 400, 800, 1000, 1000, 1000, 1000, 1000)
_PACE_SIZES = (16, 150)
_DRY_ROUNDS = 3  # so many in a row without a kill end the search
_ROUND_CHARS = 1_000_000
_MOST_SEEDS = 200


class _Parent(NamedTuple):
    document: Any
    results: list[Decimal]


def generated_case(text: JsonText) -> Case:
    """The id depends on the input alone, so it is the same on every machine and in every run."""
    return Case(id=f"generated-{digest(text)[:12]}", input=text, origin="generated")


class GapSearch:
    """Each round varies the inputs known so far. Those that kill, or get a new kind of answer, are varied next."""

    def __init__(self, oracle: Oracle, refusals: Refusals, real: MutantBatch) -> None:
        self._oracle = oracle
        self._refusals = refusals
        self._real = real
        self._deadline = 0.0
        self._random = Random(0)
        self._real_errors = {_error_kind(answer) for answer in real.expected.values()}
        self._constants = _read_constants(oracle)
        self._parents: dict[str, _Parent] = {}
        self._behaviours: set[tuple[str, Any, Any]] = set()
        self._tried = {case.input for case in real.cases}
        seeds = [case for case in real.cases if case.id in real.expected and len(case.input) <= MAX_INPUT_CHARS]
        for case in seeds[:_MOST_SEEDS]:
            self._adopt(case, real.expected[case.id])
        self._shape = Shape([parent.document for parent in self._parents.values()])
        self._variations = Variations(self._shape, self._constants, self._random)

    def derive(
        self, survivors: Sequence[Mutation], killed: Mapping[Mutation, list[str]], seconds: float
    ) -> dict[Mutation, Case]:
        found: dict[Mutation, Case] = {}
        self._deadline = time.monotonic() + seconds
        dry, seconds_a_case = 0, self._pace(seconds)
        for wanted in _ROUND_SIZES:
            left = [mutation for mutation in survivors if mutation not in found]
            # A round runs its inputs twice on the old code and once on each survivor. A slow harness gets fewer.
            affordable = 0.7 * (self._deadline - time.monotonic()) / (len(left) + 2) / seconds_a_case
            if not left or dry == _DRY_ROUNDS or not self._parents or affordable < 1:
                break
            known = {**killed, **{mutation: [case.id] for mutation, case in found.items()}}
            inputs = self._inputs(left, known, min(wanted, int(affordable)))
            batch = self._batch(inputs)
            killers = self._close(batch, left)
            if len(inputs) >= _PACE_SIZES[-1]:
                seconds_a_case = batch.seconds / len(inputs)
            found |= killers
            dry = 0 if killers else dry + 1
        return found

    def try_inputs(
        self, survivors: Sequence[Mutation], inputs: Sequence[JsonText], seconds: float
    ) -> dict[Mutation, Case]:
        """Inputs from elsewhere, such as a model, meet the same conditions as derived ones."""
        self._deadline = time.monotonic() + seconds
        return self._close(self._batch(inputs[:MAX_PROPOSALS]), survivors)

    def _pace(self, seconds: float) -> float:
        """The seconds that a case takes. In a small batch that is mostly start-up, so larger ones are timed."""
        cases, pace = self._real.cases, self._real.seconds / len(self._real.cases)
        for size in _PACE_SIZES:
            if len(cases) < size < seconds / 4 / pace:
                copies = [Case(id=f"pace-{n}", input=cases[n % len(cases)].input) for n in range(size)]
                started = time.monotonic()
                self._oracle.answers(copies)
                pace = (time.monotonic() - started) / size
        return pace

    def _inputs(self, left: list[Mutation], killed: Mapping[Mutation, list[str]], size: int) -> list[JsonText]:
        random, anyone = self._random, list(self._parents.values())
        near = {each: self._constants.numbers_near(each.path, each.line) for each in left}
        # An input that kills a mutant on a nearby line is known to reach that code.
        reaching = {
            each: [
                self._parents[id]
                for other, ids in killed.items()
                if other.path == each.path and abs(other.line - each.line) <= 2
                for id in ids
                if id in self._parents
            ]
            for each in left
        }
        inputs: list[JsonText] = []
        room = _ROUND_CHARS
        for turn in range(4 * size):
            survivor = left[turn % len(left)]
            parent = random.choice(random.choice((reaching[survivor] or anyone, anyone)))
            aim = Aim(near[survivor] if random.random() < 0.7 else self._constants.numbers, parent.results)
            document = self._variations.vary(parent.document, aim)
            text = dump_json(document)
            if text not in self._tried and len(text) <= MAX_INPUT_CHARS and not self._shape.is_nonsense(document):
                self._tried.add(text)
                inputs.append(text)
                room -= len(text)
            if len(inputs) == size or room < 0:
                break
        return inputs

    def _batch(self, inputs: Sequence[JsonText]) -> MutantBatch:
        cases = {}
        for text in inputs:
            try:
                case = generated_case(canonical_json(text))
            except BadInput:
                continue
            cases[case.id] = case
        return MutantBatch(self._oracle, self._refusals, list(cases.values()), in_any_order=True)

    def _close(self, batch: MutantBatch, survivors: Sequence[Mutation]) -> dict[Mutation, Case]:
        if not batch.cases:
            return {}
        expected = batch.expected
        cases = {case.id: case for case in batch.cases if case.id in expected and self._is_fair(expected[case.id])}
        batch.keep(cases)
        killers = {
            mutation: ids
            for mutation in survivors
            if time.monotonic() < self._deadline and (ids := batch.killers(mutation))
        }
        chosen = {mutation: cases[id] for mutation, id in self._fewest(killers, cases).items()}
        kept = self._steady(chosen, batch)
        for case in cases.values():
            if self._is_new_behaviour(expected[case.id]) or case in kept.values():
                self._adopt(case, expected[case.id])
        return kept

    def _is_fair(self, answer: JsonText) -> bool:
        """A port cannot be asked to crash like the old code on an input that no real caller sends."""
        return (
            kind_of(answer) == "output" or _error_kind(answer) in self._real_errors or self._refusals.deliberate(answer)
        )

    def _fewest(self, killers: Mapping[Mutation, list[str]], cases: Mapping[str, Case]) -> dict[Mutation, str]:
        """For each mutant one of the least odd inputs that kill it, and one already chosen if possible."""
        every = dict.fromkeys(id for ids in killers.values() for id in ids)
        oddness = {id: (self._shape.oddness(load(cases[id].input)), len(cases[id].input), id) for id in every}
        chosen: dict[Mutation, str] = {}
        for mutation, ids in sorted(killers.items(), key=lambda pair: len(pair[1])):
            best = min(ids, key=oddness.__getitem__)
            shared = [id for id in chosen.values() if id in ids]
            chosen[mutation] = shared[0] if shared else best
        return chosen

    def _steady(self, chosen: dict[Mutation, Case], batch: MutantBatch) -> dict[Mutation, Case]:
        """Those that the old code answers the same twice more, away from the inputs that they were found among."""
        if not chosen:
            return {}
        again = MutantBatch(
            self._oracle, self._refusals, list({case.id: case for case in chosen.values()}.values()), in_any_order=True
        )
        return {
            mutation: case
            for mutation, case in chosen.items()
            if batch.agree(case.id, batch.expected[case.id], again.expected.get(case.id))
        }

    def _is_new_behaviour(self, answer: JsonText) -> bool:
        """Whether some field is, for the first time, of this sign and size, this constant or this word."""
        constants = self._constants.numbers
        marks: set[tuple[str, Any, Any]] = set()
        for path, value in walk(load(answer)):
            number = as_number(value)
            if number is not None:
                marks.add(("number", slot_of(path), number if number in constants else (number > 0, number.adjusted())))
            elif isinstance(value, list):
                marks.add(("length", slot_of(path), min(len(value), 3)))
            elif not isinstance(value, dict):
                marks.add(("word", slot_of(path), str(value)[:7]))
        new = not marks <= self._behaviours and len(self._behaviours) < 400
        self._behaviours |= marks if new else set()
        return new

    def _adopt(self, case: Case, answer: JsonText) -> None:
        numbers = (as_number(value) for _, value in walk(load(answer)))
        self._parents[case.id] = _Parent(load(case.input), [number for number in numbers if number is not None][:50])


def _error_kind(answer: JsonText) -> str | None:
    error = load(answer).get("error")
    return str(error.get("kind")) if isinstance(error, dict) else None


def _read_constants(oracle: Oracle) -> Constants:
    task, base = oracle.task, oracle.base
    named = [word.removeprefix("./") for word in command_words(oracle.project.config.verify.old, task=task.name)]
    harness = [oracle.read_source(path) for path in named if path in base.files() and path not in task.source]
    return Constants([oracle.read_source(path) for path in task.source], harness)
