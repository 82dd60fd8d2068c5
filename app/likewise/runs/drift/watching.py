"""Look at the branch that a run started from: once for the whole run, and never inside an approval."""

import logging
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from likewise.base.errors import BadInput, Fault
from likewise.base.globs import matching
from likewise.base.settings import Settings
from likewise.base.text import clean
from likewise.base.values import digest
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import Tree
from likewise.infra.postgres.database import Database, Tx
from likewise.project.loading import blobs
from likewise.runs import runs, tasks
from likewise.runs.drift import watches
from likewise.runs.drift.affected import affected_tasks
from likewise.runs.drift.drift import ChangedFiles, describe, short_name
from likewise.runs.drift.watches import Watch
from likewise.runs.runs import Run
from likewise.threads import events
from likewise.verifier.harness.views import written_patterns

_log = logging.getLogger(__name__)

INTERVAL_S = 30
_REMOTE_FRESH_S = 5  # a reader asks a git host no more often than this
_AFTER_FAILURE_S = 60


def look_at_due(db: Database, settings: Settings, interval_s: float = INTERVAL_S) -> None:
    """A worker's chore. One repository that cannot be read holds up no other."""
    with db.read() as tx:
        run_ids = watches.due(tx, interval_s)
    for run_id in run_ids:
        with db.read() as tx:
            run = runs.get(tx, run_id)
        try:
            _look(db, settings, run)
        except Fault as fault:
            _log.info("The branch that %s started from cannot be read: %s", run.id, fault)


def look_for_reader(db: Database, settings: Settings, run_id: str) -> None:
    """During a long pause there may be no worker. A failure is stored, and shown in place of an error."""
    with db.read() as tx:
        run = runs.get(tx, run_id)
        watch = watches.find(tx, run.id)
    if run.outcome:
        return
    if watch and watch.tried_at and not Path(run.repo).is_dir():
        fresh_s = _AFTER_FAILURE_S if watch.problem else _REMOTE_FRESH_S
        if (watch.now - watch.tried_at).total_seconds() < fresh_s:
            return
    with suppress(Fault):
        _look(db, settings, run)


def look_since(db: Database, settings: Settings, run_id: str, since: datetime) -> None:
    """Make sure of a look that began after `since`. A batch of approvals shares one. Raises Fault."""
    with db.read() as tx:
        run, watch = runs.get(tx, run_id), watches.find(tx, run_id)
    if not (watch and watch.checked_at and watch.checked_at >= since):
        _look(db, settings, run)


def _look(db: Database, settings: Settings, run: Run) -> None:
    mirror = run.mirror(settings)
    watch = _watch(db, run)
    if watch.branch is None:
        return
    try:
        head = mirror.resolve(watch.branch)
        changed = _changed_files(mirror, run, head)
    except BadInput:
        gone = f"The branch {short_name(watch.branch)} is gone, so further changes to the old code cannot be noticed."
        with db.transaction() as tx:
            watches.note_look(tx, watch, watch.head, watch.basis, gone)
        return
    except Fault as fault:
        with db.transaction() as tx:
            watches.note_failure(tx, run.id, f"{short_name(watch.branch)} could not be checked for changes: {fault}")
        raise
    base_files = mirror.tree(run.base_commit, run.folder).files()
    with db.transaction() as tx:
        latest = watches.lock(tx, run.id)
        assert latest
        if latest.checked_at and latest.checked_at > watch.now:
            return  # a look that began later has finished first
        basis, cited = "", {}
        if changed:
            cited = watches.citing(tx, run.id, changed)
            basis = digest(changed, cited, sum(tasks.counts(tx, run.id).values()))
        if basis != (latest.basis or ""):
            planned = tasks.of_run(tx, run.id)
            found = affected_tasks(run.project.config, [task.plan for task in planned], base_files, changed, cited)
            _store(tx, run, watch.branch, head, {task.id: task.name for task in planned}, found)
        watches.note_look(tx, watch, head, basis)


def _watch(db: Database, run: Run) -> Watch:
    with db.read() as tx:
        watch = watches.find(tx, run.id)
    if watch is None:
        with db.transaction() as tx:
            watches.create(tx, run.id, run.base_branch)
            watch = watches.find(tx, run.id)
    assert watch
    return watch


def _changed_files(mirror: Mirror, run: Run, head: str) -> ChangedFiles:
    """What differs from the base, but for the run's own work, which may have been merged meanwhile."""
    if head == run.base_commit:
        return {}
    base = mirror.tree(run.base_commit, run.folder)
    try:
        changed = _differences(base, mirror.tree(head, run.folder))
    except BadInput as error:  # such as a project's folder that is gone
        raise Fault("git_fault", str(error)) from None
    writable = matching(written_patterns(run.project.config), changed)
    own: ChangedFiles = {}
    if writable and run.landed_head != run.base_commit:
        landed = _differences(base, mirror.tree(run.landed_head, run.folder))
        own = {path: landed[path] for path in writable if path in landed}
    return {path: blob for path, blob in changed.items() if (path, blob) not in own.items()}


@lru_cache(maxsize=64)
def _differences(base: Tree, later: Tree) -> ChangedFiles:
    before, now = blobs(base), blobs(later)
    return {clean(path): now.get(path) for path in before.keys() | now.keys() if before.get(path) != now.get(path)}


def _store(tx: Tx, run: Run, branch: str, head: str, names: dict[str, str], found: dict[str, ChangedFiles]) -> None:
    """People are told once of each change, however many tasks it touches."""
    known = {change for files in watches.files_by_task(tx, list(names)).values() for change in files.items()}
    by_task = {task_id: found[name] for task_id, name in names.items() if name in found}
    watches.replace(tx, run.id, by_task)
    news = [task_id for task_id, files in by_task.items() if files.items() - known]
    if not news:
        return
    paths = sorted({path for task_id in news for path, _ in by_task[task_id].items() - known})
    message = describe(branch, head, len(news), [names[task_id] for task_id in news], paths)
    facts = {"branch": short_name(branch), "commit": head, "tasks": news, "files": paths}
    events.record(tx, run.id, "drift", f"{message} To go again: likewise run --again {run.id}", facts)
