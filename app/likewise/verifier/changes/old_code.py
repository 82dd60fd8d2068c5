"""A task's old code with its intended changes applied. That tree is what the oracle runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from likewise.base.errors import BadInput
from likewise.base.globs import matches
from likewise.base.rewriting import plain_text, rewritten, split_lines
from likewise.base.text import clean
from likewise.base.values import digest
from likewise.compare.evidence import Change
from likewise.infra.git.folders import LINK_MODE
from likewise.infra.git.tree import Tree
from likewise.project.config import ChangeEntry
from likewise.project.loading import read_within
from likewise.project.plan import Project, Span, TaskPlan, nearest_name, planning_patterns
from likewise.spec.claims import Citation, Spec
from likewise.verifier.changes.unified_diff import FileDiff, UnusableDiff, apply_hunks, parse_diff, write_diff
from likewise.verifier.evidence_files import MAX_PATCH_BYTES, landed_changes, read_evidence
from likewise.verifier.harness.views import old_patterns


@dataclass(frozen=True)
class AppliedChange:
    change: Change  # with its diff as it applied
    before: Tree
    after: Tree


@dataclass(frozen=True)
class OldCode:
    project: Project
    original: Tree
    applied: Sequence[AppliedChange] = ()

    @property
    def tree(self) -> Tree:
        if self.applied:
            return self.applied[-1].after
        return self.original

    @property
    def changes(self) -> list[Change]:
        return [each.change for each in self.applied]

    def plus(self, change: Change) -> "OldCode":
        """Raises BadInput if the change does not apply on top of the others."""
        before = self.tree
        try:
            after, diff = _patched(self.project, before, change.diff)
        except UnusableDiff as problem:
            raise BadInput(
                f"The change `{change.name}` does not apply: {clean(str(problem))}. "
                "Edit the old code as it is now, save what `git diff` prints as the patch, and undo the edit."
            ) from None
        applied = AppliedChange(change.model_copy(update={"diff": clean(diff)}), before, after)
        return OldCode(self.project, self.original, [*self.applied, applied])

    def placed(self, task: TaskPlan) -> TaskPlan:
        """The task with its lines, which a model planned on the original, numbered as in the patched files."""
        if not (self.applied and task.lines):
            return task
        spans = []
        for span in task.lines:
            before, after = (split_lines(plain_text(tree.read(span.path))) for tree in (self.original, self.tree))
            blocks = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
            first, last = _lines_up_to(span.first - 1, blocks) + 1, _lines_up_to(span.last, blocks)
            spans.append(Span(path=span.path, first=first, last=last))
        return task.model_copy(update={"lines": spans})

    def with_committed_blobs(self, spec: Spec) -> Spec:
        """A citation's blob tells a later run whether the file has changed, and no commit has the patched one."""
        if not self.applied:
            return spec
        blobs = {path: entry.blob for path, entry in self.original.files().items()}

        def committed(citations: list[Citation]) -> dict[str, list[Citation]]:
            found = [each.model_copy(update={"blob": each.blob and blobs.get(each.path)}) for each in citations]
            return {"citations": found}

        claims = [claim.model_copy(update=committed(claim.citations)) for claim in spec.claims]
        questions = [question.model_copy(update=committed(question.citations)) for question in spec.questions]
        return spec.model_copy(update={"claims": claims, "questions": questions})


def _lines_up_to(line: int, blocks: Sequence[tuple[str, int, int, int, int]]) -> int:
    """How many lines the first `line` of the original have become. Added lines go with the line above them."""
    count = 0
    for kind, start, end, new_start, new_end in blocks:
        if kind == "equal" and start < line:
            count = new_start + min(line, end) - start
        elif start < line or (kind == "insert" and 0 < start == line):
            count = new_end
    return count


def read_old_code(project: Project, task: TaskPlan, base: Tree, approved: Sequence[Change] = ()) -> OldCode:
    """The config's changes, then those that landed with earlier work, then the drafts that people `approved`."""
    declared = [_declared(project, entry, base) for entry in project.config.changes_for(task.name)]
    old = OldCode(project, base)
    for change in [*declared, *landed_changes(project, task, base), *approved]:
        if change.name not in (each.name for each in old.changes):
            old = old.plus(change)
    return old


def check_changes(project: Project, tasks: Sequence[TaskPlan], base: Tree) -> None:
    """Raise BadInput unless every change names a task, or none, and applies, and landed evidence can be read."""
    config, names = project.config, {task.name for task in tasks}
    for name, count in Counter(entry.name for entry in config.change).items():
        if count > 1:
            raise BadInput(f"{project.config_name}: {count} changes are named `{name}`. Give each its own name.")
    for entry in config.change:
        where = f"{project.config_name}: the change `{entry.name}` is for the task `{entry.task}`"
        if entry.task is not None and config.plan.by_model:
            raise BadInput(f"{where}, but under `plan.by_model` the model names the tasks. Remove `task`.")
        if entry.task is not None and entry.task not in names:
            raise BadInput(f"{where}, which is no task. Did you mean `{nearest_name(entry.task, names)}`?")
    checked = set()  # thousands of tasks may have the very same changes
    for task in tasks:
        own = digest(config.changes_for(task.name), read_evidence(project, task, base).changes)
        if own not in checked:
            checked.add(own)
            read_old_code(project, task, base)


def _declared(project: Project, entry: ChangeEntry, base: Tree) -> Change:
    if entry.patch not in base.files():
        raise BadInput(
            f"The change `{entry.name}` has no patch: {entry.patch} is not there, or git ignores it. "
            "Add the file, or correct `patch`. A run also needs it committed."
        )
    diff = plain_text(read_within(base, entry.patch, MAX_PATCH_BYTES), project.config.encoding)
    return Change(name=entry.name, why=clean(entry.why), diff=diff)


def _patched(project: Project, tree: Tree, diff: str) -> tuple[Tree, str]:
    """Each file keeps its own encoding and line ends, whatever the diff has."""
    encoding, shown = project.config.encoding, []
    for file in parse_diff(diff):
        path = _target(project, tree, file)
        original, before = b"", None
        if path in tree.files():
            original = tree.read(path)
            before = plain_text(original, encoding)
        try:
            after = apply_hunks(before or "", file.hunks)
            tree = tree.with_files({path: rewritten(original, after, encoding)})
        except UnusableDiff as problem:
            raise UnusableDiff(f"in {path}, {problem}") from None
        except UnicodeEncodeError as error:
            raise UnusableDiff(f"the encoding of {path} has no {error.object[error.start]!r}") from None
        shown.append(write_diff(path, before, after))
    return tree, "".join(shown)


def _target(project: Project, tree: Tree, file: FileDiff) -> str:
    """A diff's paths may start with a/ and b/, or from a folder above or below the config's."""
    files = tree.files()
    paths = [*_endings(file.new_name), *_endings(file.old_name or "")]
    if file.old_name is None:
        path = next((path for path in reversed(paths) if _is_old_code(project, path)), None)
        if path in files:
            raise UnusableDiff(f"it creates {path}, which is there already")
    else:
        path = next((path for path in paths if path in files), None) or _below(project, tree, file.new_name)
        if path is None:
            raise UnusableDiff(f"there is no file {file.new_name.removeprefix('b/')}")
    if path is None or not _is_old_code(project, path):
        raise UnusableDiff(f"it changes {path or file.new_name}, and may change only the old code in `source`")
    if path in files and files[path].mode == LINK_MODE:
        raise UnusableDiff(f"{path} is a link")
    return path


def _endings(name: str) -> list[str]:
    """The longest first."""
    parts = [part for part in name.split("/") if part not in ("", ".", "..")]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _below(project: Project, tree: Tree, name: str) -> str | None:
    ending = "/" + name.removeprefix("b/").removeprefix("./")
    found = [path for path in tree.files() if path.endswith(ending) and _is_old_code(project, path)]
    if len(found) == 1:
        return found[0]
    return None


def _is_old_code(project: Project, path: str) -> bool:
    config = project.config
    return matches(old_patterns(config), path) and not matches(planning_patterns(config, project.config_name), path)
