"""JSON documents as values whose numbers lose nothing, addressed by path."""

import json
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any

from likewise.base.json_text import dump_json
from likewise.base.values import JsonText

Path = tuple[str | int, ...]

SAFE_INTEGER = 2**53  # past it, a double no longer holds every whole number

_CONTAINERS = (dict, list)
_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    Decimal: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_ENCODER = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False)
_DECODER = json.JSONDecoder(parse_float=Decimal)


def load(text: JsonText) -> Any:
    """Whole numbers are `int` and others `Decimal`, so that a derived value can keep a field's type."""
    try:
        return _DECODER.decode(text)
    except ValueError:  # `int` refuses thousands of digits
        return json.loads(text, parse_float=Decimal, parse_int=Decimal)


def dump(document: Any) -> JsonText:
    """The same text as `dump_json` gives, several times as fast where there is no decimal and nothing to escape."""
    try:
        text = _ENCODER.encode(document)
    except TypeError:
        return dump_json(document)
    if text.isascii() and text.isprintable():
        return text
    return dump_json(document)


def type_name(value: Any) -> str:
    """As JSON Schema names it."""
    return _TYPE_NAMES[type(value)]


def walk(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every value in a document, containers too."""
    yield path, value
    if isinstance(value, _CONTAINERS):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, _CONTAINERS):
                yield from walk(item, (*path, key))
            else:
                yield (*path, key), item


def value_at(document: Any, path: Path) -> Any:
    for step in path:
        document = document[step]
    return document


def with_value(document: Any, path: Path, value: Any) -> Any:
    """A copy of `document` with `value` at `path`."""
    if not path:
        return value
    copy = document.copy()
    copy[path[0]] = with_value(document[path[0]], path[1:], value) if path[1:] else value
    return copy


def without(container: Any, step: str | int) -> Any:
    """A copy of a list or an object that lacks one member."""
    copy = container.copy()
    del copy[step]
    return copy


def as_date(value: Any) -> date | None:
    """The day of `2026-03-02`, of a timestamp that starts so, or of `20260302`."""
    return _date(str(value)) if isinstance(value, str) or (type(value) is int and value.bit_length() == 25) else None


@lru_cache(maxsize=4096)
def _date(text: str) -> date | None:
    if not (text[4:5] == text[7:8] == "-" or (len(text) == 8 and text.isdigit())):
        return None
    try:
        day = date.fromisoformat(text[:10])
    except ValueError:
        return None
    return day if 1900 <= day.year <= 2200 else None


def as_number(value: Any) -> Decimal | None:
    """The value of a number of ordinary size, also of one kept as text, such as "12.50"."""
    if type(value) is int:
        return Decimal(value) if abs(value) < 10**15 else None
    if isinstance(value, str):
        if len(value) > 30:
            return None
        digits = value.removeprefix("-").replace(".", "", 1)
        padded = len(value) > 1 and value[0] == "0" and value[1] != "."
        if not (digits.isascii() and digits.isdigit()) or padded:
            return None
    elif not isinstance(value, Decimal):
        return None
    number = Decimal(value)
    return number if abs(number.adjusted()) < 15 and places(number) <= 9 else None


def places(number: Decimal) -> int:
    return max(-int(number.as_tuple().exponent), 0)
