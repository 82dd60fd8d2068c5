"""A scratch index of a tree, for what only git should do: merging a patch, and taking in a folder's files."""

import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from likewise.infra.git.command import git, names
from likewise.infra.git.folders import Entry, edited, entries_along

LARGE_FILES = 1000  # from here on, an index of every file costs more than the commands that narrow it down


@dataclass(frozen=True)
class Index:
    store: Path
    tree: str
    part: Mapping[str, Entry] | None  # all that it holds; None if it holds the whole tree
    cwd: Path
    env: Mapping[str, str] = field(repr=False)

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git(*arguments, cwd=self.cwd, env=self.env, stdin=stdin).stdout

    def written(self) -> str:
        """The whole tree, with what has been done to the index."""
        if self.part is None:
            return self.run("write-tree").decode().strip()
        now: dict[str, Entry | None] = dict.fromkeys(self.part)
        for line in names(self.run("ls-files", "-z", "--stage")):
            summary, path = line.split("\t", 1)
            now[path] = Entry(*summary.split()[:2])
        return edited(self.store, self.tree, now)


@contextmanager
def scratch_index(
    store: Path, tree: str, work: Path | None = None, *, only: Collection[str] | None = None, like: Path | None = None
) -> Iterator[Index]:
    """`only` names every path that will change. `like` is an index that knows which files of `work` are untouched."""
    with tempfile.TemporaryDirectory(prefix="likewise-index-") as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_LITERAL_PATHSPECS": "1"}
        if work:
            env |= {"GIT_DIR": str(store), "GIT_WORK_TREE": str(work)}
        part = None if only is None else entries_along(store, tree, only)
        index = Index(store, tree, part, work or store, env)
        if part:
            lines = "".join(f"{mode} {blob}\t{path}\0" for path, (mode, blob) in part.items())
            index.run("update-index", "-z", "--index-info", stdin=lines.encode(errors="surrogateescape"))
        elif part is None and like:
            shutil.copy2(like, env["GIT_INDEX_FILE"])
            index.run("read-tree", "--reset", tree)
        elif part is None:
            index.run("read-tree", tree)
        yield index
