"""A task's brief, gathered from its stored state, for the coder or for whoever takes the task over."""

from likewise.infra.app_context import AppContext, GraphOutline
from likewise.infra.git.mirror import Mirror
from likewise.infra.postgres.database import Tx
from likewise.project.loading import read_notes
from likewise.runs import attempts, findings, runs, setbacks, specs, tasks
from likewise.runs.runs import Run
from likewise.runs.tasks import Task
from likewise.spec.brief import Brief, Conclusion
from likewise.spec.claims import Spec


def load_brief(tx: Tx, run: Run, task: Task, notes: dict[str, str], outline: GraphOutline) -> Brief:
    spec = specs.find(tx, task.id)
    attempt = attempts.find(tx, task.id)
    evidence = attempt.evidence if attempt else None
    return Brief(
        goal=run.project.config.goal,
        notes=notes,
        answers=findings.answers(tx, run.id),
        conclusions=[
            Conclusion(task=done.name, spec=specs.get(tx, done.id).spec, files=attempts.landed_files(tx, done.id))
            for done in tasks.named(tx, run.id, task.plan.after)
            if done.id not in task.waits_for
        ],
        task=task.plan,
        spec=spec.spec if spec else Spec(),
        spec_version=spec.version if spec else 0,
        rulings=findings.rulings(tx, task.id),
        waivers=findings.waivers(tx, task.id),
        standings=attempt.standings if attempt and spec and attempt.spec_version == spec.version else [],
        setbacks=setbacks.of_thread(tx, task.id),
        attempt=attempt.number if attempt else 0,
        files=attempt.files if attempt else [],
        verdict=evidence.verdict if evidence else None,
        counts=evidence.counts if evidence else None,
        risks=attempt.risk.reasons if attempt and attempt.risk else [],
        next_step=outline.traits(task.node).next_step,
    )


def task_brief(ctx: AppContext, task_id: str) -> Brief:
    with ctx.db.read() as tx:
        task = tasks.get(tx, task_id)
        run = runs.get(tx, task.run_id)
    config = run.project.config
    mirror = Mirror(ctx.settings.cache, run.repo)
    notes = read_notes(mirror.tree(run.base_commit, run.folder), config, task.name) if config.notes else {}
    with ctx.db.read() as tx:
        return load_brief(tx, run, task, notes, ctx.outline("task"))
