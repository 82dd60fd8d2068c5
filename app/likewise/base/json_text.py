"""JSON read and written without losing a digit.

`parse_json` is for untrusted text: every number is a Decimal, and what JSON does not allow is refused. `load_exact`
gives ordinary Python values, for the API and the CLI. `dump_json` writes both.
"""

import json
from decimal import Decimal
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import Annotated, Any, Self, TypeAlias, cast

from pydantic import PlainSerializer, WithJsonSchema
from pydantic_core import to_json

from likewise.base.errors import BadInput
from likewise.base.text import clean, shorten
from likewise.base.values import JsonText

MAX_DEPTH = 100
MAX_LINE_BYTES = 16 * 2**20
_MAX_INT_DIGITS = 18  # always fits 64 bits

Json: TypeAlias = "bool | Decimal | str | list[Json] | dict[str, Json] | None"


class NotJson(ValueError):
    """The message is a clause that says what is wrong."""


def _refuse_constant(name: str) -> None:
    raise NotJson(f"{name} is not JSON (write it as a string, or as null)")


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    found = dict(pairs)
    if len(found) != len(pairs):
        raise NotJson("an object has the same key twice")
    return found


_DECODER = json.JSONDecoder(
    parse_float=Decimal, parse_int=Decimal, parse_constant=_refuse_constant, object_pairs_hook=_object
)
# Validates numbers without keeping them: a Decimal takes fifty times the memory of a digit and its comma.
_CHECKER = json.JSONDecoder(
    parse_float=lambda text: bool(Decimal(text)),
    parse_int=bool,
    parse_constant=_refuse_constant,
    object_pairs_hook=_object,
)
# Reads numbers as bytes, so that they compare by spelling and never equal a string. Fast, since all of it runs in C.
_SPELLED = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode)
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"


def parse_json(text: str) -> Json:
    return _decode(text, _DECODER)


def check_json(text: str) -> None:
    """Raise what `parse_json` would."""
    _decode(text, _CHECKER)


def _decode(text: str, decoder: json.JSONDecoder) -> Json:
    text = text.strip(" \t\r\n")
    try:
        value, end = decoder.raw_decode(text)
    except json.JSONDecodeError as error:
        raise NotJson(f"it is not JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1})") from None
    except RecursionError:
        raise NotJson(_TOO_DEEP) from None
    except ArithmeticError:
        raise NotJson("a number's exponent is too large") from None
    if end != len(text):
        raise NotJson(f"it is not JSON (more follows the value at character {end + 1})")
    if end > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH and _too_deep(value):
        raise NotJson(_TOO_DEEP)
    return cast("Json", value)


def surely_same(valid: JsonText, other: str) -> bool:
    """A quick test for one document in other spacing and key order. False proves nothing."""
    try:
        value, end = _SPELLED.raw_decode(other)
    except (ValueError, RecursionError):
        return False
    # A repeated key would show only as one more colon.
    return end == len(other) and value == _SPELLED.raw_decode(valid)[0] and valid.count(":") == other.count(":")


def _too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        children: list[Json] = []
        for node in level:
            if isinstance(node, dict):
                children += node.values()
            elif isinstance(node, list):
                children += node
        level = [child for child in children if isinstance(child, (list, dict))]
        if not level:
            return False
    return True


class Digits(float):
    """A float that keeps the text it was read from, so that it is written back digit for digit."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def load_exact(text: str | bytes) -> Any:
    return json.loads(text, parse_float=Digits, parse_int=_integer)


def _integer(text: str) -> int | Digits:
    if len(text) > _MAX_INT_DIGITS or text == "-0":
        return Digits(text)
    return int(text)


ANY_JSON = WithJsonSchema({"description": "Any JSON value. Its numbers keep every digit."})
# A model field that is held as JSON text and dumped as the value it spells, for `dump_json` to write without loss.
Embedded = Annotated[JsonText, PlainSerializer(load_exact, return_type=Any), ANY_JSON]


def dump_json(
    value: object, *, sort_keys: bool = False, indent: int = 0, spaced: bool = False, inline_width: int = 0
) -> JsonText:
    """On one line with no spaces by default. That form is stored and hashed, so it must never change.

    `spaced` puts a space after commas and colons. `indent` gives each member a line of its own, except in a list, or
    an object of one key, whose members fit in `inline_width` characters.
    """
    comma, colon = ",", ":"
    if spaced or indent:
        comma, colon = ", ", ": "

    def write(node: object, margin: str) -> JsonText:
        if not isinstance(node, (dict, list)):
            return _dump_scalar(node)
        inner = margin + " " * indent
        if isinstance(node, dict):
            keys = sorted(node) if sort_keys else node
            opening, closing = "{", "}"
            members = [dump_string(key) + colon + write(node[key], inner) for key in keys]
        else:
            opening, closing = "[", "]"
            members = [write(item, inner) for item in node]
        inline = comma.join(members)
        several_keys = isinstance(node, dict) and len(node) > 1
        if not indent or (len(inline) <= inline_width and not several_keys):
            return opening + inline + closing
        lines = ",\n".join(inner + member for member in members)
        return f"{opening}\n{lines}\n{margin}{closing}"

    return write(value, "")


def _dump_scalar(value: object) -> JsonText:
    if isinstance(value, str):
        return dump_string(value)
    if isinstance(value, Decimal) or type(value) is int:
        return str(value)
    if isinstance(value, Digits):
        return value.text
    return to_json(value, inf_nan_mode="null").decode()


def dump_string(text: str) -> JsonText:
    # Escaping what is not printable keeps lone surrogates out of Postgres and makes invisible differences visible.
    return encode_basestring(text) if text.isprintable() else encode_basestring_ascii(text)


def canonical_json(text: str) -> JsonText:
    """One JSON document on one line, with sorted keys. Numbers keep their digits."""
    try:
        if len(text) > MAX_LINE_BYTES:
            raise NotJson(f"it is longer than {MAX_LINE_BYTES // 2**20} MB")
        return dump_json(parse_json(text), sort_keys=True)
    except NotJson as error:
        raise BadInput(f'This input cannot be used: {error}. Give one JSON value, such as {{"amount": 5}}.') from None


def excerpt(text: JsonText, limit: int) -> JsonText:
    """`text` if it is short, and otherwise a JSON string that shows its start and end."""
    if len(text) <= limit:
        return text
    return dump_string(clean(shorten(text, limit)))
