"""Two answers lined up field by field, for templates/trials/comparison.html."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from likewise.base.json_text import NotJson, parse_json
from likewise.base.text import shorten
from likewise.base.values import JsonText
from likewise.compare.answers import HarnessAnswer, read_reply
from likewise.compare.comparison import MAX_DIFFERENCES
from likewise.compare.differences import ABSENT
from likewise.compare.evidence import Mismatch
from likewise.compare.rules import Path, parse_path
from likewise.web.console.trials.labels import labels_of, revealed
from likewise.web.console.trials.shown_values import (
    UNMARKED,
    Marking,
    Piece,
    Shown,
    is_rows,
    member,
    shown,
    worth_showing,
)

_MOST_LINES = 60
_MOST_STEPS = 12  # in a list of nested things that is lined up entry by entry


@dataclass(frozen=True)
class Line:
    label: str  # "" for the whole answer
    old: Shown
    new: Shown
    differs: bool

    @property
    def is_wide(self) -> bool:
        """Whether each side needs half of the page, and no cell of a table."""
        return any(side.kind in ("table", "fields", "lines") for side in (self.old, self.new))


@dataclass(frozen=True)
class Comparison:
    lines: list[Line]
    left_out: int = 0

    @property
    def blocks(self) -> list[list[Line]]:
        """Runs of narrow lines, which share a table, and of wide ones."""
        return [list(run) for _, run in groupby(self.lines, key=lambda line: line.is_wide)]


def place(path: str) -> str:
    """A mismatch's path as its line is labelled, with positions counted from 1."""
    names = []
    for step in parse_path(path):
        if step is None:
            names.append("each")
        elif step.isascii() and step.isdigit() and len(step) < 10:
            names.append(str(int(step) + 1))
        else:
            names.append(labels_of([step])[step])
    return " / ".join(names) or "the whole answer"


def of_value(text: JsonText | None) -> Shown:
    value = _parsed(text)
    return shown(value, value, UNMARKED)


def of_values(old: JsonText | None, new: JsonText | None) -> Comparison:
    """The two values of a mismatch. At the empty path these are whole harness lines."""
    if old and new and _is_a_failure(old, new):
        return of_answers(old, new, differs=True)
    return _compared(_parsed(old), _parsed(new), Marking())


def of_answers(old: JsonText | None, new: JsonText | None, differs: bool | Sequence[Mismatch]) -> Comparison:
    """Two harness lines. With a list of their differences, no other place is marked."""
    lines = [line or '{"fault":"It was not run."}' for line in (old, new)]
    before, after = map(read_reply, lines)
    marking = _marking(differs)
    if before.kind == after.kind == "output":
        return _compared(before.value, after.value, marking)
    sides = [_whole(line, reply, marked=bool(differs)) for line, reply in zip(lines, (before, after), strict=True)]
    return Comparison([Line("", sides[0], sides[1], bool(differs))])


def _is_a_failure(old: JsonText, new: JsonText) -> bool:
    keys = [set(value) if isinstance(value, dict) else set() for value in map(_parsed, (old, new))]
    are_lines = all(each and each <= {"output", "order", "error", "fault"} for each in keys)
    return are_lines and any("output" not in each for each in keys) and read_reply(old).kind != "fault"


def _parsed(text: JsonText | None) -> Any:
    if text is None:
        return ABSENT
    try:
        return parse_json(text)
    except NotJson:  # an excerpt of a long value
        return text


def _marking(differs: bool | Sequence[Mismatch]) -> Marking:
    if not differs:
        return UNMARKED
    if differs is True or len(differs) >= MAX_DIFFERENCES:  # a full list may lack some
        return Marking()
    return Marking([parse_path(each.path) for each in differs])


def _whole(line: JsonText, reply: HarnessAnswer, *, marked: bool) -> Shown:
    if reply.kind == "output":
        if marked and not isinstance(reply.value, dict | list):
            return shown(reply.value, ABSENT, Marking())
        return shown(reply.value, reply.value, UNMARKED)
    if reply.kind == "fault":
        return Shown("failure", [Piece("Gave no answer", marked)], note=revealed(shorten(str(reply.value), 1000)))
    message = member(member(parse_json(line), "error"), "message")
    note = revealed(shorten(message, 1000)) if isinstance(message, str) else ""
    return Shown("failure", [Piece(f"Error: {revealed(shorten(str(reply.value), 200))}", marked)], note=note)


def _compared(old: Any, new: Any, marking: Marking) -> Comparison:
    places = list(_places(old, new, (), ()))
    differing = [marking.differs(before, after, path) for _, path, before, after in places]
    lines = []
    for at in worth_showing(differing, _MOST_LINES):
        names, path, before, after = places[at]
        sides = shown(before, after, marking, path), shown(after, before, marking, path)
        lines.append(Line(" / ".join(names), *sides, differing[at]))
    return Comparison(lines, len(places) - len(lines))


def _places(old: Any, new: Any, names: tuple[str, ...], path: Path) -> Iterator[tuple[tuple[str, ...], Path, Any, Any]]:
    """Goes down for as long as both sides are built alike, so that each value stands beside its counterpart."""
    steps: dict[str | int, str] = {}
    if isinstance(old, dict) and isinstance(new, dict):
        steps |= labels_of([*old, *new]).items()
    elif _are_steps(old) and _are_steps(new) and len(old) == len(new):
        steps = {at: str(at + 1) for at in range(len(old))}
    if not steps:
        yield names, path, old, new
    for step, name in steps.items():
        yield from _places(member(old, step), member(new, step), (*names, name), (*path, step))


def _are_steps(value: Any) -> bool:
    """As the responses of a server, or the screens of a page."""
    if not isinstance(value, list) or len(value) > _MOST_STEPS:
        return False
    return all(isinstance(item, dict) for item in value) and not is_rows(value)
