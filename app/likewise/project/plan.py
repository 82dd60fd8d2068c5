"""A run's tasks, with every default and placeholder filled in."""

import difflib
import graphlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from likewise.base.errors import BadInput
from likewise.base.globs import PathIndex, escape, matches
from likewise.base.values import Tier, Value
from likewise.project.config import MAX_TASKS, Config, TaskEntry
from likewise.project.config_fields import command_words
from likewise.project.sides import SideTable
from likewise.project.task_table import parse_task_table

_NAME = re.compile(r"\w[\w .()+&,@-]{0,119}")


class Span(Value):
    """Lines `first` to `last` of a file, counted from 1."""

    path: str
    first: int
    last: int


class TaskPlan(Value):
    name: str
    goal: str
    source: list[str]  # files of the base commit, not patterns
    write: list[str]
    read: list[str] = []
    cases: str
    after: list[str] = []
    owner: str | None = None
    risk: Tier | None = None  # the least tier
    notes: str = ""
    # A plan by the model shares one source and one cases file among its tasks.
    lines: list[Span] = []  # empty: all of the source
    case_ids: list[str] | None = None  # None: every case in the file
    reads_state: list[str] = []
    writes_state: list[str] = []


class Project(Value):
    """A config, and what it comes to on one commit. Paths are relative to the config file's folder."""

    config: Config
    config_name: str
    protected: list[str]  # patterns that no coder may write
    hidden: list[str]  # patterns of the cases files, which neither a coder nor the new code may read

    def may_write(self, task: TaskPlan, path: str) -> bool:
        return matches(task.write, path) and not matches(self.protected, path)

    def is_in_place(self, task: TaskPlan) -> bool:
        return any(self.may_write(task, path) for path in task.source)


def describe_project(config: Config, config_name: str, tasks: Sequence[TaskPlan], files: Collection[str]) -> Project:
    named = _named_files(config.commands(), tasks, files)
    without_setup = config.model_copy(update={"setup": []})
    only_installed = named - _named_files(without_setup.commands(), tasks, files)
    # Such as requirements.txt. A wildcard is not enough: it would also hand over the script that setup runs.
    named -= only_installed & {pattern.lstrip("/") for task in tasks for pattern in task.write}
    named |= _judging_files(config, tasks, files)
    protect = [pattern.replace("{task}", "*") for pattern in config.protect]
    protected = [*protect, *planning_patterns(config, config_name), *map(_for_any_task, sorted(named))]
    hidden = [_for_any_task(config.verify.cases), _for_any_task(evidence_folder(config_name))]
    return Project(config=config, config_name=config_name, protected=protected, hidden=hidden)


def evidence_folder(config_name: str) -> str:
    """Where a run lands each task's added cases and what people decided about it."""
    return f"{PurePosixPath(config_name).stem}-evidence"


def planning_patterns(config: Config, config_name: str) -> list[str]:
    """The files that say what to do and on which inputs. None of them is code."""
    own = [config.verify.cases, config_name, config.plan.table, config.verify.inputs, evidence_folder(config_name)]
    own += [change.patch for change in config.change]
    if config.spec not in ("model", "none"):
        own.append(config.spec)
    return [_for_any_task(path) for path in own if path]


def _for_any_task(path: str) -> str:
    return "/" + escape(path).replace("{task}", "*")


def _named_files(commands: list[str], tasks: Sequence[TaskPlan], files: Collection[str]) -> set[str]:
    return _files_among([word for command in commands for word in command_words(command)], tasks, files)


def _judging_files(config: Config, tasks: Sequence[TaskPlan], files: Collection[str]) -> set[str]:
    """What a side of a shipped kind names, but for the code under test: the old source, and what a coder may write."""
    old, new = config.verify.old, config.verify.new
    judging = set()
    if isinstance(old, SideTable):
        judging |= _files_among(old.words(), tasks, files) - {path for task in tasks for path in task.source}
    if isinstance(new, SideTable):
        for task in tasks:
            judging |= {path for path in _files_among(new.words(), [task], files) if not matches(task.write, path)}
    return judging


def _files_among(words: list[str], tasks: Sequence[TaskPlan], files: Collection[str]) -> set[str]:
    parts = {part for word in words for part in _parts(word)}
    paths = {part.replace("{task}", task.name) for part in parts for task in tasks}
    return {path for path in paths if path in files}


def _parts(word: str) -> list[str]:
    """The paths that an argument may name, also as `--config=x` or inside `sh -c '...'`."""
    return [part.removeprefix("./") for part in [word, *re.split(r"""[\s=;&|<>'"]+""", word)]]


def plan_tasks(config: Config, name: str, files: Collection[str], read: Callable[[str], bytes]) -> list[TaskPlan]:
    """The tasks that the config called `name` lists, dependencies first.

    Under `plan.by_model` this is the one task that the model is to split.
    """
    planner = _Planner(config, name, files)
    for key, patterns in (("read", config.read), ("notes", config.notes)):
        planner.require(key, [pattern for pattern in patterns if "{task}" not in pattern])
    listed = list(config.task)
    skipped: set[str] = set()
    if table := config.plan.table:
        if table not in files:
            raise BadInput(f"{name}: `plan.table` names {table}, which is not there. Add the file or correct the path.")
        rows, skipped = parse_task_table(read(table), table)
        listed += rows
    if config.plan.by_model and (listed or config.plan.each):
        raise BadInput(f"{name}: `plan.by_model` excludes `plan.each`, `plan.table` and [[task]]. Keep one of them.")
    _refuse_repeats([entry.name for entry in listed], name)
    entries = {stem: TaskEntry(name=stem) for stem in planner.own_file} | {entry.name: entry for entry in listed}
    if len(entries) > MAX_TASKS:
        raise BadInput(
            f"{name} gives {len(entries):,} tasks, and a run holds {MAX_TASKS:,}. Split it into several runs."
        )
    chosen = [entry for entry in _with_after_in_any_case(entries) if entry.name not in skipped]
    if not chosen and table:
        raise BadInput(f"{table} leaves no task to do. Add a row, or clear a `skip` cell.")
    for entry in chosen:  # before a name goes into a pattern
        _check_name(entry.name, table or name)
    return in_order([planner.task(entry, skipped) for entry in chosen or [TaskEntry(name="main")]], table or name)


def _with_after_in_any_case(entries: Mapping[str, TaskEntry]) -> Iterator[TaskEntry]:
    """`after` may say alpha for ALPHA, as spreadsheets change case, unless two tasks differ only so."""
    spellings = Counter(name.casefold() for name in entries)
    named = {name.casefold(): name for name in entries if spellings[name.casefold()] == 1}
    for entry in entries.values():
        yield entry.model_copy(update={"after": [named.get(name.casefold(), name) for name in entry.after]})


def nearest_name(unknown: str, names: Iterable[str]) -> str:
    """The most alike, whatever their case."""
    folded = {name.casefold(): name for name in sorted(names)}
    [nearest] = difflib.get_close_matches(unknown.casefold(), folded, n=1, cutoff=0)
    return folded[nearest]


def in_order(tasks: Sequence[TaskPlan], where: str) -> list[TaskPlan]:
    """Check names and dependencies, and put each task after those it waits for."""
    _refuse_repeats([task.name for task in tasks], where)
    by_name = {task.name: task for task in tasks}
    for task in tasks:
        _check_name(task.name, where)
        for unknown in (name[:200] for name in task.after if name not in by_name):
            nearest = nearest_name(unknown, by_name.keys() - {task.name} or by_name)
            raise BadInput(
                f"{where}: `{task.name}` comes after `{unknown}`, which is no task. Did you mean `{nearest}`?"
            )
    sorter = graphlib.TopologicalSorter[str](dict.fromkeys(by_name, ()))
    for task in tasks:
        sorter.add(task.name, *task.after)
    try:
        return [by_name[name] for name in sorter.static_order()]
    except graphlib.CycleError as error:
        circle = " -> ".join(error.args[1])
        raise BadInput(f"{where}: these tasks wait for each other in a cycle: {circle}. Remove one `after`.") from None


def _check_name(name: str, where: str) -> None:
    if not _NAME.fullmatch(name) or ".." in name:
        raise BadInput(f"{where}: {name!r:.200} cannot name a task. Use up to 120 letters, digits, spaces or - _ .")


def _refuse_repeats(names: list[str], where: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise BadInput(f"{where}: {count} tasks are named `{name}`. Give each its own name.")


class _Planner:
    def __init__(self, config: Config, name: str, files: Collection[str]) -> None:
        self._config = config
        self._name = name
        self._files = PathIndex(files)
        each = self.require("plan.each", [config.plan.each]) if config.plan.each else []
        _refuse_repeats([PurePosixPath(path).stem for path in each], f"{name}: `plan.each`")
        self.own_file = {PurePosixPath(path).stem: path for path in each}
        self._shared_source: list[str] | None = None
        if each and not any("{task}" in pattern for pattern in config.source):
            self._shared_source = sorted(set(self.require("source", config.source)) - set(each))

    def require(self, key: str, patterns: list[str]) -> list[str]:
        """The files that `patterns` match. Each must match something."""
        for pattern in patterns:
            if not pattern.startswith("!") and not self._files.matching([pattern]):
                raise BadInput(
                    f"{self._name}: `{key}` has {pattern!r}, which matches no file. "
                    "Correct the pattern, or commit the files."
                )
        return self._files.matching(patterns)

    def task(self, entry: TaskEntry, skipped: set[str]) -> TaskPlan:
        config = self._config

        def filled(own: list[str] | None, default: list[str]) -> list[str]:
            patterns = default if own is None else own
            return [pattern.replace("{task}", escape(entry.name)) for pattern in patterns]

        if entry.source is None and entry.name in self.own_file and self._shared_source is not None:
            source = [self.own_file[entry.name], *self._shared_source]
        else:
            source = self.require("source", filled(entry.source, config.source))
        return TaskPlan(
            name=entry.name,
            goal=(entry.goal or config.goal).replace("{task}", entry.name),
            source=source,
            write=filled(entry.write, config.write),
            read=filled(entry.read, config.read),
            cases=config.verify.cases.replace("{task}", entry.name),
            after=[name for name in dict.fromkeys(entry.after) if name not in skipped],
            owner=entry.owner,
            risk=entry.risk,
            notes=entry.notes,
        )
