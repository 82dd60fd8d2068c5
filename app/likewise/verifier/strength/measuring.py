"""Measure how many deliberate faults in the old code the cases notice, and add cases for those they miss."""

import heapq
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from zlib import crc32

from likewise.base.values import JsonText
from likewise.compare.evidence import Case, Mutant, Strength
from likewise.spec.claims import Spec
from likewise.verifier.harness.cases import CaseSet
from likewise.verifier.oracle import Oracle, Progress, silent
from likewise.verifier.search.refusals import Refusals
from likewise.verifier.strength.gaps import GapSearch
from likewise.verifier.strength.mutant_runs import SEARCH, MutantBatch, MutantMemory, Outcome, describe
from likewise.verifier.strength.mutations import Mutation
from likewise.verifier.strength.sampling import sample

# Guards against a slow harness. The work is sized by counts, and says so if a guard ends it.
MUTANTS_S = 600.0
SEARCH_S = 180.0

# Most mutants die in the first batch, so a large cases file is run whole for survivors only.
_BATCH_ENDS = (200, 2000, 20_000)
_TRIES_A_MUTANT = 4
_KILLERS_NAMED = 5

Propose = Callable[[list[Mutant]], list[JsonText]]


def measure(oracle: Oracle, spec: Spec, propose: Propose | None = None, progress: Progress = silent) -> Strength:
    """`spec` is grounded, or empty. `propose` is called at most once, with the survivors that derived inputs leave."""
    verify = oracle.project.config.verify
    if not verify.mutants or not verify.may_experiment or oracle.baseline.faults:
        return Strength()
    measuring = _Measuring(oracle, progress)
    measuring.run_mutants(sample(oracle.project, oracle.task, spec, oracle.base))
    measuring.derive_cases()
    if propose and (survivors := measuring.survivors()):
        measuring.try_inputs(propose([measuring.describe(mutation) for mutation in survivors]))
    return measuring.result()


class _Measuring:
    def __init__(self, oracle: Oracle, progress: Progress) -> None:
        self._progress = progress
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

    def run_mutants(self, order: Iterable[Mutation]) -> None:
        limit, deadline = self._oracle.project.config.verify.mutants, time.monotonic() + MUTANTS_S
        for mutation in islice(order, limit * _TRIES_A_MUTANT):
            if len(self._killers) == limit:
                break
            if time.monotonic() > deadline:
                self._timed_out = True
                break
            self._progress("Mutants", len(self._killers), limit)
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
        return GapSearch(self._oracle, self._refusals, self._progress)

    def derive_cases(self) -> None:
        unsearched = []
        for mutation in self.survivors() if self._batches else ():
            if (known := self._memory.get(SEARCH, mutation)) is None:
                unsearched.append(mutation)
            elif known.generated:
                self._keep({mutation: known.generated[0]})
        if not unsearched or not self._batches[0].expected:
            return
        found = self._search.derive(unsearched, self._killers, SEARCH_S)
        self._timed_out |= self._search.timed_out
        self._keep(found)
        if not self._timed_out:
            for mutation in unsearched:
                self._memory.put(SEARCH, mutation, Outcome(generated=[found[mutation]] if mutation in found else []))

    def try_inputs(self, inputs: list[JsonText]) -> None:
        if inputs and self._batches:
            found = self._search.try_inputs(self.survivors(), inputs, MUTANTS_S)
            self._keep(found)
            for mutation, case in found.items():
                self._memory.put(SEARCH, mutation, Outcome(generated=[case]))

    def _keep(self, found: dict[Mutation, Case]) -> None:
        for mutation, case in found.items():
            self._killers[mutation] = [case.id]
            self._generated[case.id] = case

    def describe(self, mutation: Mutation) -> Mutant:
        return describe(self._oracle.read_source(mutation.path), mutation, self._killers[mutation])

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
