"""An immutable folder of files, and patches between two of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from likewise.base.errors import BadInput, LikewiseError
from likewise.base.globs import matching
from likewise.base.text import first_few
from likewise.infra.git import indexes, listings
from likewise.infra.git.checkouts import borrow_checkout, index_of_checkout, paths_that_may_differ
from likewise.infra.git.command import GitFailed, git, names
from likewise.infra.git.conversions import Ancestry, as_checked_out, as_committed, filtered
from likewise.infra.git.folders import Entry, edited
from likewise.infra.git.indexes import scratch_index
from likewise.infra.git.lfs import LfsOrigin, lfs_blobs, lfs_pointers
from likewise.infra.git.memory import remembered
from likewise.infra.git.submodules import GITLINK_MODE

_MOST_REMEMBERED_ENTRIES = 1000  # the cache bounds only bytes itself
_BY_PRODUCTS = ("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/")


class Submodule(NamedTuple):
    """A folder of a tree that holds another repository's files."""

    path: str
    commit: str
    tree: str
    nested: tuple[str, ...] = ()  # the paths of its own submodules, at any depth


class PatchConflict(LikewiseError):
    code = "patch_conflict"


@dataclass(frozen=True)
class Tree:
    store: Path  # the bare repository that holds it
    id: str
    above: Ancestry = field(default=Ancestry(), compare=False)
    lfs_origin: LfsOrigin | None = field(default=None, compare=False)  # None: LFS pointers stay as they are
    submodules: tuple[Submodule, ...] = field(default=(), compare=False)

    def files(self) -> Mapping[str, Entry]:
        return listings.listing(self.store, self.id)

    def match(self, patterns: Sequence[str]) -> list[str]:
        return matching(patterns, self.files())

    def read(self, path: str) -> bytes:
        """A file's bytes, or a link's target."""
        return _blob(self.store, self.files()[path].blob)

    def sizes(self, paths: Iterable[str]) -> dict[str, int]:
        """In bytes, without reading them. Paths that are no file here are left out."""
        files = self.files()
        there = [path for path in paths if path in files]
        if not there:
            return {}
        listed = _batch(self.store, "--batch-check=%(objectsize)", self._blobs(there))
        return dict(zip(there, map(int, listed.split()), strict=True))

    def read_many(self, paths: Sequence[str]) -> Iterator[bytes]:
        """With one git process."""
        if not paths:
            return
        output = _batch(self.store, "--batch=%(objectsize)", self._blobs(paths))
        at = 0
        for _ in paths:
            start = output.index(b"\n", at) + 1
            at = start + int(output[at:start]) + 1
            yield output[start : at - 1]

    def _blobs(self, paths: Sequence[str]) -> bytes:
        files = self.files()
        return "".join(f"{files[path].blob}\n" for path in paths).encode()

    def with_entries(self, entries: Mapping[str, Entry | None]) -> "Tree":
        """This tree with the given files set, or removed where the entry is None."""
        if not entries:
            return self
        if len(entries) > _MOST_REMEMBERED_ENTRIES:
            return self._here(edited(self.store, self.id, entries))
        return self._here(_changed(self.store, self.id, tuple(entries.items())))

    def _here(self, tree: str) -> "Tree":
        """Other content for the same folder."""
        return replace(self, id=tree)

    def with_files(self, contents: Mapping[str, bytes]) -> "Tree":
        entries = {}
        for path, content in contents.items():
            blob = _stored(self.store, content)
            known = self.files().get(path)
            mode = "100644"
            if known and known.mode == "100755":  # an executable stays one
                mode = known.mode
            entries[path] = Entry(mode, blob)
        return self.with_entries(entries)

    def without(self, paths: Iterable[str]) -> "Tree":
        return self.with_entries(dict.fromkeys(paths))

    def without_matching(self, patterns: Sequence[str]) -> "Tree":
        return self._here(_without_matching(self.store, self.id, tuple(patterns)).id)

    def changes(self, newer: "Tree") -> dict[str, Entry | None]:
        """What `with_entries` needs to turn this tree into `newer`."""
        return listings.changes(self.store, self.id, newer.id)

    def diff(self, newer: "Tree") -> bytes:
        options = ("-p", "--binary", "--full-index", "--no-renames")
        return git("diff-tree", *options, self.id, newer.id, cwd=self.store).stdout

    def apply(self, patch: bytes) -> "Tree":
        """Merge a patch that `diff` made, in three ways. Raises PatchConflict."""
        if not patch:
            return self
        return self._here(_patched(self.store, self.id, patch).id)

    def checked_out(self) -> "Tree":
        """These files with the bytes that they have in a checkout."""
        converted = self._here(as_checked_out(self.store, self.id, self.above))
        return converted.with_entries(self.lfs_contents())

    def filters(self) -> Mapping[str, str]:
        return filtered(self.store, self.id, self.above)

    def lfs_contents(self) -> dict[str, Entry]:
        """What a checkout has in place of each LFS pointer. Content that is out of reach is refused by name."""
        if self.lfs_origin is None:
            return {}
        pointers = lfs_pointers(self, [path for path, name in self.filters().items() if name == "lfs"])
        blobs = lfs_blobs(self, self.lfs_origin, pointers)
        return {path: Entry(self.files()[path].mode, blob) for path, blob in blobs.items()}

    def with_submodules(self, submodules: Sequence[Submodule]) -> "Tree":
        """This tree, as git stores it, with the files of each submodule in place of its commit."""
        with scratch_index(self.store, self.without(each.path for each in submodules).id) as index:
            for each in submodules:
                index.run("read-tree", "-i", f"--prefix={each.path}/", each.tree)
            expanded = index.written()
        above = self.above._replace(verbatim=tuple(f"{self.above.prefix}{each.path}/" for each in submodules))
        return replace(self, id=expanded, above=above, submodules=tuple(submodules))

    def submodule_paths(self) -> list[str]:
        return [path for each in self.submodules for path in (each.path, *each.nested)]

    def _as_stored(self) -> "Tree":
        """With each submodule as its commit again."""
        inside = tuple(f"{each.path}/" for each in self.submodules)
        links = {each.path: Entry(GITLINK_MODE, each.commit) for each in self.submodules}
        if not links:
            return self
        stored = self.without(path for path in self.files() if path.startswith(inside)).with_entries(links)
        if lost := stored.with_submodules(self.submodules).changes(self):
            raise BadInput(f"{first_few(sorted(lost))} cannot be committed here: that is in a submodule.")
        return stored

    @contextmanager
    def checkout(self, purpose: str) -> Iterator[Path]:
        """A private folder with exactly these files, as git checks them out, and no `.git`. It may be changed.

        Folders are reused, and only what differs is rewritten, so trees of one `purpose` should be alike.
        """
        with borrow_checkout(self.store, self.checked_out().id, purpose) as folder:
            yield folder

    def capture(self, folder: Path, ignore: Sequence[str] = ()) -> "Tree":
        """What `folder`, a copy of this tree, holds now. New files that .gitignore or `ignore` match stay out."""
        before = self.checked_out()
        only, like = paths_that_may_differ(self.store, before.id, folder), index_of_checkout(self.store, folder)
        if only is not None and not only:
            return self
        with scratch_index(self.store, before.id, folder, only=only, like=like) as index:
            excludes = [f"--exclude={pattern}" for pattern in (*_BY_PRODUCTS, *ignore)]
            among = () if index.part is None else only or ()
            new = index.run("ls-files", "-z", "--others", "--exclude-standard", *excludes, "--", *among)
            index.run("add", "--update")
            index.run("update-index", "-z", "--add", "--replace", "--stdin", stdin=new)
            changes = before.changes(Tree(self.store, index.written()))
        # As for git, a submodule that was never checked out has not lost its files.
        absent = tuple(f"{path}/" for path in self.submodule_paths() if _is_empty_folder(folder / path))
        changes = {path: entry for path, entry in changes.items() if not path.startswith(absent)}
        written = [path for path, entry in changes.items() if entry]
        return self._here(as_committed(self.store, self.with_entries(changes).id, self.above, written, self.id))

    def grafted(self, folder: str, subtree: "Tree") -> "Tree":
        """This tree, which is a whole commit as git stores it, with `folder` replaced by `subtree`."""
        subtree = subtree._as_stored()
        if not folder:
            return subtree
        current = Tree(self.store, git("rev-parse", f"{self.id}:{folder}", cwd=self.store).stdout.decode().strip())
        return self.with_entries({f"{folder}/{path}": entry for path, entry in current.changes(subtree).items()})


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


@remembered
def _changed(store: Path, tree: str, entries: tuple[tuple[str, Entry | None], ...]) -> str:
    return edited(store, tree, dict(entries))


@remembered
def _without_matching(store: Path, tree: str, patterns: tuple[str, ...]) -> Tree:
    whole = Tree(store, tree)
    return whole.without(whole.match(patterns))


@remembered
def _patched(store: Path, tree: str, patch: bytes) -> Tree:
    only = None
    if len(listings.listing(store, tree)) >= indexes.LARGE_FILES:
        counted = git("apply", "--numstat", "-z", cwd=store, stdin=patch).stdout
        only = [line.split("\t", 2)[2] for line in names(counted)]
    with scratch_index(store, tree, only=only) as index:
        options = ("--cached", "--3way", "--whitespace=nowarn")
        done = git("apply", *options, cwd=store, env=index.env, stdin=patch, allow=(0, 1, 128))
        words = done.stderr.decode(errors="replace").strip()
        if done.returncode == 1 or "appears as both a file and as a directory" in words:
            raise PatchConflict(words)
        if done.returncode:
            raise GitFailed(f"git apply failed: {words}")
        return Tree(store, index.written())


@remembered
def _blob(store: Path, blob: str) -> bytes:
    return git("cat-file", "blob", blob, cwd=store).stdout


@remembered
def _batch(store: Path, option: str, blobs: bytes) -> bytes:
    return git("cat-file", option, cwd=store, stdin=blobs).stdout


@remembered
def _stored(store: Path, content: bytes) -> str:
    return git("hash-object", "-w", "--stdin", cwd=store, stdin=content).stdout.decode().strip()
