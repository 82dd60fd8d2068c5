"""What every request passes before a route sees it: a token, then a size limit."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likewise.access.bearers import Bearers
from likewise.access.people import Unauthenticated
from likewise.base.errors import BadInput
from likewise.web.lanes import Lanes, own_path
from likewise.web.problems import problem_response

MAX_BODY_BYTES = 4 * 2**20
# No client can put a key in the scope. Only this gate sets it, or a command that calls the app in its own process.
CALLER = "likewise.caller"

_API_ROOTS = ("v1", "ofrep", "metrics", "openapi.json")


class Gate:
    def __init__(self, app: ASGIApp, bearers: Bearers, lanes: Lanes) -> None:
        self._app = app
        self._bearers = bearers
        self._lanes = lanes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                await self._admit(scope)
            except Exception as error:
                await problem_response(error)(scope, receive, send)
                return
            receive = _limited(receive)
        await self._app(scope, receive, send)

    async def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        if is_for_api(scope) and CALLER not in scope:
            scheme, _, secret = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secret.strip():
                raise Unauthenticated(
                    "Send `Authorization: Bearer TOKEN`, or set LIKEWISE_TOKEN. `likewise token create` makes one."
                )
            scope[CALLER] = await self._bearers.holder(secret.strip(), self._lanes.for_token(scope).run)
        if "\x00" in scope["path"] or b"%00" in scope["query_string"]:
            raise BadInput("The address holds a NUL character. Remove it.")
        declared = headers.get("content-length", "")
        if declared.isdecimal() and (len(declared) > 18 or int(declared) > MAX_BODY_BYTES):
            raise _too_large()


def is_for_api(scope: Scope) -> bool:
    return first_segment(scope) in _API_ROOTS


def first_segment(scope: Scope) -> str:
    return own_path(scope).lstrip("/").partition("/")[0]


def _limited(receive: Receive) -> Receive:
    """A body sent in chunks declares no length."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise _too_large()
        return message

    return counted


def _too_large() -> HTTPException:
    return HTTPException(413, f"A request body may hold {MAX_BODY_BYTES // 2**20} MB. Send less at a time.")
