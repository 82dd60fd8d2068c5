"""A column, and which values its type can hold."""

import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from likewise.verifier.search.documents import as_date, places

Sort = Literal["integer", "number", "boolean", "date", "timestamp", "time", "text", "uuid", "json", "array", "other"]

_SORTS: tuple[tuple[str, Sort], ...] = (
    (r"[\w .\"]+(?:\([\d, ]*\))?\[", "array"),
    (r"(?:u?(?:tiny|small|medium|big|huge)?(?:int(?:eger)?|serial)\d*|unsigned)\b", "integer"),
    (r"dec|num|real|float|double|money", "number"),
    (r"bool", "boolean"),
    (r"timestamp|datetime", "timestamp"),
    (r"date\b", "date"),
    (r"time(?:tz)?\b", "time"),
    (r"n?(?:var)?char|bpchar|text|string|clob|citext|enum|not\b|primary|unique|default|references|check|\Z", "text"),
    (r"uuid", "uuid"),
    (r"json", "json"),
)
_NAME_OF_A_DAY = re.compile(r"(?:\A|_)(?:date|day)\Z|_on\Z|\Adate_")
_NAME_OF_A_MOMENT = re.compile(r"_at\Z|(?:\A|_)(?:ts|timestamp)\Z")


@dataclass
class Column:
    name: str
    sort: Sort = "other"
    nullable: bool = True
    has_default: bool = False
    computed: bool = False
    length: int = 1000  # of text
    below: int = 2**31  # the size of a number
    places: int | None = None  # None: any
    labels: tuple[str, ...] = ()  # of an enum

    def holds(self, value: Any) -> bool:
        if value is None:
            return self.nullable
        if self.sort in ("integer", "number"):
            if type(value) not in (int, Decimal) or abs(value) >= self.below:
                return False
            return self.places is None or type(value) is int or places(value) <= self.places
        if self.sort in ("date", "timestamp"):
            return isinstance(value, str) and as_date(value) is not None and (len(value) == 10) == (self.sort == "date")
        if self.sort == "boolean":
            return value in (True, False)
        if self.sort == "text":
            is_text = isinstance(value, str) and len(value) <= self.length and "\0" not in value
            return is_text and (not self.labels or value in self.labels)
        return True

    def read(self, text: str | None) -> Any:
        """A value as a schema file spells it."""
        with suppress(ArithmeticError, ValueError):
            if text and self.sort == "integer":
                return int(text)
            if text and self.sort == "number":
                return Decimal(text)
        if text and self.sort == "boolean":
            return text[0].lower() in "t1"
        return text


def typed(name: str, declared: str, engine: str) -> Column:
    """`declared` is all that follows the name in a column's definition."""
    # Words inside brackets belong to a CHECK or a default.
    outside = lower = declared.lower()
    while (fewer := re.sub(r"'[^']*'|\([^()]*\)", " ", outside)) != outside:
        outside = fewer
    column = Column(name, next((sort for pattern, sort in _SORTS if re.match(pattern, lower)), "other"))
    column.nullable = not re.search(r"\bnot\s+null\b|serial\b|\bidentity\b", outside)
    column.has_default = bool(re.search(r"\bdefault\b|serial\b|\bidentity\b|autoincrement", outside))
    column.computed = bool(re.search(r"\bas\b(?!\s+identity)", outside))
    size = re.match(r"[a-z ]+?\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)", lower)
    if column.sort == "integer":
        column.places = 0
        column.below = _integer_limit(lower)
    elif column.sort == "number" and size and lower.startswith(("dec", "num")):
        column.places = int(size[2] or 0)
        column.below = 10 ** max(int(size[1]) - column.places, 0)
    elif lower.startswith("enum"):
        column.labels = tuple(re.findall(r"'([^']*)'", declared.partition(")")[0]))
    elif column.sort == "text" and size:
        column.length = int(size[1])
    elif column.sort == "text" and engine == "sqlite":  # which has no type for them
        if _NAME_OF_A_DAY.search(name):
            column.sort = "date"
        elif _NAME_OF_A_MOMENT.search(name):
            column.sort = "timestamp"
    return column


def _integer_limit(declared: str) -> int:
    if re.match(r"u?tiny", declared):
        return 2**7
    if re.match(r"u?small|int2", declared):
        return 2**15
    if re.match(r"u?big|huge|int8", declared):
        return 2**53
    return 2**31
