"""A thread's checkpoints, read without LangGraph."""

from datetime import datetime
from typing import Any

from likewise.base.values import Value
from likewise.infra.postgres.database import Tx


class Checkpoint(Value):
    id: str
    step: int
    at: datetime
    next: str | None  # the node that runs from here
    state: dict[str, Any]


def history(tx: Tx, thread_id: str, *, after: str = "", limit: int = 1000) -> list[Checkpoint]:
    """Oldest first. Graph state is all scalars, which the saver keeps inline."""
    rows = tx.execute(
        "SELECT checkpoint_id, checkpoint, metadata FROM checkpoints"
        " WHERE thread_id = %s AND checkpoint_id > %s ORDER BY checkpoint_id LIMIT %s",
        (thread_id, after, limit),
    )
    return [_checkpoint(row) for row in rows]


def _checkpoint(row: dict[str, Any]) -> Checkpoint:
    values = row["checkpoint"].get("channel_values", {})
    branches = (name.removeprefix("branch:to:") for name in values if name.startswith("branch:to:"))
    return Checkpoint(
        id=row["checkpoint_id"],
        step=row["metadata"]["step"],
        at=row["checkpoint"]["ts"],
        next=next(branches, None),
        state={name: value for name, value in values.items() if not name.startswith(("branch:", "__"))},
    )
