"""Each time that a thread's work went back, and why."""

from likewise.infra.postgres.database import Tx, as_json
from likewise.spec.brief import Setback


def add(tx: Tx, thread_id: str, turn: int, setback: Setback) -> bool:
    """False if this turn has run before."""
    added = tx.execute(
        "INSERT INTO setbacks (thread_id, turn, setback) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
        (thread_id, turn, as_json(setback)),
    )
    return added.rowcount > 0


def add_out_of_turn(tx: Tx, thread_id: str, setback: Setback) -> None:
    """From another thread, which holds the run's lock. A turn below 0 is one that no node will use."""
    tx.execute(
        "INSERT INTO setbacks (thread_id, turn, setback)"
        " SELECT %(thread)s, least(min(turn), 0) - 1, %(setback)s FROM setbacks WHERE thread_id = %(thread)s",
        {"thread": thread_id, "setback": as_json(setback)},
    )


def of_thread(tx: Tx, thread_id: str) -> list[Setback]:
    rows = tx.execute("SELECT setback FROM setbacks WHERE thread_id = %s ORDER BY turn", (thread_id,))
    return [Setback.model_validate(row["setback"]) for row in rows]
