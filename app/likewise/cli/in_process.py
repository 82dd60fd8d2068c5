"""Send HTTP requests to the app in this process, so that a command behaves alike with and without a server."""

import asyncio

import httpx
from starlette.types import Receive, Scope, Send

from likewise.access.people import ROLES, Caller
from likewise.infra.app_context import AppContext
from likewise.web.gate import CALLER
from likewise.wiring import build_app


class InProcess(httpx.BaseTransport):
    def __init__(self, ctx: AppContext, account: str | None) -> None:
        """With an `account`, requests run in that name, with every role and no token.

        That grants nothing new: whoever can reach the database can create any token.
        """
        self._app = build_app(ctx)
        self._caller: dict[str, Caller] = {}
        if account:
            self._caller[CALLER] = Caller(name=account, roles=list(ROLES))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return asyncio.run(self._handle(request))

    async def _handle(self, request: httpx.Request) -> httpx.Response:
        response = await httpx.ASGITransport(self._serve).handle_async_request(request)
        return httpx.Response(
            response.status_code, headers=response.headers, stream=httpx.ByteStream(await response.aread())
        )

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app({**scope, **self._caller}, receive, send)
