"""Which planted faults in the old code say nothing for the new code, although a case notices them."""

from collections.abc import Sequence

from likewise.compare.evidence import Case, Evidence, Mutant, Strength, Waiver
from likewise.verifier.oracle import Oracle
from likewise.verifier.search.refusals import Refusals
from likewise.verifier.strength.mutant_runs import MutantBatch, MutantMemory, Outcome
from likewise.verifier.strength.mutations import mutations


def with_unproven(oracle: Oracle, strength: Strength, waivers: Sequence[Waiver], evidence: Evidence) -> Evidence:
    """A mutant is unproven if a waived case notices it, or if no case that was compared does.

    A mutant lists only a few of its killers, so the waived cases are run on each.
    """
    if evidence.verdict != "pass":
        return evidence
    cases = oracle.cases.plus(strength.generated)
    waived = []
    if evidence.counts.waived:
        named = {case_id for waiver in waivers for case_id in waiver.cases}
        waived = [cases.case(case_id) for case_id in cases.inputs if case_id in named]
    killed = [mutant for mutant in strength.mutants if mutant.killed_by]
    unproven = [mutant for mutant in killed if cases.inputs.keys().isdisjoint(mutant.killed_by)]
    if waived:
        unproven += _noticed_by(oracle, waived, killed)
    return evidence.model_copy(update={"unproven": unproven})


def _noticed_by(oracle: Oracle, cases: Sequence[Case], mutants: Sequence[Mutant]) -> list[Mutant]:
    """Where it cannot be told, the mutant counts as noticed."""
    batch, memory, ids = MutantBatch(oracle, Refusals(oracle), cases), MutantMemory(oracle), {each.id for each in cases}
    known = {
        (path, each.line, each.column, each.before, each.after): each
        for path in {mutant.path for mutant in mutants}
        for each in mutations(oracle.read_source(path))
    }

    def is_noticed(mutant: Mutant) -> bool:
        mutation = known.get((mutant.path, mutant.line, mutant.column, mutant.before, mutant.after))
        if mutation is None or not ids.isdisjoint(mutant.killed_by):
            return True
        outcome = memory.get(batch.key, mutation)
        if outcome is None:
            killers = batch.killers(mutation)
            outcome = Outcome(ran=killers is not None and bool(batch.expected), killed_by=killers or [])
            if outcome.ran:
                memory.put(batch.key, mutation, outcome)
        return bool(outcome.killed_by) or not outcome.ran

    return list(filter(is_noticed, mutants))
