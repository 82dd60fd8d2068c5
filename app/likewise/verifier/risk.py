"""A tier with its reasons, and what in a task's evidence raises it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from likewise.base.globs import matching
from likewise.base.text import clean, counted, first_few, shorten
from likewise.base.values import TIERS, Tier, Value, highest
from likewise.compare.evidence import Evidence, Strength
from likewise.compare.wording import alters
from likewise.project.config import ReviewPolicy
from likewise.project.plan import TaskPlan
from likewise.spec.brief import Judgement
from likewise.spec.claims import ClaimStatuses, Spec


class Risk(Value):
    tier: Tier
    reasons: list[str] = []


class Concern(NamedTuple):
    tier: Tier
    reason: str


def weigh(concerns: Iterable[Concern], otherwise: str) -> Risk:
    """The highest tier that any concern asks for, so that nothing can lower it. The gravest reasons come first."""
    ordered = sorted(dict.fromkeys(concerns), key=lambda concern: -TIERS.index(concern.tier))
    reasons = [clean(concern.reason) for concern in ordered]
    return Risk(tier=highest(*(concern.tier for concern in ordered)), reasons=reasons or [otherwise])


def configured(policy: ReviewPolicy, task: TaskPlan, paths: Sequence[str]) -> Iterator[Concern]:
    if task.risk in ("medium", "high"):
        yield Concern(task.risk, f"The plan rates this task {task.risk} risk.")
    high = matching(policy.high, paths)
    if high:
        yield Concern("high", f"The project rates changes to these files high risk: {some(high)}.")
    if medium := matching(policy.medium, set(paths).difference(high)):
        yield Concern("medium", f"The project rates changes to these files medium risk: {some(medium)}.")


def from_spec(spec: Spec) -> Iterator[Concern]:
    if not spec.claims:
        yield Concern("medium", "There is no spec, so nothing says what the old code does.")
    if inferred := [claim.id for claim in spec.claims if not claim.observed]:
        yield Concern("medium", f"Inferred claims, with no quote found in the old code: {some(inferred)}.")


def from_claim_statuses(spec: Spec, statuses: Sequence[ClaimStatuses]) -> Iterator[Concern]:
    earned = {each.claim: each.statuses for each in statuses}
    if bare := [claim.id for claim in spec.claims if claim.observed and "covered" not in earned.get(claim.id, ())]:
        yield Concern("medium", f"Uncovered claims, in whose lines no case notices a planted fault: {some(bare)}.")


def from_strength(strength: Strength | None) -> Iterator[Concern]:
    if strength is None or not strength.mutants:
        yield Concern("medium", "No fault was planted to test the cases, so their strength is unmeasured.")
        return
    planted = counted(len(strength.mutants), "planted fault")
    if survivors := strength.survivors:
        places = some([f"{mutant.path}:{mutant.line}" for mutant in survivors])
        yield Concern("medium", f"The cases miss {len(survivors)} of {planted} in the old code: {places}.")
    if strength.timed_out:
        yield Concern("medium", f"Time ran out after {planted}, so the measuring is not complete.")


def from_evidence(evidence: Evidence) -> Iterator[Concern]:
    counts = evidence.counts
    if evidence.verdict != "pass":
        yield Concern("high", f"The verdict is {evidence.verdict}, not pass.")
    if not evidence.sandboxed:
        yield Concern("medium", "The code ran with no sandbox, so it could have read the cases or the old code.")
    if counts.tolerated:
        yield Concern("medium", f"A rule tolerated differences in {counts.tolerated} of {counts.total} cases.")
    for change in evidence.changes:
        yield Concern("medium", f"The intended change `{change.name}` {alters(change)}, so a person must approve.")
    if counts.waived:
        yield Concern("medium", f"A person waived differences in {counts.waived} of {counts.total} cases.")
    if counts.unstable:
        yield Concern("medium", f"The old code is unstable in {counts.unstable} of {counts.total} cases.")


def from_search(evidence: Evidence) -> Iterator[Concern]:
    search = evidence.search
    if search is None and evidence.verdict == "pass":
        yield Concern("medium", "No made-up input was tried, so nothing has looked for a difference.")
    elif search and (search.left_out or not search.complete):
        yield Concern("medium", search.left_out or "The search for a difference was not complete.")
    if evidence.unusual:
        whys = some([each.why for each in evidence.unusual], 3)
        yield Concern("medium", f"The new code differs from the old on unusual inputs: {whys}.")
    if evidence.unexercised:
        places = some([f"{mutant.path}:{mutant.line}" for mutant in evidence.unexercised])
        yield Concern("medium", f"No input exercises some logic of the new code: {places}.")


def from_history(judgement: Judgement | None, replans: int, rollbacks: int) -> Iterator[Concern]:
    if rollbacks:
        yield Concern("medium", f"An earlier version of this task was rolled back ({_times(rollbacks)}).")
    if replans:
        yield Concern("medium", f"The spec needed a replan after a failure or a rejection ({_times(replans)}).")
    if judgement is None:
        return
    tier = judgement.tier
    if judgement.finding != "no_objection":
        tier = highest(tier, "medium")
    if tier != "low":
        yield Concern(tier, f"The judge rates it {tier} risk: {shorten(judgement.reason, 400) or 'no reason given.'}")


def some(names: Sequence[str], limit: int = 5) -> str:
    return first_few(list(dict.fromkeys(names)), limit)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
