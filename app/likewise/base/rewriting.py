"""Show a model any file as plain lines, and write its changes back in the file's own encoding and line ends."""

import re
from collections import Counter, defaultdict, deque

from likewise.base.text import decode_source

_MARK = "\ufeff"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def plain_text(data: bytes) -> str:
    """With no byte order mark, and with lines that end in LF."""
    text = decode_source(data)[0].removeprefix(_MARK)
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Only LF ends a line, as in editors and git; `str.splitlines` also breaks at form feeds."""
    return text.removesuffix("\n").split("\n") if text else []


def rewritten(original: bytes, plain: str) -> bytes:
    """`original` changed to read as `plain`; lines that stay keep their bytes. Raises UnicodeEncodeError."""
    text, encoding = decode_source(original)
    mark = _MARK if text.startswith(_MARK) else ""
    text = text.removeprefix(_MARK)
    endings = Counter(re.findall(r"\r?\n" if "\n" in text else r"\r", text))
    usual = endings.most_common(1)[0][0] if endings else "\n"
    body = _with_own_endings(text, plain, usual) if len(endings) > 1 else plain.replace("\n", usual)
    return (mark + body).encode(encoding)


def _with_own_endings(text: str, plain: str, usual: str) -> str:
    raw, new = _LINE.findall(text), _LINE.findall(plain)
    endings = ["\r\n" if line.endswith("\r\n") else "\n" if line.endswith("\n") else usual for line in raw]
    origins = _origins([line.replace("\r\n", "\n") for line in raw], new)
    return "".join(
        line.replace("\n", endings[origins[now]] if now in origins else usual) for now, line in enumerate(new)
    )


def _origins(old: list[str], new: list[str]) -> dict[int, int]:
    """The old line that each new one is, or is a changed form of. It takes linear time, which difflib does not."""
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
    """The two ends, which make a single edit exact; lines that each side has once; and equal lines next to those."""
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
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


def _shared(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))
