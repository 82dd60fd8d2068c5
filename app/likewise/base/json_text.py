"""JSON read and written without loss: every number is a Decimal, and what JSON does not allow is refused."""

import json
from decimal import Decimal
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import TypeAlias, cast

from likewise.base.errors import BadInput
from likewise.base.text import clean, shorten
from likewise.base.values import JsonText

MAX_DEPTH = 100
MAX_LINE_BYTES = 16 * 2**20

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
# Keeps no number, since a Decimal is fifty times as large as a digit and its comma.
_CHECKER = json.JSONDecoder(
    parse_float=lambda text: bool(Decimal(text)),
    parse_int=bool,
    parse_constant=_refuse_constant,
    object_pairs_hook=_object,
)
# Numbers stay as spelled, in a type of their own, and no Python code runs.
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
        level = [
            child
            for node in level
            for child in (node.values() if isinstance(node, dict) else node if isinstance(node, list) else ())
            if isinstance(child, (list, dict))
        ]
        if not level:
            return False
    return True


def dump_json(value: Json, *, sort_keys: bool = False) -> JsonText:
    if isinstance(value, str):
        return dump_string(value)
    if isinstance(value, dict):
        keys = sorted(value) if sort_keys else value
        return "{" + ",".join(f"{dump_string(key)}:{dump_json(value[key], sort_keys=sort_keys)}" for key in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(dump_json(item, sort_keys=sort_keys) for item in value) + "]"
    if isinstance(value, Decimal):
        return str(value)
    return json.dumps(value)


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
    return text if len(text) <= limit else dump_string(clean(shorten(text, limit)))
