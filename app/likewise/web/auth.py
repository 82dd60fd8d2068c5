"""Dependencies for routes: the app context, and a caller who has a role."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from likewise.access.people import READERS, ROLES, Caller, Role, Unauthenticated
from likewise.infra.app_context import AppContext
from likewise.web.gate import CALLER
from likewise.web.lanes import PLACED, Lanes

# The gate has checked the token already. This only puts the scheme in the OpenAPI document.
_bearer = HTTPBearer(auto_error=False)


async def _app_context(request: Request) -> AsyncIterator[AppContext]:
    """Holds a place in the request's lane until the route returns. Read the body first: a sender may be slow."""
    if PLACED in request.scope:
        yield request.scope[PLACED]
        return
    lanes: Lanes = request.app.state.lanes
    async with lanes.of(request.scope).place() as ctx:
        yield ctx


def with_role(*roles: Role) -> Callable[..., Awaitable[Caller]]:
    """A dependency that gives the caller, if they have any of `roles`."""

    async def caller(request: Request, _: Annotated[object, Depends(_bearer)]) -> Caller:
        found: Caller | None = request.scope.get(CALLER)
        if found is None:
            raise Unauthenticated("This route needs a bearer token.")
        return found.require(*roles)

    return caller


TheContext = Annotated[AppContext, Depends(_app_context, scope="function")]
Anyone = Annotated[Caller, Depends(with_role(*ROLES))]
Reader = Annotated[Caller, Depends(with_role(*READERS))]
Orchestrator = Annotated[Caller, Depends(with_role("orchestrator"))]
Approver = Annotated[Caller, Depends(with_role("approver"))]
OnCall = Annotated[Caller, Depends(with_role("oncall"))]
App = Annotated[Caller, Depends(with_role("app"))]
