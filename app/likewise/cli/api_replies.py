"""Read the API's replies into the models that its routes return.

Those models describe what this release sends. A server may be newer, so each is read through a subclass that accepts
unknown fields and unknown enum values, and that keeps the JSON it came from for `--json`.
"""

from collections.abc import Callable
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, Literal, Self, TypeVar, Union, cast, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, PrivateAttr, create_model, model_validator

from likewise.base.json_text import Embedded, dump_json

ReplyModel = TypeVar("ReplyModel", bound=BaseModel)


class _Received(BaseModel):
    model_config = ConfigDict(extra="allow")

    _sent: object = PrivateAttr()

    @model_validator(mode="wrap")
    @classmethod
    def _keep_what_was_sent(cls, sent: object, validate: Callable[[object], Self]) -> Self:
        reply = validate(sent)
        reply._sent = sent
        return reply


def parse_reply(model: type[ReplyModel], document: object) -> ReplyModel:
    """Raises `ValidationError` if a required field is absent, or a field has another type."""
    return cast(ReplyModel, _tolerant_model(model).model_validate(document))


def as_sent(reply: BaseModel) -> object:
    """The JSON that a reply, or a model inside one, was parsed from: every field and every digit."""
    return cast(_Received, reply)._sent


@cache
def _tolerant_model(model: type[BaseModel]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        if field.exclude:  # never sent, so it cannot be required
            fields[name] = (Any, None)
        elif field.is_required():
            fields[name] = (_tolerant_type(field.rebuild_annotation()), ...)
        else:
            fields[name] = (_tolerant_type(field.rebuild_annotation()), field.get_default(call_default_factory=True))
    return create_model(model.__name__, __base__=(model, _Received), **fields)


def _tolerant_type(annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation == Embedded:  # sent as a JSON value, and held as that value's text
        return Annotated[Embedded, BeforeValidator(lambda value: dump_json(value))]
    if origin is Literal:
        return type(arguments[0])
    if origin is Annotated:  # limits on a value are the server's to enforce
        return _tolerant_type(arguments[0])
    if origin in (Union, UnionType):
        return reduce(or_, map(_tolerant_type, arguments))
    if origin is not None:
        return origin[tuple(map(_tolerant_type, arguments))]
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return _tolerant_model(annotation)
    return annotation
