"""Console sessions, one-time links, and failed attempts to sign in."""

from datetime import timedelta
from typing import Literal

from likewise.access.people import Caller
from likewise.infra.postgres.database import Tx

Kind = Literal["link", "cookie"]


def add(tx: Tx, sha256: str, kind: Kind, caller: Caller, lifetime: timedelta) -> None:
    tx.execute("DELETE FROM sessions WHERE expires_at < now()")
    tx.execute(
        "INSERT INTO sessions VALUES (%s, %s, %s, %s, %s, now() + %s)",
        (sha256, kind, caller.name, caller.roles, caller.token_id, lifetime),
    )


def find(tx: Tx, sha256: str) -> Caller | None:
    row = tx.execute(
        "SELECT * FROM sessions WHERE sha256 = %s AND kind = 'cookie' AND expires_at > now()", (sha256,)
    ).fetchone()
    return Caller.model_validate(row) if row else None


def remove(tx: Tx, sha256: str, kind: Kind) -> Caller | None:
    row = tx.execute(
        "DELETE FROM sessions WHERE sha256 = %s AND kind = %s AND expires_at > now() RETURNING *", (sha256, kind)
    ).fetchone()
    return Caller.model_validate(row) if row else None


def note_failure(tx: Tx, address: str) -> None:
    tx.execute("DELETE FROM sign_in_failures WHERE at < now() - interval '1 minute'")
    tx.execute("INSERT INTO sign_in_failures (address) VALUES (%s)", (address,))


def recent_failures(tx: Tx, address: str) -> int:
    return tx.execute(
        "SELECT 1 FROM sign_in_failures WHERE address = %s AND at > now() - interval '1 minute'", (address,)
    ).rowcount
