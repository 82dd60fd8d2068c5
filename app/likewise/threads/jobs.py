"""Procrastinate's queue, written on our own connection so that a job commits with what it is about.

A job is a bare wake-up that names one row. Losing one, or running one twice, is harmless.
"""

from typing import Literal

from likewise.infra.postgres.database import Tx

JobName = Literal["drive", "trial", "reconcile", "settle"]

MAIN_QUEUE = "main"
URGENT_QUEUE = "urgent"  # has slots of its own in every worker, so a rollback never waits behind a model call

FRESH = 0  # priorities: work that has started, and whoever is waiting for it, go ahead of a backlog
RESUMED = 10


_DEFER = """
    SELECT procrastinate_defer_jobs_v1(ARRAY[
        ROW(%(queue)s, %(name)s, %(priority)s, %(key)s, NULL, jsonb_build_object('key', %(key)s::text), NULL)
    ]::procrastinate_job_to_defer_v1[])
    FROM wanted WHERE NOT EXISTS (
        SELECT 1 FROM procrastinate_jobs
        WHERE status = 'todo' AND lock = %(key)s AND priority >= %(priority)s FOR SHARE
    )
"""


def defer(tx: Tx, name: JobName, key: str, *, priority: int = RESUMED, after: str = "SELECT 1") -> None:
    """Queue `name(key)`, unless it is waiting already. Jobs with one key run one at a time.

    `after` is a statement that runs first, in the same round trip, and may use `%(key)s`. With no row, no job follows.
    """
    queue = URGENT_QUEUE if name == "reconcile" else MAIN_QUEUE
    tx.execute(f"WITH wanted AS ({after}) {_DEFER}", {"queue": queue, "name": name, "key": key, "priority": priority})


def keys_starting(tx: Tx, prefix: str) -> set[str]:
    """Of the urgent jobs that are waiting or running."""
    rows = tx.execute(
        "SELECT lock FROM procrastinate_jobs"
        " WHERE queue_name = %s AND status IN ('todo', 'doing') AND starts_with(lock, %s)",
        (URGENT_QUEUE, prefix),
    )
    return {row["lock"] for row in rows}


def drop_started(tx: Tx, key: str) -> None:
    tx.execute("DELETE FROM procrastinate_jobs WHERE status = 'doing' AND lock = %s", (key,))


def drop_abandoned(tx: Tx, lease_s: float) -> None:
    """Remove started jobs that nobody will finish, which would hold their key's lock for good.

    They are not retried in place: a worker that wakes up would then finish its successor's job.
    """
    tx.execute(
        """
        DELETE FROM procrastinate_jobs WHERE id IN (
            SELECT job.id FROM procrastinate_jobs job
            LEFT JOIN procrastinate_workers worker ON worker.id = job.worker_id
            WHERE job.status = 'doing' AND NOT EXISTS (SELECT 1 FROM leases WHERE thread_id = job.lock) AND (
                coalesce(worker.last_heartbeat < now() - make_interval(secs => %s), true)
                OR job.task_name = 'drive' AND EXISTS (
                    SELECT 1 FROM procrastinate_events
                    WHERE job_id = job.id AND type = 'started' AND at < now() - interval '2 seconds'
                ) AND EXISTS (
                    SELECT 1 FROM threads
                    WHERE id = job.lock AND coalesce(wake_at, moved_at) < now() - interval '1 second'
                )
            )
            FOR UPDATE OF job SKIP LOCKED
        )
        """,
        (lease_s,),
    )


def live_workers(tx: Tx, lease_s: float) -> int:
    row = tx.execute(
        "SELECT count(*) FROM procrastinate_workers WHERE last_heartbeat > now() - make_interval(secs => %s)",
        (lease_s,),
    ).fetchone()
    if row is None:
        return 0
    # A worker process registers once for each of its two queues.
    return (int(row["count"]) + 1) // 2
