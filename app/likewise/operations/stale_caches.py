"""Entries of this machine's cache that nothing has used for a while. Each is made again when it is needed."""

import shutil
import stat
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

# Files that are touched whenever a folder's contents are used.
_MARKERS = ("*", "checkouts/*/*.lock", "git/objects/pack")


def stale_entries(cache: Path, before: float, keep: Collection[Path]) -> Iterator[Path]:
    """The cache holds a folder for each kind of thing, with one entry for each thing."""
    for entry in sorted(cache.glob("*/*")):
        if entry not in keep and not entry.parent.is_symlink() and _last_use(entry) < before:
            yield entry


def size(entry: Path) -> int:
    return sum(_size(path) for path in (entry, *(entry.rglob("*") if _is_folder(entry) else ())))


def remove(entry: Path) -> None:
    if not _is_folder(entry):
        entry.unlink(missing_ok=True)
        return
    # Moved aside first, so that no worker finds half of it.
    aside = Path(tempfile.mkdtemp(dir=entry.parent, prefix="pruned-"))
    with suppress(FileNotFoundError):
        entry.rename(aside / entry.name)
    subprocess.run(["chmod", "-R", "u+rwX", str(aside)], capture_output=True)  # some tools leave read-only folders
    shutil.rmtree(aside)


def _last_use(entry: Path) -> float:
    inside = [path for marker in _MARKERS for path in entry.glob(marker)] if _is_folder(entry) else []
    try:
        seen = [path.lstat() for path in (entry, *inside)]
    except FileNotFoundError:  # it is changing under us
        return float("inf")
    # Listing a folder counts as reading it, so only a file's access time says anything.
    return max(max(each.st_mtime, each.st_atime if stat.S_ISREG(each.st_mode) else 0) for each in seen)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0
