"""A JSON value laid out as labelled fields, tables and text, with the places marked where another value differs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from likewise.base.json_text import dump_json
from likewise.base.text import shorten
from likewise.compare.differences import ABSENT, differences
from likewise.compare.rules import Path, Pattern, scope_of, spelled_number
from likewise.web.console.trials.labels import labels_of, revealed

MOST_ROWS = 50
_MOST_NESTED = 10
_MOST_COLUMNS = 30
_MOST_CHARS = 3000  # of one run of text
_MOST_LINES_MATCHED = 2000
_MOST_PAIRED = 30
_SHORT_TEXT = 40
_CONTEXT_CHARS = 400
_SHORT_ITEM = re.compile(r"[^\s,]{1,20}|\w[\w .-]{0,19}")
_NO_RULES = scope_of([])
_LIKE_ANOTHER_TYPE = re.compile(r"(?i)true|false|null|yes|no|not there|empty(?: list| text)?")


class Piece(NamedTuple):
    text: str
    marked: bool = False


class Row(NamedTuple):
    label: str  # a field's name, or a position counted from 1
    cells: list["Shown"]


@dataclass
class Shown:
    # word: stands for a value that has no text of its own, such as null. items: a short list on one line.
    kind: Literal["text", "lines", "number", "word", "failure", "items", "fields", "table"]
    pieces: list[Piece] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    left_out: int = 0  # rows
    note: str = ""


@dataclass(frozen=True)
class Marking:
    """Where a difference counts. What the project's rules forgive, such as a timestamp, is not marked."""

    patterns: Sequence[Pattern] = ((),)

    def reaches(self, path: Path) -> bool:
        """A position stands for any, since rows may have been compared in another order than they are shown in."""
        return any(
            all(isinstance(step, int) or step == wanted for wanted, step in zip(pattern, path, strict=False))
            for pattern in self.patterns
        )

    def differs(self, value: Any, other: Any, path: Path) -> bool:
        if not self.patterns or value is other:
            return False
        return any(self.reaches(each.path) for each in differences(value, other, _NO_RULES, path))

    def likeness(self, value: Any, path: Path) -> object:
        """Equal for two values that are not marked against each other."""
        if not self.reaches(path):
            return None
        if isinstance(value, dict):
            return frozenset((key, self.likeness(item, (*path, key))) for key, item in value.items())
        if isinstance(value, list):
            return tuple(self.likeness(item, (*path, at)) for at, item in enumerate(value))
        return type(value), value


UNMARKED = Marking(())


def is_rows(value: Any) -> bool:
    """Whether it reads best as a table: a list of objects, or of lists, that hold little more than plain values."""
    if not isinstance(value, list) or not value:
        return False
    if all(isinstance(row, dict) for row in value):
        width, cells = len({key for row in value for key in row}), [cell for row in value for cell in row.values()]
    elif all(isinstance(row, list) for row in value):
        width, cells = max(map(len, value)), [cell for row in value for cell in row]
    else:
        return False
    return 0 < width <= _MOST_COLUMNS and all(map(_fits_a_cell, cells))


def _fits_a_cell(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) <= 12 and all(_is_short(item) for item in value)
    if isinstance(value, str):
        return "\n" not in value.rstrip("\n")
    return not isinstance(value, dict) or not value


def _is_short(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_SHORT_ITEM.fullmatch(value))
    return not isinstance(value, dict | list)


def shown(value: Any, other: Any, marking: Marking, path: Path = ()) -> Shown:
    if isinstance(value, dict) and value:
        return _fields(value, other, marking, path)
    if isinstance(value, list) and value:
        return _list(value, other, marking, path)
    marked = marking.differs(value, other, path)
    if isinstance(value, str) and value:
        return _text(value, other, marked)
    if isinstance(value, Decimal):
        digits = format(value, "f") if abs(value.adjusted()) < 30 else dump_json(value)
        return Shown("number", [Piece(shorten(digits, _MOST_CHARS), marked)])
    if isinstance(value, bool):
        return Shown("text", [Piece("yes" if value else "no", marked)])
    return Shown("word", [Piece(_word_for(value), marked)])


def _word_for(nothing: Any) -> str:
    if nothing is ABSENT:
        return "not there"
    return {"null": "null", '""': "empty text", "[]": "empty list", "{}": "empty"}[dump_json(nothing)]


def member(container: Any, step: str | int) -> Any:
    if isinstance(container, dict):
        return container.get(step, ABSENT)
    if isinstance(container, list) and isinstance(step, int) and step < len(container):
        return container[step]
    return ABSENT


def worth_showing(marked: Sequence[bool], most: int = MOST_ROWS) -> list[int]:
    """The positions to show of a long list. Those that differ are the last to be left out."""
    return sorted(sorted(range(len(marked)), key=lambda at: not marked[at])[:most])


def _fields(value: dict[str, Any], other: Any, marking: Marking, path: Path) -> Shown:
    keys, labels = list(value), labels_of(value)
    kept = worth_showing([marking.differs(value[key], member(other, key), (*path, key)) for key in keys], 2 * MOST_ROWS)
    rows = [
        Row(labels[key], [shown(value[key], member(other, key), marking, (*path, key))])
        for key in (keys[at] for at in kept)
    ]
    return Shown("fields", rows=rows, left_out=len(keys) - len(rows))


def _list(value: list[Any], other: Any, marking: Marking, path: Path) -> Shown:
    others = other if isinstance(other, list) else []
    partners, note = _partners(value, others, marking, path)
    pairs = list(zip(value, partners, strict=True))
    is_table = is_rows(value)
    is_flat = is_table or not any(isinstance(item, dict | list) for item in value)
    differing = [marking.differs(item, partner, (*path, at)) for at, (item, partner) in enumerate(pairs)]
    kept = worth_showing(differing, MOST_ROWS if is_flat else _MOST_NESTED)
    made = Shown("fields", left_out=len(value) - len(kept), note=note)
    if not is_table:
        made.rows = [Row(str(at + 1), [shown(*pairs[at], marking, (*path, at))]) for at in kept]
        if _fits_a_cell(value):
            made.kind = "items"
        return made
    columns = _columns([*value, *others] if is_rows([*value, *others]) else value)
    made.kind, made.columns = "table", list(columns.values())
    for at in kept:
        row, partner = pairs[at]
        cells = [_cell(member(row, step), member(partner, step), marking, (*path, at, step)) for step in columns]
        made.rows.append(Row(str(at + 1), cells))
    return made


def _cell(value: Any, other: Any, marking: Marking, path: Path) -> Shown:
    if value is ABSENT and other is ABSENT:
        return Shown("text")
    return shown(value, other, marking, path)


def _columns(rows: list[Any]) -> dict[str | int, str]:
    """The same for both sides, whichever of them is being laid out."""
    if isinstance(rows[0], list):
        return {at: f"Column {at + 1}" for at in range(max(map(len, rows)))}
    layouts = sorted({tuple(row) for row in rows}, key=lambda keys: (-len(keys), keys))
    return dict(labels_of(key for keys in layouts for key in keys).items())


def _partners(items: list[Any], others: list[Any], marking: Marking, path: Path) -> tuple[list[Any], str]:
    """What each item is compared with, so that one missing row does not mark all that follow it; and a note."""
    if items is others or not marking.reaches(path):
        return items, ""
    twins = _twins(*([marking.likeness(item, (*path, 0)) for item in side] for side in (items, others)))
    if len(twins) == len(items) == len(others) and any(at != to for at, to in twins.items()):
        return others, "The same entries, in another order."
    taken = set(twins.values())
    spare = [other for at, other in enumerate(others) if at not in taken]
    lonely = [at for at in range(len(items)) if at not in twins]
    partners = dict(_paired([items[at] for at in lonely], spare))
    found = {at: partners.get(place, ABSENT) for place, at in enumerate(lonely)}
    return [found.get(at, item) for at, item in enumerate(items)], ""


def _twins(items: list[object], others: list[object]) -> dict[int, int]:
    """For each item that has an equal among the others, that one's position: its own where possible."""
    twins = {at: at for at, (item, other) in enumerate(zip(items, others, strict=False)) if item == other}
    free: dict[object, list[int]] = defaultdict(list)
    for at in reversed(range(len(others))):
        if at not in twins:
            free[others[at]].append(at)
    for at, item in enumerate(items):
        if at not in twins and free[item]:
            twins[at] = free[item].pop()
    return twins


def _paired(items: list[Any], others: list[Any]) -> list[tuple[int, Any]]:
    """The most alike first. Among very many, in their order."""
    if max(len(items), len(others)) > _MOST_PAIRED:
        return list(enumerate(others))
    distances = sorted(
        (sum(1 for _ in differences(item, other, _NO_RULES)), abs(at - to), at, to)
        for at, item in enumerate(items)
        for to, other in enumerate(others)
    )
    pairs: dict[int, int] = {}
    for _, _, at, to in distances:
        if at not in pairs and to not in pairs.values():
            pairs[at] = to
    return [(at, others[to]) for at, to in pairs.items()]


def _text(text: str, other: Any, marked: bool) -> Shown:
    is_lines = "\n" in text
    pieces = [Piece(text, marked)]
    if marked and isinstance(other, str) and (is_lines or len(text) > _SHORT_TEXT):
        pieces = _changed_lines(text, other) if is_lines else _changed_middle(text, other)
    limits = {True: _MOST_CHARS, False: _CONTEXT_CHARS if len(pieces) > 1 else _MOST_CHARS}
    pieces = [Piece(revealed(shorten(part, limits[changed])), changed) for part, changed in pieces]
    if is_lines:
        made = Shown("lines", pieces)
        if marked and isinstance(other, str) and text.endswith("\n") and not other.endswith("\n"):
            made.note = "Only this one ends with a line break."
        return made
    if text != text.strip() or spelled_number(text) is not None or _LIKE_ANOTHER_TYPE.fullmatch(text):
        pieces = [Piece("“"), *pieces, Piece("”")]
    return Shown("text", pieces)


def _changed_lines(text: str, other: str) -> list[Piece]:
    lines, others = text.splitlines(keepends=True), other.splitlines(keepends=True)
    if max(len(lines), len(others)) > _MOST_LINES_MATCHED:
        return _changed_middle(text, other)
    blocks = SequenceMatcher(None, lines, others).get_opcodes()
    return [Piece("".join(lines[first:last]), verb != "equal") for verb, first, last, _, _ in blocks if last > first]


def _changed_middle(text: str, other: str) -> list[Piece]:
    start = _shared_start(text, other)
    end = len(text) - _shared_start(text[start:][::-1], other[start:][::-1])
    pieces = [Piece(text[:start]), Piece(text[start:end], marked=True), Piece(text[end:])]
    return [piece for piece in pieces if piece.text]


def _shared_start(text: str, other: str) -> int:
    unlike = (at for at, (one, two) in enumerate(zip(text, other, strict=False)) if one != two)
    return next(unlike, min(len(text), len(other)))
