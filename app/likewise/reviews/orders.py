"""Give a thread an order, and void whatever it was waiting for."""

from likewise.infra.postgres.database import Database, Tx
from likewise.reviews import reviews
from likewise.runs import attempts, schedule, tasks
from likewise.runs.runs import Run
from likewise.threads import threads
from likewise.threads.order import Order


def give(tx: Tx, thread_id: str, order: Order) -> None:
    # Lock the lease, then the thread, then the review, as workers and approvers do. Another order could deadlock.
    threads.steer(tx, thread_id, order)
    reviews.void_pending(tx, thread_id)


def cancel_task(tx: Tx, run: Run, task_id: str, order: Order) -> None:
    """A task that may have live traffic counts as cancelled only once a worker has taken that traffic back."""
    give(tx, task_id, order)
    if not (run.project.config.rollout and attempts.has_landed(tx, task_id)):
        schedule.cancel(tx, run.id, task_id)


def cancel_tasks(db: Database, run: Run, order: Order) -> None:
    with db.transaction() as tx:
        schedule.cancel_unstarted(tx, run.id)
        started = tasks.unfinished_ids(tx, run.id)
    for task_id in started:
        with db.transaction() as tx:
            cancel_task(tx, run, task_id, order)
