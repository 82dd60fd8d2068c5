"""Pin a new waiver to the differences that the attempt under review, and its trials, have shown."""

from collections.abc import Sequence

from likewise.base.errors import BadInput
from likewise.base.text import counted
from likewise.compare.evidence import Waiver
from likewise.compare.rules import scope_of
from likewise.compare.waiving import listed_differences, open_differences, pinned
from likewise.infra.postgres.database import Tx
from likewise.reviews.review import Review
from likewise.reviews.trials import trials
from likewise.runs import attempts, findings, runs, tasks


def pinned_waivers(tx: Tx, review: Review, wanted: Sequence[Waiver]) -> list[Waiver]:
    """Raises BadInput for one that would not take effect."""
    if not wanted:
        return []
    task_id, attempt = review.thread_id, None
    if review.subject.attempt:
        attempt = attempts.get(tx, task_id, review.subject.attempt)
    if attempt is None or attempt.evidence is None:
        raise BadInput(
            "This review has no verified code, so there is no difference to waive. "
            "To ask for other behaviour than the old code's, declare a [[change]]."
        )
    scope = scope_of(runs.get(tx, review.run_id).project.config.rules_for(tasks.get(tx, task_id).name))
    earlier = findings.waivers(tx, task_id)
    answers = attempts.differing_answers(tx, task_id, attempt.number)
    found = dict(listed_differences(attempt.evidence.mismatches))
    if answers is not None:
        found = dict(open_differences(answers, scope, earlier))
    unknown = attempt.evidence.counts.mismatch - len(found)
    tried = {
        trial.case: (trial.old, trial.new)
        for trial in trials.of_attempt(tx, task_id, attempt.number)
        if trial.blocks and trial.old and trial.new
    }
    found |= open_differences(tried, scope, earlier)
    if unknown > 0 and any(waiver.group or not found.keys() >= set(waiver.cases) for waiver in wanted):
        raise BadInput(
            f"The differences are too many or too large to pin: those of {counted(unknown, 'case')} were not kept. "
            "If they are meant, declare a [[change]]."
        )
    return [pinned(waiver, found) for waiver in wanted]
