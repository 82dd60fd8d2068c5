"""A task's oracle, for a job that runs outside the task's thread."""

from collections.abc import Sequence
from pathlib import Path

from likewise.base.settings import Settings
from likewise.compare.evidence import Change
from likewise.infra.sandbox import open_sandbox
from likewise.project.plan import TaskPlan
from likewise.runs.runs import Run
from likewise.verifier.changes.old_code import OldCode, read_old_code
from likewise.verifier.oracle import Oracle


def open_oracle(settings: Settings, run: Run, task: TaskPlan, approved: Sequence[Change]) -> tuple[Oracle, OldCode]:
    hidden = []
    if Path(run.repo).is_absolute():
        hidden.append(Path(run.repo))
    base = run.mirror(settings).tree(run.base_commit, run.folder)
    old = read_old_code(run.project, task, base, approved)
    return Oracle(run.project, task, old.tree, open_sandbox(settings, hide=hidden), settings), old
