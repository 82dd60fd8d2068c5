"""Who did what. A trigger refuses every change to a row."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.postgres.database import Tx, as_json

SYSTEM = "likewise"


class AuditEntry(Value):
    id: int
    at: datetime
    actor: str
    action: str
    run_id: str | None
    thread_id: str | None
    review_id: str | None
    digest: str | None
    reason: str
    detail: dict[str, Any]
    task_name: str | None
    review_title: str | None

    @property
    def task_id(self) -> str | None:
        """A run's own thread has the run's id."""
        if self.thread_id == self.run_id:
            return None
        return self.thread_id


def record(
    tx: Tx,
    actor: str,
    action: str,
    *,
    run_id: str | None = None,
    thread_id: str | None = None,
    review_id: str | None = None,
    digest: str | None = None,
    reason: str = "",
    detail: Mapping[str, object] | None = None,
) -> None:
    tx.execute(
        "INSERT INTO audit (actor, action, run_id, thread_id, review_id, digest, reason, detail)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s, %s)",
        (actor, action, run_id, thread_id, review_id, digest, clean(reason), as_json(dict(detail or {}))),
    )


def page(
    tx: Tx,
    *,
    run_id: str | None = None,
    task_ids: Sequence[str] = (),
    also: Sequence[int] = (),
    after: int = 0,
    limit: int = 1000,
    newest_first: bool = False,
) -> list[AuditEntry]:
    """The entries of the tasks, or else of the run, or else all; and those with the ids in `also`."""
    scope = "true"
    if task_ids:
        scope = "thread_id = ANY(%(tasks)s)"
    elif run_id:
        scope = "run_id = %(run)s"
    beyond, order = "id > %(after)s", "id"
    if newest_first:
        beyond, order = "(%(after)s = 0 OR id < %(after)s)", "id DESC"
    rows = tx.execute(
        f"""
        SELECT *, (SELECT name FROM tasks WHERE id = thread_id) AS task_name,
            (SELECT subject ->> 'title' FROM reviews WHERE id = review_id) AS review_title
        FROM (
            (SELECT * FROM audit WHERE {scope} AND {beyond} ORDER BY {order} LIMIT %(limit)s)
            UNION SELECT * FROM audit WHERE id = ANY(%(also)s::bigint[]) AND {beyond}
        ) found ORDER BY {order} LIMIT %(limit)s
        """,
        {"run": run_id, "tasks": list(task_ids), "also": list(also), "after": after, "limit": limit},
        prepare=False,
    )
    return [AuditEntry.model_validate(row) for row in rows]
