"""One request to the console: who is asking, what they typed, and the page or the error that they get."""

import hmac
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import urlsplit

import psycopg
from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict

from likewise.access.people import Caller, Unauthenticated
from likewise.access.sessions import TooManyAttempts, signed_in
from likewise.base.errors import Forbidden, LikewiseError
from likewise.base.text import clean
from likewise.base.values import digest
from likewise.infra.app_context import AppContext
from likewise.web.auth import TheContext
from likewise.web.console.rendering import render
from likewise.web.problems import problem_for

COOKIE = "likewise_session"
_NOT_TYPED = ("csrf", "digest", "action", "_")  # how the names of fields begin that no person fills
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

Form = ImmutableMultiDict[str, str]


@dataclass(frozen=True)
class Visit:
    request: Request
    ctx: AppContext
    caller: Caller
    csrf: str
    form: Form = field(default_factory=Form)
    began: datetime = field(default_factory=lambda: datetime.now(UTC))

    def typed(self, name: str) -> str:
        return self.form.get(name, "").strip()

    def page(
        self, template: str, *, error: LikewiseError | None = None, error_beside: bool = False, **values: object
    ) -> Response:
        """With `error`, the page comes back holding all that was typed into it.

        The error stands at the top, unless `error_beside` says that the template shows it beside its field.
        """
        shared = {
            "caller": self.caller,
            "csrf": self.csrf,
            "form": self.form,
            "url": self.request.url,
            "posted": self.request.method == "POST",
            "read_at": self.began,
        }
        text = render(template, error=error and str(error), error_beside=error_beside, **(shared | values))
        return HTMLResponse(text, problem_for(error).status if error else 200)


async def read_form(request: Request) -> Form:
    """Another site cannot post here, even to sign someone in."""
    origin = request.headers.get("origin")
    site = request.headers.get("sec-fetch-site")
    if site not in (None, "same-origin", "none") or (
        not site and origin and urlsplit(origin).netloc != request.url.netloc
    ):
        raise Forbidden("This form was sent from another site. Open the console and try there.")
    async with request.form(max_files=0, max_fields=5000) as fields:
        return Form([(name, clean(str(value)).replace("\r\n", "\n")) for name, value in fields.multi_items()])


async def _posted(request: Request) -> Form:
    """Read before anything else can fail, so that an error page can give back what was typed."""
    if request.method == "GET":
        return Form()
    form = request.state.form = await read_form(request)
    return form


async def _visit(request: Request, form: Annotated[Form, Depends(_posted)], ctx: TheContext) -> Visit:
    secret = request.cookies.get(COOKIE)
    if not secret:
        raise Unauthenticated("")
    caller = await run_in_threadpool(signed_in, ctx, secret)
    csrf = digest("csrf", secret)
    if request.method != "GET" and not hmac.compare_digest(form.get("csrf", "").encode(), csrf.encode()):
        raise Forbidden("This form belongs to another session, so nothing was done. Go back and send it again.")
    return Visit(request, ctx, caller, csrf, form)


TheVisit = Annotated[Visit, Depends(_visit)]


def redirect(path: str) -> Response:
    return RedirectResponse(_local(path), 303)


def _local(path: str) -> str:
    """Only ever one of our own pages."""
    if path.startswith("/") and not path.startswith("//") and "\\" not in path and path.isprintable():
        return path
    return "/"


def _wanted(request: Request) -> str:
    """The page to go on to after signing in, or back to after an error."""
    if request.url.path.startswith("/sign-in"):
        return request.query_params.get("next", "/")
    if request.url.path == "/sign-out":
        return "/"
    return f"{request.url.path}?{request.url.query}".removesuffix("?")


def _error_page(request: Request, error: Exception) -> Response:
    form: Form = getattr(request.state, "form", Form())
    unsent = [(name, text) for name, text in form.multi_items() if text.strip() and not name.startswith(_NOT_TYPED)]
    wanted = _local(_wanted(request))
    if isinstance(error, Unauthenticated | TooManyAttempts):
        text = render(
            "sign_in.html",
            error=str(error),
            interrupted=bool(form) and request.url.path != "/sign-out",
            unsent=unsent,
            next=wanted,
            has_provider=bool(request.app.state.ctx.settings.oidc_issuer),
        )
        return HTMLResponse(text, 401 if isinstance(error, Unauthenticated) else 429)
    problem = problem_for(error)
    return HTMLResponse(render("error.html", problem=problem, unsent=unsent, back=wanted), problem.status)


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def as_page(request: Request) -> Response:
            try:
                response = await handle(request)
            except (LikewiseError, RequestValidationError, psycopg.OperationalError) as error:
                response = _error_page(request, error)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return as_page


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute)
