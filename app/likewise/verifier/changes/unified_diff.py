"""Read a unified diff as people save and edit it, and apply it to plain text.

The counts in a hunk's header are not relied on, since an edit by hand seldom corrects them.
"""

import difflib
import re
from dataclasses import dataclass, field

from likewise.base.rewriting import split_lines

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+\d+(?:,\d+)? @@")
_NOT_AN_EDIT = ("GIT binary patch", "Binary files ", "rename from ", "copy from ", "deleted file mode ")
_MAIL_SIGNATURE = re.compile(r"-- ?\n\d+\.\d")
_TIME = re.compile(r"\t.*| +\d{4}-\d\d-\d\d \d\d:.*")
_NO_FILE = "/dev/null"


class UnusableDiff(ValueError):
    """The message is a clause that says what is wrong."""


@dataclass
class Hunk:
    start: int  # in the old file, counted from 1
    lines: list[str] = field(default_factory=list)  # each after its mark: a space, - or +


@dataclass
class FileDiff:
    old_name: str | None  # None: the file is new
    new_name: str
    hunks: list[Hunk] = field(default_factory=list)


def parse_diff(text: str) -> list[FileDiff]:
    lines = [line.rstrip("\r") for line in split_lines(text.replace("\ufeff", ""))]
    files: list[FileDiff] = []
    at = 0
    while at < len(lines):
        if lines[at].startswith(_NOT_AN_EDIT):
            raise UnusableDiff(f"line {at + 1} renames or deletes a file, or changes a binary one")
        if _starts_file(lines, at):
            files.append(_file_diff(lines[at], lines[at + 1]))
            at = _read_hunks(lines, at + 2, files[-1])
        else:
            at += 1
    if not files:
        raise UnusableDiff("it is not a unified diff, which has lines that start with ---, +++ and @@")
    return files


def _starts_file(lines: list[str], at: int) -> bool:
    """One line alone does not tell: a removed SQL comment starts with three dashes too."""
    return [line[:4] for line in lines[at : at + 3]] == ["--- ", "+++ ", "@@ -"]


def _file_diff(old_header: str, new_header: str) -> FileDiff:
    old_name, new_name = _name(old_header), _name(new_header)
    if new_name == _NO_FILE:
        raise UnusableDiff(f"it deletes {old_name}")
    if old_name == _NO_FILE:
        return FileDiff(None, new_name)
    return FileDiff(old_name, new_name)


def _name(header: str) -> str:
    name = _TIME.sub("", header[4:]).strip()
    if name.startswith('"') and name.endswith('"'):  # git writes the bytes of an unusual name as escapes
        try:
            name = name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode()
        except UnicodeError:
            raise UnusableDiff(f"the file name {name} cannot be read") from None
    return name.replace("\\", "/")


def _read_hunks(lines: list[str], at: int, file: FileDiff) -> int:
    """Returns where the file's part of the diff ends."""
    while at < len(lines) and not _ends_file(lines, at):
        line = lines[at]
        if header := _HUNK.match(line):
            file.hunks.append(Hunk(int(header[1])))
        elif file.hunks and line[:1] in ("", " ", "-", "+"):  # editors strip the space from an empty line
            file.hunks[-1].lines.append(line or " ")
        elif not line.startswith("\\"):
            _refuse_stray_lines(lines, at)
            break
        at += 1
    for hunk in file.hunks:
        while hunk.lines[-1:] == [" "]:
            hunk.lines.pop()
    return at


def _ends_file(lines: list[str], at: int) -> bool:
    if _starts_file(lines, at) or lines[at].startswith(("diff ", "Index: ")):
        return True
    return _MAIL_SIGNATURE.match("\n".join(lines[at : at + 2])) is not None


def _refuse_stray_lines(lines: list[str], stray: int) -> None:
    """Text may follow a diff. But if more of the diff follows the text, part of it would be lost unnoticed."""
    for at in range(stray, len(lines)):
        if _ends_file(lines, at):
            return
        if lines[at].startswith(("+", "-", "@@")):
            raise UnusableDiff(f"line {stray + 1} starts with neither a space, a - nor a +, and is no hunk header")


def apply_hunks(text: str, hunks: list[Hunk]) -> str:
    lines, result, done = split_lines(text), [], 0
    trimmed = [line.rstrip() for line in lines]
    for hunk in hunks:
        at = _place(trimmed, hunk, done)
        result += lines[done:at]
        for line in hunk.lines:
            if line[0] == "+":
                result.append(line[1:])
                continue
            if line[0] == " ":
                result.append(lines[at])
            at += 1
        done = at
    patched = "".join(f"{line}\n" for line in [*result, *lines[done:]])
    if text and not text.endswith("\n"):
        return patched.removesuffix("\n")
    return patched


def _place(lines: list[str], hunk: Hunk, earliest: int) -> int:
    """Where the hunk's old lines stand, nearest to where it says. Blanks at the end of a line do not count."""
    wanted = [line[1:].rstrip() for line in hunk.lines if line[0] != "+"]
    if not wanted and earliest <= hunk.start <= len(lines):
        return hunk.start
    starts = (at for at in range(earliest, len(lines)) if wanted and lines[at] == wanted[0])
    places = [at for at in starts if lines[at : at + len(wanted)] == wanted]
    if places:
        return min(places, key=lambda at: abs(at + 1 - hunk.start))
    known = set(lines)
    for line in wanted:
        if line not in known:
            raise UnusableDiff(f"the hunk at line {hunk.start} expects {line[:200]!r}, which is not there")
    raise UnusableDiff(f"the lines of the hunk at line {hunk.start} do not stand together there")


def write_diff(path: str, before: str | None, after: str) -> str:
    """As git would print it. `before` is None for a new file."""
    old_name = _NO_FILE if before is None else f"a/{path}"
    lines = list(
        difflib.unified_diff(split_lines(before or ""), split_lines(after), old_name, f"b/{path}", lineterm="")
    )
    if not lines:
        return ""
    return "".join(f"{line}\n" for line in [f"diff --git a/{path} b/{path}", *lines])
