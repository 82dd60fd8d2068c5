"""The statuses that claims earn. Only code sets them, from citations, rulings, mutants and evidence."""

from collections.abc import Sequence

from likewise.compare.evidence import Evidence, Strength
from likewise.spec.claims import Claim, ClaimStatus, ClaimStatuses, Ruling, Spec

_CASES_SHOWN = 10


def standings(
    spec: Spec,
    strength: Strength | None,
    *,
    rulings: Sequence[Ruling] = (),
    spec_approved: bool = False,
    files: Sequence[str] = (),
    evidence: Evidence | None = None,
) -> list[ClaimStatuses]:
    """The statuses of each claim, in a spec whose citations have been located. `files` is what the patch wrote."""
    found = []
    for claim in spec.claims:
        cases = _killing_cases(claim, strength or Strength())
        ruling = _ruling_on(claim, rulings)
        approved = spec_approved
        if ruling:
            approved = ruling.action != "drop"
        earned: dict[ClaimStatus, bool] = {
            "inferred": not claim.observed,
            "observed": claim.observed,
            "approved": approved,
            "covered": bool(cases),
            "migrated": bool(files),
            "verified": bool(cases) and _is_shown(claim, strength or Strength(), evidence),
        }
        statuses = [status for status, holds in earned.items() if holds]
        found.append(
            ClaimStatuses(claim=claim.id, statuses=statuses, cases=cases[:_CASES_SHOWN], migrated_to=sorted(files))
        )
    return found


def unsettled(spec: Spec, rulings: Sequence[Ruling]) -> list[Claim]:
    """The inferred claims that no person has ruled on."""
    return [claim for claim in spec.claims if not claim.observed and _ruling_on(claim, rulings) is None]


def _ruling_on(claim: Claim, rulings: Sequence[Ruling]) -> Ruling | None:
    """The latest ruling on this claim as it now reads."""
    fitting = (each for each in reversed(rulings) if each.claim == claim.id and each.text.split() == claim.text.split())
    return next(fitting, None)


def _killing_cases(claim: Claim, strength: Strength) -> list[str]:
    inside = (mutant for mutant in strength.mutants if claim.cites(mutant.path, mutant.line))
    return list(dict.fromkeys(case for mutant in inside for case in mutant.killed_by))


def _is_shown(claim: Claim, strength: Strength, evidence: Evidence | None) -> bool:
    """Whether cases that agree exercise all of the claim, and no case that differs does."""
    # Evidence lists only some mismatches, so nothing short of a pass shows that these very cases agree.
    if evidence is None or evidence.verdict != "pass":
        return False
    if evidence.unproven is None and evidence.counts.waived:
        return False
    if any(claim.cites(mutant.path, mutant.line) for mutant in evidence.unproven or ()):
        return False
    # Any case notices a reversed condition. Only one that takes the branch notices a fault inside it.
    inside = [mutant for mutant in strength.mutants if claim.cites(mutant.path, mutant.line)]
    exercised = {(mutant.path, mutant.line) for mutant in inside if mutant.killed_by}
    return all((mutant.path, mutant.line) in exercised for mutant in inside)
