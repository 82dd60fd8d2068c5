"""Places in a command's folder for what `setup` kept. They last only as long as the command."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from likewise.infra.sandbox.interface import Launch


@contextlib.contextmanager
def mount_points(launch: Launch, *, as_links: bool) -> Iterator[None]:
    made = []
    for name, source in launch.mounts.items():
        place = _cleared(launch.folder, name)
        if as_links:
            _remove(place)
            place.symlink_to(source)
        elif place.exists() and place.is_dir() == source.is_dir():
            continue
        else:
            _remove(place)
            if source.is_dir():
                place.mkdir()
            else:
                place.touch()
        made.append(name)
    try:
        yield
    finally:
        for name in made:
            with contextlib.suppress(OSError):
                _remove(_cleared(launch.folder, name))


def _cleared(folder: Path, name: str) -> Path:
    """`name` inside `folder`, with no link on the way that could lead outside."""
    place = folder
    for part in Path(name).parts:
        if not place.is_dir():
            place.unlink(missing_ok=True)
            place.mkdir()
        place /= part
        if place.is_symlink():
            place.unlink()
    return place


def _remove(place: Path) -> None:
    if place.is_dir():
        shutil.rmtree(place)
    else:
        place.unlink(missing_ok=True)
