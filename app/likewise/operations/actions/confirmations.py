"""The actions that were confirmed, numbered for each subject."""

from datetime import datetime

from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.postgres.database import Tx


class Confirmation(Value):
    """The columns are explained in the migration."""

    id: int
    number: int
    digest: str
    actor: str
    title: str
    done: bool
    refusal: str | None
    at: datetime


def claim(tx: Tx, subject: str, number: int, digest: str, actor: str, title: str) -> Confirmation | None:
    """None if the number is taken."""
    row = tx.execute(
        "INSERT INTO confirmations (subject, number, digest, actor, title) VALUES (%s, %s, %s, %s, %s)"
        " ON CONFLICT DO NOTHING RETURNING *",
        (subject, number, digest, actor, title),
    ).fetchone()
    return _parsed(row)


def settle(tx: Tx, confirmation_id: int, refusal: str | None) -> None:
    tx.execute(
        "UPDATE confirmations SET done = %s, refusal = %s WHERE id = %s",
        (refusal is None, refusal and clean(refusal), confirmation_id),
    )


def find(tx: Tx, confirmation_id: int) -> Confirmation | None:
    return _parsed(tx.execute("SELECT * FROM confirmations WHERE id = %s", (confirmation_id,)).fetchone())


def numbered(tx: Tx, subject: str, number: int) -> Confirmation | None:
    query = "SELECT * FROM confirmations WHERE subject = %s AND number = %s"
    return _parsed(tx.execute(query, (subject, number)).fetchone())


def latest(tx: Tx, subject: str) -> Confirmation | None:
    query = "SELECT * FROM confirmations WHERE subject = %s ORDER BY number DESC LIMIT 1"
    return _parsed(tx.execute(query, (subject,)).fetchone())


def _parsed(row: object) -> Confirmation | None:
    if row is None:
        return None
    return Confirmation.model_validate(row)
