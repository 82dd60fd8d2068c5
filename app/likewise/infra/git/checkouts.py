"""Scratch folders that are reused, so that a checkout costs what changed and not the size of the repository."""

import fcntl
import itertools
import json
import os
import stat
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from likewise.base.errors import Fault
from likewise.infra.git.command import GitFailed, git

FolderTimes = dict[str, int]  # each folder's ctime in nanoseconds, by path


@contextmanager
def borrow_checkout(store: Path, tree: str, purpose: str) -> Iterator[Path]:
    with _free_slot(store.parent / "checkouts" / purpose) as slot:
        try:
            _restore(store, tree, slot)
        except (GitFailed, OSError, RecursionError):
            _discard(slot)
            _restore(store, tree, slot)
        yield slot / "work"
        # If the folder was deleted while a command ran, the command's result must not count.
        if not (slot / "index").exists() or not (slot / "work").exists():
            raise Fault("disk_fault", "The cache was deleted while in use. The step runs again.", passing=True)


def index_of_checkout(store: Path, folder: Path) -> Path | None:
    """The index of a borrowed folder, as it was when the folder was handed out."""
    index = folder.parent / "index"
    if folder.is_relative_to(store.parent / "checkouts") and index.exists():
        return index
    return None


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


def _restore(store: Path, tree: str, slot: Path) -> None:
    work = slot / "work"
    stamps = _take_stamps(slot)
    untouched = bool(stamps) and stamps == _stamp(stamps)
    if not untouched and work.exists() and _has_uncleanable(str(work)):
        _discard(slot)
    work.mkdir(parents=True, exist_ok=True)
    env = {"GIT_DIR": str(store), "GIT_WORK_TREE": str(work), "GIT_INDEX_FILE": str(slot / "index")}
    git("read-tree", "--reset", "-u", tree, cwd=work, env=env)
    if not untouched:
        git("clean", "-ffdxq", cwd=work, env=env)
        stamps = {}
    _save_stamps(slot, stamps)


def _save_stamps(slot: Path, earlier: FolderTimes) -> None:
    """Record each folder's ctime, which moves when it gains or loses an entry and which no command can set. While
    these times are unchanged, the next user can skip the search for files left behind.
    """
    stamps = _stamp(earlier or [str(slot / "work")])
    changed = [folder for folder, time in stamps.items() if time != earlier.get(folder)]
    while changed:
        inner = _stamp(_folders_in(changed.pop()))
        changed += inner.keys() - stamps.keys()
        stamps |= inner
    draft = slot / "stamps.draft"
    draft.write_text(json.dumps(stamps))
    # A change within the same tick of the file system's clock would go unseen.
    if draft.stat().st_ctime_ns > max(stamps.values()):
        draft.replace(slot / "stamps")


def _take_stamps(slot: Path) -> FolderTimes:
    try:
        stamps: FolderTimes = json.loads((slot / "stamps").read_text())
        (slot / "stamps").unlink()
    except (OSError, ValueError):
        return {}
    return stamps


def _stamp(folders: Iterable[str]) -> FolderTimes:
    """Those that are gone, or are no longer folders, are left out."""
    stamps = {}
    for folder in folders:
        with suppress(OSError):
            seen = os.lstat(folder)
            if stat.S_ISDIR(seen.st_mode):
                stamps[folder] = seen.st_ctime_ns
    return stamps


def _folders_in(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]


def _has_uncleanable(folder: str) -> bool:
    """What `git clean` would leave for the next user: pipes, sockets, and anything called .git."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.lower() == ".git":
                return True
            if entry.is_dir(follow_symlinks=False):
                if _has_uncleanable(entry.path):
                    return True
            elif not (entry.is_file(follow_symlinks=False) or entry.is_symlink()):
                return True
    return False


def _discard(slot: Path) -> None:
    # A command may have left folders that even their owner cannot enter.
    subprocess.run(["chmod", "-R", "u+rwX", str(slot)], capture_output=True)
    subprocess.run(["rm", "-rf", str(slot)], capture_output=True)
