"""Which tasks' old code is among the files that differ on the branch."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache

from likewise.base.globs import escape, matching
from likewise.project.config import Config
from likewise.project.plan import TaskPlan
from likewise.runs.drift.drift import ChangedFiles


def affected_tasks(
    config: Config,
    plans: Sequence[TaskPlan],
    base_files: Collection[str],
    changed: ChangedFiles,
    cited: Mapping[str, Sequence[str]],
) -> dict[str, ChangedFiles]:
    """By name. A task's old code is its source, what it may read, what its spec quotes, and that of its dependencies.

    `plans` come dependencies first.
    """
    added = [path for path in changed if path not in base_files]
    entries = {entry.name: entry.source for entry in config.task}

    @cache
    def shared(patterns: tuple[str, ...]) -> set[str]:
        return _without_own_files(config, matching(patterns, base_files))

    @cache
    def joining(patterns: tuple[str, ...]) -> set[str]:
        return _without_own_files(config, matching(patterns, added))

    @cache
    def readable(patterns: tuple[str, ...]) -> list[str]:
        return matching(patterns, changed)

    found: dict[str, ChangedFiles] = {}
    for plan in plans:
        paths = {*plan.source, *readable(tuple(plan.read)), *cited.get(plan.name, ())}
        patterns = tuple(each.replace("{task}", escape(plan.name)) for each in entries.get(plan.name) or config.source)
        # A row of the task table may have narrower patterns, which are not stored. Then these are not the task's.
        if joining(patterns) and shared(patterns) <= set(plan.source):
            paths |= joining(patterns)
        for name in plan.after:
            paths |= found.get(name, {}).keys()
        files = {path: changed[path] for path in sorted(paths) if path in changed}
        if files:
            found[plan.name] = files
    return found


def _without_own_files(config: Config, paths: list[str]) -> set[str]:
    """A file that `plan.each` matches is a task of its own."""
    if config.plan.each is None:
        return set(paths)
    return set(paths) - set(matching([config.plan.each], paths))
