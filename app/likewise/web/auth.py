"""Dependencies for routes: the app context, and a caller who has a role."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from likewise.access.people import READERS, ROLES, Caller, Role, Unauthenticated
from likewise.infra.app_context import AppContext
from likewise.web.gate import CALLER

# The gate has checked the token already. This only puts the scheme in the OpenAPI document.
_bearer = HTTPBearer(auto_error=False)


async def _app_context(request: Request) -> AppContext:
    ctx: AppContext = request.app.state.ctx
    return ctx


def with_role(*roles: Role) -> Callable[..., Awaitable[Caller]]:
    """A dependency that gives the caller, if they have any of `roles`."""

    async def caller(request: Request, _: Annotated[object, Depends(_bearer)]) -> Caller:
        found: Caller | None = request.scope.get(CALLER)
        if found is None:
            raise Unauthenticated("This route needs a bearer token.")
        return found.require(*roles)

    return caller


TheContext = Annotated[AppContext, Depends(_app_context)]
Anyone = Annotated[Caller, Depends(with_role(*ROLES))]
Reader = Annotated[Caller, Depends(with_role(*READERS))]
Orchestrator = Annotated[Caller, Depends(with_role("orchestrator"))]
Approver = Annotated[Caller, Depends(with_role("approver"))]
OnCall = Annotated[Caller, Depends(with_role("oncall"))]
App = Annotated[Caller, Depends(with_role("app"))]
