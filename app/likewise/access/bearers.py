"""Whose bearer token is this: one that Likewise made, or an access token of the sign-in provider?"""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from likewise.access import tokens
from likewise.access.identities import caller_for
from likewise.access.people import Caller
from likewise.base.errors import NotFound
from likewise.base.values import digest
from likewise.infra.app_context import AppContext

if TYPE_CHECKING:
    from likewise.access.provider import Provider

_MOST_REMEMBERED = 10_000

# Calls a look-up on a thread, and with a connection, that the request is entitled to.
Runner = Callable[[Callable[[AppContext], Caller]], Awaitable[Caller]]


class Bearers:
    def __init__(self, ctx: AppContext) -> None:
        self._ctx = ctx
        self._vouched_for: dict[str, Caller] = {}

    @cached_property
    def provider(self) -> "Provider":
        settings = self._ctx.settings
        if not settings.oidc_issuer:
            raise NotFound("Single sign-on is not set up here. It needs LIKEWISE_OIDC_ISSUER.")
        from likewise.access.provider import Provider  # Authlib is slow to import, and most commands never need it

        return Provider(settings.oidc_issuer, settings)

    async def holder(self, secret: str, run: Runner) -> Caller:
        """One of Likewise's own tokens is never shown to the provider, and works while that is down."""
        if secret.startswith(tokens.PREFIX) or not self._ctx.settings.oidc_issuer:
            return await run(lambda ctx: tokens.authenticate(ctx, secret))
        key = digest(secret)
        known = self._vouched_for.get(key)
        if known and known.expires_at and known.expires_at > datetime.now(UTC):
            return known
        claims, until = await self.provider.vouch_for(secret)
        caller = (await run(lambda ctx: caller_for(ctx, claims))).model_copy(update={"expires_at": until})
        if len(self._vouched_for) >= _MOST_REMEMBERED:
            self._vouched_for.clear()
        self._vouched_for[key] = caller
        return caller
