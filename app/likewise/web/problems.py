"""Every error as an RFC 9457 problem document with a stable `code`."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import psycopg
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from likewise.access.people import Unauthenticated
from likewise.base.errors import BadInput, Conflict, Fault, Forbidden, LikewiseError, NotFound, Unavailable
from likewise.base.text import clean, shorten
from likewise.infra.postgres.database import is_outage
from likewise.reviews.policy import MissingRequirement, NotReady

MEDIA_TYPE = "application/problem+json"

_log = logging.getLogger(__name__)
_STATUSES: dict[type[LikewiseError], int] = {
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    BadInput: 422,
    Unavailable: 503,
    Fault: 503,
}
_CODES = {400: "bad_json", 404: "not_found", 405: "method_not_allowed", 413: "too_large"}
_DETAILS = {
    404: "There is no such route. /openapi.json lists them.",
    405: "This route does not take that method. /openapi.json lists those it takes.",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
_FIELDS_NAMED = 10


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable: branch on this, and show `detail`.")
    detail: str
    missing: list[MissingRequirement] | None = Field(
        default=None, description="With `requirements_missing`: all that is."
    )


def problem_for(error: Exception) -> Problem:
    if isinstance(error, LikewiseError):
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 409)
        return _problem(status, error.code, str(error), error.missing if isinstance(error, NotReady) else None)
    if isinstance(error, RequestValidationError):
        return _problem(422, BadInput.code, " ".join(map(_field_error, error.errors()[:_FIELDS_NAMED])))
    if isinstance(error, HTTPException):
        status = error.status_code
        return _problem(status, _CODES.get(status, f"http_{status}"), _DETAILS.get(status, str(error.detail)))
    if is_outage(error):
        _log.warning("The database is unavailable: %s", error)
        return _problem(503, Unavailable.code, "The database is unavailable. Send the request again shortly.")
    _log.error("A request failed unexpectedly", exc_info=error)
    return _problem(500, "internal_error", "Likewise has a bug here. The server's log has the details.")


def problem_response(error: Exception) -> Response:
    problem = problem_for(error)
    headers = {**_HEADERS.get(problem.status, {}), **(getattr(error, "headers", None) or {})}
    return Response(problem.model_dump_json(exclude_none=True), problem.status, headers, MEDIA_TYPE)


def answer_with_problems(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return problem_response(error)

    for kind in (LikewiseError, RequestValidationError, HTTPException, psycopg.OperationalError, Exception):
        app.add_exception_handler(kind, handle)


def _problem(status: int, code: str, detail: str, missing: list[MissingRequirement] | None = None) -> Problem:
    detail = shorten(clean(detail), 10_000)
    return Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail, missing=missing)


def _field_error(error: Mapping[str, Any]) -> str:
    """The value is never repeated: it may be huge, or not text at all."""
    source, *path = error["loc"]
    if source == "body" and not path:
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    name = shorten(".".join(map(str, path)), 100)
    message = "there is no such field" if error["type"] == "extra_forbidden" else error["msg"]
    return f"`{name}`: {message.removeprefix('Value error, ').rstrip('.')}."
