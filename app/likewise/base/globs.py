"""Path patterns, read as in .gitignore."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from pathspec import GitIgnoreSpec

_PLAIN = re.compile(r"(?:/[^/\\*?\[]*[^/\\*?\[\s])+")  # one path from the top, with no wildcard
_LAST_CHARACTER = chr(0x10FFFF)


@lru_cache(maxsize=4096)
def _compiled(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    # A config may protect a file for each of thousands of tasks. Without a `!`, order does not matter.
    ordered = any(pattern.lstrip().startswith("!") for pattern in patterns)
    plain = set() if ordered else set(filter(_PLAIN.fullmatch, patterns))
    lines = (pattern[1:] if pattern.startswith("./") else pattern for pattern in patterns if pattern not in plain)
    match = GitIgnoreSpec.from_lines(lines).match_file
    if not plain:
        return match
    return lambda path: not plain.isdisjoint(accumulate(f"/{part}" for part in path.split("/"))) or match(path)


@lru_cache(maxsize=8)
def _remembering(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Every task of a run tries the same few patterns on much the same paths."""
    return lru_cache(maxsize=2**16)(_compiled(patterns))


def matches(patterns: Sequence[str], path: str) -> bool:
    return _compiled(tuple(patterns))(path)


def matching(patterns: Sequence[str], paths: Iterable[str]) -> list[str]:
    return sorted(filter(_remembering(tuple(patterns)), paths))


def escape(text: str) -> str:
    """Make `text` stand for itself inside a pattern."""
    return re.sub(r"([\\*?\[\]!#])", r"\\\1", text)


class PathIndex:
    """Makes one pattern for each task, such as `legacy/{task}.*`, cheap: only paths with its literal part are tried."""

    def __init__(self, paths: Collection[str]) -> None:
        self._paths = paths
        self._found: dict[tuple[str, ...], list[str]] = {}

    def matching(self, patterns: Sequence[str]) -> list[str]:
        if all("/" in pattern and pattern in self._paths for pattern in patterns):
            return sorted(set(patterns))
        if (key := tuple(patterns)) not in self._found:
            likely = {path for pattern in patterns if not pattern.startswith("!") for path in self._likely(pattern)}
            self._found[key] = matching(patterns, likely)
        return self._found[key]

    @cached_property
    def _parts(self) -> list[tuple[str, str]]:
        return sorted((part, path) for path in self._paths for part in path.split("/"))

    def _likely(self, pattern: str) -> Iterable[str]:
        literal = re.split(r"[\\\[]", pattern)[0].rstrip()
        starts = {re.split(r"[*?]", part)[0] for part in literal.split("/")} - {"", "."}
        if not starts or pattern[0].isspace():
            return self._paths
        parts = self._parts
        spans = (range(bisect_left(parts, (s,)), bisect_left(parts, (s + _LAST_CHARACTER,))) for s in starts)
        return (parts[place][1] for place in min(spans, key=len))
