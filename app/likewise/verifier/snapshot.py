"""A project's files as they stand in the user's working tree, beside those of a commit."""

from dataclasses import dataclass, replace
from pathlib import Path

from likewise.base.globs import escape
from likewise.base.settings import Settings
from likewise.infra.git.clones import locate
from likewise.infra.git.command import git, names
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import Tree
from likewise.project.config import CONFIG_NAME
from likewise.verifier.harness.disk import disk_faults


@dataclass(frozen=True)
class Snapshot:
    top: Path  # of the repository
    folder: Path  # of the project
    config_name: str
    base: str  # as the user named it
    committed: Tree
    working: Tree


def config_file(path: Path) -> Path:
    """People name the file, or the folder that holds likewise.toml."""
    if path.is_file():
        return path
    return path / CONFIG_NAME


def take_snapshot(path: Path, base: str, settings: Settings) -> Snapshot:
    folder, name = config_file(path).parent, config_file(path).name
    top, place = locate(folder)
    with disk_faults():
        mirror = Mirror.open(settings, str(top))
        committed = _committed(mirror, base, place)
        head = committed if base == "HEAD" else _committed(mirror, "HEAD", place)
        working = head.capture(folder.resolve(), _ignored(folder, settings))
    return Snapshot(top, folder, name, base, committed, working)


def _committed(mirror: Mirror, ref: str, place: str) -> Tree:
    """LFS pointers stay as they are: the working tree has the content that both sides get."""
    return replace(mirror.tree(mirror.resolve(ref), place), lfs_origin=None)


def _ignored(folder: Path, settings: Settings) -> list[str]:
    """What the user's own git ignores, also by files above this folder, and what no harness should be given."""
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    paths = names(git("ls-files", *options, cwd=folder, remote=True).stdout)
    home, folder = settings.home.resolve(), folder.resolve()
    paths.append(".env")
    if home.is_relative_to(folder):
        paths.append(str(home.relative_to(folder)))
    # The folder's own .gitignore files apply anyway, so a list too long for a command line can be cut.
    return [f"/{escape(path)}" for path in sorted(paths, key=len)[:2000]]
