"""Who did what. A trigger refuses every change to a row."""

from collections.abc import Mapping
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


def page(tx: Tx, *, run_id: str | None = None, after: int = 0, limit: int = 1000) -> list[AuditEntry]:
    of_run = "AND run_id = %(run)s" if run_id else ""
    rows = tx.execute(
        f"SELECT * FROM audit WHERE id > %(after)s {of_run} ORDER BY id LIMIT %(limit)s",
        {"run": run_id, "after": after, "limit": limit},
    )
    return [AuditEntry.model_validate(row) for row in rows]
