"""Dependencies for routes: the backend, and a caller who has a role."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from likewise.access.people import READERS, ROLES, Caller, Role, Unauthenticated
from likewise.infra.app_context import Backend
from likewise.web.gate import CALLER

# The gate has checked the token already. This only puts the scheme in the OpenAPI document.
_bearer = HTTPBearer(auto_error=False)


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


def with_role(*roles: Role) -> Callable[..., Awaitable[Caller]]:
    """A dependency that gives the caller, if they have any of `roles`."""

    async def caller(request: Request, _: Annotated[object, Depends(_bearer)]) -> Caller:
        found: Caller | None = request.scope.get(CALLER)
        if found is None:
            raise Unauthenticated("This route needs a bearer token.")
        return found.require(*roles)

    return caller


TheBackend = Annotated[Backend, Depends(_backend)]
Anyone = Annotated[Caller, Depends(with_role(*ROLES))]
Reader = Annotated[Caller, Depends(with_role(*READERS))]
Orchestrator = Annotated[Caller, Depends(with_role("orchestrator"))]
Approver = Annotated[Caller, Depends(with_role("approver"))]
OnCall = Annotated[Caller, Depends(with_role("oncall"))]
App = Annotated[Caller, Depends(with_role("app"))]
