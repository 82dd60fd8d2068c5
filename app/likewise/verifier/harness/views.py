"""Which files each side gets to see."""

from collections.abc import Mapping
from functools import lru_cache

from likewise.base.globs import matching
from likewise.infra.git.folders import Entry
from likewise.infra.git.tree import Tree
from likewise.project.config import Config
from likewise.project.plan import Project, TaskPlan


@lru_cache(maxsize=64)
def files_matching(tree: Tree, patterns: tuple[str, ...]) -> tuple[str, ...]:
    """Remembered, because every task of a run asks the same of the base."""
    return tuple(tree.match(patterns)) if patterns else ()


def old_patterns(config: Config) -> list[str]:
    """What matches any task's source."""
    own = [pattern for task in config.task for pattern in task.source or ()]
    return _for_any_task([*config.source, *own, *filter(None, [config.plan.each])])


def written_patterns(config: Config) -> list[str]:
    """What matches anything that some task may write."""
    return _for_any_task([*config.write, *(pattern for task in config.task for pattern in task.write or ())])


def _for_any_task(patterns: list[str]) -> list[str]:
    return [pattern.replace("{task}", "*") for pattern in patterns]


def new_side(project: Project, task: TaskPlan, base: Tree, changes: Mapping[str, Entry | None]) -> Tree:
    """The changed base without what it could copy its answers from: the cases, and the code that it replaces."""
    hidden = matching(project.hidden, changes)
    replaced = [path for path in task.source if not project.may_write(task, path)]
    return base.without_matching(project.hidden).with_entries({**changes, **dict.fromkeys([*hidden, *replaced])})


def harness_files(project: Project, base: Tree) -> tuple[str, ...]:
    """The protected files that judge a task, leaving out what belongs to one task or only plans the run."""
    config = project.config
    own = (project.config_name, config.plan.table, config.spec)
    others = (*project.hidden, *old_patterns(config), *(f"/{path}".replace("{task}", "*") for path in own if path))
    return _protected_except(base, tuple(project.protected), others)


@lru_cache(maxsize=16)
def _protected_except(tree: Tree, protected: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    found = tree.match(protected)
    return tuple(sorted(set(found).difference(matching(others, found))))
