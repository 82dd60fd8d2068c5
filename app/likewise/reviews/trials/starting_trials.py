"""Queue a trial for a worker. The API runs no code of the user's itself."""

from likewise.base.errors import BadInput, Conflict
from likewise.base.json_text import canonical_json
from likewise.base.values import JsonText
from likewise.infra.app_context import AppContext
from likewise.reviews import policy, review_context, reviews
from likewise.reviews.trials import trials
from likewise.reviews.trials.input_guide import filed_inputs
from likewise.reviews.trials.task_cases import added_for, is_among
from likewise.reviews.trials.trial import Trial
from likewise.runs import added_cases
from likewise.threads import jobs

MAX_TRIALS = 200  # on one attempt
MAX_INPUT_CHARS = 1_000_000


def start_trial(ctx: AppContext, review_id: str, actor: str, input: JsonText, *, once: bool = False) -> Trial:
    """With `once`, an input that this person has run on this code gives that trial, and starts no other."""
    if len(input) > MAX_INPUT_CHARS:
        raise BadInput(f"A trial's input may hold {MAX_INPUT_CHARS:,} characters. Put a larger one in the cases file.")
    case = added_cases.case_for(canonical_json(input), "trial")
    with ctx.db.transaction() as tx:
        # Under the lock, an approval either sees this trial or has closed the review before it.
        review = review_context.lock_review(tx, review_id)
        policy.check_current(review, review.digest)
        attempt = review.subject.attempt
        if review.task_id is None or not attempt:
            raise Conflict("This review holds no new code of a task, so there is nothing to try.", code="no_code")
        if once and (earlier := trials.same_as(tx, review.task_id, attempt, actor, case)):
            return earlier
        if trials.count(tx, review.task_id, attempt) >= MAX_TRIALS:
            raise BadInput(f"This code has had {MAX_TRIALS} trials, the most allowed. Send further inputs as `cases`.")
        trial = trials.add(tx, review, attempt, actor, case)
        reviews.add_to_audit(tx, review, actor, "trial.started", {"trial": trial.id})
        jobs.defer(tx, "trial", trial.id)
    return trial


def repeats_a_case(ctx: AppContext, task_id: str, actor: str, input: JsonText) -> bool:
    """Trying again what one's own trial once found does not count as that."""
    with ctx.db.read() as tx:
        added = added_for(tx, task_id, actor).not_their_own
    return is_among(canonical_json(input), [*filed_inputs(ctx, task_id), *(case.input for case in added)])


def get_trial(ctx: AppContext, trial_id: str) -> Trial:
    with ctx.db.read() as tx:
        return trials.get(tx, trial_id)
