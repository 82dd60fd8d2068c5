"""Take turns at the run's branch, and put each landing on record, whatever interrupted its push."""

from collections.abc import Iterator
from contextlib import contextmanager

from likewise.base.errors import Suspend
from likewise.reviews import decisions
from likewise.runs import attempts, branch_commits, runs, tasks
from likewise.runs.attempts import Attempt
from likewise.threads import audit, events
from likewise_graphs.node_context import NodeContext

_WAIT_FOR_TURN_S = 5  # a fallback: the task that is landing wakes the next in line, unless its worker dies


@contextmanager
def landing_turn(ctx: NodeContext) -> Iterator[None]:
    """Raises Suspend while another task has the turn. On entry, no push of this task is on its way or unrecorded."""
    with ctx.db.transaction() as tx:
        my_turn = runs.claim_landing(tx, ctx.run.id, ctx.task.id)
    if not my_turn:
        raise Suspend(_WAIT_FOR_TURN_S)
    try:
        ctx.branch.finish_push(ctx.task.id)
        _record_what_arrived(ctx)
        yield
    finally:
        with ctx.db.transaction() as tx:
            runs.end_landing(tx, ctx.run.id, ctx.task.id)
        ctx.mirror.pack_if_due()


def reconcile_push(ctx: NodeContext) -> None:
    """For a task that an order may have stopped in the middle of landing."""
    with ctx.db.read() as tx:
        unrecorded = branch_commits.unrecorded_attempts(tx, ctx.task.id)
    if unrecorded:
        with landing_turn(ctx):
            pass


def attempt_trailer(ctx: NodeContext, number: int) -> str:
    return f"Likewise-Attempt: {number} of {ctx.task.id}"


def approvers(ctx: NodeContext, attempt: Attempt) -> list[str]:
    if not attempt.review_id:
        return []
    with ctx.db.read() as tx:
        return decisions.approvers(tx, attempt.review_id)


def record_landing(ctx: NodeContext, attempt: Attempt, commit: str, head: str) -> None:
    task = ctx.task
    facts = {"attempt": attempt.number, "commit": commit, "approvers": approvers(ctx, attempt)}
    with ctx.db.transaction() as tx:
        branch_commits.set_pushed_head(tx, ctx.run.id, head)
        attempts.set_commit(tx, task.id, attempt.number, commit)
        tasks.note_landed(tx, task, attempt.files)
        events.record(tx, task.id, "landed", f"Landed on {ctx.run.branch} as {commit[:10]}.", facts)
        audit.record(
            tx,
            audit.SYSTEM,
            "task.landed",
            run_id=task.run_id,
            thread_id=task.id,
            review_id=attempt.review_id,
            detail=facts,
        )


def _record_what_arrived(ctx: NodeContext) -> None:
    with ctx.db.read() as tx:
        numbers = branch_commits.unrecorded_attempts(tx, ctx.task.id)
        unrecorded = [attempts.get(tx, ctx.task.id, number) for number in numbers]
    for attempt in unrecorded:
        head = ctx.branch.head()
        commit = ctx.branch.find(head, attempt_trailer(ctx, attempt.number))
        if commit:
            record_landing(ctx, attempt, commit, head)
