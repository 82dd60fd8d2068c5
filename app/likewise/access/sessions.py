"""Sign in to the console, with a token or a one-time link. Failed attempts are counted and limited."""

import secrets
from datetime import timedelta
from typing import Literal

from likewise.access.people import READERS, Caller, Role, Unauthenticated, check_name, same_person
from likewise.access.tokens import authenticate, holder_of
from likewise.base.errors import LikewiseError
from likewise.base.values import Value, digest
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.threads import audit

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
    if row is None:
        return None
    return Caller.model_validate(row)


def remove(tx: Tx, sha256: str, kind: Kind) -> Caller | None:
    row = tx.execute(
        "DELETE FROM sessions WHERE sha256 = %s AND kind = %s AND expires_at > now() RETURNING *", (sha256, kind)
    ).fetchone()
    if row is None:
        return None
    return Caller.model_validate(row)


def note_failure(tx: Tx, address: str) -> None:
    tx.execute("DELETE FROM sign_in_failures WHERE at < now() - interval '1 minute'")
    tx.execute("INSERT INTO sign_in_failures (address) VALUES (%s)", (address,))


def recent_failures(tx: Tx, address: str) -> int:
    return tx.execute(
        "SELECT 1 FROM sign_in_failures WHERE address = %s AND at > now() - interval '1 minute'", (address,)
    ).rowcount


SESSION_LIFETIME = timedelta(hours=12)
LINK_LIFETIME = timedelta(minutes=15)
FAILURES_A_MINUTE = 10


class PendingSignIn(Value):
    """What the browser holds on to while it is at the provider."""

    state: str
    nonce: str
    code_verifier: str
    redirect_uri: str
    next: str


class TooManyAttempts(LikewiseError):
    code = "too_many_attempts"


def one_time_code(ctx: AppContext, name: str, actor: str) -> str:
    """The code of a sign-in link. It asks for no token: whoever can reach the database could make any token."""
    code = secrets.token_urlsafe(24)
    roles: list[Role] = ["approver", "oncall"]
    # The maker could start a run from their shell anyway. Someone who is handed a link could not.
    if same_person(name, actor):
        roles.insert(0, "orchestrator")
    caller = Caller(name=check_name(name), roles=roles)
    with ctx.db.transaction() as tx:
        add(tx, digest(code), "link", caller, LINK_LIFETIME)
        audit.record(tx, actor, "link.created", detail={"name": caller.name})
    return code


def sign_in(ctx: AppContext, address: str, *, token: str = "", code: str = "") -> str:
    """Give the secret for the session's cookie."""
    with ctx.db.read() as tx:
        if recent_failures(tx, address) >= FAILURES_A_MINUTE:
            raise TooManyAttempts("Too many attempts to sign in have failed. Wait a minute, then try again.")
    try:
        caller = _redeem(ctx, code) if code else authenticate(ctx, token.strip()).require(*READERS)
    except Unauthenticated:
        with ctx.db.transaction() as tx:
            note_failure(tx, address)
        raise
    return start_session(ctx, caller)


def start_session(ctx: AppContext, caller: Caller) -> str:
    secret = secrets.token_urlsafe(32)
    with ctx.db.transaction() as tx:
        add(tx, digest(secret), "cookie", caller, SESSION_LIFETIME)
    return secret


def _redeem(ctx: AppContext, code: str) -> Caller:
    with ctx.db.transaction() as tx:
        caller = remove(tx, digest(code), "link")
    if caller is None:
        raise Unauthenticated("This link has been used, or has expired. `likewise console` prints a new one.")
    return caller


def signed_in(ctx: AppContext, secret: str) -> Caller:
    with ctx.db.read() as tx:
        caller = find(tx, digest(secret))
    if caller is None:
        raise Unauthenticated("Your session has ended. Sign in again.")
    if caller.token_id:
        return holder_of(ctx, caller.token_id)
    return caller


def sign_out(ctx: AppContext, secret: str) -> None:
    with ctx.db.transaction() as tx:
        remove(tx, digest(secret), "cookie")
