"""The opening message of a thread's current agent loop, stored so that a resumed loop sends the same prompt."""

from likewise.base.values import Value
from likewise.infra.postgres.database import Tx, as_json
from likewise.llm.chat import Role


class LoopOpening(Value):
    role: Role
    round: int
    stint: int  # the epoch, under the name that is stored
    window: int
    opening: str
    first_step: int  # earlier steps are only summed up, in the opening


def find(tx: Tx, thread_id: str) -> LoopOpening | None:
    row = tx.execute("SELECT context FROM model_contexts WHERE thread_id = %s", (thread_id,)).fetchone()
    return LoopOpening.model_validate(row["context"]) if row else None


def put(tx: Tx, thread_id: str, context: LoopOpening) -> None:
    tx.execute(
        "INSERT INTO model_contexts (thread_id, context) VALUES (%s, %s)"
        " ON CONFLICT (thread_id) DO UPDATE SET context = excluded.context",
        (thread_id, as_json(context)),
    )


def drop(tx: Tx, thread_id: str) -> None:
    tx.execute("DELETE FROM model_contexts WHERE thread_id = %s", (thread_id,))


def epoch(tx: Tx, thread_id: str) -> int:
    """How many orders and reviews the thread has had. Step limits start anew with each, but not on a crash."""
    [row] = tx.execute(
        "SELECT steered + (SELECT count(*) FROM reviews WHERE thread_id = threads.id) AS epoch"
        " FROM threads WHERE id = %s",
        (thread_id,),
    )
    return int(row["epoch"])
