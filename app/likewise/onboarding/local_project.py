"""The project in a folder, committed or not."""

import os
from dataclasses import dataclass
from pathlib import Path

from likewise.base.errors import BadInput
from likewise.base.text import first_few
from likewise.base.toml_files import parse_toml
from likewise.infra.git.command import git, names
from likewise.project.config import CONFIG_NAME, Config
from likewise.project.plan import TaskPlan, nearest_name, plan_tasks

GUESSED = "guess-"  # starts the id of each case that `likewise init` made up
_MOST_FILES = 200_000
NEVER_LISTED = (".git", "node_modules", ".venv", "venv", "__pycache__")


@dataclass(frozen=True)
class LocalProject:
    folder: Path
    config: Config
    tasks: list[TaskPlan]

    @property
    def kind(self) -> str | None:
        """Of the old side. None for a harness of the user's own."""
        if isinstance(self.config.verify.old, str):
            return None
        return self.config.verify.old.kind

    def task(self, name: str | None) -> TaskPlan:
        known = [task.name for task in self.tasks]
        if name is None and len({task.cases for task in self.tasks}) > 1:
            raise BadInput(f"Say with --task which task the cases are for: {first_few(known, 20)}.")
        if name is not None and name not in known:
            raise BadInput(f"There is no task called {name!r}. Did you mean `{nearest_name(name, known)}`?")
        return next(task for task in self.tasks if name in (None, task.name))


def local_project(folder: Path) -> LocalProject:
    if not (folder / CONFIG_NAME).is_file():
        raise BadInput(
            f"There is no {CONFIG_NAME} here. Run `likewise init` to write one, or go to the folder with it."
        )
    config = parse_toml((folder / CONFIG_NAME).read_bytes(), CONFIG_NAME, Config)
    tasks = plan_tasks(config, CONFIG_NAME, set(list_files(folder)), lambda path: (folder / path).read_bytes())
    return LocalProject(folder, config, tasks)


def in_git(folder: Path) -> bool:
    return git("rev-parse", "--show-toplevel", cwd=folder, remote=True, allow=(0, 128)).returncode == 0


def list_files(folder: Path) -> list[str]:
    """What git tracks or would add."""
    if in_git(folder):
        listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=folder, remote=True).stdout
        return sorted(path for path in set(names(listed)) if (folder / path).is_file())
    found: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(set(folders).difference(NEVER_LISTED))
        found += [Path(parent, name).relative_to(folder).as_posix() for name in files]
        if len(found) > _MOST_FILES:
            raise BadInput(f"{folder} has more than {_MOST_FILES:,} files. Name the folder that holds the old code.")
    return sorted(path for path in found if (folder / path).is_file())


def is_committed(folder: Path, path: str) -> bool:
    return git("cat-file", "-e", f"HEAD:./{path}", cwd=folder, remote=True, allow=(0, 1, 128)).returncode == 0
