"""The ways in and out: tokens, one-time links, single sign-on, and the links in notifications."""

import hmac
import re
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from likewise.access import sessions
from likewise.access.bearers import Bearers
from likewise.access.identities import caller_for
from likewise.access.people import READERS, Unauthenticated
from likewise.access.sessions import PendingSignIn
from likewise.web.auth import TheContext
from likewise.web.console.visits import COOKIE, Form, TheVisit, page_router, read_form, redirect

router = page_router()

_PENDING_COOKIE = "likewise_sign_in"
_PENDING_S = 900
_CALLBACK = "/sign-in/callback"


@router.get("/sign-in")
def follow_link(request: Request, ctx: TheContext, code: str = "", next: str = "/") -> Response:
    if not code:
        raise Unauthenticated("")
    return _with_cookie(request, sessions.sign_in(ctx, _address(request), code=code), next)


@router.post("/sign-in")
def send_token(
    request: Request, form: Annotated[Form, Depends(read_form)], ctx: TheContext, next: str = "/"
) -> Response:
    return _with_cookie(request, sessions.sign_in(ctx, _address(request), token=form.get("token", "")), next)


@router.get("/sign-in/provider")
async def go_to_provider(request: Request, ctx: TheContext, next: str = "/") -> Response:
    bearers: Bearers = request.app.state.bearers
    own_address = (ctx.settings.public_url or str(request.base_url)).rstrip("/")
    url, pending = await bearers.provider.begin(own_address + _CALLBACK, next[:1000])
    response = RedirectResponse(url, 303)
    # Only this browser then holds the state, so nobody else's code can sign it in.
    _set_cookie(request, response, _PENDING_COOKIE, urlencode(pending.model_dump()), _PENDING_S)
    return response


@router.get(_CALLBACK)
async def return_from_provider(
    request: Request, ctx: TheContext, code: str = "", state: str = "", error: str = ""
) -> Response:
    bearers: Bearers = request.app.state.bearers
    # Anyone can make a link to this page, so only what looks like one of OAuth's error codes is shown.
    if re.fullmatch(r"[a-z_]{1,40}", error):
        raise Unauthenticated(f"The provider did not sign you in: `{error}`.")
    try:
        pending = PendingSignIn.model_validate(dict(parse_qsl(request.cookies.get(_PENDING_COOKIE, ""))))
    except ValidationError:
        pending = None
    if pending is None or not hmac.compare_digest(pending.state.encode(), state.encode(errors="replace")):
        raise Unauthenticated("This sign-in began in another browser or tab, or too long ago. Sign in again.")
    caller = await run_in_threadpool(caller_for, ctx, await bearers.provider.finish(pending, code))
    secret = await run_in_threadpool(sessions.start_session, ctx, caller.require(*READERS))
    response = _with_cookie(request, secret, pending.next)
    response.delete_cookie(_PENDING_COOKIE)
    return response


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
    _set_cookie(request, response, COOKIE, secret, int(sessions.SESSION_LIFETIME.total_seconds()))
    return response


def _set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    # Behind a proxy that ends TLS, only the origin or the console's public address says that the browser uses it.
    public_url = request.app.state.ctx.settings.public_url or ""
    secure = (
        request.url.scheme == "https"
        or request.headers.get("origin", "").startswith("https:")
        or public_url.startswith(f"https://{request.url.netloc}")
    )
    response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="lax", secure=secure)
