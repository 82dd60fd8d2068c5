"""SQL files as people keep them, `pg_dump` output included, cut into statements."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_COMMENT = r"--[^\n]*|/\*.*?\*/"
_QUOTED = r"""(?<!\w)[eE]'(?:[^'\\]|\\.|'')*'|'[^']*(?:''[^']*)*'|"[^"]*"|`[^`]*`"""
_BODY = r"(?<![\w$])(?P<tag>\$(?:[^\W\d]\w*)?\$)(?P<body>.*?)(?P=tag)"
_OPAQUE = f"(?P<comment>{_COMMENT})|(?P<quoted>{_QUOTED})|{_BODY}"
_FLAGS = re.DOTALL | re.IGNORECASE
_MARKS = re.compile(rf"{_OPAQUE}|(?P<mark>[;()]|\b(?:begin|case|end)\b)", _FLAGS)
# A line that starts with a backslash is for psql, such as `\connect` or `\restrict`.
_GAP = re.compile(rf"(?:\s+|;|{_COMMENT}|\\(?!ir?\b|include|copy)[^\n]*)*", _FLAGS)
_HAS_BLOCK = re.compile(r"create\s+(?:or\s+replace\s+|temp\w*\s+)?(?:trigger|function|procedure)\b", _FLAGS)
_COPY = re.compile(r"copy\b.*\bfrom\s+stdin\b", _FLAGS)
_END_OF_DATA = re.compile(r"^\\\.$|\Z", re.MULTILINE)


class Statement(NamedTuple):
    text: str
    line: int
    data: str | None = None  # the lines that follow `COPY ... FROM stdin`


def split(text: str) -> Iterator[Statement]:
    """`text` has LF line ends."""
    at, counted, line = 0, 0, 1
    while (gap := _GAP.match(text, at)) and gap.end() < len(text):
        start = gap.end()
        line, counted = line + text.count("\n", counted, start), start
        at = _end_of_statement(text, start)
        statement, data = text[start:at].rstrip(), None
        if _COPY.match(statement) and (end := _END_OF_DATA.search(text, at)):
            data, at = text[at : end.start()].partition("\n")[2], end.end()
        yield Statement(statement, line, data)


def _end_of_statement(text: str, start: int) -> int:
    openers = ["("]
    closers = [")"]
    if _HAS_BLOCK.match(text, start):
        openers += ["begin", "case"]
        closers += ["end"]
    depth = 0
    for found in _MARKS.finditer(text, start):
        mark = (found["mark"] or "").lower()
        if mark == ";" and depth <= 0:
            return found.start()
        depth += (mark in openers) - (mark in closers)
    return len(text)


def rewritten(text: str, pattern: str, replace: Callable[[re.Match[str]], str], *, in_bodies: bool = False) -> str:
    """`text` with each match replaced, except in comments and quotes. A body is what stands between `$$` and `$$`."""

    def each(found: re.Match[str]) -> str:
        if found["wanted"] is not None:
            return replace(found)
        if found["tag"] and in_bodies:
            return found["tag"] + rewritten(found["body"], pattern, replace, in_bodies=True) + found["tag"]
        return found[0]

    return re.sub(f"{_BODY}|(?P<wanted>{pattern})|{_COMMENT}|{_QUOTED}", each, text, flags=_FLAGS)


def bodies(text: str) -> list[str]:
    return [found["body"] for found in _MARKS.finditer(text) if found["tag"]]


def without_comments(text: str) -> str:
    return rewritten(text, _COMMENT, lambda _: " ")


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
