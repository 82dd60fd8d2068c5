"""Make, check, list and revoke bearer tokens. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from likewise.access.people import ROLES, Caller, Role, Unauthenticated, check_name, same_person
from likewise.base.errors import BadInput, NotFound
from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx, new_id
from likewise.threads import audit

PREFIX = "lw_"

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
    if row is None:
        return None
    return Token.model_validate(row)


def find(tx: Tx, token_id: str) -> Token | None:
    row = tx.execute(f"SELECT {_COLUMNS} FROM tokens WHERE id = %s", (clean(token_id),)).fetchone()
    if row is None:
        return None
    return Token.model_validate(row)


def every(tx: Tx) -> list[Token]:
    return [Token.model_validate(row) for row in tx.execute(f"SELECT {_COLUMNS} FROM tokens ORDER BY created_at, id")]


def revoke(tx: Tx, token_id: str) -> Token | None:
    """None if it was revoked before."""
    row = tx.execute(
        f"UPDATE tokens SET revoked_at = now() WHERE id = %s AND revoked_at IS NULL RETURNING {_COLUMNS}", (token_id,)
    ).fetchone()
    if row is None:
        return None
    return Token.model_validate(row)


def create_token(
    ctx: AppContext, name: str, roles: Sequence[Role], actor: str, lifetime: timedelta | None = None
) -> tuple[Token, str]:
    """The token's record, and its secret, which is never shown again."""
    name = check_name(name)
    if same_person(name, audit.SYSTEM):
        raise BadInput(f"In the audit record, {audit.SYSTEM!r} is the service itself. Choose another name.")
    if not roles:
        raise BadInput(f"A token needs at least one role: {', '.join(ROLES)}.")
    secret = f"{PREFIX}{secrets.token_urlsafe(32)}"
    with ctx.db.transaction() as tx:
        token = add(tx, name, list(dict.fromkeys(roles)), _hashed(secret), lifetime)
        audit.record(tx, actor, "token.created", detail={"token": token.id, "name": name, "roles": token.roles})
    return token, secret


def authenticate(ctx: AppContext, secret: str) -> Caller:
    with ctx.db.read() as tx:
        return _holder(by_hash(tx, _hashed(secret)))


def holder_of(ctx: AppContext, token_id: str) -> Caller:
    """For a session or a stream that began with this token, and must end with it."""
    with ctx.db.read() as tx:
        return _holder(find(tx, token_id))


def list_tokens(ctx: AppContext) -> list[Token]:
    with ctx.db.read() as tx:
        return every(tx)


def revoke_tokens(ctx: AppContext, id_or_name: str, actor: str) -> list[Token]:
    """Revoke one token, or all of one person's. Gives those that were not revoked before."""
    with ctx.db.transaction() as tx:
        named = [token for token in every(tx) if token.id == id_or_name or same_person(token.name, id_or_name)]
        if not named:
            raise NotFound(f"No token has the id or name {id_or_name!r}. `likewise token list` shows them.")
        revoked = list(filter(None, [revoke(tx, token.id) for token in named]))
        for token in revoked:
            audit.record(tx, actor, "token.revoked", detail={"token": token.id, "name": token.name})
    return revoked


def _holder(token: Token | None) -> Caller:
    if token is None or token.status != "active":
        state = token.status if token else "not known here"
        raise Unauthenticated(f"This token is {state}. `likewise token create NAME --role ROLE` makes a new one.")
    return Caller(name=token.name, roles=token.roles, token_id=token.id)


def _hashed(secret: str) -> str:
    # 256 random bits need neither salt nor a slow hash.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
