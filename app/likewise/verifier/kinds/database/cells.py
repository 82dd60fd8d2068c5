"""Values on their way into a database, and out of it as JSON that means the same on every engine."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import MAX_PREC, Context, Decimal
from typing import Any

from likewise.verifier.kinds.database.statements import quoted_text
from likewise.verifier.kinds.serving import CannotRun, exact_json

_SIGNIFICANT_DIGITS = 13
_PLACES = (2, 9)  # the fewest and the most that rounding leaves
_EXACT = Context(prec=MAX_PREC)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0+|(\.\d*[1-9])0*)?(?:Z|\+00(?::00)?)?")


def untagged(value: Any) -> Any:
    """A case may spell a value as it does for `call`, such as {"$decimal": "1.50"}."""
    match value:
        case {"$decimal": str(text)}:
            return Decimal(text)
        case {"$date": str(text)} | {"$datetime": str(text)}:
            return text
        case {"$bytes": str(text)}:
            return base64.b64decode(text)
    return value


def as_text(value: Any) -> str:
    if not isinstance(value, str):
        return exact_json(value)
    if "\0" in value:
        raise CannotRun("SQL text cannot hold a NUL character.")
    return value


def literal(value: Any) -> str:
    """For what all engines spell alike. A list or an object becomes JSON text."""
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | Decimal):
        return f"({value})"
    return quoted_text(as_text(value))


@dataclass(frozen=True)
class Spelling:
    """How values are written, which depends on what the other side can tell apart."""

    across_engines: bool = False  # fractions are rounded, and a moment is its day and time whatever its type
    numeric_booleans: bool = False  # SQLite has only 1 and 0
    rounded_floats: bool = False  # a sum of floats depends on the order of its rows

    def rows(self, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
        return [dict(zip(names, map(self.cell, row), strict=True)) for row in rows]

    def cell(self, value: Any) -> Any:
        if value is None or type(value) is int:
            return value
        if isinstance(value, bool):
            return int(value) if self.numeric_booleans else value
        if isinstance(value, float | Decimal):
            return self._fraction(value)
        if isinstance(value, dict):
            return {str(key): self.cell(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.cell(item) for item in value]
        if isinstance(value, bytes):
            return {"$bytes": base64.b64encode(value).decode()}
        if isinstance(value, timedelta):
            return self._fraction(value.total_seconds())
        if isinstance(value, date | time):
            value = value.isoformat().replace("+00:00", "Z")
        return self._text(str(value))

    def _fraction(self, value: float | Decimal) -> Decimal | str:
        number = Decimal(str(value))
        if not number.is_finite():
            return str(number)
        if self.across_engines or (self.rounded_floats and isinstance(value, float)):
            places = min(max(_SIGNIFICANT_DIGITS - 1 - number.adjusted(), _PLACES[0]), _PLACES[1])
            if int(number.as_tuple().exponent) < -places:
                return number.quantize(Decimal(1).scaleb(-places), context=_EXACT)
        return number

    def _text(self, text: str) -> str:
        moment = self.across_engines and _MOMENT.fullmatch(text)
        if not moment:
            return text
        return f"{moment[1]}T{moment[2]}{moment[3] or ''}".removesuffix("T00:00:00")


def column_names(names: Sequence[str], unnamed: Sequence[int] = ()) -> list[str]:
    """Engines differ in case, and in what they call an expression that has no alias."""
    given: list[str] = []
    for at, name in enumerate(map(str.lower, names)):
        if at in unnamed or name in given or name == "?column?":
            name = f"column_{at + 1}"
        given.append(name)
    return given
