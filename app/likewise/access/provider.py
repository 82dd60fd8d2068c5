"""Talk to the OpenID Connect provider: the code flow with PKCE for the console, and access tokens for the API."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth, StarletteOAuth2App
from authlib.oauth2.claims import ClaimsOption, JWTClaims
from joserfc.errors import JoseError

from likewise.access.identities import Claims
from likewise.access.people import Unauthenticated
from likewise.access.sessions import PendingSignIn
from likewise.base.errors import Unavailable
from likewise.base.settings import Settings
from likewise.base.text import clean, shorten

_TIMEOUT_S = 5
_CLOCK_SKEW_S = 30
# How long the provider's word on an opaque token is taken before it is asked again.
_TRUSTED_FOR = timedelta(minutes=1)


class Vouched(NamedTuple):
    claims: Claims
    until: datetime


class Provider:
    def __init__(self, issuer: str, settings: Settings) -> None:
        self._audience = settings.oidc_audience
        secret = settings.oidc_client_secret
        self._client: StarletteOAuth2App = OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=secret and secret.get_secret_value(),
            server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": settings.oidc_scopes, "code_challenge_method": "S256", "timeout": _TIMEOUT_S},
        )

    async def begin(self, redirect_uri: str, next_page: str) -> tuple[str, PendingSignIn]:
        """The provider's address to send the browser to."""
        with _refusals():
            made = await self._client.create_authorization_url(redirect_uri)
        return made["url"], PendingSignIn.model_validate({**made, "redirect_uri": redirect_uri, "next": next_page})

    async def finish(self, pending: PendingSignIn, code: str) -> Claims:
        with _refusals():
            token = await self._client.fetch_access_token(
                pending.redirect_uri, code=code, code_verifier=pending.code_verifier
            )
            claims = await self._client.parse_id_token(token, pending.nonce, leeway=_CLOCK_SKEW_S)
            if claims is None:
                raise Unauthenticated("The provider sent no ID token. LIKEWISE_OIDC_SCOPES must include `openid`.")
            if "userinfo_endpoint" not in self._client.server_metadata:
                return claims
            # Some providers leave the groups or the address out of the ID token.
            return {**await self._client.userinfo(token={**token, "userinfo": claims}), **claims}

    async def vouch_for(self, access_token: str) -> Vouched:
        with _refusals():
            if self._audience:
                return await self._check_signed(access_token, self._audience)
            claims = await self._client.userinfo(token={"access_token": access_token, "token_type": "Bearer"})
        if not claims.get("sub"):
            raise Unauthenticated("The provider did not say whose token this is.")
        return Vouched(claims, datetime.now(UTC) + _TRUSTED_FOR)

    async def _check_signed(self, access_token: str, audience: str) -> Vouched:
        """Signature, issuer and expiry are checked as an ID token's are, with the keys that Authlib keeps fresh."""
        required: dict[str, ClaimsOption] = {name: {"essential": True} for name in ("iss", "sub", "exp")}
        required["aud"] = {"essential": True, "values": [audience]}
        claims = await self._client.parse_id_token(
            {"id_token": access_token}, None, required, JWTClaims, leeway=_CLOCK_SKEW_S
        )
        assert claims
        left = timedelta(seconds=min(claims["exp"] - time.time(), _TRUSTED_FOR.total_seconds()))
        return Vouched(claims, datetime.now(UTC) + left)


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except httpx2.HTTPError as error:
        if isinstance(error, httpx2.HTTPStatusError) and error.response.status_code in (400, 401, 403):
            raise Unauthenticated("The sign-in provider does not accept this token. Get a new one.") from None
        raise Unavailable(
            f"The sign-in provider cannot be used ({type(error).__name__}). Try again, or check LIKEWISE_OIDC_ISSUER. "
            "Tokens from `likewise token create` still work."
        ) from None
    except (AuthlibBaseError, JoseError, ValueError) as error:
        raise Unauthenticated(f"The sign-in was not accepted: {clean(shorten(str(error), 300))}") from None
