"""Where each thread stands, and when it is to run again."""

from datetime import datetime
from typing import Literal

from likewise.base.errors import Fault, FaultCause
from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.postgres.database import Tx, as_json
from likewise.threads import jobs, leases, order_queue
from likewise.threads.graph_versions import GRAPH_VERSION
from likewise.threads.order import Order


class Thread(Value):
    id: str
    run_id: str
    graph: Literal["task", "run"]
    graph_version: int
    node: str | None
    finished: bool
    wake_at: datetime | None
    steering: Order | None  # the last order; order_queue.py has them all
    steered: int
    crashes: int
    faults: int
    fault_cause: FaultCause | None
    fault_message: str | None
    fault_since: datetime | None
    moved_at: datetime

    @property
    def parked(self) -> bool:
        return self.fault_cause is not None and self.wake_at is None

    @property
    def told_to_cancel(self) -> bool:
        return self.steering is not None and self.steering.action == "cancel"


def create(tx: Tx, run_id: str, graph: str, ids: list[str]) -> None:
    tx.execute(
        "INSERT INTO threads (id, run_id, graph, graph_version) SELECT unnest(%s::text[]), %s, %s, %s",
        (ids, run_id, graph, GRAPH_VERSION),
    )


def get(tx: Tx, thread_id: str) -> Thread:
    return Thread.model_validate(tx.execute("SELECT * FROM threads WHERE id = %s", (thread_id,)).fetchone())


def crashes(tx: Tx, thread_id: str) -> int:
    row = tx.execute("SELECT crashes FROM threads WHERE id = %s", (thread_id,)).fetchone()
    return int(row["crashes"]) if row else 0


def wake(tx: Tx, thread_id: str, *, priority: int = jobs.RESUMED) -> None:
    """Have a worker look at the thread as soon as this transaction commits."""
    woken = (
        "UPDATE threads SET wake_at = least(wake_at, now()), resting = false"
        " WHERE id = %(key)s AND NOT finished RETURNING id"
    )
    jobs.defer(tx, "drive", thread_id, priority=priority, after=woken)


def steer(tx: Tx, thread_id: str, order: Order) -> None:
    """Stop the thread, finished or not, and queue `order` behind those that it has yet to obey."""
    leases.revoke(tx, thread_id)
    # A cancellation is the last order, even while it has yet to be obeyed.
    row = tx.execute(
        "UPDATE threads SET steering = %s, steered = steered + 1, finished = false"
        " WHERE id = %s AND steering ->> 'action' IS DISTINCT FROM 'cancel' RETURNING steered",
        (as_json(order), thread_id),
    ).fetchone()
    if row:
        order_queue.add(tx, thread_id, row["steered"], order)
    retry(tx, thread_id)


def retry(tx: Tx, thread_id: str) -> None:
    clear_trouble(tx, thread_id)
    wake(tx, thread_id)


def set_graph_version(tx: Tx, thread_id: str, version: int, node: str | None) -> None:
    tx.execute("UPDATE threads SET graph_version = %s, node = %s WHERE id = %s", (version, node, thread_id))


def clear_trouble(tx: Tx, thread_id: str) -> None:
    tx.execute(
        "UPDATE threads SET crashes = 0, faults = 0, fault_cause = NULL, fault_message = NULL, fault_since = NULL"
        " WHERE id = %s AND (crashes > 0 OR fault_cause IS NOT NULL)",
        (thread_id,),
    )


def sleep(tx: Tx, thread_id: str, seconds: float, *, resting: bool) -> None:
    """Wake the thread after `seconds`, unless a wake-up came in while it ran."""
    tx.execute(
        "UPDATE threads SET wake_at = now() + make_interval(secs => %s), resting = %s"
        " WHERE id = %s AND wake_at IS NULL",
        (seconds, resting, thread_id),
    )


def note_fault(tx: Tx, thread_id: str, fault: Fault) -> None:
    tx.execute(
        "UPDATE threads SET faults = faults + 1, fault_cause = %s, fault_message = %s,"
        " fault_since = coalesce(fault_since, now()) WHERE id = %s",
        (fault.cause, clean(str(fault)), thread_id),
    )


def note_crash(tx: Tx, thread_id: str) -> None:
    tx.execute("UPDATE threads SET crashes = crashes + 1 WHERE id = %s", (thread_id,))


def finish(tx: Tx, thread_id: str) -> None:
    tx.execute("UPDATE threads SET finished = true, wake_at = NULL, moved_at = now() WHERE id = %s", (thread_id,))


def due_without_job(tx: Tx) -> list[str]:
    rows = tx.execute(
        """
        SELECT id FROM threads WHERE wake_at <= now() AND NOT finished
          AND id NOT IN (SELECT lock FROM procrastinate_jobs WHERE status = 'todo')
          AND id NOT IN (SELECT thread_id FROM leases)
        ORDER BY wake_at LIMIT 500 FOR NO KEY UPDATE SKIP LOCKED
        """
    )
    return [row["id"] for row in rows]


def next_to_land(tx: Tx, run_id: str, lander: str) -> str | None:
    """The thread that has waited longest at the node where `lander` is."""
    row = tx.execute(
        "SELECT id FROM threads WHERE wake_at > now() AND run_id = %(run)s AND id <> %(lander)s"
        " AND node = (SELECT node FROM threads WHERE id = %(lander)s)"
        " AND fault_cause IS NULL ORDER BY moved_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED",
        {"run": run_id, "lander": lander},
    ).fetchone()
    return row["id"] if row else None


def has_work(tx: Tx, run_id: str | None = None, *, count_resting: bool = False) -> bool:
    """Whether any thread, or any of one run, will move with no help from a person."""
    row = tx.execute(
        """
        SELECT EXISTS (SELECT 1 FROM threads WHERE wake_at IS NOT NULL AND (%(resting)s OR NOT resting)
                       AND (%(run)s::text IS NULL OR run_id = %(run)s))
            OR EXISTS (SELECT 1 FROM leases JOIN threads ON id = thread_id
                       WHERE %(run)s::text IS NULL OR run_id = %(run)s)
            OR %(run)s::text IS NULL AND EXISTS (
                   SELECT 1 FROM procrastinate_jobs WHERE status IN ('todo', 'doing') AND task_name <> 'drive') AS busy
        """,
        {"run": run_id, "resting": count_resting},
    ).fetchone()
    return bool(row and row["busy"])


def troubled(tx: Tx, cause: str, run_id: str | None) -> list[str]:
    rows = tx.execute(
        "SELECT id FROM threads WHERE fault_cause = %s AND run_id = coalesce(%s, run_id) AND NOT finished ORDER BY id",
        (clean(cause), run_id),
    )
    return [row["id"] for row in rows]
