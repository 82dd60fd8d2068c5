"""A task's brief, gathered from its stored state, for the coder or for whoever takes the task over."""

from likewise.infra.app_context import AppContext, GraphOutline
from likewise.infra.git.mirror import Mirror
from likewise.infra.postgres.database import Tx
from likewise.project.loading import read_notes
from likewise.runs import attempts, findings, runs, setbacks, specs, tasks
from likewise.runs.attempts import Attempt
from likewise.runs.runs import Run
from likewise.runs.tasks import Task
from likewise.spec.brief import Brief, Conclusion


def load_brief(tx: Tx, run: Run, task: Task, notes: dict[str, str], outline: GraphOutline) -> Brief:
    brief = Brief(
        goal=run.project.config.goal,
        notes=notes,
        answers=findings.answers(tx, run.id),
        conclusions=[
            Conclusion(task=done.name, spec=specs.get(tx, done.id).spec, files=attempts.landed_files(tx, done.id))
            for done in tasks.named(tx, run.id, task.plan.after)
            if done.id not in task.waits_for and done.status != "cancelled"
        ],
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
    config = run.project.config
    mirror = Mirror(ctx.settings.cache, run.repo)
    notes = {}
    if config.notes:
        notes = read_notes(mirror.tree(run.base_commit, run.folder), config, task.name)
    with ctx.db.read() as tx:
        return load_brief(tx, run, task, notes, ctx.outline("task"))
