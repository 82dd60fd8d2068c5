"""JSON as ordinary Python values, with numbers that are written back digit for digit."""

import json
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, WithJsonSchema
from pydantic_core import to_json

from likewise.base.json_text import dump_string
from likewise.base.values import JsonText

_LONGEST_INT = 18


class Digits(float):
    """A float to whoever wants one, which remembers how it was written."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def load_exact(text: str | bytes) -> Any:
    return json.loads(text, parse_float=Digits, parse_int=_integer)


def dump_exact(value: object, indent: int | None = None, depth: int = 0) -> JsonText:
    if isinstance(value, str):
        return dump_string(value)
    if isinstance(value, Digits):
        return value.text
    if isinstance(value, dict):
        colon = ": " if indent else ":"
        members = (dump_string(key) + colon + dump_exact(item, indent, depth + 1) for key, item in value.items())
        return "{" + _joined(members, indent, depth) + "}"
    if isinstance(value, list):
        return "[" + _joined((dump_exact(item, indent, depth + 1) for item in value), indent, depth) + "]"
    return to_json(value, inf_nan_mode="null").decode()


def _integer(text: str) -> int | Digits:
    return int(text) if len(text) <= _LONGEST_INT and text != "-0" else Digits(text)


def _joined(parts: Iterable[str], indent: int | None, depth: int) -> str:
    if not indent:
        return ",".join(parts)
    inside, outside = "\n" + " " * indent * (depth + 1), "\n" + " " * indent * depth
    text = f",{inside}".join(parts)
    return text and inside + text + outside


ANY_JSON = WithJsonSchema({"description": "Any JSON value. Its numbers keep every digit."})
# Held as text, and dumped as the value that the text spells. `dump_exact` then writes it without loss.
Embedded = Annotated[JsonText, PlainSerializer(load_exact, return_type=Any), ANY_JSON]
