"""Measure how many deliberate faults in the old code the cases notice, and add cases for those they miss."""

import heapq
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from zlib import crc32

from likewise.base.text import clean, shorten
from likewise.base.values import JsonText
from likewise.compare.evidence import Case, Mutant, Strength
from likewise.spec.claims import Spec
from likewise.verifier.harness.cases import CaseSet
from likewise.verifier.oracle import Oracle, Progress, silent
from likewise.verifier.strength.gaps import GapSearch
from likewise.verifier.strength.mutant_runs import SEARCH, MutantBatch, MutantMemory, Outcome, Refusals
from likewise.verifier.strength.mutations import Mutation
from likewise.verifier.strength.sampling import sample

MUTANTS_S = 600.0
SEARCH_S = 300.0
SEARCH_S_A_MUTANT = 1.0

# Most mutants die in the first batch, so a large cases file is run whole for survivors only.
_BATCH_ENDS = (200, 2000, 20_000)
_TRIES_A_MUTANT = 4
_KILLERS_NAMED = 5

Propose = Callable[[list[Mutant]], list[JsonText]]


def measure(oracle: Oracle, spec: Spec, propose: Propose | None = None, progress: Progress = silent) -> Strength:
    """`spec` is grounded, or empty. `propose` is called at most once, with the survivors that derived inputs leave."""
    if not oracle.project.config.verify.mutants:
        return Strength()
    if oracle.baseline.faults:
        return Strength()
    measuring = _Measuring(oracle)
    measuring.run_mutants(sample(oracle.project, oracle.task, spec, oracle.base), progress)
    measuring.derive_cases()
    if propose and (survivors := measuring.survivors()):
        measuring.try_inputs(propose([measuring.describe(mutation) for mutation in survivors]))
    return measuring.result()


class _Measuring:
    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self._refusals = Refusals(oracle)
        self._memory = MutantMemory(oracle)
        added = list(map(oracle.cases.case, islice(oracle.cases.inputs, len(oracle.filed_cases.inputs), None)))
        groups = [*_in_batches(oracle.filed_cases), added]
        self._batches = [MutantBatch(oracle, self._refusals, cases) for cases in groups if cases]
        self._killers: dict[Mutation, list[str]] = {}
        self._generated: dict[str, Case] = {}
        self._discarded = 0
        self._timed_out = False

    def run_mutants(self, order: Iterable[Mutation], progress: Progress) -> None:
        limit, deadline = self._oracle.project.config.verify.mutants, time.monotonic() + MUTANTS_S
        for mutation in islice(order, limit * _TRIES_A_MUTANT):
            if len(self._killers) == limit:
                break
            if time.monotonic() > deadline:
                self._timed_out = True
                break
            progress("Mutants", len(self._killers), limit)
            outcome = self._outcome(mutation)
            if outcome.ran:
                self._killers[mutation] = outcome.killed_by
            else:
                self._discarded += 1
        # A cited file outside the source may be one that the old code never loads, such as the new schema.
        loaded = {*self._oracle.task.source, *(mutation.path for mutation, ids in self._killers.items() if ids)}
        self._killers = {mutation: ids for mutation, ids in self._killers.items() if mutation.path in loaded}

    def _outcome(self, mutation: Mutation) -> Outcome:
        for batch in self._batches:
            if (outcome := self._memory.get(batch.key, mutation)) is None:
                killers = batch.killers(mutation)
                outcome = Outcome(ran=killers is not None, killed_by=(killers or [])[:_KILLERS_NAMED])
                if batch.expected:
                    self._memory.put(batch.key, mutation, outcome)
            if outcome.killed_by or not outcome.ran:
                return outcome
        return Outcome()

    def survivors(self) -> list[Mutation]:
        return sorted(mutation for mutation, killers in self._killers.items() if not killers)

    @cached_property
    def _search(self) -> GapSearch:
        return GapSearch(self._oracle, self._refusals, self._batches[0])

    def derive_cases(self) -> None:
        unsearched = []
        for mutation in self.survivors() if self._batches else ():
            if (known := self._memory.get(SEARCH, mutation)) is None:
                unsearched.append(mutation)
            elif known.generated:
                self._keep({mutation: known.generated[0]})
        if not unsearched or not self._batches[0].expected:
            return
        # The search takes about as long as the user allowed for mutants: a few are quick, and many are thorough.
        limit = self._oracle.project.config.verify.mutants
        seconds = min(SEARCH_S, limit * max(SEARCH_S_A_MUTANT, 1.5 * self._batches[0].seconds))
        found = self._search.derive(unsearched, self._killers, seconds)
        self._keep(found)
        for mutation in set(unsearched).difference(found):
            self._memory.put(SEARCH, mutation, Outcome())

    def try_inputs(self, inputs: list[JsonText]) -> None:
        if inputs and self._batches:
            self._keep(self._search.try_inputs(self.survivors(), inputs, MUTANTS_S))

    def _keep(self, found: dict[Mutation, Case]) -> None:
        for mutation, case in found.items():
            self._killers[mutation] = [case.id]
            self._generated[case.id] = case
            self._memory.put(SEARCH, mutation, Outcome(generated=[case]))

    def describe(self, mutation: Mutation) -> Mutant:
        line = self._oracle.read_source(mutation.path).lines[mutation.line - 1]
        return Mutant(
            path=clean(mutation.path),
            line=mutation.line,
            before=clean(mutation.before),
            after=clean(mutation.after),
            code=clean(shorten(line.strip(), 300)),
            killed_by=self._killers[mutation],
        )

    def result(self) -> Strength:
        return Strength(
            mutants=[self.describe(mutation) for mutation in sorted(self._killers)],
            discarded=self._discarded,
            generated=[case for _, case in sorted(self._generated.items())],
            timed_out=self._timed_out,
        )


def _in_batches(cases: CaseSet) -> list[list[Case]]:
    """Each batch is a seeded sample of the whole file, in the file's order."""
    drawn = heapq.nsmallest(_BATCH_ENDS[-1], enumerate(cases.inputs), key=lambda numbered: crc32(numbered[1].encode()))
    bounds = zip((0, *_BATCH_ENDS), _BATCH_ENDS, strict=False)
    return [[cases.case(id) for _, id in sorted(drawn[start:end])] for start, end in bounds]
