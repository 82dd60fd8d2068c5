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

Stamps = dict[str, int]


@contextmanager
def borrow_checkout(store: Path, tree: str, purpose: str) -> Iterator[Path]:
    with _free_slot(store.parent / "checkouts" / purpose) as slot:
        try:
            _restore(store, tree, slot)
        except (GitFailed, OSError, RecursionError):
            _discard(slot)
            _restore(store, tree, slot)
        yield slot / "work"
        # Whatever ran in a folder that was deleted under it says nothing about the code.
        if not (slot / "index").exists() or not (slot / "work").exists():
            raise Fault("disk_fault", "The cache was deleted while in use. The step runs again.", passing=True)


def index_of_checkout(store: Path, folder: Path) -> Path | None:
    """The index of a borrowed folder, as it was when the folder was handed out."""
    index = folder.parent / "index"
    return index if folder.is_relative_to(store.parent / "checkouts") and index.exists() else None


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
    if not untouched and work.exists() and _has_litter(str(work)):
        _discard(slot)
    work.mkdir(parents=True, exist_ok=True)
    env = {"GIT_DIR": str(store), "GIT_WORK_TREE": str(work), "GIT_INDEX_FILE": str(slot / "index")}
    git("read-tree", "--reset", "-u", tree, cwd=work, env=env)
    if not untouched:
        git("clean", "-ffdxq", cwd=work, env=env)
    _leave_stamps(slot, stamps if untouched else {})


def _leave_stamps(slot: Path, earlier: Stamps) -> None:
    """Note when each folder last gained or lost an entry. No command can forge that, so the next user may skip the
    search for files left behind while all these times stand.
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


def _take_stamps(slot: Path) -> Stamps:
    try:
        stamps: Stamps = json.loads((slot / "stamps").read_text())
        (slot / "stamps").unlink()
    except (OSError, ValueError):
        return {}
    return stamps


def _stamp(folders: Iterable[str]) -> Stamps:
    """Those that are gone, or are no longer folders, are left out."""
    stamps = {}
    for folder in folders:
        with suppress(OSError):
            if stat.S_ISDIR((seen := os.lstat(folder)).st_mode):
                stamps[folder] = seen.st_ctime_ns
    return stamps


def _folders_in(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]


def _has_litter(folder: str) -> bool:
    """What `git clean` would leave for the next user: pipes, sockets, and anything called .git."""
    with os.scandir(folder) as entries:
        return any(
            entry.name.lower() == ".git"
            or (
                _has_litter(entry.path)
                if entry.is_dir(follow_symlinks=False)
                else not (entry.is_file(follow_symlinks=False) or entry.is_symlink())
            )
            for entry in entries
        )


def _discard(slot: Path) -> None:
    # A command may have left folders that even their owner cannot enter.
    subprocess.run(["chmod", "-R", "u+rwX", str(slot)], capture_output=True)
    subprocess.run(["rm", "-rf", str(slot)], capture_output=True)
