"""The brief for whoever takes a task over."""

from likewise.infra.app_context import Backend
from likewise.infra.git.mirror import Mirror
from likewise.project.loading import read_notes
from likewise.runs import runs, tasks
from likewise.runs.briefs import load_brief
from likewise.spec.brief import Brief


def task_brief(backend: Backend, task_id: str) -> Brief:
    with backend.db.read() as tx:
        task = tasks.get(tx, task_id)
        run = runs.get(tx, task.run_id)
    config = run.project.config
    mirror = Mirror(backend.settings.cache, run.repo)
    notes = read_notes(mirror.tree(run.base_commit, run.folder), config, task.name) if config.notes else {}
    with backend.db.read() as tx:
        return load_brief(tx, run, task, notes)
