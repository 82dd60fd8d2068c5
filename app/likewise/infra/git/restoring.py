"""Make a used checkout hold exactly a tree again, whatever was done to it. Git looks at every file for that."""

import json
import os
import shutil
import stat
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from likewise.infra.git.command import git
from likewise.infra.git.submodules import pinned_commits

FolderTimes = dict[str, int]  # each folder's ctime in nanoseconds, by path


def restore(store: Path, tree: str, slot: Path) -> list[str]:
    """Gives every folder of the checkout."""
    work = slot / "work"
    stamps = _take_stamps(slot)
    untouched = bool(stamps) and stamps == _stamp(stamps)
    if not untouched and work.exists() and _has_uncleanable(str(work)):
        discard(slot)
    work.mkdir(parents=True, exist_ok=True)
    env = {"GIT_DIR": str(store), "GIT_WORK_TREE": str(work), "GIT_INDEX_FILE": str(slot / "index")}
    git("read-tree", "--reset", "-u", tree, cwd=work, env=env)
    if not untouched:
        git("clean", "-ffdxq", cwd=work, env=env)
        _empty_submodules(store, tree, work)
        stamps = {}
    return [os.path.relpath(folder, work) for folder in _save_stamps(slot, stamps)]


def _empty_submodules(store: Path, tree: str, work: Path) -> None:
    """One that is not checked out is an empty folder, into which `git clean` does not look."""
    for path in pinned_commits(store, tree):
        shutil.rmtree(work / path)
        (work / path).mkdir()


def _save_stamps(slot: Path, earlier: FolderTimes) -> FolderTimes:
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
    return stamps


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


def discard(slot: Path) -> None:
    # A command may have left folders that even their owner cannot enter.
    subprocess.run(["chmod", "-R", "u+rwX", str(slot)], capture_output=True)
    subprocess.run(["rm", "-rf", str(slot)], capture_output=True)
