"""Bearer tokens, by their hashes."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from likewise.access.people import Role
from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.postgres.database import Tx
from likewise.infra.postgres.ids import new_id

_COLUMNS = """id, name, roles, created_at, expires_at, revoked_at, CASE
    WHEN revoked_at IS NOT NULL THEN 'revoked' WHEN expires_at <= now() THEN 'expired' ELSE 'active' END AS status"""


class Token(Value):
    id: str
    name: str
    roles: list[Role]
    status: Literal["active", "expired", "revoked"]
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


def add(tx: Tx, name: str, roles: Sequence[Role], sha256: str, lifetime: timedelta | None) -> Token:
    row = tx.execute(
        "INSERT INTO tokens (id, name, roles, sha256, expires_at) VALUES (%s, %s, %s, %s, now() + %s::interval)"
        f" RETURNING {_COLUMNS}",
        (new_id("token"), name, list(roles), sha256, lifetime),
    ).fetchone()
    return Token.model_validate(row)


def by_hash(tx: Tx, sha256: str) -> Token | None:
    row = tx.execute(f"SELECT {_COLUMNS} FROM tokens WHERE sha256 = %s", (sha256,)).fetchone()
    return Token.model_validate(row) if row else None


def find(tx: Tx, token_id: str) -> Token | None:
    row = tx.execute(f"SELECT {_COLUMNS} FROM tokens WHERE id = %s", (clean(token_id),)).fetchone()
    return Token.model_validate(row) if row else None


def every(tx: Tx) -> list[Token]:
    return [Token.model_validate(row) for row in tx.execute(f"SELECT {_COLUMNS} FROM tokens ORDER BY created_at, id")]


def revoke(tx: Tx, token_id: str) -> Token | None:
    """None if it was revoked before."""
    row = tx.execute(
        f"UPDATE tokens SET revoked_at = now() WHERE id = %s AND revoked_at IS NULL RETURNING {_COLUMNS}", (token_id,)
    ).fetchone()
    return Token.model_validate(row) if row else None
