"""Read queries for lists and progress, which leave patches, evidence and prompts where they are."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from likewise.base.values import Value
from likewise.infra.postgres.database import Tx
from likewise.threads.events import Event

_NOTE = "id, thread_id, kind, message, at, (SELECT name FROM tasks WHERE id = thread_id) AS task_name"
_NEWEST = 2**62


class Note(Value):
    """An event without its data."""

    id: int
    thread_id: str
    task_name: str | None
    kind: str
    message: str
    at: datetime


class AttemptSummary(Value):
    number: int
    spec_version: int
    verdict: str | None
    files: list[str]
    summary: str
    problem: str | None
    author: str | None
    commit: str | None
    created_at: datetime


def holdups(tx: Tx, thread_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
    """By thread: its open review, and the fault that it last met."""
    rows = tx.execute(
        """
        SELECT id, fault_message AS fault,
            (SELECT max(id) FILTER (WHERE status = 'open') FROM reviews WHERE thread_id = threads.id) AS review
        FROM threads WHERE id = ANY(%s)
        """,
        (list(thread_ids),),
    )
    return {row.pop("id"): row for row in rows}


def open_reviews(tx: Tx, run_id: str) -> int:
    [row] = tx.execute("SELECT count(*) FROM reviews WHERE run_id = %s AND status = 'open'", (run_id,))
    return int(row["count"])


def attempts_of(tx: Tx, task_id: str) -> list[AttemptSummary]:
    rows = tx.execute(
        f"SELECT {', '.join(AttemptSummary.model_fields)} FROM attempts WHERE task_id = %s ORDER BY number", (task_id,)
    )
    return [AttemptSummary.model_validate(row) for row in rows]


def notes(tx: Tx, run_id: str, after: int, without: Sequence[str]) -> list[Note]:
    rows = tx.execute(
        f"SELECT {_NOTE} FROM events WHERE run_id = %s AND id > %s AND kind <> ALL(%s) ORDER BY id",
        (run_id, after, list(without)),
    )
    return [Note.model_validate(row) for row in rows]


def latest_notes(tx: Tx, run_id: str, before: int, limit: int) -> list[Note]:
    """Newest first. With 0 as `before`, from the very newest."""
    rows = tx.execute(
        f"SELECT {_NOTE} FROM events WHERE run_id = %s AND id < %s ORDER BY id DESC LIMIT %s",
        (run_id, before or _NEWEST, limit),
    )
    return [Note.model_validate(row) for row in rows]


def latest_events(tx: Tx, thread_id: str, before: int, limit: int) -> list[Event]:
    """As `latest_notes`, for one thread and with each event's data."""
    rows = tx.execute(
        "SELECT * FROM events WHERE thread_id = %s AND id < %s ORDER BY id DESC LIMIT %s",
        (thread_id, before or _NEWEST, limit),
    )
    return [Event.model_validate(row) for row in rows]


def longest_name(tx: Tx, run_id: str) -> int:
    [row] = tx.execute("SELECT coalesce(max(length(name)), 0) AS longest FROM tasks WHERE run_id = %s", (run_id,))
    return int(row["longest"])


def held_up_otherwise(tx: Tx, run_id: str) -> bool:
    """Whether a thread of the run waits for something that is no review: a retry, or live traffic."""
    [row] = tx.execute(
        """
        SELECT EXISTS (
            SELECT 1 FROM threads WHERE run_id = %s AND NOT finished
            AND (fault_cause IS NOT NULL OR EXISTS (
                SELECT 1 FROM rollouts WHERE thread_id = threads.id AND status IN ('waiting', 'live', 'rolling_back')
            ))
            AND NOT EXISTS (SELECT 1 FROM reviews WHERE thread_id = threads.id AND status = 'open')
        ) AS found
        """,
        (run_id,),
    )
    return bool(row["found"])
