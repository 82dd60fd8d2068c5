"""Scratch folders that are reused, so that a checkout costs what changed and not the size of the repository."""

import atexit
import fcntl
import itertools
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from likewise.base.errors import Fault
from likewise.infra.git import indexes
from likewise.infra.git.command import GitFailed
from likewise.infra.git.folders import Entry, entries_along
from likewise.infra.git.indexes import scratch_index
from likewise.infra.git.listings import changes
from likewise.infra.git.restoring import discard, restore
from likewise.infra.git.submodules import GITLINK_MODE
from likewise.infra.git.watches import Watch

_MOST_WATCHED = 24  # Linux usually allows a user 128 in all
_MOST_PATHS = 500
_INDEX_BYTES_FOR_A_FILE = 80


@dataclass
class _Watched:
    watch: Watch
    tree: str  # what the folder held when the watch last started
    mark: str  # in the slot too, until another process uses it. A watch does not see what other machines do


_watched: dict[Path, _Watched] = {}  # by folder. Only the holder of a slot's lock uses its entry
_idle: dict[Path, _Watched] = {}  # the longest unused first
_lock = threading.Lock()


@contextmanager
def borrow_checkout(store: Path, tree: str, purpose: str) -> Iterator[Path]:
    with _free_slot(store.parent / "checkouts" / purpose) as slot:
        work = slot / "work"
        with _lock:
            if work in _idle:
                _watched[work] = _idle.pop(work)
        try:
            if not _restore_changed(store, tree, slot):
                _restore_all(store, tree, slot)
            yield work
        finally:
            _set_aside(work)
        # If the folder was deleted while a command ran, the command's result must not count.
        if not (slot / "index").exists() or not work.exists():
            raise Fault("disk_fault", "The cache was deleted while in use. The step runs again.", passing=True)


def index_of_checkout(store: Path, folder: Path) -> Path | None:
    """An index that a borrowed folder once matched."""
    index = folder.parent / "index"
    if folder.is_relative_to(store.parent / "checkouts") and index.exists():
        return index
    return None


def paths_that_may_differ(store: Path, tree: str, folder: Path) -> set[str] | None:
    """Between `tree` and a borrowed folder. None for any."""
    known = _watched.get(folder)
    if known is None or (changed := known.watch.changed()) is None:
        return None
    paths = changed.union(changes(store, known.tree, tree))
    return paths if len(paths) <= _MOST_PATHS else None


def prepare_mount_point(folder: Path, name: str) -> None:
    """A folder that a sandbox made and removed would leave the watch unsure, so make it where the watch knows."""
    if known := _watched.get(folder):
        known.watch.make_folder(name)


@contextmanager
def _free_slot(pool: Path) -> Iterator[Path]:
    pool.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        with (pool / f"{number}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield pool / str(number)
            return


def _restore_changed(store: Path, tree: str, slot: Path) -> bool:
    """False if that may not have been enough."""
    work = slot / "work"
    known = _watched.get(work)
    with suppress(GitFailed, OSError):
        if known is None or (slot / "mark").read_text() != known.mark:
            return False
        paths = paths_that_may_differ(store, tree, work)
        if paths is None:
            return False
        held, wanted = entries_along(store, known.tree, paths), entries_along(store, tree, paths)
        if held is None or wanted is None:
            return False
        known.watch.undo()
        _remove(work, held)
        if wanted:
            with scratch_index(store, tree, work, only=paths) as index:
                index.run("checkout-index", "--all")
        submodules = {path for path, entry in wanted.items() if entry.mode == GITLINK_MODE}  # each an empty folder
        known.watch.start(submodules.union(str(folder) for path in wanted for folder in PurePosixPath(path).parents))
        known.tree = tree
        return True
    return False


def _remove(work: Path, entries: Mapping[str, Entry]) -> None:
    """With the folders that this leaves empty."""
    for path, entry in entries.items():
        if entry.mode == GITLINK_MODE:
            (work / path).rmdir()
        else:
            (work / path).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in PurePosixPath(path).parents[:-1]:
                (work / folder).rmdir()


def _restore_all(store: Path, tree: str, slot: Path) -> None:
    work = slot / "work"
    if known := _watched.pop(work, None):
        known.watch.close()
    (slot / "mark").unlink(missing_ok=True)
    try:
        folders = restore(store, tree, slot)
    except (GitFailed, OSError, RecursionError):
        discard(slot)
        folders = restore(store, tree, slot)
    is_large = (slot / "index").stat().st_size >= indexes.LARGE_FILES * _INDEX_BYTES_FOR_A_FILE
    if is_large and len(_watched) < _MOST_WATCHED:
        with suppress(OSError), ExitStack() as on_failure:  # with no watch, the next user has git look at every file
            watched = _Watched(on_failure.enter_context(closing(Watch(work))), tree, secrets.token_hex())
            watched.watch.start(folders)
            (slot / "mark").write_text(watched.mark)
            _watched[work] = watched
            on_failure.pop_all()


def _set_aside(work: Path) -> None:
    with _lock:
        if work in _watched:
            _idle[work] = _watched.pop(work)
        _close_idle(keep=_MOST_WATCHED - len(_watched))


@atexit.register
def _close_idle(keep: int = 0) -> None:
    while len(_idle) > max(keep, 0):
        _idle.pop(next(iter(_idle))).watch.close()
