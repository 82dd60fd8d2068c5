"""When a run's tasks start.

A run keeps only a few tasks in the job queue, and each that starts lets in the next. So runs take turns, a
backlog costs the queue nothing, and pausing a run has one place to act.
"""

from likewise.infra.postgres.database import Tx
from likewise.runs import runs, tasks
from likewise.threads import events, jobs, threads

_QUEUED_PER_RUN = 2
_READY = "status = 'waiting' AND released AND waits_for = '{}'"
_WAITS_FOR_IT = """status = 'waiting' AND id IN (
    WITH RECURSIVE blocked(id) AS (
        SELECT %s::text UNION
        SELECT tasks.id FROM tasks JOIN blocked ON waits_for <> '{}' AND waits_for @> ARRAY[blocked.id]
    ) SELECT id FROM blocked
)"""


def release(tx: Tx, run_id: str, limit: int | None = None) -> None:
    """Let the first `limit` tasks of the plan start, or all of them."""
    runs.lock(tx, run_id)
    tx.execute(
        "UPDATE tasks SET released = true"
        " WHERE id IN (SELECT id FROM tasks WHERE run_id = %s ORDER BY seq LIMIT %s) AND NOT released",
        (run_id, limit),
    )
    admit(tx, run_id)


def admit(tx: Tx, run_id: str) -> None:
    """The caller holds the run's lock."""
    if runs.is_held(tx, run_id):
        return
    rows = tx.execute(
        f"""
        UPDATE tasks SET admitted = true WHERE id = ANY(ARRAY(
            SELECT id FROM tasks WHERE run_id = %(run)s AND {_READY} AND NOT admitted ORDER BY seq
            LIMIT greatest(0, %(most)s - (SELECT count(*) FROM tasks WHERE run_id = %(run)s AND {_READY} AND admitted))
        )) RETURNING id, seq
        """,
        {"run": run_id, "most": _QUEUED_PER_RUN},
    ).fetchall()
    for row in sorted(rows, key=lambda row: row["seq"]):
        threads.wake(tx, row["id"], priority=jobs.FRESH)


def start(tx: Tx, run_id: str, task_id: str) -> bool:
    """False if the task may not run: since it was let in, a dependency has been reopened or cancelled."""
    runs.lock(tx, run_id)
    started = tx.execute(
        "UPDATE tasks SET status = 'running', started_at = now()"
        " WHERE id = %s AND status = 'waiting' AND waits_for = '{}'",
        (task_id,),
    ).rowcount
    admit(tx, run_id)
    if started:
        events.record(tx, task_id, "started", "Started.")
        return True
    return tasks.get(tx, task_id).status not in ("waiting", "cancelled")


def complete(tx: Tx, run_id: str, task_id: str) -> None:
    runs.lock(tx, run_id)
    tasks.set_status(tx, task_id, "done")
    tx.execute(
        "UPDATE tasks SET waits_for = array_remove(waits_for, %(id)s)"
        " WHERE waits_for <> '{}' AND waits_for @> ARRAY[%(id)s]::text[]",
        {"id": task_id},
    )
    _move_on(tx, run_id)


def cancel(tx: Tx, run_id: str, task_id: str) -> None:
    """Also cancels whatever waits for the task, which could never start."""
    runs.lock(tx, run_id)
    tasks.set_status(tx, task_id, "cancelled")
    rows = tx.execute(
        f"UPDATE tasks SET status = 'cancelled', finished_at = now() WHERE {_WAITS_FOR_IT} RETURNING id",
        (task_id,),
    ).fetchall()
    for row in rows:
        threads.finish(tx, row["id"])
        events.record(tx, row["id"], "cancelled", "Cancelled, because a task that it waits for was cancelled.")
    _move_on(tx, run_id)


def waiting_for(tx: Tx, task_id: str) -> list[str]:
    """The names of the other tasks that cancelling this one would cancel."""
    rows = tx.execute(f"SELECT name FROM tasks WHERE {_WAITS_FOR_IT} AND id <> %s ORDER BY seq", (task_id, task_id))
    return [row["name"] for row in rows]


def cancel_unstarted(tx: Tx, run_id: str) -> None:
    runs.lock(tx, run_id)
    tx.execute(
        """
        WITH unstarted AS (
            UPDATE tasks SET status = 'cancelled', finished_at = now()
            WHERE run_id = %s AND status = 'waiting' AND NOT admitted RETURNING id
        ) UPDATE threads SET finished = true WHERE id IN (SELECT id FROM unstarted)
        """,
        (run_id,),
    )


def reopen(tx: Tx, run_id: str, task_id: str) -> None:
    """A finished task has work to do again, and so has its run. Dependants that have not started wait for it again."""
    runs.reopen(tx, run_id)
    task = tasks.get(tx, task_id)
    tasks.set_status(tx, task_id, "running")
    if task.status == "done":
        tx.execute(
            "UPDATE tasks SET waits_for = waits_for || %s::text, admitted = false"
            " WHERE run_id = %s AND status = 'waiting' AND plan -> 'after' ? %s",
            (task_id, run_id, task.name),
        )
        admit(tx, run_id)


def resume(tx: Tx, run_id: str) -> None:
    runs.hold(tx, run_id, None)
    rows = tx.execute(
        "SELECT id FROM threads WHERE run_id = %s AND NOT finished AND fault_cause IS NULL"
        " AND (node IS NOT NULL OR graph = 'run')"
        " AND NOT EXISTS (SELECT 1 FROM reviews WHERE thread_id = threads.id AND status = 'open') ORDER BY id",
        (run_id,),
    ).fetchall()
    for row in rows:
        threads.wake(tx, row["id"])
    admit(tx, run_id)


def has_unfinished(tx: Tx, run_id: str) -> bool:
    """Among the tasks released so far."""
    found = tx.execute(
        "SELECT 1 FROM tasks WHERE run_id = %s AND released"
        " AND status = ANY('{waiting,running,paused,rolling_out}') LIMIT 1",
        (run_id,),
    )
    return found.fetchone() is not None


def has_unstarted(tx: Tx, run_id: str) -> bool:
    found = tx.execute("SELECT 1 FROM tasks WHERE run_id = %s AND status = 'waiting' LIMIT 1", (run_id,))
    return found.fetchone() is not None


def note_result(tx: Tx, task_id: str, *, escalated: bool) -> None:
    tx.execute("UPDATE tasks SET escalated = %s, judged_at = now() WHERE id = %s", (escalated, task_id))


def recent_results(tx: Tx, run_id: str, limit: int) -> list[bool]:
    """Whether each of the latest tasks escalated, since the run was last resumed."""
    rows = tx.execute(
        "SELECT escalated FROM tasks WHERE run_id = %(run)s"
        " AND judged_at > (SELECT coalesce(held_at, created_at) FROM runs WHERE id = %(run)s)"
        " ORDER BY judged_at DESC LIMIT %(limit)s",
        {"run": run_id, "limit": limit},
    )
    return [row["escalated"] for row in rows]


def _move_on(tx: Tx, run_id: str) -> None:
    admit(tx, run_id)
    if not has_unfinished(tx, run_id):
        threads.wake(tx, run_id)
