"""A task's brief, gathered from its stored state, for the coder or for whoever takes the task over."""

from likewise.infra.app_context import AppContext, GraphOutline
from likewise.infra.postgres.database import Tx
from likewise.project.loading import read_notes
from likewise.runs import attempts, findings, runs, setbacks, specs, tasks
from likewise.runs.attempts import Attempt
from likewise.runs.runs import Run
from likewise.runs.tasks import Task
from likewise.spec.brief import Brief, Conclusion
from likewise.verifier.changes.old_code import read_old_code

_MOST_INDIRECT = 50  # no prompt has room for more, and a long chain must not cost each task its whole length


def load_brief(tx: Tx, run: Run, task: Task, notes: dict[str, str], outline: GraphOutline) -> Brief:
    brief = Brief(
        goal=run.project.config.goal,
        notes=notes,
        answers=findings.answers(tx, run.id),
        conclusions=_conclusions(tx, run, task),
        task=task.plan,
        rulings=findings.rulings(tx, task.id),
        waivers=findings.waivers(tx, task.id),
        setbacks=setbacks.of_thread(tx, task.id),
        next_step=outline.traits(task.node).next_step,
    )
    entry = specs.find(tx, task.id)
    if entry:
        brief = brief.model_copy(update={"spec": entry.spec, "spec_version": entry.version})
    attempt = attempts.find(tx, task.id)
    if attempt:
        brief = _with_attempt(brief, attempt)
    return brief


def _conclusions(tx: Tx, run: Run, task: Task) -> list[Conclusion]:
    """Of the finished tasks that this one depends on, directly or not. The nearest come first."""
    found: dict[str, Conclusion] = {}
    level = tasks.named(tx, run.id, task.plan.after)
    room = len(level) + _MOST_INDIRECT
    while level:
        farther = []
        for done in level[: room - len(found)]:
            if done.id in task.waits_for or done.status == "cancelled":
                continue
            spec, files = specs.get(tx, done.id).spec, attempts.landed_files(tx, done.id)
            found[done.name] = Conclusion(task=done.name, spec=spec, files=files, direct=done.name in task.plan.after)
            farther += done.plan.after
        level = []
        if farther:
            level = tasks.named(tx, run.id, [name for name in farther if name not in found])
    return list(found.values())


def _with_attempt(brief: Brief, attempt: Attempt) -> Brief:
    facts: dict[str, object] = {"attempt": attempt.number, "files": attempt.files}
    if attempt.spec_version == brief.spec_version:  # statuses under an older spec say nothing about these claims
        facts["standings"] = attempt.standings
    if attempt.evidence:
        facts |= {"verdict": attempt.evidence.verdict, "counts": attempt.evidence.counts}
    if attempt.risk:
        facts["risks"] = attempt.risk.reasons
    return brief.model_copy(update=facts)


def task_brief(ctx: AppContext, task_id: str) -> Brief:
    with ctx.db.read() as tx:
        task = tasks.get(tx, task_id)
        run = runs.get(tx, task.run_id)
        changes = findings.changes(tx, task.id)
    config = run.project.config
    mirror = run.mirror(ctx.settings)
    notes = {}
    if config.notes or config.change:
        base = mirror.tree(run.base_commit, run.folder)
        notes = read_notes(base, config, task.name)
        changes = read_old_code(run.project, task.plan, base, changes).changes
    with ctx.db.read() as tx:
        return load_brief(tx, run, task, notes, ctx.outline("task")).model_copy(update={"changes": changes})
