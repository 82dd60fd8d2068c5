"""The files of a tree. Those of a run's trees are much alike, so each listing starts from the one before."""

import hashlib
from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from likewise.infra.git.command import git, names, object_format
from likewise.infra.git.folders import Changes, Entry
from likewise.infra.git.memory import Memory, identity, remembered
from likewise.infra.git.submodules import GITLINK_MODE

_MOST_CHANGES = 500


class Listing(Mapping[str, Entry]):
    """Files by path, in order. It shares most of them with other listings, and holds what differs apart."""

    def __init__(self, shared: dict[str, Entry], differing: Changes) -> None:
        self._shared = shared  # in order
        self._differing = differing

    def __getitem__(self, path: str) -> Entry:
        entry = self._differing[path] if path in self._differing else self._shared[path]
        if entry is None:
            raise KeyError(path)
        return entry

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._shared) + sum(bool(now) - (path in self._shared) for path, now in self._differing.items())

    def changed(self, changes: Changes) -> "Listing":
        files = {path: entry if entry and entry.mode != GITLINK_MODE else None for path, entry in changes.items()}
        differing = {**self._differing, **files}
        if len(differing) <= min(_MOST_CHANGES, len(self._shared)):
            return Listing(self._shared, differing)
        merged = {**self._shared, **differing}
        return Listing({path: entry for path in sorted(merged) if (entry := merged[path])}, {})

    @cached_property
    def _paths(self) -> list[str]:
        paths = list(self._shared)
        for path, entry in self._differing.items():
            if entry and path not in self._shared:
                insort(paths, path)
            elif not entry and path in self._shared:
                del paths[bisect_left(paths, path)]
        return paths


_listings: Memory[Listing] = Memory(48)
_latest: Memory[tuple[str, Listing]] = Memory(16)


def listing(store: Path, tree: str, *pathspecs: str) -> Listing:
    """Submodules are left out."""
    series = (identity(store), pathspecs)
    files = _listings.get((series, tree))
    if files is None:
        empty_tree = hashlib.new(object_format(tree), b"tree 0\0").hexdigest()
        earlier, files = _latest.get(series) or (empty_tree, Listing({}, {}))
        files = files.changed(changes(store, earlier, tree, *pathspecs))
        _listings.put((series, tree), files)
        _latest.put(series, (tree, files))
    return files


def changes(store: Path, older: str, newer: str, *pathspecs: str) -> dict[str, Entry | None]:
    if older == newer:
        return {}
    fields = names(_differences(store, older, newer, pathspecs))
    found: dict[str, Entry | None] = {}
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, status = summary.split()
        found[path] = None if status == "D" else Entry(mode, blob)
    return found


@remembered
def _differences(store: Path, older: str, newer: str, pathspecs: tuple[str, ...]) -> bytes:
    return git("diff-tree", "-r", "-z", "--no-renames", older, newer, "--", *pathspecs, cwd=store).stdout
