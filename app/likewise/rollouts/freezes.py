"""The freeze: while it lasts no rollout starts, advances or is promoted. Rollbacks go on."""

from datetime import datetime

from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.postgres.database import Tx


class Freeze(Value):
    by: str
    reason: str
    since: datetime

    @property
    def notice(self) -> str:
        return f"Rollouts are frozen by {self.by} ({self.reason}). `likewise freeze --lift` lets them go on."


def current(tx: Tx) -> Freeze | None:
    row = tx.execute("SELECT * FROM freezes").fetchone()
    if row is None:
        return None
    return Freeze.model_validate(row)


def in_force(tx: Tx) -> Freeze | None:
    """As `current`, and no freeze can begin before this transaction ends."""
    tx.execute("LOCK TABLE freezes IN SHARE MODE")
    return current(tx)


def begin(tx: Tx, by: str, reason: str) -> bool:
    """False if there is a freeze already."""
    added = tx.execute("INSERT INTO freezes (by, reason) VALUES (%s, %s) ON CONFLICT DO NOTHING", (by, clean(reason)))
    return added.rowcount > 0


def lift(tx: Tx) -> bool:
    return tx.execute("DELETE FROM freezes").rowcount > 0
