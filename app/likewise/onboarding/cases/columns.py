"""What a column of text holds: numbers, truth values, JSON or text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from likewise.base.errors import BadInput
from likewise.base.json_text import Json, NotJson, parse_json
from likewise.base.text import first_few


def _number_form(point: str, groups: str) -> re.Pattern[str]:
    # A leading zero or more than 15 digits make a code, which a number would damage.
    whole = rf"0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|[1-9]\d?(?:[{groups}]\d\d)+[{groups}]\d{{3}}"
    fraction = rf"[{point}]\d+"
    return re.compile(rf"[-\u2212]?(?:(?:{whole})(?:{fraction})?|{fraction})(?:[eE][-+]\d{{1,3}})?", re.ASCII)


_SPACES = " '\u2019\u00a0\u202f"
_NUMBERS = {".": _number_form(".", "," + _SPACES), ",": _number_form(",", "." + _SPACES)}  # by decimal mark
_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_LOCAL_DATE = re.compile(r"\d\d?[./ -](?:\d\d?|[A-Z][a-z]{2})[./ -]\d{2,4}|\d{4}/\d\d?/\d\d?")
_TRUTH = {"true": True, "false": False, "wahr": True, "falsch": False, "vrai": True, "faux": False}
_NULLS = ("", "NULL", "null", "\\N")
# How a spreadsheet is made to keep 007 as text.
_GUARDED = re.compile(r"""="(.*)"|'([-+=@0-9][^']*)""")


@dataclass
class Column:
    name: str
    reading: str = "text"  # or "truth", "json", or a number's decimal mark
    _possible: set[str] = field(default_factory=lambda: {".", ",", "truth", "json"})
    _cells: int = 0
    _numbers: int = 0
    _first_text: str = ""
    _first_marked: str = ""

    def see(self, cell: str, line: int) -> None:
        cell = _trimmed(cell)
        if cell in _NULLS:
            return
        readings = _readings(cell)
        self._possible &= readings
        self._cells += 1
        if readings.isdisjoint(_NUMBERS):
            self._first_text = self._first_text or f"line {line} has {cell!r:.40}"
            return
        self._numbers += 1
        if "." in cell or "," in cell:
            self._first_marked = self._first_marked or f"line {line} has {cell!r:.40}"

    @property
    def proven_mark(self) -> str | None:
        if self._cells and len(self._possible) == 1 and self._possible <= _NUMBERS.keys():
            return next(iter(self._possible))
        return None

    def settle(self, file: str, delimiter: str, mark: str | None) -> None:
        """`mark` is the file's decimal mark, if known."""
        if not self._cells or not self._possible:
            return
        if len(self._possible) == 1:
            [self.reading] = self._possible
        elif mark:
            self.reading = mark
        elif not self._first_marked or (delimiter == "," and "," not in self._first_marked):
            self.reading = "."
        else:
            raise BadInput(
                f"{file}: in column `{self.name}`, {self._first_marked}, which may be a fraction or thousands. "
                "Say which mark the file has before fractions: --decimal . or --decimal ,"
            )

    @property
    def doubt(self) -> str | None:
        if self.reading == "text" and _LOCAL_DATE.search(self._first_text):
            return f"Dates stay as they are written: in `{self.name}`, {self._first_text}."
        if self.reading != "text" or self._numbers * 2 < self._cells or not self._cells:
            return None
        return f"`{self.name}` is text, since {self._first_text or 'it mixes decimal marks'}."

    def value(self, cell: str) -> Json:
        if self.reading == "text":
            guarded = _GUARDED.fullmatch(cell)
            if guarded:
                return guarded[1] or guarded[2] or ""
            return cell
        cell = _trimmed(cell)
        if cell in _NULLS:
            return None
        if self.reading == "truth":
            return _TRUTH[cell.lower()]
        if self.reading == "json":
            return parse_json(cell)
        digits = re.sub(rf"[^-+\deE{self.reading}]", "", cell.replace("\u2212", "-"))
        return Decimal(digits.replace(",", "."))


def _trimmed(cell: str) -> str:
    """Accountants write -3 as (3) or 3-."""
    cell = cell.strip()
    if negative := _NEGATIVE.fullmatch(cell):
        return f"-{negative[1] or negative[2]}"
    return cell


def _readings(cell: str) -> set[str]:
    if cell.lower() in _TRUTH:
        return {"truth"}
    if not cell.startswith(("[", "{")):
        return {mark for mark, form in _NUMBERS.items() if form.fullmatch(cell)}
    try:
        parse_json(cell)
    except NotJson:
        return set()
    return {"json"}


def settle_columns(columns: Sequence[Column], file: str, delimiter: str, mark: str | None) -> list[str]:
    """Give each column its type, and say what was decided. One column's 1,5 tells what another's 1,250 is."""
    proven = {column.proven_mark for column in columns} - {None}
    if mark is None and len(proven) == 1:
        [mark] = proven
    for column in columns:
        column.settle(file, delimiter, mark)
    numbers = [column.name for column in columns if column.reading in _NUMBERS]
    texts = [column.name for column in columns if column.reading == "text"]
    kinds = [f"{kind}: {first_few(names, 12)}." for kind, names in (("Numbers", numbers), ("Text", texts)) if names]
    doubts = [column.doubt for column in columns if column.doubt]
    return list(filter(None, [" ".join(kinds), *doubts]))
