"""Show a model any file as plain lines, and write its changes back in the file's own encoding and line ends."""

import re
from collections import Counter, defaultdict, deque

from likewise.base.text import decode_source

_MARK = "\ufeff"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def plain_text(data: bytes, encoding: str | None = None) -> str:
    """With no byte order mark, and with lines that end in LF."""
    text = decode_source(data, encoding)[0].removeprefix(_MARK)
    if "\n" in text:
        return text.replace("\r\n", "\n")
    return text.replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Only LF ends a line, as in editors and git; `str.splitlines` also breaks at form feeds."""
    if not text:
        return []
    return text.removesuffix("\n").split("\n")


def rewritten(original: bytes, plain: str, encoding: str | None = None) -> bytes:
    """`original` changed to read as `plain`; lines that stay keep their bytes. Raises UnicodeEncodeError."""
    text, encoding = decode_source(original, encoding)
    mark = _MARK if text.startswith(_MARK) else ""
    text = text.removeprefix(_MARK)
    endings = Counter(re.findall(r"\r?\n", text) or re.findall(r"\r", text))
    usual = max(endings, key=endings.__getitem__, default="\n")
    if len(endings) > 1:
        return (mark + _with_own_endings(text, plain, usual)).encode(encoding)
    return (mark + plain.replace("\n", usual)).encode(encoding)


def _with_own_endings(text: str, plain: str, usual: str) -> str:
    """Give each line of `plain` the ending that it had in `text`, and a new line the usual one."""
    raw, new = _LINE.findall(text), _LINE.findall(plain)
    origins = _origins([line.replace("\r\n", "\n") for line in raw], new)
    endings = {now: _ending(raw[was], usual) for now, was in origins.items()}
    return "".join(line.replace("\n", endings.get(now, usual)) for now, line in enumerate(new))


def _ending(line: str, default: str) -> str:
    if line.endswith("\r\n"):
        return "\r\n"
    if line.endswith("\n"):
        return "\n"
    return default


def _origins(old: list[str], new: list[str]) -> dict[int, int]:
    """Map each new line's index to the old line that it came from. This takes linear time, which difflib does not."""
    origins = _sure_origins(old, new)
    free = set(range(len(old))).difference(origins.values())
    alike: dict[str, deque[int]] = defaultdict(deque)
    for was in sorted(free):
        alike[old[was]].append(was)
    for now, line in enumerate(new):
        if now not in origins and alike[line]:
            origins[now] = alike[line].popleft()
            free.remove(origins[now])
    was = -1
    for now in range(len(new)):
        if now not in origins and was + 1 in free:
            origins[now] = was + 1
        was = origins.get(now, was)
    return origins


def _sure_origins(old: list[str], new: list[str]) -> dict[int, int]:
    """Match the common prefix and suffix, lines that are unique on both sides, and equal lines next to those."""
    head = _common_prefix_length(old, new)
    tail = _common_prefix_length(old[head:][::-1], new[head:][::-1])
    in_old, in_new = Counter(old), Counter(new)
    single = {line: was for was, line in enumerate(old) if in_old[line] == in_new[line] == 1}
    origins = {now: single[line] for now, line in enumerate(new) if line in single}
    origins |= {now: now for now in range(head)} | {len(new) - back: len(old) - back for back in range(1, tail + 1)}
    for step in (1, -1):
        for now in range(len(new))[::step]:
            if now not in origins and now - step in origins:
                was = origins[now - step] + step
                if 0 <= was < len(old) and old[was] == new[now]:
                    origins[now] = was
    return origins


def _common_prefix_length(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))
