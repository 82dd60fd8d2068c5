"""One value for a column: mostly at or beside something that the code or the case names."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from likewise.verifier.kinds.database.engine import NOW
from likewise.verifier.kinds.database.rows.column_types import Column
from likewise.verifier.search.documents import as_date, as_number

_WHOLE = (0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 10, 15, 25, 50, 99, 100, 101, 250, 999, 1000, -1, -5)
_FRACTIONS = tuple(map(Decimal, ("0", "0", "0", "0.5", "0.5", "0.25", "0.75", "0.01", "0.99", "0.05", "0.333")))
_WORDS = ("a", "b", "c", "a", "b", "c", "d", "e", "A", "B", "ab", "a b", "", "Zoë", "O'Neil", "10", "9")
_DAYS = ("2024-02-29", "2024-12-31", "2025-01-01", "2025-01-31", "2025-02-01", "2023-02-28", "2024-12-29")
_STEPS = (0, 0, 0, 0, 1, 1, -1, -1, 2, -2, 7, -7, 30, -30, 31, 365, -365)
_TIMES = ("00:00:00", "00:00:00", "23:59:59", "12:00:00", "09:30:00", "18:45:10", "00:00:01")
_CHOICES: dict[str, Sequence[Any]] = {
    "boolean": (True, False),
    "time": _TIMES,
    "json": ({}, {"a": 1}),
    "array": ([],),
    "other": ("",),
}
_MONTH = re.compile(r"(?:19|20)\d\d(?:-\d\d)?")


class Values:
    """For one made-up input, whose dates lie around a few days so that they meet."""

    def __init__(self, numbers: Sequence[Decimal], texts: Sequence[str], days: Sequence[Any], random: Random) -> None:
        self._random = random
        self._numbers = numbers
        self._texts = texts
        named = [day for day in map(day_of, (*texts, *days)) if day]
        usual = [*map(date.fromisoformat, _DAYS), NOW.date()]
        self._days = [random.choice(named if named and random.random() < 0.8 else usual) for _ in range(2)]
        self._spans = [int(number) for number in numbers if 1 < number <= 400]

    def draw(self, column: Column, near: Sequence[Any], seen: Sequence[Any]) -> Any:
        """`near` has what the column is compared with, and `seen` its values in the case. It may not fit the column."""
        random = self._random
        if column.labels:
            return random.choice(column.labels)
        if seen and (random.random() < 0.15 or column.sort in ("json", "array", "other")):
            return random.choice(seen)
        anchor = random.choice(near) if near and random.random() < 0.7 else None
        if column.sort in ("integer", "number"):
            return self._number(column, anchor)
        if column.sort in ("date", "timestamp"):
            return self._moment(column, anchor, seen)
        if column.sort == "text":
            return self._text(column, anchor, seen)
        if column.sort == "uuid":
            return anchor or f"00000000-0000-4000-8000-{random.randrange(40):012}"
        return random.choice(_CHOICES[column.sort])

    def _number(self, column: Column, anchor: Any) -> int | Decimal:
        random = self._random
        digits = 2 if column.places is None else column.places
        step = Decimal(1).scaleb(-digits)
        base = as_number(anchor)
        if base is None and self._numbers and random.random() < 0.3:
            base = random.choice(self._numbers)
        if base is not None:
            number = random.choice((base, base, base, base + step, base - step, base + 1, base - 1, base / 2, base * 2))
        else:
            number = random.choice((random.choice(_WHOLE), random.randrange(1, 300))) + random.choice(_FRACTIONS)
        if number == int(number) or not digits:
            return int(number)
        return number.quantize(step, rounding="ROUND_DOWN")

    def _moment(self, column: Column, anchor: Any, seen: Sequence[Any]) -> str:
        random = self._random
        day = day_of(anchor) or random.choice(self._days)
        if self._spans and random.random() < 0.3:
            day += timedelta(random.choice(self._spans) * random.choice((1, -1)) + random.choice((0, 0, 1, -1)))
        elif random.random() < 0.15:
            day = (day.replace(day=28) + timedelta(4)).replace(day=1) - timedelta(random.randrange(2))
        else:
            day += timedelta(random.choice(_STEPS))
        if column.sort == "date":
            return day.isoformat()
        times = _TIMES + (anchor[11:19],) * 4 if isinstance(anchor, str) and len(anchor) >= 19 else _TIMES
        # Where moments are text, they must all be spelled alike.
        like = next((each for each in seen if isinstance(each, str) and len(each) >= 19), "2025-01-01 00:00:00")
        return f"{day}{like[10]}{random.choice(times)}{'Z' * like.endswith('Z')}"

    def _text(self, column: Column, anchor: Any, seen: Sequence[Any]) -> str:
        random = self._random
        if seen and all(as_number(each) is not None for each in seen):  # the code may well cast them
            return str(random.randrange(1, 10 ** len(str(random.choice(seen)))))
        if anchor is None and self._texts and random.random() < 0.15:
            anchor = random.choice([text for text in self._texts if "%" not in text] or [""])
        if anchor is None and seen and random.random() < 0.3:
            anchor = random.choice(seen)
        if anchor is None:
            return random.choice(_WORDS).ljust(column.length if column.length <= 3 else 0, "x")[: column.length]
        text = re.sub("%", lambda _: random.choice(("", "x")), str(anchor))
        if random.random() < 0.85:
            return text
        return random.choice((text.upper(), text.lower(), text.title(), f"{text}x", f"x{text}", text.replace("_", "x")))


def day_of(value: Any) -> date | None:
    """A year or a month stands for its first day."""
    if not isinstance(value, str):
        return None
    if _MONTH.fullmatch(value):
        value = f"{value}-01-01"[:10]
    return as_date(value) if "-" in value else None
