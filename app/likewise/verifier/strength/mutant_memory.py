"""What each mutant came to, kept on disk under a digest of all that it depends on."""

from dataclasses import replace
from pathlib import Path

from likewise.base.values import Value, digest
from likewise.compare.evidence import Case
from likewise.verifier.harness.disk import recall, store
from likewise.verifier.oracle import Oracle
from likewise.verifier.strength.mutations import Mutation

SEARCH = "search"
_FORMAT = 1  # raise it when mutants are judged or searched differently


class Outcome(Value):
    ran: bool = True
    killed_by: list[str] = []
    generated: list[Case] = []


class MutantMemory:
    def __init__(self, oracle: Oracle) -> None:
        # Cases added since the last measuring are a batch of their own, so what the file's cases gave still holds.
        basis = replace(oracle, extra_cases=()).basis
        self._folder = oracle.settings.cache / "mutants" / digest(_FORMAT, basis, oracle.surroundings)

    def get(self, cases: str, mutation: Mutation) -> Outcome | None:
        """`cases` is a batch's key, or SEARCH."""
        return recall(self._path(cases, mutation), Outcome)

    def put(self, cases: str, mutation: Mutation, outcome: Outcome) -> None:
        store(self._path(cases, mutation), outcome.model_dump_json().encode())

    def _path(self, cases: str, mutation: Mutation) -> Path:
        return self._folder / f"{digest(cases, mutation)}.json"
