"""Tasks. When each may start is in schedule.py."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from psycopg import Cursor
from psycopg.rows import DictRow

from likewise.base.errors import NotFound
from likewise.base.text import clean
from likewise.base.values import Tier, Value, digest
from likewise.infra.postgres.database import Tx, as_json, new_id
from likewise.project.plan import TaskPlan
from likewise.threads import threads

# waiting: for a dependency, the pilot or a worker. paused: for a review, a retry, or its run to be resumed.
# done: only a rollback, a restart or the final regression reopens it. cancelled: final.
TaskStatus = Literal["waiting", "running", "paused", "rolling_out", "done", "cancelled"]
LANDED: tuple[TaskStatus, ...] = ("done", "rolling_out")  # its work is on the branch, and is not being done again

_LONGEST_KEY_BYTES = 2000  # an entry of an index holds about 2,700
_SELECT = "SELECT tasks.*, threads.node FROM tasks JOIN threads USING (id)"


class Task(Value):
    id: str
    seq: int
    run_id: str
    name: str
    plan: TaskPlan
    inputs: dict[str, str]
    status: TaskStatus
    node: str | None
    waits_for: list[str]
    attempts: int
    replans: int
    tier: Tier | None
    reused_from: str | None
    started_at: datetime | None
    finished_at: datetime | None


def create(tx: Tx, run_id: str, plans: Sequence[TaskPlan], inputs: Mapping[str, Mapping[str, str]]) -> None:
    """`plans` come dependencies first, which is the order that they start in."""
    ids = {plan.name: new_id("task") for plan in plans}
    threads.create(tx, run_id, "task", list(ids.values()))
    tx.cursor().executemany(
        "INSERT INTO tasks (id, run_id, name, plan, inputs, waits_for) VALUES (%s, %s, %s, %s, %s, %s)",
        [
            (ids[p.name], run_id, p.name, as_json(p), as_json(inputs[p.name]), [ids[name] for name in p.after])
            for p in plans
        ],
    )
    if len(plans) >= 500:  # without fresh statistics, the planner scans these tables for every job
        tx.execute("ANALYZE tasks, threads")


def get(tx: Tx, task_id: str) -> Task:
    row = tx.execute(f"{_SELECT} WHERE id = %s", (clean(task_id),)).fetchone()
    if row is None:
        raise NotFound(f"There is no task with the id {task_id!r}. `likewise status RUN` lists the tasks' ids.")
    return Task.model_validate(row)


def named(tx: Tx, run_id: str, names: Sequence[str]) -> list[Task]:
    rows = tx.execute(f"{_SELECT} WHERE tasks.run_id = %s AND name = ANY(%s) ORDER BY seq", (run_id, list(names)))
    return [Task.model_validate(row) for row in rows]


def of_run(tx: Tx, run_id: str, *, after: int = 0, limit: int | None = None, status: str | None = None) -> list[Task]:
    rows = tx.execute(
        f"{_SELECT} WHERE tasks.run_id = %s AND seq > %s AND status = coalesce(%s, status) ORDER BY seq LIMIT %s",
        (run_id, after, status, limit),
    )
    return [Task.model_validate(row) for row in rows]


def counts(tx: Tx, run_id: str) -> dict[str, int]:
    rows = tx.execute("SELECT status, count(*) FROM tasks WHERE run_id = %s GROUP BY status", (run_id,))
    return {row["status"]: row["count"] for row in rows}


_SET_STATUS = """
    UPDATE tasks SET status = %(status)s, replans = coalesce(%(replans)s, replans),
           started_at = coalesce(started_at, now()),
           finished_at = CASE WHEN %(status)s IN ('done', 'cancelled') THEN now() END
    WHERE id = %(id)s AND status <> 'cancelled' AND %(status)s::text IS NOT NULL
      AND (status, replans) <> (%(status)s, coalesce(%(replans)s, replans))
"""


def set_status(tx: Tx, task_id: str, status: TaskStatus) -> None:
    tx.execute(_SET_STATUS, {"id": task_id, "status": status, "replans": None})


def move(tx: Tx, thread_id: str, node: str, status: TaskStatus | None, replans: int) -> Cursor[DictRow]:
    """Put a thread at a node, and give its task, if it has one, that status. Gives a row if its run is paused."""
    return tx.execute(
        f"""
        WITH status AS ({_SET_STATUS}), position AS (
            UPDATE threads SET node = %(node)s, moved_at = now() WHERE id = %(id)s AND node IS DISTINCT FROM %(node)s
        ) SELECT 1 FROM runs WHERE held IS NOT NULL AND id = (SELECT run_id FROM threads WHERE id = %(id)s)
        """,
        {"id": thread_id, "node": node, "status": status, "replans": replans},
    )


def set_tier(tx: Tx, task_id: str, tier: Tier) -> None:
    tx.execute("UPDATE tasks SET tier = %s WHERE id = %s", (tier, task_id))


def set_reused(tx: Tx, task_id: str, earlier: str | None) -> None:
    tx.execute("UPDATE tasks SET reused_from = %s WHERE id = %s", (earlier, task_id))


def pin_parent(tx: Tx, task_id: str, round: int, head: str) -> str:
    """The branch's head when this coding round began, so that a round resumed after a crash sees the same files."""
    row = tx.execute(
        "UPDATE tasks SET parent = CASE WHEN round = %(round)s THEN parent ELSE %(head)s END, round = %(round)s"
        " WHERE id = %(id)s RETURNING parent",
        {"id": task_id, "round": round, "head": head},
    ).fetchone()
    assert row
    return str(row["parent"])


def note_landed(tx: Tx, task: Task, paths: Sequence[str]) -> None:
    tx.execute(
        "UPDATE tasks SET landed = ARRAY(SELECT DISTINCT unnest(landed || %s::text[])) WHERE id = %s",
        (_landed(task, paths), task.id),
    )


def landed_on(tx: Tx, task: Task, paths: Sequence[str]) -> list[Task]:
    """The run's other tasks that have landed any of `paths`."""
    rows = tx.execute(
        f"{_SELECT} WHERE landed <> '{{}}' AND landed && %s::text[] AND id <> %s AND status = ANY(%s) ORDER BY seq",
        (_landed(task, paths), task.id, list(LANDED)),
    )
    return [Task.model_validate(row) for row in rows]


def landed_dependants(tx: Tx, task: Task) -> list[Task]:
    rows = tx.execute(
        f"{_SELECT} WHERE tasks.run_id = %s AND status = ANY(%s) AND plan -> 'after' ? %s ORDER BY seq",
        (task.run_id, list(LANDED), task.name),
    )
    return [Task.model_validate(row) for row in rows]


def _landed(task: Task, paths: Sequence[str]) -> list[str]:
    return [_index_key(clean(f"{task.run_id}/{path}")) for path in paths]


def _index_key(text: str) -> str:
    if len(text.encode()) > _LONGEST_KEY_BYTES:
        return digest(text)
    return text


def unfinished_ids(tx: Tx, run_id: str) -> list[str]:
    rows = tx.execute("SELECT id FROM tasks WHERE run_id = %s AND status NOT IN ('done', 'cancelled')", (run_id,))
    return [row["id"] for row in rows]


def tiers(tx: Tx, run_id: str) -> list[Tier]:
    rows = tx.execute("SELECT DISTINCT tier FROM tasks WHERE run_id = %s AND tier IS NOT NULL", (run_id,))
    return [row["tier"] for row in rows]
