"""Code, diffs and JSON values, made ready to show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from markupsafe import Markup, escape
from pygments.token import Comment, Keyword, Name, Number, String

from likewise.base.json_text import Json, dump_json, dump_string, parse_json
from likewise.base.text import shorten
from likewise.base.values import JsonText
from likewise.verifier.source.lexers import choose_lexer

_COLOURS = ((Comment, "c"), (String, "s"), (Number, "n"), (Keyword, "k"), (Name.Function, "f"), (Name.Class, "f"))
# Characters that would hide code from a reader, or show it in another order than it runs in.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b-\u200f\u2028-\u202e\u2060-\u2069]")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_MOST_HIGHLIGHTED = 200_000
_INLINE_WIDTH = 30


@dataclass(frozen=True)
class DiffLine:
    kind: str  # added, removed, same or note
    number: int | None
    code: Markup


@dataclass
class DiffFile:
    path: str
    lines: list[DiffLine] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def highlighted(text: str, path: str) -> list[Markup]:
    """One entry for each line of `text`."""
    text = _UNSEEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text.replace("\r\n", "\n").removesuffix("\r"))
    lexer = choose_lexer(path, text) if len(text) <= _MOST_HIGHLIGHTED else None
    tokens = [(kind, value) for _, kind, value in lexer.get_tokens_unprocessed(text + "\n")] if lexer else []
    # A lexer that drops or changes anything would show an approver other code than will run.
    if "".join(value for _, value in tokens) != text + "\n":
        return [escape(line) for line in text.split("\n")]
    lines = [Markup()]
    for kind, value in tokens:
        colour = next((name for family, name in _COLOURS if kind[: len(family)] == family), None)
        for place, piece in enumerate(value.split("\n")):
            if place:
                lines.append(Markup())
            lines[-1] += Markup('<span class="{}">{}</span>').format(colour, piece) if colour and piece else piece
    return lines[:-1]


def diff_files(diff: str) -> list[DiffFile]:
    return [_diff_file(part.removesuffix("\n").split("\n")) for part in ("\n" + diff).split("\ndiff --git ")[1:]]


def _diff_file(lines: list[str]) -> DiffFile:
    path = lines[0][len(lines[0]) // 2 + 1 :].strip('"').removeprefix("b/")
    start = next((place for place, line in enumerate(lines) if line.startswith(("@@", "GIT binary"))), len(lines))
    notes = [line for line in lines[1:start] if not line.startswith(("index ", "--- ", "+++ ", "new file mode 100644"))]
    shown = DiffFile(path, [DiffLine("note", None, escape(note)) for note in notes])
    body = lines[start:]
    if body[:1] == ["GIT binary patch"]:
        shown.lines.append(DiffLine("note", None, Markup("A binary file, which cannot be shown.")))
        return shown
    coloured = highlighted("\n".join(line[1:] if line[:1] in "+- " else "" for line in body), path)
    number = 0
    for line, code in zip(body, coloured, strict=False):
        if hunk := _HUNK.match(line):
            number = int(hunk[2])
        kind = {"+": "added", "-": "removed", " ": "same"}.get(line[:1], "note")
        counted = kind in ("added", "same")
        if not line.startswith("@@ -0,0"):
            shown.lines.append(DiffLine(kind, number if counted else None, escape(line) if kind == "note" else code))
        number += counted
    return shown


def pretty(text: JsonText | None, compact: bool = False) -> str:
    """With every digit kept, and keys in order, so that two answers line up."""
    if text is None:
        return "(absent)"
    try:
        return shorten(_laid_out(parse_json(text), None if compact else ""), 20_000)
    except ValueError:  # an excerpt of a long value
        return text


def answer(line: JsonText | None, compact: bool = False) -> str:
    """A harness line: its output alone, or else its error or fault under that name."""
    try:
        value = parse_json(line or "null")
    except ValueError:
        return line or ""
    return pretty(dump_json(value["output"]) if isinstance(value, dict) and "output" in value else line, compact)


def against(text: str, other: str) -> Iterator[tuple[str, bool]]:
    """`text` in runs of whole lines, each with whether `other` lacks it."""
    lines = text.splitlines(keepends=True)
    for verb, first, last, _, _ in SequenceMatcher(None, lines, other.splitlines(keepends=True)).get_opcodes():
        if last > first:
            yield "".join(lines[first:last]), verb != "equal"


def _laid_out(value: Json, margin: str | None) -> str:
    """With no margin, on one line."""
    inner = None if margin is None else margin + "  "
    if isinstance(value, dict):
        ends, parts = "{}", [f"{dump_string(key)}: {_laid_out(value[key], inner)}" for key in sorted(value)]
    elif isinstance(value, list):
        ends, parts = "[]", [_laid_out(item, inner) for item in value]
    else:
        return dump_json(value)
    inline = ", ".join(parts)
    if margin is None or (len(inline) <= _INLINE_WIDTH and not (isinstance(value, dict) and len(value) > 1)):
        return f"{ends[0]}{inline}{ends[1]}"
    return f"{ends[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{margin}{ends[1]}"
