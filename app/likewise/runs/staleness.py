"""What a run established that no longer holds, now that the old code has moved on."""

from contextlib import suppress

from likewise.base.errors import BadInput
from likewise.base.values import Value
from likewise.infra.app_context import AppContext
from likewise.project.loading import blobs
from likewise.runs import findings, runs, specs, tasks
from likewise.runs.starting import StartRequest, prepare
from likewise.spec.claims import Spec
from likewise.spec.task_inputs import changed_citations, changed_inputs, task_inputs
from likewise.verifier.changes.old_code import read_old_code
from likewise.verifier.source.citations import ground


class StaleTask(Value):
    task: str
    name: str
    changed: list[str]  # files, "the harness", "the settings" or "the task <dependency>"
    claims: list[str]  # ids of the claims whose quoted code is gone


def stale_tasks(ctx: AppContext, run_id: str, ref: str) -> list[StaleTask]:
    with ctx.db.read() as tx:
        run = runs.get(tx, run_id)
        earlier = tasks.of_run(tx, run.id)
        stored = {task.id: specs.find(tx, task.id) for task in earlier}
    config = "/".join(filter(None, [run.folder, run.project.config_name]))
    now = prepare(ctx.settings, StartRequest(repo=run.repo, ref=ref, config=config), run.mirror(ctx.settings))
    plans = [task.plan for task in earlier] if now.project.config.plan.by_model else now.plans
    files = blobs(now.tree)
    inputs = task_inputs(now.project, plans, files)
    stale: dict[str, StaleTask] = {}
    for task in earlier:
        entry = stored[task.id]
        spec = entry.spec if entry else Spec()
        changed = {*changed_inputs(task.inputs, inputs.get(task.name, {})), *changed_citations(spec, files)}
        changed |= {f"the task {name}" for name in task.plan.after if name in stale}
        if changed:
            old = now.tree
            with ctx.db.read() as tx, suppress(BadInput):  # claims quote the old code with its changes, if they apply
                old = read_old_code(now.project, task.plan, now.tree, findings.changes(tx, task.id)).tree
            claims = _claims_whose_code_is_gone(spec, ground(spec, old, now.project.config.encoding))
            stale[task.name] = StaleTask(task=task.id, name=task.name, changed=sorted(changed), claims=claims)
    return list(stale.values())


def _claims_whose_code_is_gone(spec: Spec, grounded_again: Spec) -> list[str]:
    return [
        before.id
        for before, now in zip(spec.claims, grounded_again.claims, strict=True)
        if any(old.first and not new.first for old, new in zip(before.citations, now.citations, strict=True))
    ]
