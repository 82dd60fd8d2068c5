"""The statuses that claims earn. Only code sets them, from citations, rulings, mutants and evidence."""

from collections.abc import Sequence

from likewise.compare.evidence import Evidence, Strength, Waiver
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
    waivers: Sequence[Waiver] = (),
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
            "verified": bool(cases) and _pass_unwaived(cases, evidence, waivers),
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


def _pass_unwaived(cases: list[str], evidence: Evidence | None, waivers: Sequence[Waiver]) -> bool:
    # Evidence lists only some mismatches, so nothing short of a pass shows that these very cases agree.
    if evidence is None or evidence.verdict != "pass":
        return False
    if not evidence.counts.waived:
        return True
    return bool(waivers) and not any(case in waiver.cases for waiver in waivers for case in cases)
