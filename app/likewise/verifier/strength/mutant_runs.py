"""Run one mutant on a batch of cases, say which of them notice, and cache the outcome."""

import json
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from likewise.base.text import clean, shorten
from likewise.base.values import JsonText, Value, digest
from likewise.compare.comparison import compare_answers
from likewise.compare.evidence import Case, Mutant
from likewise.verifier.harness.disk import recall, store
from likewise.verifier.oracle import Oracle
from likewise.verifier.search.refusals import DOES_NOT_LOAD, Refusals
from likewise.verifier.source.source_file import Source
from likewise.verifier.strength.mutations import Mutation

_LEAST_TIMEOUT_S = 2.0


class MutantBatch:
    """Cases with the old code's answers. A case that it answers in two ways, or not at all, kills nothing."""

    def __init__(
        self, oracle: Oracle, refusals: Refusals, cases: Sequence[Case], *, first: dict[str, JsonText] | None = None
    ) -> None:
        """Made-up cases come with their `first` answers, and must get the same in the reverse order."""
        self._oracle = oracle
        self._refusals = refusals
        self._first = first
        self.cases = cases
        self.seconds = 0.0  # that one run takes

    @cached_property
    def key(self) -> str:
        return digest([(case.id, case.input) for case in self.cases])

    @cached_property
    def expected(self) -> dict[str, JsonText]:
        first, order = self._first, self.cases[::-1]
        if first is None:
            first, order = self._oracle.answers(self.cases), self.cases
        unstable = self._oracle.baseline.unstable
        answered = [case for case in self.cases if kind_of(first.get(case.id)) != "fault" and case.id not in unstable]
        started = time.monotonic()
        second = self._oracle.answers(order)
        self.seconds = time.monotonic() - started
        return {
            case.id: first[case.id] for case in answered if self.agree(case.id, first[case.id], second.get(case.id))
        }

    def keep(self, ids: Collection[str]) -> None:
        self.expected = {id: answer for id, answer in self.expected.items() if id in ids}
        self.cases = [case for case in self.cases if case.id in ids]

    def agree(self, case_id: str, old: JsonText, new: JsonText | None) -> bool:
        if new is None or old == new:
            return old == new
        return compare_answers(case_id, old, new, self._oracle.rules).kind != "mismatch"

    def killers(self, mutation: Mutation) -> list[str] | None:
        """The cases that notice the mutant, or None if it does not run."""
        if not self.expected:
            return []
        source = self._oracle.read_source(mutation.path)
        replaced = {mutation.path: source.edited(mutation.start, mutation.before, mutation.after)}
        answers = self._run(self.cases, replaced, patience=1)
        changed = {id: answers.get(id) for id, old in self.expected.items() if not self.agree(id, old, answers.get(id))}
        if not changed:
            return []
        if self._never_ran(answers, changed):
            return None
        if wrong := [id for id, answer in changed.items() if kind_of(answer) != "fault"]:
            return wrong
        return self._stopped_by(next(case for case in self.cases if case.id in changed), replaced)

    def _run(self, cases: Sequence[Case], replaced: Mapping[str, bytes], patience: int) -> dict[str, JsonText]:
        timeout_s = min(
            max(5 * self.seconds, _LEAST_TIMEOUT_S) * patience, self._oracle.project.config.verify.timeout_s
        )
        return self._oracle.answers(cases, replaced, timeout_s)

    def _stopped_by(self, case: Case, replaced: Mapping[str, bytes]) -> list[str] | None:
        """A hang or crash kills only if it happens again, given longer: a busy machine must not look like strength."""
        answer = self._run([case], replaced, patience=2).get(case.id)
        return None if self.agree(case.id, self.expected[case.id], answer) else [case.id]

    def _never_ran(self, answers: Mapping[str, JsonText], changed: Mapping[str, JsonText | None]) -> bool:
        given = [answers[id] for id in self.expected if kind_of(answers.get(id)) != "fault"]
        # A harness may report a file that does not load as an error, or even inside its output.
        unloaded = [
            id
            for id, new in changed.items()
            if DOES_NOT_LOAD.search(new or "") and not DOES_NOT_LOAD.search(self.expected[id])
        ]
        if not given or len(unloaded) == len(changed):
            return True
        all_fail_alike = len(set(given)) == 1 and kind_of(given[0]) == "error"
        return all_fail_alike and not self._refusals.deliberate(given[0])


def describe(source: Source, mutation: Mutation, killed_by: list[str]) -> Mutant:
    return Mutant(
        path=clean(mutation.path),
        line=mutation.line,
        column=mutation.column,
        before=clean(mutation.before),
        after=clean(mutation.after),
        code=clean(shorten(source.lines[mutation.line - 1].strip(), 300)),
        killed_by=killed_by,
    )


def kind_of(answer: JsonText | None) -> str:
    """`output`, `error` or `fault`. No answer is a fault."""
    if answer is None:
        return "fault"
    if answer.startswith('{"output"'):
        return "output"
    fields = json.loads(answer, parse_int=str)
    return next((kind for kind in ("fault", "error", "output") if kind in fields), "fault")


SEARCH = "search"
_FORMAT = 2  # raise it when mutants are judged or searched differently


class Outcome(Value):
    ran: bool = True
    killed_by: list[str] = []
    generated: list[Case] = []


class MutantMemory:
    def __init__(self, oracle: Oracle) -> None:
        # Cases added since the last measuring are a batch of their own, so what the file's cases gave still holds.
        basis = replace(oracle, extra_cases=()).basis
        verify = oracle.project.config.verify
        searching = [verify.search, verify.holdout]
        self._folder = oracle.settings.cache / "mutants" / digest(_FORMAT, basis, oracle.surroundings, searching)

    def get(self, cases: str, mutation: Mutation) -> Outcome | None:
        """`cases` is a batch's key, or SEARCH."""
        return recall(self._path(cases, mutation), Outcome)

    def put(self, cases: str, mutation: Mutation, outcome: Outcome) -> None:
        store(self._path(cases, mutation), outcome.model_dump_json().encode())

    def _path(self, cases: str, mutation: Mutation) -> Path:
        return self._folder / f"{digest(cases, mutation)}.json"
