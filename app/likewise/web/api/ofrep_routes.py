"""The built-in flag over the OpenFeature Remote Evaluation Protocol, whose errors have a form of their own."""

import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Request, Response
from pydantic import BaseModel

from likewise.base.json_text import NotJson, parse_json
from likewise.base.text import clean, shorten
from likewise.base.values import digest
from likewise.rollouts.flags import Flag, Variant
from likewise.rollouts.observing import read_flags
from likewise.web.auth import App, TheContext

router = APIRouter()


class FlagValue(BaseModel):
    key: str
    value: Variant
    variant: Variant
    reason: Literal["STATIC", "SPLIT"]
    metadata: dict[str, str | int]


class FlagError(BaseModel):
    key: str | None = None
    errorCode: Literal["PARSE_ERROR", "INVALID_CONTEXT", "TARGETING_KEY_MISSING", "FLAG_NOT_FOUND"]
    errorDetails: str


class FlagValues(BaseModel):
    flags: list[FlagValue | FlagError]


_CONTEXT = {"type": "object", "properties": {"targetingKey": {"type": "string"}}}
_SCHEMA = {"type": "object", "properties": {"context": _CONTEXT}}
_REQUEST: dict[str, Any] = {"requestBody": {"content": {"application/json": {"schema": _SCHEMA}}}}


async def _targeting_key(request: Request) -> str | FlagError:
    """Empty if the request names no user."""
    try:
        body = parse_json((await request.body()).decode("utf-8-sig").strip() or "{}")
    except (NotJson, UnicodeDecodeError) as error:
        why = error if isinstance(error, NotJson) else "it is not UTF-8"
        return FlagError(errorCode="PARSE_ERROR", errorDetails=f"The body cannot be read: {why}.")
    invalid = FlagError(errorCode="INVALID_CONTEXT", errorDetails='Send {"context": {"targetingKey": "some text"}}.')
    if not isinstance(body, dict):
        return invalid
    context = body.get("context") or {}
    if not isinstance(context, dict):
        return invalid
    user = context.get("targetingKey")
    if not isinstance(user, str | None):
        return invalid
    return user or ""


User = Annotated[str | FlagError, Depends(_targeting_key)]


@router.post(
    "/ofrep/v1/evaluate/flags/{key:path}",
    response_model=FlagValue,
    responses={400: {"model": FlagError}, 404: {"model": FlagError}},
    openapi_extra=_REQUEST,
)
def evaluate_flag(key: str, _: App, user: User, ctx: TheContext) -> Response:
    """Which code this user gets: `old`, `new`, or `shadow` (run both, and serve the old answer)."""
    named = clean(shorten(key, 500))
    if isinstance(user, FlagError):
        return _answer(user.model_copy(update={"key": named}), 400)
    for flag in read_flags(ctx, key):
        found = _evaluate(flag, user)
        if isinstance(found, FlagError):
            return _answer(found, 400)
        return _answer(found, 200)
    details = "No rollout has started for this flag. Serve the old code."
    return _answer(FlagError(key=named, errorCode="FLAG_NOT_FOUND", errorDetails=details), 404)


@router.post(
    "/ofrep/v1/evaluate/flags",
    response_model=FlagValues,
    responses={304: {"description": "The ETag still holds."}, 400: {"model": FlagError}},
    openapi_extra=_REQUEST,
)
def evaluate_flags(_: App, user: User, ctx: TheContext, if_none_match: Annotated[str, Header()] = "") -> Response:
    """Every flag for this user."""
    if isinstance(user, FlagError):
        return _answer(user, 400)
    values = FlagValues(flags=[_evaluate(flag, user) for flag in read_flags(ctx)])
    etag = json.dumps(digest(values)[:32])
    known = {tag.strip().removeprefix("W/") for tag in if_none_match.split(",")}
    response = Response(status_code=304) if etag in known else _answer(values, 200)
    response.headers["ETag"] = etag
    return response


def _evaluate(flag: Flag, user: str) -> FlagValue | FlagError:
    if flag.splits and not user:
        details = "Traffic is split by user, so the context needs a `targetingKey`."
        return FlagError(key=flag.key, errorCode="TARGETING_KEY_MISSING", errorDetails=details)
    variant = flag.variant_for(user)
    return FlagValue(
        key=flag.key,
        value=variant,
        variant=variant,
        reason="SPLIT" if flag.splits else "STATIC",
        metadata={"rollout": flag.rollout, "percent": flag.percent},
    )


def _answer(value: BaseModel, status: int) -> Response:
    return Response(value.model_dump_json(exclude_none=True), status, media_type="application/json")
