"""A thread's checkpoints, read without LangGraph."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from likewise.base.values import Value
from likewise.infra.postgres.database import Tx

TRIGGER = "branch:to:"  # with a node's name, the channel that makes LangGraph run that node next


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


def next_node(values: Mapping[str, Any]) -> str | None:
    """`values` are a checkpoint's channels."""
    return next((name.removeprefix(TRIGGER) for name in values if name.startswith(TRIGGER)), None)


def state_in(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not name.startswith(("branch:", "__"))}


def _checkpoint(row: dict[str, Any]) -> Checkpoint:
    values = row["checkpoint"].get("channel_values", {})
    return Checkpoint(
        id=row["checkpoint_id"],
        step=row["metadata"]["step"],
        at=row["checkpoint"]["ts"],
        next=next_node(values),
        state=state_in(values),
    )
