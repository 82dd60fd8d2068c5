"""Write to the cache, and read what an untrusted command left in its folder."""

import errno
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from likewise.base.errors import Fault

Stored = TypeVar("Stored", bound=BaseModel)


class UnreadableFile(Exception):
    """The message is a clause that says why."""


@contextmanager
def disk_faults() -> Iterator[None]:
    """Make a full disk, or a cache deleted while in use, a fault to retry and not a failure of the code."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error)
        cure = "Free some space." if full else "Check LIKEWISE_HOME and its disk."
        raise Fault("disk_fault", f"The cache cannot be used: {error}. {cure}", passing=True) from None


def store(path: Path, data: bytes) -> None:
    """Write atomically: a reader finds the whole file or none."""
    with disk_faults():
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
        try:
            with os.fdopen(handle, "wb") as draft:
                draft.write(data)
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)


def recall(path: Path, model: type[Stored]) -> Stored | None:
    """None if the entry is missing or damaged."""
    try:
        found = model.model_validate_json(path.read_bytes())
        os.utime(path)  # pruning goes by age
    except (OSError, ValidationError):
        return None
    return found


def read_inside(folder: Path, name: str, limit: int) -> bytes:
    """Read a plain file without following any link, even if the command is still moving things about."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise UnreadableFile("it is not a relative path inside the folder")
    with ExitStack() as stack:
        try:
            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            for part in path.parts:
                handle = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=handle)
                stack.callback(os.close, handle)
        except (OSError, ValueError):
            raise UnreadableFile("it is not there, or is reached through a link") from None
        if not stat.S_ISREG(os.fstat(handle).st_mode):
            raise UnreadableFile("it is not a plain file")
        with os.fdopen(handle, "rb", closefd=False) as file:
            data = file.read(limit + 1)
    if len(data) > limit:
        raise UnreadableFile(f"it is larger than {limit // 2**20} MB")
    return data
