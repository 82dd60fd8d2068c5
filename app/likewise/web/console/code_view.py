"""Code and diffs, made ready to show."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from markupsafe import Markup, escape
from pygments.token import Comment, Keyword, Name, Number, String
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from likewise.base.rewriting import split_lines
from likewise.verifier.source.lexers import choose_lexer

_COLOURS = ((Comment, "c"), (String, "s"), (Number, "n"), (Keyword, "k"), (Name.Function, "f"), (Name.Class, "f"))
# Characters that would hide code from a reader, or show it in another order than it runs in.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b-\u200f\u2028-\u202e\u2060-\u2069]")
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_SHORTENED = re.compile(r" \[\d+ characters left out\] ")
_LINE_KINDS = {"+": "added", "-": "removed", " ": "same"}
_UNSHOWN_HEADERS = ("diff --git ", "index ", "new file mode 100644")
_MOST_HIGHLIGHTED = 200_000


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


# An open page is read again every two seconds, and colouring is the dearest part of that.
@lru_cache(maxsize=1024)
def highlighted(text: str, path: str) -> list[Markup]:
    """One entry for each line of a short `text`."""
    return _highlighted(text, path)


def _highlighted(text: str, path: str) -> list[Markup]:
    text = _revealed(text.replace("\r\n", "\n").removesuffix("\r"))
    tokens = []
    if len(text) <= _MOST_HIGHLIGHTED:
        tokens = [(kind, value) for _, kind, value in choose_lexer(path, text).get_tokens_unprocessed(text + "\n")]
    # A lexer that drops or changes anything would show an approver other code than will run.
    if "".join(value for _, value in tokens) != text + "\n":
        return [escape(line) for line in text.split("\n")]
    lines = [Markup()]
    for kind, value in tokens:
        colour = next((name for family, name in _COLOURS if kind[: len(family)] == family), None)
        for place, piece in enumerate(value.split("\n")):
            if place:
                lines.append(Markup())
            if colour and piece:
                lines[-1] += Markup('<span class="{}">{}</span>').format(colour, piece)
            else:
                lines[-1] += piece
    return lines[:-1]


def _revealed(text: str) -> str:
    return _UNSEEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)


@lru_cache(maxsize=16)
def diff_files(diff: str) -> list[DiffFile]:
    """Each file is parsed alone, so that one which cannot be parsed does not spoil the others."""
    return [_diff_file(text) for text in _FILE_START.split(diff) if text]


def _diff_file(text: str) -> DiffFile:
    # unidiff skips lines that it cannot place, which after a cut would hide code from the approver.
    if _SHORTENED.search(text):
        return _unparsed(text)
    try:
        [file] = PatchSet(text)
    except (UnidiffParseError, ValueError):
        return _unparsed(text)
    path = _path(file)
    lines = [_note(header) for header in file.patch_info or () if not header.startswith(_UNSHOWN_HEADERS)]
    if file.is_binary_file:
        lines.append(_note("A binary file, which cannot be shown."))
    code = [line.value.removesuffix("\n") for hunk in file for line in hunk if line.line_type in _LINE_KINDS]
    coloured = iter(_highlighted("\n".join(code), path))
    for hunk in file:
        if hunk.source_start or hunk.source_length:
            lines.append(_note(str(hunk).partition("\n")[0]))
        for line in hunk:
            if line.line_type in _LINE_KINDS:
                lines.append(DiffLine(_LINE_KINDS[line.line_type], line.target_line_no, next(coloured)))
            else:
                lines.append(_note(str(line)))
    return DiffFile(path, lines)


def _unparsed(text: str) -> DiffFile:
    """Every line as git wrote it, with no numbers or colours."""
    header, *rest = split_lines(text)
    lines = [_note("This part of the diff is cut short or could not be parsed. The patch has all of it.")]
    for line in rest:
        if line[:1] in _LINE_KINDS and not line.startswith(("--- ", "+++ ")):
            lines.append(DiffLine(_LINE_KINDS[line[0]], None, escape(_revealed(line[1:].removesuffix("\r")))))
        else:
            lines.append(_note(line))
    return DiffFile(_revealed(header.removeprefix("diff --git ")), lines)


def _path(file: PatchedFile) -> str:
    path = file.path
    if path.startswith('"'):  # git quotes an unusual name as C does, byte by byte
        path = path[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
    return _revealed(path)


def _note(text: str) -> DiffLine:
    return DiffLine("note", None, escape(_revealed(text.rstrip("\r\n"))))
