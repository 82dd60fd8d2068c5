"""Who may approve a review, and what they must have done first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from likewise.access.people import Person, same_person
from likewise.base.errors import BadInput, Conflict, Forbidden
from likewise.base.text import counted, first_few
from likewise.base.values import Value
from likewise.project.config import ReviewPolicy
from likewise.reviews.replies import gist, is_blank
from likewise.reviews.review import Decision, Review, ReviewStatus
from likewise.reviews.trials.trial import SHOWED_NOTHING, TrialMark

RequirementCode = Literal[
    "drift",
    "role",
    "own_work",
    "questions",
    "reason",
    "inferred_claims",
    "trial",
    "trial_running",
    "trial_differs",
    "manual",
]


class MissingRequirement(Value):
    """One thing that stands between a person and their approval."""

    code: RequirementCode
    message: str
    items: list[str] = []  # the questions, claims, trials, cases or steps concerned


class NotReady(BadInput):
    code = "requirements_missing"

    def __init__(self, missing: Sequence[MissingRequirement]) -> None:
        super().__init__(" ".join(["This cannot be approved yet.", *(each.message for each in missing)]))
        self.missing = list(missing)


@dataclass(frozen=True)
class Authorship:
    """Whose work a review is of."""

    allow_self: bool
    started_by: str
    on_behalf_of: str | None = None
    authors: Sequence[str] = ()  # of handed-in commits that a release holds

    def seen_by(self, person: Person) -> "Authorship":
        on_behalf_of = self.on_behalf_of and person.respelled(self.on_behalf_of)
        authors = [person.respelled(author) for author in self.authors]
        return Authorship(self.allow_self, person.respelled(self.started_by), on_behalf_of, authors)


@dataclass(frozen=True)
class ReviewContext:
    """All that a decision on one review depends on."""

    review: Review
    policy: ReviewPolicy
    authorship: Authorship
    task_name: str | None = None
    decisions: Sequence[Decision] = ()
    unsettled: Sequence[str] = ()  # ids of inferred claims that no person has ruled on
    trials: Sequence[TrialMark] = ()  # on the attempt under review, as they stand under today's waivers
    drifted: Sequence[str] = ()  # changed old files that must be acknowledged first

    def seen_by(self, person: Person) -> "ReviewContext":
        """With what they did under another name put under this one, so that each rule need compare only names."""
        decisions = [each.model_copy(update={"actor": person.respelled(each.actor)}) for each in self.decisions]
        trials = [each.model_copy(update={"by": person.respelled(each.by)}) for each in self.trials]
        return replace(self, authorship=self.authorship.seen_by(person), decisions=decisions, trials=trials)

    @property
    def approvers(self) -> list[str]:
        return [decision.actor for decision in self.decisions if decision.action == "approve"]

    @property
    def manual_steps(self) -> list[str]:
        if self.review.rules.releases_code:
            return self.policy.manual
        return []


def is_repeat(context: ReviewContext, decision: Decision) -> bool:
    """Whether this person has said the same before, so that a resent request changes nothing and succeeds."""

    def said(one: Decision) -> object:
        return one.action, one.digest, one.target, one.reply and gist(one.reply)

    return any(
        same_person(earlier.actor, decision.actor) and said(earlier) == said(decision) for earlier in context.decisions
    )


def check_current(review: Review, digest: str) -> None:
    if review.status == "void":
        raise Conflict(
            "This review is void: its task was cancelled or restarted. See `likewise reviews`.", code="stale"
        )
    if review.status != "open":
        raise Conflict(f"This review is already {review.status}. See `likewise show {review.id}`.", code="decided")
    if digest != review.digest:
        raise Conflict("That digest is not this review's. Read the review again, and send its digest.", code="stale")


def outcome(
    context: ReviewContext, decision: Decision, confirmed: Sequence[str] = (), *, own_trial: bool = False
) -> ReviewStatus:
    """The review's status once `decision` is recorded. Raises if it may not be."""
    check_current(context.review, decision.digest)
    if decision.action == "answer":
        if decision.reply and decision.reply.ends_review:
            return "answered"
        return "open"
    if decision.action == "reject":
        if is_blank(decision.reason):
            raise BadInput("A rejection needs a reason: it is all that the next attempt has to go on.")
        return "rejected"
    if decision.land_live_inputs and not context.review.subject.live_inputs:
        raise BadInput("This review lands no input from live traffic. Approve it without that consent.")
    if own := own_work(context.authorship, decision.actor):
        raise Forbidden(own.message, code=own.code)
    if missing := missing_requirements(context, decision.actor, decision.reason, confirmed, own_trial=own_trial):
        raise NotReady(missing)
    if len(context.approvers) + 1 >= context.review.needs:
        return "approved"
    return "open"


def own_work(authorship: Authorship, person: str) -> MissingRequirement | None:
    """The rule against self-approval. Approving, the review page and the inbox all ask here."""
    if authorship.allow_self:
        return None
    if same_person(person, authorship.started_by):
        why = f"{person} started this run"
    elif same_person(person, authorship.on_behalf_of):
        why = f"This run was started on behalf of {person}"
    elif any(same_person(person, author) for author in authorship.authors):
        why = f"{person} handed in this code"
    else:
        return None
    cure = "Someone else must approve it; `allow_self = true` under [review] lifts this for later runs."
    return MissingRequirement(code="own_work", message=f"{why}. {cure}")


def missing_requirements(
    context: ReviewContext, person: str, reason: str = "", confirmed: Sequence[str] = (), *, own_trial: bool = False
) -> list[MissingRequirement]:
    """All that `person` has yet to do, in the order that they would do it."""
    review = context.review
    high = review.tier == "high"
    found = []
    if asked := [question.id for question in review.subject.questions]:
        found.append(
            MissingRequirement(
                code="questions", message=f"Answer the open questions: {first_few(asked, 20)}.", items=asked
            )
        )
    if paths := list(context.drifted):
        message = f"The old code has changed since the run started: {first_few(paths)}. Acknowledge that, or go again."
        found.append(MissingRequirement(code="drift", message=message, items=paths))
    claims = list(context.unsettled)
    if high and review.rules.needs_rulings and claims:
        message = f"Confirm, correct or drop each inferred claim: {first_few(claims, 20)}."
        found.append(MissingRequirement(code="inferred_claims", message=message, items=claims))
    found += missing_trials(context, person, own_trial=own_trial)
    if steps := [step for step in context.manual_steps if step not in confirmed]:
        message = f"Do and confirm each manual step: {'; '.join(step.rstrip('.') for step in steps)}."
        found.append(MissingRequirement(code="manual", message=message, items=steps))
    if high and is_blank(reason):
        found.append(MissingRequirement(code="reason", message="Give a written reason, because the risk is high."))
    return found


def check_batchable(review: Review) -> None:
    if review.tier == "high":
        raise BadInput("A high-risk review cannot be approved in a batch. Approve it alone.", code="not_batchable")
    if review.subject.intended:
        raise BadInput(
            "A review with an intended change cannot be approved in a batch. Read the change, and approve it alone.",
            code="not_batchable",
        )


def missing_trials(context: ReviewContext, person: str, *, own_trial: bool = False) -> list[MissingRequirement]:
    """High risk needs a trial that ran. With `own_trial`, it must also be no case already, and have shown something."""
    review = context.review
    if not (review.rules.releases_code and review.task_id):
        return []
    trials = [trial for trial in context.trials if not trial.withdrawn]
    finished = [trial for trial in trials if trial.status == "done" and same_person(person, trial.by)]
    counting = [trial for trial in finished if trial.result != "fault"]
    if own_trial:
        counting = [trial for trial in counting if trial.result not in SHOWED_NOTHING and not trial.repeats_case]
    found = []
    if review.tier == "high" and not counting:
        message = "Finish a trial of your own on this code, because the risk is high."
        if finished:
            message += " Yours so far showed nothing new: try another input, to which the code gives an answer."
        found.append(MissingRequirement(code="trial", message=message))
    if running := [trial.id for trial in trials if trial.status != "done"]:
        message = f"Wait for the result of {counted(len(running), 'trial')} still running."
        found.append(MissingRequirement(code="trial_running", message=message, items=running))
    if cases := list(dict.fromkeys(trial.case for trial in trials if trial.blocks)):
        message = (
            "Old and new differ in a trial. Reject the code, or waive the difference. "
            "If the trial was mistyped, whoever ran it can withdraw it."
        )
        found.append(MissingRequirement(code="trial_differs", message=message, items=cases))
    return found
