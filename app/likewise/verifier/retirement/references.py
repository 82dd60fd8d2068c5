"""Find what still names the old code. It reads text, so a name that a program puts together is not found."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from likewise.base.text import clean, shorten
from likewise.infra.git.command import git, names

_LOADS_CODE = re.compile(r"\b(?:import|require(?:_once)?|include(?:_once)?|use|from|source|load|call|copy)\b", re.I)
_LONGEST_LINE = 160


class Reference(NamedTuple):
    path: str  # from the repository's top
    line: int
    text: str


def references(top: Path, retired: Collection[str], skipped: Collection[str]) -> list[Reference]:
    """The lines of the whole repository that name a retired file. All paths are from `top`."""
    if not retired:
        return []
    listed = names(git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=top, remote=True).stdout)
    remaining = [PurePosixPath(path) for path in set(listed).difference(retired)]
    taken = {name for path in remaining for name in (path.name, path.stem)}
    old_files = [_OldFile(PurePosixPath(path), taken) for path in retired]
    stems = "\n".join({each.stem for each in old_files}).encode(errors="surrogateescape")
    options = ("-I", "-n", "-z", "--untracked", "--no-color", "--no-column", "--fixed-strings", "-f", "-")
    # git grep exits 1 when nothing matches.
    matched = git("grep", *options, cwd=top, stdin=stems, remote=True, allow=(0, 1)).stdout
    found = []
    for path, number, text in re.findall(r"([^\0]*)\0(\d+)\0(.*)\n", matched.decode(errors="surrogateescape")):
        if path not in retired and path not in skipped and any(each.is_named_in(text) for each in old_files):
            found.append(Reference(clean(path), int(number), shorten(clean(text.strip()), _LONGEST_LINE)))
    return found


class _OldFile:
    def __init__(self, path: PurePosixPath, taken: Collection[str]) -> None:
        """A port often has the name of the file that it replaces. A name in `taken` counts only with its folder."""
        self.stem = path.stem
        stem = re.escape(path.stem)
        spellings = []
        if path.parent.name:
            spellings.append(rf"{re.escape(path.parent.name)}(?:[/.\\]|::| +import +(?:[\w ,(]*[ ,(])?){stem}")
        if path.name not in taken or not path.parent.name:
            spellings.append(rf"(?<![\w-]/){re.escape(path.name)}")
        self._anywhere = re.compile(rf"(?<![\w-])(?:{'|'.join(spellings)})(?![\w-])")
        self._when_loading = None
        if path.stem not in taken:
            self._when_loading = re.compile(rf"(?<![\w-]){stem}(?![\w-])")

    def is_named_in(self, line: str) -> bool:
        if self.stem not in line:
            return False
        if self._anywhere.search(line):
            return True
        return bool(self._when_loading and self._when_loading.search(line) and _LOADS_CODE.search(line))
