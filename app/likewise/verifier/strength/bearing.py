"""Which claims an input bears on, found by running it and not by asking a model."""

import time
from collections import Counter
from collections.abc import Sequence

from likewise.compare.evidence import Case
from likewise.spec.claims import Claim, Spec
from likewise.verifier.oracle import Oracle
from likewise.verifier.search.refusals import Refusals
from likewise.verifier.strength.mutant_runs import MutantBatch
from likewise.verifier.strength.sampling import sample

_TRIES_A_CLAIM = 4
_LONGEST_S = 60.0


def claims_bearing_on(oracle: Oracle, spec: Spec, cases: Sequence[Case]) -> list[Claim]:
    """The claims in whose cited lines a deliberate fault changes the old code's answer to one of `cases`."""
    if not cases or not spec.claims or not oracle.project.config.verify.may_experiment:
        return []
    batch, deadline = MutantBatch(oracle, Refusals(oracle), cases), time.monotonic() + _LONGEST_S
    tries, bearing = Counter[str](), set[str]()
    for mutation in sample(oracle.project, oracle.task, spec, oracle.base):
        citing = {claim.id for claim in spec.claims if claim.cites(mutation.path, mutation.line)} - bearing
        if time.monotonic() > deadline:
            break
        if any(tries[claim] < _TRIES_A_CLAIM for claim in citing):
            tries.update(citing)
            if batch.killers(mutation):
                bearing |= citing
    return [claim for claim in spec.claims if claim.id in bearing]
