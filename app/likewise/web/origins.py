"""Pages of the origins that the operator lists may read flags. No other route answers another origin."""

import re
from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from likewise.base.errors import BadInput
from likewise.infra.app_context import AppContext
from likewise.web.gate import first_segment

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://(?:[a-z0-9._-]+|\[[0-9a-f:]+\])(?::\d+)?")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def read_origins(listed: Sequence[str]) -> list[str]:
    """As a browser sends them."""
    origins = []
    for number, written in enumerate(listed, 1):
        origin = written.lower().removesuffix("/")
        if not _ORIGIN.fullmatch(origin):
            raise BadInput(
                f"Entry {number} of LIKEWISE_OFREP_ORIGINS is no origin. "
                "Write each like https://shop.example.com, with no path and no wildcard."
            )
        origins.append(origin.removesuffix(_DEFAULT_PORTS.get(origin.partition(":")[0], "")))
    return origins


class FlagOrigins:
    """Stands before the gate, because a browser sends no token with its preflight."""

    def __init__(self, app: ASGIApp, ctx: AppContext) -> None:
        origins = read_origins(ctx.settings.ofrep_origins)
        self._app = app
        self._flags = CORSMiddleware(
            app, origins, allow_methods=["POST"], allow_headers=["*"], expose_headers=["ETag", "Retry-After"]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and first_segment(scope) == "ofrep":
            await self._flags(scope, receive, send)
        else:
            await self._app(scope, receive, send)
