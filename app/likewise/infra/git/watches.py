"""Which files of a large checkout have changed, as the kernel tells it, so that nobody has to look at each of them.

A write through a hard link is reported under the link's name alone. So wherever a link could have come and gone
unseen, in a new folder or under a name that was moved or removed, the answer is that anything may have changed.
"""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from inotify_simple import INotify, flags

_MOST_PATHS = 200
_BEYOND_FILES = flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
_EVENTS = flags.CREATE | flags.DELETE | flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | _BEYOND_FILES


class Watch:
    def __init__(self, top: Path) -> None:
        """Raises OSError at the system's limits, which are shared with the user's other programs."""
        self._top = top
        self._kernel = INotify()
        self._folders: dict[int, str] = {}
        self._changed: set[str] | None = set()
        self._created: set[str] = set()
        self._made: list[Path] = []

    def start(self, folders: Iterable[str]) -> None:
        """Forget what has happened so far, and watch these folders too. The top is "."."""
        for folder in folders:
            self._add(folder)
        self._kernel.read(0)
        self._changed, self._created = set(), set()

    def changed(self) -> set[str] | None:
        """The files that were written, made or removed since the start. None if that may not be all."""
        for event in self._kernel.read(0):
            path = str(Path(self._folders.get(event.wd, "."), event.name))
            undoes_creation = event.mask & flags.DELETE and path in self._created
            # The queue's overflow, and whatever happens to a watched folder itself, come with no name.
            if not event.name or event.mask & (flags.ISDIR | _BEYOND_FILES) or undoes_creation:
                self._changed = None
            elif self._changed is not None:
                self._changed.add(path)
                if event.mask & flags.CREATE:
                    self._created.add(path)
        if self._changed is None or len(self._changed) > _MOST_PATHS or not all(map(self._is_plain, self._created)):
            return None
        return set(self._changed)

    def make_folder(self, folder: str) -> None:
        """While no command runs. The folder is watched from its first moment, so it hides nothing."""
        place = self._top / folder
        parent = (self._top.resolve() / folder).parent
        if self.changed() is not None and parent.resolve() == parent and parent.is_dir() and not os.path.lexists(place):
            place.mkdir()
            self._made.append(place)
            self._add(folder)
            self._kernel.read(0)

    def undo(self) -> None:
        """Remove the files that have changed, and the folders that `make_folder` made."""
        for path in self._changed or ():
            (self._top / path).unlink(missing_ok=True)
        while self._made:
            self._made.pop().rmdir()

    def close(self) -> None:
        self._kernel.close()

    def _add(self, folder: str) -> None:
        self._folders[self._kernel.add_watch(self._top / folder, _EVENTS | flags.ONLYDIR | flags.DONT_FOLLOW)] = folder

    def _is_plain(self, path: str) -> bool:
        seen = os.lstat(self._top / path)
        return stat.S_ISREG(seen.st_mode) and seen.st_nlink == 1 and Path(path).name.lower() != ".git"
