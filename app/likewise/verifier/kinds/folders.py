"""Put a side's folder back as it was, so that no case meets what another left. It runs in the sandbox.

`shipping.pristine_copy` makes the copy that it is held against, since a harness that was killed restores nothing.
"""

import os
import shutil
import stat
from pathlib import Path

# By path: the mode, and for all but a folder the size and the time of the last change.
Listing = dict[str, tuple[int, ...]]


class Folder:
    def __init__(self, pristine: str, mounts: list[str]) -> None:
        self.root = Path.cwd()
        self.pristine = Path(pristine)
        self._mounts = {os.path.normpath(name) for name in mounts}
        self._first = self._listing(self.pristine)
        self._scratch = Path(os.environ["TMPDIR"], "case")
        self.env = {"HOME": str(self._scratch / "home"), "TMPDIR": str(self._scratch / "tmp")}  # for the code

    def listing(self) -> Listing:
        return self._listing(self.root)

    def differs(self, name: str, listing: Listing) -> bool:
        return listing.get(name) != self._first.get(name)

    def is_untouched(self) -> bool:
        return not any(any(Path(scratch).iterdir()) for scratch in self.env.values()) and self.listing() == self._first

    def restore(self) -> Listing:
        """The folder as it was, and an empty HOME and TMPDIR."""
        for scratch in map(Path, self.env.values()):
            if not scratch.is_dir() or any(scratch.iterdir()):
                _remove(scratch)
                scratch.mkdir(parents=True)
        now = self.listing()
        if now == self._first:
            return self._first
        for name in sorted(now):
            holds_a_mount = any(mount.startswith(f"{name}/") for mount in self._mounts)
            if now[name] != self._first.get(name) and not holds_a_mount:
                _remove(self.root / name)
        for name, (mode, *_) in sorted(self._first.items()):
            if os.path.lexists(self.root / name):
                continue
            if stat.S_ISDIR(mode):
                (self.root / name).mkdir()
                shutil.copymode(self.pristine / name, self.root / name)
            else:
                shutil.copy2(self.pristine / name, self.root / name, follow_symlinks=False)
        return self.listing()

    def _listing(self, root: Path) -> Listing:
        found: Listing = {}
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            with os.scandir(f"{root}/{prefix}") as entries:
                for entry in entries:
                    name = prefix + entry.name
                    if name in self._mounts:
                        continue
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        found[name] = (status.st_mode,)
                        waiting.append(f"{name}/")
                    else:
                        found[name] = (status.st_mode, status.st_size, status.st_mtime_ns)
        return found


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        for folder, _, _ in os.walk(path):
            Path(folder).chmod(0o700)
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
