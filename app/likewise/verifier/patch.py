"""What a patch may not do, whatever its code answers."""

from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from likewise.base.globs import matches
from likewise.base.text import clean
from likewise.infra.git.folders import LINK_MODE, Entry
from likewise.infra.git.tree import Tree
from likewise.project.plan import Project, TaskPlan
from likewise.verifier.source.sameness import same_code

MAX_PATCH_FILES = 2000
MAX_PATCH_BYTES = 20 * 2**20  # of the changed files before the patch and again after it
_SUBMODULE_MODE = "160000"
_MAX_HOPS = 20
_MAX_NAMED = 10


def size_problem(changed: Collection[str], *sides: Tree) -> str | None:
    """Nothing is read, so ask before making a diff."""
    if len(changed) > MAX_PATCH_FILES:
        found = f"The patch changes {len(changed):,} files, and the limit is {MAX_PATCH_FILES:,}."
    elif any(sum(tree.sizes(changed).values()) > MAX_PATCH_BYTES for tree in sides):
        found = f"The files that the patch changes hold more than {MAX_PATCH_BYTES // 2**20} MB."
    else:
        return None
    return f"{found} Leave build output and data out of it."


def nothing_migrated(
    project: Project, task: TaskPlan, base: Tree, candidate: Tree, changed: Collection[str]
) -> str | None:
    """Code that is rewritten in place agrees with itself, so an attempt that leaves it as it was would pass."""
    if not project.is_in_place(task):
        return None
    if not same_code(base, candidate, [*task.source, *changed], project.config.encoding):
        return None
    return "Nothing was migrated: the patch is empty, or changes only comments and blank space. Change the code itself."


def patch_problems(project: Project, task: TaskPlan, candidate: Tree, changed: Mapping[str, Entry | None]) -> list[str]:
    if oversize := size_problem(changed, candidate):
        return [oversize]
    problems = list(filter(None, (_problem(project, task, candidate, *each) for each in sorted(changed.items()))))
    return [clean(problem) for problem in problems[:_MAX_NAMED]]


def _problem(project: Project, task: TaskPlan, candidate: Tree, path: str, entry: Entry | None) -> str | None:
    if matches(project.protected, path):
        return f"The patch changes {path}, which is protected. Leave that file as it was."
    if not project.may_write(task, path):
        return f"The patch changes {path}, which is outside `write` ({', '.join(task.write)})."
    if entry and entry.mode == _SUBMODULE_MODE:
        return f"The patch makes {path} a git repository of its own. Add its files instead."
    if entry and entry.mode == LINK_MODE:
        target = _destination(candidate, path)
        if target is None or not _writable(project, task, candidate, target):
            return f"The patch makes {path} a link that leads outside `write`."
    return None


def _writable(project: Project, task: TaskPlan, tree: Tree, target: str) -> bool:
    reached = [target] if target in tree.files() else [path for path in tree.files() if path.startswith(f"{target}/")]
    return bool(target) and all(project.may_write(task, path) for path in reached or [target])


def _is_link(tree: Tree, path: str) -> bool:
    entry = tree.files().get(path)
    return entry is not None and entry.mode == LINK_MODE


def _destination(tree: Tree, link: str) -> str | None:
    """Where a link ends, through any further links. None if it leaves the tree or goes in a circle."""
    here: list[str] = []
    ahead = link.split("/")
    hops = 0
    while ahead:
        step = ahead.pop(0)
        if step == "..":
            if not here:
                return None
            here.pop()
        elif _is_link(tree, path := "/".join([*here, step])):
            target = PurePosixPath(tree.read(path).decode(errors="surrogateescape"))
            hops += 1
            if target.is_absolute() or hops > _MAX_HOPS:
                return None
            ahead[:0] = target.parts
        else:
            here.append(step)
    return "/".join(here)
