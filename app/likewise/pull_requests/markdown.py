"""Markdown in which what people and models wrote does nothing: no link, mention, markup or command."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from likewise.base.text import clean, shorten

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# GitLab looks for "closes #1" in the raw text, code included. A word joiner, which does not show, breaks the phrase.
_CLOSING = re.compile(r"(?i)\b((?:clos|fix|resolv|implement)\w*)(?=:? +(?:issues? +)?(?:\S*#\d|https?:|\w+-\d))")
_JOINER = "\u2060"
_ROOM_FOR_A_NOTE = 80


class Section(NamedTuple):
    heading: str
    entries: Sequence[str]  # each a list item without its dash


def literal(text: str, limit: int = 500) -> str:
    """One line, as code: the one form in which every host leaves @names, #numbers and addresses alone."""
    line = _harmless(shorten(" ".join(text.split()), limit))
    fence = "`" * (_longest_ticks(line) + 1)
    if not line or "`" in line:
        line = f" {line} "
    return f"{fence}{line}{fence}"


def block(text: str, language: str, limit: int = 3000) -> str:
    """Lines of code, for inside a list item. There none starts a line, where GitLab would obey `/merge`."""
    lines = _harmless(shorten(text.replace("\r\n", "\n").rstrip("\n"), limit))
    fence = "`" * max(3, _longest_ticks(lines) + 1)
    return f"{fence}{language}\n{lines}\n{fence}"


def title(text: str) -> str:
    """A title has no code spans on every host, so joiners keep it from naming people and issues."""
    line = _harmless(" ".join(text.split()))
    line = re.sub(r"[@#!](?=\w)", rf"\g<0>{_JOINER}", line)
    if len(line) > 200:
        return line[:199] + "…"
    return line


def fitted(opening: str, sections: Sequence[Section], room: int) -> str:
    """At most `room` bytes. Sections share what `opening` leaves, and each says how many entries it drops."""
    items = {each.heading: [_item(entry) for entry in each.entries] for each in sections if each.entries}
    room -= _size(opening)
    texts = {}
    for place, heading in enumerate(sorted(items, key=lambda heading: sum(map(_size, items[heading])))):
        texts[heading] = _section(heading, items[heading], room // (len(items) - place))
        room -= _size(texts[heading])
    return opening + "".join(texts[heading] for heading in items)


def _section(heading: str, items: list[str], room: int) -> str:
    text = f"\n\n### {heading}\n"
    room -= _size(text) + _ROOM_FOR_A_NOTE
    for shown, item in enumerate(items):
        room -= _size(item)
        if room < 0:
            return f"{text}\n- **{len(items) - shown:,} more** of {len(items):,} do not fit here."
        text += item
    return text


def _item(entry: str) -> str:
    return "\n- " + entry.replace("\n", "\n  ")


def _size(text: str) -> int:
    return len(text.encode())


def _harmless(text: str) -> str:
    return _CLOSING.sub(rf"\1{_JOINER}", _CONTROLS.sub("\ufffd", clean(text)))


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
