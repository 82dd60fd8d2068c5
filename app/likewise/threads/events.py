"""A thread's trace."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.postgres.database import Tx, as_json


class Event(Value):
    id: int
    run_id: str
    thread_id: str
    kind: str
    message: str
    data: dict[str, Any]
    at: datetime


def record(tx: Tx, thread_id: str, kind: str, message: str, data: Mapping[str, object] | None = None) -> None:
    tx.execute(
        "INSERT INTO events (run_id, thread_id, kind, message, data)"
        " SELECT run_id, id, %s, %s, %s FROM threads WHERE id = %s",
        (kind, clean(message), as_json(dict(data or {})), thread_id),
    )


def of_thread(tx: Tx, thread_id: str, *, after: int = 0, limit: int = 1000) -> list[Event]:
    rows = tx.execute(
        "SELECT * FROM events WHERE thread_id = %s AND id > %s ORDER BY id LIMIT %s", (thread_id, after, limit)
    )
    return [Event.model_validate(row) for row in rows]


def of_run(
    tx: Tx, run_id: str, *, after: int = 0, limit: int = 1000, kinds: Sequence[str] | None = None
) -> list[Event]:
    """Threads commit side by side, so an event may appear a moment after one with a higher id."""
    rows = tx.execute(
        "SELECT * FROM events WHERE run_id = %(run)s AND id > %(after)s"
        " AND (%(kinds)s::text[] IS NULL OR kind = ANY(%(kinds)s)) ORDER BY id LIMIT %(limit)s",
        {"run": run_id, "after": after, "limit": limit, "kinds": None if kinds is None else list(kinds)},
    )
    return [Event.model_validate(row) for row in rows]
