"""What on-call can do to a thread. Each action is audited."""

from typing import Literal

import psycopg

from likewise.base.errors import BadInput, Conflict
from likewise.base.text import first_few
from likewise.infra.app_context import AppContext
from likewise.infra.git.command import GitFailed
from likewise.infra.postgres.database import Tx
from likewise.operations.stalls import UNMENDED
from likewise.reviews import orders
from likewise.rollouts import rollouts
from likewise.rollouts.controlling import roll_back
from likewise.rollouts.line import lineage
from likewise.rollouts.rollout import Rollout
from likewise.runs import runs, schedule, tasks
from likewise.runs.runs import Run
from likewise.runs.tasks import Task
from likewise.threads import audit, events, threads
from likewise.threads.order import Order


def retry_task(ctx: AppContext, thread_id: str, actor: str, reason: str) -> None:
    """Run a thread again where it stands. A run's id names the run's own thread."""
    with ctx.db.transaction() as tx:
        run_id = runs.get(tx, thread_id).id if thread_id.startswith("run_") else tasks.get(tx, thread_id).run_id
        check_retry(tx, thread_id)
        _retry(tx, run_id, thread_id, actor, reason)


def check_retry(tx: Tx, thread_id: str) -> None:
    thread = threads.get(tx, thread_id)
    if thread.finished and not _unmended(tx, thread_id):
        raise Conflict(f"{thread_id} has finished, so there is nothing to retry.", code="nothing_to_retry")
    if thread.node is None and thread.fault_cause is None and thread.wake_at is None:
        raise Conflict(f"{thread_id} has not started, so there is nothing to retry.", code="nothing_to_retry")


def retry_cause(ctx: AppContext, cause: str, actor: str, reason: str, run_id: str | None = None) -> int:
    with ctx.db.transaction() as tx:
        found = stalled_by(tx, cause, run_id and runs.get(tx, run_id).id)
        for thread_id in found:
            _retry(tx, threads.get(tx, thread_id).run_id, thread_id, actor, reason)
    return len(found)


def stalled_by(tx: Tx, cause: str, run_id: str | None) -> list[str]:
    """The threads that a retry of this cause is for."""
    found = set(threads.troubled(tx, cause, run_id))
    if cause == "hook_fault":
        where = f"{UNMENDED} AND run_id = coalesce(%(run)s, run_id)"
        found |= {rollout.thread_id for rollout in rollouts.select(tx, where, run=run_id)}
    return sorted(found)


def _unmended(tx: Tx, thread_id: str) -> list[Rollout]:
    return rollouts.select(tx, f"{UNMENDED} AND thread_id = %(thread)s", thread=thread_id)


def _retry(tx: Tx, run_id: str, thread_id: str, actor: str, reason: str) -> None:
    threads.retry(tx, thread_id)
    for rollout in _unmended(tx, thread_id):
        rollouts.check_in(tx, rollout, 0)
    audit.record(tx, actor, "task.retried", run_id=run_id, thread_id=thread_id, reason=reason)
    events.record(tx, thread_id, "steered", f"{actor} asked for a retry: {reason}")


def cancel_task(ctx: AppContext, task_id: str, actor: str, reason: str) -> None:
    with ctx.db.transaction() as tx:
        task = _locked_task(tx, task_id)
        if task.status == "cancelled":
            raise psycopg.Rollback
        check_not_done(task)
        orders.cancel_task(tx, runs.get(tx, task.run_id), task.id, Order(action="cancel", by=actor, reason=reason))
        audit.record(tx, actor, "task.cancelled", run_id=task.run_id, thread_id=task.id, reason=reason)


def check_not_done(task: Task) -> None:
    if task.status == "done":
        raise Conflict(f"{task.name} is done. To take its traffic back, use `likewise rollback`.", code="task_finished")


def cancel_run(ctx: AppContext, run_id: str, actor: str, reason: str, *, take_back: bool = False) -> None:
    """Tasks that are done and live stay so, unless `take_back`. That also works on a run that is cancelled already."""
    order = Order(action="cancel", by=actor, reason=reason)
    with ctx.db.transaction() as tx:
        orders.lock(tx, runs.get(tx, run_id).id)
        run = runs.get(tx, run_id)
        if run.outcome == "cancelled":
            raise psycopg.Rollback
        check_unfinished(run)
        orders.give(tx, run.id, order)
        runs.set_outcome(tx, run.id, "cancelled")
        audit.record(tx, actor, "run.cancelled", run_id=run.id, reason=reason)
        if not take_back:
            _say_what_stays_live(tx, run)
    # The run's own thread does this too, should this process die first.
    orders.cancel_tasks(ctx.db, run, order)
    if take_back:
        with ctx.db.read() as tx:
            live = still_live(tx, run.id)
        for task in live:
            roll_back(ctx, task.id, actor, reason)


def still_live(tx: Tx, run_id: str) -> list[Task]:
    return [task for task, _ in promoted_tasks(tx, run_id)]


def promoted_tasks(tx: Tx, run_id: str) -> list[tuple[Task, Rollout]]:
    """The run's finished tasks that have traffic, each with its own rollout or that of the earlier run it reuses."""
    promoted = rollouts.select(tx, "run_id = %(run)s AND status = 'promoted'", run=run_id)
    own = {rollout.thread_id: rollout for rollout in promoted}
    found = []
    for task in tasks.of_run(tx, run_id, status="done"):
        if rollout := own.get(task.id) or lineage.promoted_original(tx, task):
            found.append((task, rollout))
    return found


def _say_what_stays_live(tx: Tx, run: Run) -> None:
    live = still_live(tx, run.id)
    if live:
        message = (
            f"Cancelled, but these tasks are done and stay live: {first_few([task.name for task in live])}. "
            f"`likewise cancel {run.id} --take-back` takes their traffic back and reverts them."
        )
        events.record(tx, run.id, "still_live", message, {"tasks": [task.id for task in live]})


def restart_task(ctx: AppContext, task_id: str, actor: str, reason: str, start: Literal["spec", "generate"]) -> None:
    order = Order(action="restart_spec" if start == "spec" else "restart_code", by=actor, reason=reason)
    with ctx.db.transaction() as tx:
        _redirect(ctx, tx, task_id, order, "task.restarted")


def hand_in(ctx: AppContext, task_id: str, actor: str, commit: str, reason: str) -> None:
    """Make a person's commit the task's next attempt."""
    with ctx.db.read() as tx:
        run = runs.get(tx, tasks.get(tx, task_id).run_id)
    mirror = run.mirror(ctx.settings)
    try:
        commit = mirror.resolve(commit)
        related = mirror.merge_base(commit, run.base_commit)
    except GitFailed as error:
        raise BadInput(f"That commit cannot be fetched from {run.repo}. Push it there first. ({error})") from None
    if related is None:
        raise BadInput(f"Commit {commit[:10]} shares no history with {run.branch}. Start from `likewise checkout`.")
    order = Order(action="hand_in", by=actor, reason=reason, commit=commit)
    with ctx.db.transaction() as tx:
        _redirect(ctx, tx, task_id, order, "task.handed_in")


def _locked_task(tx: Tx, task_id: str) -> Task:
    orders.lock(tx, tasks.get(tx, task_id).id)
    return tasks.get(tx, task_id)


def check_restart(ctx: AppContext, tx: Tx, task: Task, start: Literal["spec", "generate"]) -> None:
    run_cancelled = runs.get(tx, task.run_id).outcome == "cancelled"
    if task.status == "cancelled" or threads.get(tx, task.id).told_to_cancel or run_cancelled:
        raise Conflict(
            f"{task.name} was cancelled. Start a run with `--builds-on {task.run_id}`.", code="task_finished"
        )
    if task.status == "waiting":
        raise Conflict(f"{task.name} has not started. `likewise stalled` says what it waits for.", code="task_waiting")
    if start != "spec" and ctx.outline("task").traits(task.node).spec_unsettled:
        raise Conflict(f"The spec of {task.name} is under review. Settle that review first.", code="spec_under_review")


def _redirect(ctx: AppContext, tx: Tx, task_id: str, order: Order, action: str) -> None:
    task = _locked_task(tx, task_id)
    check_restart(ctx, tx, task, "spec" if order.action == "restart_spec" else "generate")
    orders.give(tx, task.id, order)
    schedule.reopen(tx, task.run_id, task.id)
    audit.record(tx, order.by, action, run_id=task.run_id, thread_id=task.id, reason=order.reason, detail=dict(order))


def pause_run(ctx: AppContext, run_id: str, actor: str, reason: str) -> None:
    """Tasks stop before their next step. Reviews stay open, and canaries are still watched."""
    with ctx.db.transaction() as tx:
        run = runs.get(tx, run_id)
        check_unfinished(run)
        why = f"Paused by {actor}: {reason}"
        runs.hold(tx, run.id, why)
        audit.record(tx, actor, "run.paused", run_id=run.id, reason=reason)
        events.record(tx, run.id, "run_paused", why)


def resume_run(ctx: AppContext, run_id: str, actor: str, reason: str) -> None:
    with ctx.db.transaction() as tx:
        run = runs.get(tx, run_id)
        check_paused(run)
        schedule.resume(tx, run.id)
        audit.record(tx, actor, "run.resumed", run_id=run.id, reason=reason)
        events.record(tx, run.id, "run_resumed", f"Resumed by {actor}: {reason}")


def check_paused(run: Run) -> None:
    if not run.held:
        raise Conflict(f"Nobody paused {run.id}. `likewise stalled` says what it waits for.", code="run_not_paused")


def check_unfinished(run: Run) -> None:
    if run.outcome:
        raise Conflict(f"{run.id} has already ended as {run.outcome}.", code="run_finished")
