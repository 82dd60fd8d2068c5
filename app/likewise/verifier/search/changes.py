"""A made-up input as a change from a real case."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from likewise.base.json_text import dump_json
from likewise.base.text import clean, counted, shorten
from likewise.compare.differences import ABSENT
from likewise.compare.rules import show_path
from likewise.verifier.search.documents import Path

_MOST_SHOWN = 5
_LONGEST_VALUE = 80
_LONGEST_ALIGNED = 200


class Change(NamedTuple):
    path: Path  # in the made-up input
    before: Any  # ABSENT where the real case has nothing
    after: Any


def changes(before: Any, after: Any, path: Path = ()) -> Iterator[Change]:
    """A list of another length is one change, followed by those in its rows that are in neither's place."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            yield from changes(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for at, pair in enumerate(zip(before, after, strict=True)):
            yield from changes(*pair, (*path, at))
    elif isinstance(before, list) and isinstance(after, list):
        yield Change(path, before, after)
        if before and len(before) + len(after) <= _LONGEST_ALIGNED:
            for at, row in enumerate(after):
                if isinstance(row, dict | list) and row not in before:
                    yield from min((list(changes(real, row, (*path, at))) for real in before), key=len)
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield Change(path, before, after)


def nearest(document: Any, real: Mapping[str, Any]) -> str:
    """The id of the case that takes the fewest changes to become `document`."""
    return min(real, key=lambda case_id: sum(1 for _ in changes(real[case_id], document)), default="")


def in_words(before: Any, after: Any) -> str:
    """Such as "`shift` is -1, not 3"."""
    found = list(changes(before, after))
    shown = [_one_in_words(change) for change in found[:_MOST_SHOWN]]
    if len(found) > _MOST_SHOWN:
        shown.append(counted(len(found) - _MOST_SHOWN, "more change"))
    return clean("; ".join(shown)) or "its keys are in another order"


def _one_in_words(change: Change) -> str:
    path, before, after = change
    subject = f"`{shorten(show_path(path), 200)}`" if path else "the input"
    if after is ABSENT:
        return f"{subject} is absent"
    new = dump_json(after, spaced=True)
    if before is ABSENT:
        return f"{subject} is added, as {shorten(new, _LONGEST_VALUE)}"
    old = dump_json(before, spaced=True)
    if max(len(old), len(new)) > _LONGEST_VALUE:
        if isinstance(before, list) and isinstance(after, list):
            return f"{subject} has {counted(len(after), 'item')}, not {len(before):,}"
        if isinstance(before, str) and isinstance(after, str):
            return f"{subject} {_edit_in_words(before, after)}"
    return f"{subject} is {shorten(new, _LONGEST_VALUE)}, not {shorten(old, _LONGEST_VALUE)}"


def _edit_in_words(before: str, after: str) -> str:
    start = _shared_start(before, after)
    end = _shared_start(before[start:][::-1], after[start:][::-1])
    old, new = before[start : len(before) - end], after[start : len(after) - end]
    shown = [shorten(dump_json(text), _LONGEST_VALUE) for text in (new, old)]
    return f"has {shown[0]} for {shown[1]} at character {start + 1:,}"


def _shared_start(one: str, other: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
