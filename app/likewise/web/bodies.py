"""What requests may hold, and JSON in and out with every digit of its numbers."""

from collections.abc import Callable, Coroutine
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator
from starlette.exceptions import HTTPException

from likewise.base.errors import BadInput
from likewise.base.json_text import ANY_JSON, NotJson, canonical_json, check_json, dump_json, load_exact
from likewise.base.paging import MAX_LIMIT
from likewise.base.text import clean
from likewise.base.values import JsonText

MAX_TEXT = 20_000
_MOST_FIELDS_READ = 10


def _storable(value: object) -> object:
    if isinstance(value, str):
        return clean(value)
    return value


def _as_text(value: object) -> JsonText:
    try:
        return canonical_json(dump_json(value))
    except BadInput as error:
        raise ValueError(str(error)) from None


Text = Annotated[str, StringConstraints(max_length=MAX_TEXT), BeforeValidator(_storable)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=2000), BeforeValidator(_storable)]
AnyJson = Annotated[JsonText, BeforeValidator(_as_text), ANY_JSON]
Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT)]
After = Annotated[str | None, Query(max_length=200, description="The `next` of the page before.")]


class Body(BaseModel):
    """A misspelt field is refused, never dropped."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _few_unknown_fields(cls, given: object) -> object:
        """Each would become an error of its own, at a hundred times its size. The first few are enough to refuse."""
        if isinstance(given, dict) and len(given) > _MOST_FIELDS_READ:
            known = cls.model_fields
            unknown = islice((name for name in given if name not in known), _MOST_FIELDS_READ)
            return {name: given[name] for name in (*known, *unknown) if name in given}
        return given


class _ExactRequest(Request):
    async def json(self) -> Any:
        try:
            text = (await self.body()).decode("utf-8-sig")
            check_json(text)
        except (NotJson, UnicodeDecodeError) as error:
            why = error if isinstance(error, NotJson) else "it is not UTF-8"
            raise HTTPException(400, f"The body cannot be read: {why}.") from None
        return load_exact(text)


class _ExactRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_exactly(request: Request) -> Response:
            return await handle(_ExactRequest(request.scope, request.receive))

        return handle_exactly


def api_router(tag: str) -> APIRouter:
    """A router whose bodies keep their numbers for `AnyJson`, and hold no NaN or endless nesting."""
    return APIRouter(route_class=_ExactRoute, tags=[tag])


def exact_response(value: BaseModel, status: int = 200) -> Response:
    """For a value with `Embedded` fields, whose numbers Pydantic would round."""
    return Response(dump_json(value.model_dump()), status, media_type="application/json")
