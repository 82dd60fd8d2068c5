"""Give a thread an order, and void whatever it was waiting for."""

import psycopg

from likewise.infra.postgres.database import Database, Tx
from likewise.reviews import reviews
from likewise.runs import branch_commits, runs, schedule, tasks
from likewise.runs.runs import Run
from likewise.threads import leases, threads
from likewise.threads.order import Order


def lock(tx: Tx, thread_id: str) -> None:
    """Stop the thread and lock its run, so that what the caller reads next still holds when it gives an order.

    To give none after all, roll the transaction back: that leaves the thread with its worker.
    """
    leases.revoke(tx, thread_id)
    runs.lock(tx, threads.get(tx, thread_id).run_id)


def give(tx: Tx, thread_id: str, order: Order) -> None:
    lock(tx, thread_id)
    threads.steer(tx, thread_id, order)
    reviews.void_pending(tx, thread_id)


def cancel_task(tx: Tx, run: Run, task_id: str, order: Order) -> None:
    """A task whose work may be on the branch counts as cancelled only once a worker has taken that work back."""
    give(tx, task_id, order)
    if not branch_commits.may_hold_work_of(tx, task_id):
        schedule.cancel(tx, run.id, task_id)


def cancel_tasks(db: Database, run: Run, order: Order) -> None:
    with db.transaction() as tx:
        schedule.cancel_unstarted(tx, run.id)
        started = tasks.unfinished_ids(tx, run.id)
    for task_id in started:
        with db.transaction() as tx:
            lock(tx, task_id)
            if tasks.get(tx, task_id).status in ("done", "cancelled") or threads.get(tx, task_id).told_to_cancel:
                raise psycopg.Rollback
            cancel_task(tx, run, task_id, order)
