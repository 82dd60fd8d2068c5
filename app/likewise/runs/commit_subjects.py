"""The first line of a landing commit, which says what was migrated."""

import posixpath
from collections.abc import Sequence

from likewise.base.text import counted
from likewise.project.plan import TaskPlan

_LONGEST = 72
_UNNAMED = "main"  # the one task of a config that lists none


def commit_subject(task: TaskPlan, files: Sequence[str]) -> str:
    """The fullest that fits, such as "Migrate legacy/tax.pl to port/tax.py". `files` are those that it changes."""
    source, written = _described(task.source), [path for path in files if path not in task.source]
    choices = [f"Migrate {source}"]
    if task.name != _UNNAMED:
        choices = [f"Migrate {task.name} from {source}", f"Migrate {task.name}"]
    if written:
        choices.insert(0, f"{choices[0]} to {_described(written)}")
    return next((subject for subject in choices if len(subject) <= _LONGEST), choices[-1])


def _described(paths: Sequence[str]) -> str:
    folder = posixpath.commonpath([posixpath.dirname(path) for path in paths] or [""])
    if len(paths) == 1:
        text = paths[0]
    elif folder:
        text = f"{folder}/"
    else:
        text = f"{''.join(paths[:1])} and {counted(len(paths) - 1, 'other file')}"
    # A line break in a file's name would let it write trailers.
    return "".join(letter if letter.isprintable() else "?" for letter in text)
