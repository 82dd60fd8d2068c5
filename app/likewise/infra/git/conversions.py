"""What .gitattributes do to a file's bytes between a commit and a checkout: `eol`, `working-tree-encoding`, `ident`.

Git converts, in a scratch repository with no configuration. So no filter is defined there, and none can run.
"""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from likewise.infra.git.command import git, names, object_format
from likewise.infra.git.listings import listing
from likewise.infra.git.memory import remembered

_ATTRIBUTES = ".gitattributes"
_CONVERTS = re.compile(rb"eol=crlf|working-tree-encoding=|\sident\b")


class Ancestry(NamedTuple):
    """Where a folder stands in its repository, and the .gitattributes above it, which apply to it too."""

    prefix: str = ""  # ends with a slash, unless it is empty
    attributes: tuple[tuple[str, str], ...] = ()  # path and blob
    verbatim: tuple[str, ...] = ()  # its submodules, whose files have a checkout's bytes already; as `prefix`


@remembered
def ancestry(store: Path, commit: str, folder: str) -> Ancestry:
    if not folder:
        return Ancestry()
    paths = [str(parent / _ATTRIBUTES) for parent in PurePosixPath(folder).parents]
    listed = git("ls-tree", "-z", commit, "--", *paths, cwd=store, env={"GIT_LITERAL_PATHSPECS": "1"}).stdout
    entries = [line.split("\t", 1) for line in names(listed)]
    return Ancestry(f"{folder}/", tuple((path, summary.split()[2]) for summary, path in entries))


@remembered
def as_checked_out(store: Path, tree: str, above: Ancestry) -> str:
    """The tree of the bytes that a checkout of `tree` has."""
    if not _may_convert(store, tree, above):
        return tree
    with _scratch(store, above, tree) as scratch:
        scratch.load(tree)
        paths = scratch.converted(scratch.run("ls-files", "-z"))
        scratch.run("checkout-index", "-z", "--stdin", stdin=paths, converting=True)
        scratch.run("update-index", "-z", "--stdin", stdin=paths)
        return scratch.written()


def as_committed(store: Path, tree: str, above: Ancestry, changed: Sequence[str], earlier: str) -> str:
    """`tree` with its `changed` files as `git add` would store them on top of the tree `earlier`."""
    if not changed or not _may_convert(store, tree, above):
        return tree
    with _scratch(store, above, tree) as scratch:
        scratch.load(tree)
        paths = scratch.converted(_joined([above.prefix + path for path in changed]))
        if not paths:
            return tree
        scratch.run("checkout-index", "-z", "--stdin", stdin=paths)
        # Under `text=auto` git keeps CRLF where the index has it, so the index must have the earlier version.
        scratch.load(earlier)
        wanted = set(names(paths))
        entries = [line for line in names(scratch.run("ls-files", "-z", "--stage")) if line.split("\t", 1)[1] in wanted]
        scratch.load(tree)
        scratch.run("update-index", "-z", "--force-remove", "--stdin", stdin=paths)
        scratch.run("update-index", "-z", "--index-info", stdin=_joined(entries))
        scratch.run("update-index", "-z", "--add", "--stdin", stdin=paths, converting=True)
        return scratch.written()


@remembered
def filtered(store: Path, tree: str, above: Ancestry) -> dict[str, str]:
    """The name of each file's filter, for the files that have one."""
    if b"filter=" not in _attribute_lines(store, tree, above):
        return {}
    with _scratch(store, above, tree) as scratch:
        scratch.load(tree)
        found = scratch.attributes(scratch.run("ls-files", "-z"), "filter")
    return {path.removeprefix(above.prefix): name for path, name in found if path.startswith(above.prefix)}


def _may_convert(store: Path, tree: str, above: Ancestry) -> bool:
    return bool(_CONVERTS.search(_attribute_lines(store, tree, above)))


@remembered
def _attribute_lines(store: Path, tree: str, above: Ancestry) -> bytes:
    """The text of every .gitattributes that may apply to a file of `tree`."""
    found = listing(store, tree, f"*{_ATTRIBUTES}")
    blobs = [entry.blob for entry in found.values()] + [blob for _, blob in above.attributes]
    return b"\n".join(_content(store, blob) for blob in blobs)


@remembered
def _content(store: Path, blob: str) -> bytes:
    return git("cat-file", "blob", blob, cwd=store).stdout


def _joined(entries: Sequence[str]) -> bytes:
    return "".join(f"{entry}\0" for entry in entries).encode(errors="surrogateescape")


class _ScratchIndex:
    def __init__(self, store: Path, above: Ancestry, folder: Path) -> None:
        self._store = store
        self._above = above
        self._folder = folder

    def run(self, *arguments: str, stdin: bytes = b"", converting: bool = False) -> bytes:
        """The store's own attributes turn every conversion off, so converting takes the scratch repository."""
        work = self._folder / "work"
        env = {
            "GIT_DIR": str(self._store),
            "GIT_OBJECT_DIRECTORY": str(self._store / "objects"),
            "GIT_INDEX_FILE": str(self._folder / "index"),
            "GIT_WORK_TREE": str(work),
        }
        if converting:
            env["GIT_DIR"] = str(self._folder / "git")
        return git(*arguments, cwd=work, env=env, stdin=stdin).stdout

    def load(self, tree: str) -> None:
        (self._folder / "index").unlink(missing_ok=True)
        self.run("read-tree", f"--prefix={self._above.prefix}", tree)
        entries = [f"100644 {blob}\t{path}" for path, blob in self._above.attributes]
        self.run("update-index", "-z", "--index-info", stdin=_joined(entries))

    def converted(self, paths: bytes) -> bytes:
        """Those of the paths whose bytes a checkout changes."""
        found = self.attributes(paths, "eol", "working-tree-encoding", "ident")
        return _joined(sorted({path for path, value in found if value != "lf"}))

    def attributes(self, paths: bytes, *wanted: str) -> list[tuple[str, str]]:
        """A path and a value, for each of those attributes that is set on one of the paths."""
        fields = names(self.run("check-attr", "-z", "--cached", "--stdin", *wanted, stdin=paths, converting=True))
        return [
            (path, value)
            for path, value in zip(fields[::3], fields[2::3], strict=True)
            if value not in ("unspecified", "unset") and not path.startswith(self._above.verbatim)
        ]

    def written(self) -> str:
        return self.run("write-tree", f"--prefix={self._above.prefix}").decode().strip()


@contextmanager
def _scratch(store: Path, above: Ancestry, tree: str) -> Iterator[_ScratchIndex]:
    with tempfile.TemporaryDirectory(prefix="likewise-convert-") as name:
        folder = Path(name)
        (folder / "work").mkdir()
        git("init", "--quiet", "--bare", "--template=", f"--object-format={object_format(tree)}", "git", cwd=folder)
        yield _ScratchIndex(store, above, folder)
