"""What a reader sees first: what changes, what was checked, what was not, and what is asked of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from likewise.base.text import counted, shorten
from likewise.reviews.page.run_work import LandedTask
from likewise.reviews.policy import MissingRequirement
from likewise.reviews.review import Trouble
from likewise.reviews.review_page import ReviewPage
from likewise.web.console.review import findings, whole_run
from likewise.web.console.review.lines import Line, plain, requirement_line
from likewise.web.console.review.offers import is_of_pushed_changes, may_ever_approve

_MOST_BUGS_TOLD = 3
_GIVE_UP = "Give up only if this work should be cancelled."
_ASKS: dict[Trouble, list[str]] = {
    "caps": [
        "Find out what the model has misunderstood, if need be from whoever knows the old code.",
        f"Then give guidance, correct a claim or waive a difference, and try again. {_GIVE_UP}",
    ],
    "inconclusive": [
        "Add inputs for which the old code gives real answers, or ask an engineer to mend how it is run.",
        f"Trying again only runs the cases again, and never passes anything. {_GIVE_UP}",
    ],
    "model_stuck": [f"Give guidance, or ask an engineer for a stronger model. Then try again. {_GIVE_UP}"],
    "budget": [f"Raise the limit that was reached, and the work goes on where it stopped. {_GIVE_UP}"],
    "canary_no_data": [
        "Keep waiting, and traffic stays as it is until there is enough data. That promotes nothing.",
        "Or roll back, and all of this live traffic returns to the old code.",
    ],
    "rolled_back": [
        "Have an engineer find the task at fault and restart it.",
        f"Trying again runs all cases once more, and asks for the release again. {_GIVE_UP}",
    ],
}


@dataclass(frozen=True)
class Part:
    heading: str
    lines: list[Line]


def overview(
    review: ReviewPage, missing: Sequence[MissingRequirement], landed: Sequence[LandedTask] | None, *, is_asked: bool
) -> list[Part]:
    """`landed` is for a review of a run's work as a whole. `is_asked`: it is open, and the reader has not approved."""
    changes, checked, not_checked = list(_changes(review)), findings.checked(review), findings.not_checked(review)
    if landed is not None:
        changes = [*whole_run.changes(landed), *changes]
        checked = [*whole_run.checked(landed), *checked]
        not_checked = [*whole_run.not_checked(landed), *not_checked]
    parts = [
        Part("What happened" if review.trouble else "What changes", changes),
        Part("What was checked", checked),
        Part("What was not checked", not_checked),
    ]
    if is_asked:
        parts.append(Part("What is asked of you", list(_asked(review, missing))))
    return parts


def _changes(review: ReviewPage) -> Iterator[Line]:
    if review.trouble:
        yield from _trouble(review)
        return
    if review.plan:
        yield Line(f"A model has split the work into {counted(len(review.plan), 'task')}.", "plan")
    elif review.questions:
        yield Line(f"The work on {review.task_name} waits, because the old code does not tell what is right.")
    elif review.kind == "spec":
        yield Line(f"A spec says what the old code of {review.task_name} does. {review.summary}", "claims")
    elif is_of_pushed_changes(review):
        yield Line(
            "Someone has pushed changes that no approval covers, and they would go live with this task.", "reasons"
        )
    elif review.attempt:
        yield Line(f"New code takes over from the old code of {review.task_name}. {review.summary}")
        yield from list(_known_differences(review)) or [Line("It is meant to behave exactly as the old code does.")]
    if review.kind == "spec":
        yield from _known_differences(review)
    yield from _since_earlier(review)
    if review.questions or review.status == "approved":
        yield Line(review.effect)
    elif review.status != "open":
        yield Line("It was not approved, so none of this follows from it.")
    else:
        yield Line(f"If you approve, {review.effect[:1].lower()}{review.effect[1:]}")
    if review.kind == "release" and review.restores_data:
        yield Line("The project says that a rollback also restores the data that the new code wrote.")
    elif review.kind == "release" and review.restores_data is not None:
        yield Line("A rollback returns traffic to the old code, but does not restore data that the new code wrote.")


def _trouble(review: ReviewPage) -> Iterator[Line]:
    if review.trouble == "caps":
        yield Line("The work was sent back as often as the project allows, and has stopped.", "tried")
    for reason in review.reasons:
        yield Line(shorten(plain(reason), 1000))
    if review.trouble != "canary_no_data":
        yield Line("Nothing goes live from this review.")


def _since_earlier(review: ReviewPage) -> Iterator[Line]:
    rejected = next((past for past in review.history if past.since), None)
    if rejected and not rejected.unchanged:  # that has a notice of its own
        who = rejected.decisions[-1].actor
        yield Line(f"{who} rejected an earlier version. {rejected.since}", "history", "warn")
    own = review.changes
    if own is None or own.diff is None or (rejected and rejected.review == own.review):
        return
    if own.diff:
        yield Line("The code has changed since your last review.", "changes")
    else:
        yield Line("The code is the same as at your last review.", "changes")


def _known_differences(review: ReviewPage) -> Iterator[Line]:
    for change in review.intended:
        altered = f"{change.altered:,} of {counted(change.total, 'case')}"
        yield Line(f"Changed on purpose, in {altered}: {change.why}", "intended", "warn")
    for reason in dict.fromkeys(waiver.reason for waiver in review.waivers):
        cases = {case for waiver in review.waivers if waiver.reason == reason for case in waiver.cases}
        yield Line(f"A difference in {counted(len(cases), 'case')} was waived: {reason}", "settled", "warn")
    if review.counts and review.counts.tolerated:
        tolerated = counted(review.counts.tolerated, "case")
        yield Line(f"The answers differ in {tolerated}, in ways that the project's rules allow.", "cases", "warn")
    if review.unusual:
        yield Line(
            f"It behaves differently on {counted(len(review.unusual), 'kind')} of unusual input.", "unusual", "warn"
        )
    kept = [claim for claim in review.claims if claim.kept_bug]
    if len(kept) > _MOST_BUGS_TOLD:
        yield Line(f"It keeps {len(kept)} known bugs of the old code.", "settled", "warn")
    else:
        yield from (Line(f"An old bug is kept: {claim.text}", "settled", "warn") for claim in kept)


def _asked(review: ReviewPage, missing: Sequence[MissingRequirement]) -> Iterator[Line]:
    codes = {each.code for each in missing}
    if "role" in codes:
        yield requirement_line(missing[0])
    elif review.trouble:
        yield from map(Line, _ASKS[review.trouble])
    elif review.questions:
        yield Line(f"Answer {counted(len(review.questions), 'question')}.", "open-points")
    elif not may_ever_approve(missing):
        yield requirement_line(missing[0])
        yield Line("You can still send it back.")
    else:
        yield from _before_approving(review, missing)
        yield Line(_decision(review))


def _before_approving(review: ReviewPage, missing: Sequence[MissingRequirement]) -> Iterator[Line]:
    if review.kind == "spec" and review.intended:
        yield Line("Read the change, and its answers before and after.", "intended")
    elif review.kind == "spec":
        yield Line(f"Read {counted(len(review.claims), 'claim')}, and correct any that is wrong.", "claims")
    if review.unusual and not is_of_pushed_changes(review):
        yield Line("Say whether each unusual input can occur. Approving without that accepts it.", "unusual")
    for each in missing:
        if each.code != "reason":
            yield requirement_line(each)


def _decision(review: ReviewPage) -> str:
    if review.plan:
        return "Approve the plan if the split makes sense, or reject it and say what should differ."
    if review.kind == "pilot":
        return "Approve if the pilot went well enough for the rest to start. You can send guidance for them first."
    if review.kind == "spec":
        text = "Approve if this is what the business needs, or send it back."
    else:
        text = "Approve if you accept what was not checked, or reject it."
    if review.tier == "high":
        text += " Give a reason either way."
    return text
