"""Take back a trial that was a mistake, and the case that it added."""

from datetime import UTC, datetime

from likewise.access.identities import person_called
from likewise.base.errors import BadInput, Conflict, Forbidden, LikewiseError
from likewise.base.text import clean
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.reviews import review_context, reviews
from likewise.reviews.replies import is_blank
from likewise.reviews.review import Review
from likewise.reviews.trials import trials
from likewise.reviews.trials.trial import Trial, Withdrawal
from likewise.runs import added_cases


def withdraw_trial(ctx: AppContext, trial_id: str, actor: str, reason: str) -> Trial:
    """With it go this person's other trials that differed on the same input. Sent again, it changes nothing."""
    with ctx.db.transaction() as tx:
        # Under the lock, no worker is verifying the task's cases, and no approval is being counted.
        review = _locked_review(tx, trials.get(tx, trial_id).task)
        trial = trials.get(tx, trial_id)
        if refusal := obstacle(tx, trial, actor, review):
            raise refusal
        if trial.withdrawn:
            return trial
        if is_blank(reason):
            raise BadInput("Say why this trial was a mistake. The reason goes on record.")
        assert review
        alike = _alike(tx, trial)
        own = [each for each in alike if _is_author(tx, each, actor)]
        withdrawal = Withdrawal(reason=clean(reason), at=datetime.now(UTC))
        trials.withdraw(tx, [each.id for each in (trial, *own)], withdrawal)
        removed = None
        if trial.result == "mismatch" and len(own) == len(alike):
            added_cases.remove(tx, trial.task, trial.case)
            removed = trial.case
        detail = {"trial": trial.id, "case_removed": removed, "unusual": trial.unusual}
        reviews.add_to_audit(tx, review, actor, "trial.withdrawn", detail, reason)
        return trials.get(tx, trial_id)


def obstacle(tx: Tx, trial: Trial, actor: str, review: Review | None) -> LikewiseError | None:
    """Why `actor` cannot withdraw it, while `review` is the latest of its task."""
    if not _is_author(tx, trial, actor):
        return Forbidden(f"Only {trial.by}, who ran this trial, can withdraw it.", code="not_author")
    if trial.withdrawn:
        return None
    if trial.status != "done":
        return Conflict("This trial is still running. Withdraw it once its result is in.", code="trial_running")
    if review is None or review.status != "open":
        message = "A trial can be withdrawn only while a review of its task is open. Wait for the next one."
        return Conflict(message, code="no_open_review")
    if trial.result != "mismatch":
        return None
    judged = [each.unusual for each in _alike(tx, trial) if each.unusual is not None]
    if not judged:
        message = "Nothing on record says whether this trial's input can occur. Run it once more, and withdraw that."
        return Conflict(message, code="not_judged")
    if not all(judged):
        message = (
            "This input is like the real cases, so the difference is a true one and the trial cannot be withdrawn."
        )
        return Conflict(
            f"{message} The new code has to be fixed, or the difference waived.", code="plausible_difference"
        )
    if _is_in_evidence(tx, trial, review):
        message = "This trial blocks nothing, and its input is one of the cases that this release was verified on."
        return Conflict(f"{message} It stays.", code="in_evidence")
    return None


def _locked_review(tx: Tx, task_id: str) -> Review | None:
    asked = reviews.of_thread(tx, task_id)
    if not asked:
        return None
    return review_context.lock_review(tx, asked[-1].id)


def _alike(tx: Tx, trial: Trial) -> list[Trial]:
    """The trials that hold this one's input in place as a case."""
    if trial.result != "mismatch":
        return []
    return [each for each in trials.differing(tx, trial.task) if each.case == trial.case]


def _is_author(tx: Tx, trial: Trial, actor: str) -> bool:
    return person_called(tx, actor).is_called(trial.by)


def _is_in_evidence(tx: Tx, trial: Trial, review: Review) -> bool:
    """A release's digest names the cases that it opened with. Removing one of them would void its approvals."""
    earlier = [each for each in _alike(tx, trial) if each.finished_at and each.finished_at < review.created_at]
    if not (review.rules.releases_code and earlier):
        return False
    return not any(each.blocks and each.case == trial.case for each in review_context.trials_as_they_stand(tx, review))
