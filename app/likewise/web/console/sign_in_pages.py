"""The ways in and out: tokens, one-time links, and the links in notifications."""

from typing import Annotated

from fastapi import Depends, Request, Response

from likewise.access import sessions
from likewise.access.people import Unauthenticated
from likewise.web.auth import TheContext
from likewise.web.console.visits import COOKIE, Form, TheVisit, page_router, read_form, redirect

router = page_router()


@router.get("/sign-in")
def follow_link(request: Request, ctx: TheContext, code: str = "", next: str = "/") -> Response:
    if not code:
        raise Unauthenticated("")
    return _with_cookie(request, sessions.sign_in(ctx, _address(request), code=code), next)


@router.post("/sign-in")
def send_token(
    request: Request, ctx: TheContext, form: Annotated[Form, Depends(read_form)], next: str = "/"
) -> Response:
    return _with_cookie(request, sessions.sign_in(ctx, _address(request), token=form.get("token", "")), next)


@router.post("/sign-out")
def sign_out(visit: TheVisit) -> Response:
    sessions.sign_out(visit.ctx, visit.request.cookies[COOKIE])
    response = redirect("/")
    response.delete_cookie(COOKIE)
    return response


@router.get("/console/{page:path}")
def follow_notification(page: str) -> Response:
    return redirect(f"/{page}")


def _address(request: Request) -> str:
    if request.client:
        return request.client.host
    return ""


def _with_cookie(request: Request, secret: str, page: str) -> Response:
    response = redirect(page)
    # Behind a proxy that ends TLS, only the origin tells us that the browser uses it.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    lifetime = int(sessions.SESSION_LIFETIME.total_seconds())
    response.set_cookie(COOKIE, secret, max_age=lifetime, httponly=True, samesite="lax", secure=secure)
    return response
