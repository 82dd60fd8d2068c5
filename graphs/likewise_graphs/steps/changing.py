"""A task's intended changes in a run: what they alter, and how a model's draft comes into force."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from likewise.base.errors import BadInput
from likewise.compare.evidence import Case, Change, ChangeEffect
from likewise.infra.postgres.database import Tx
from likewise.project.plan import TaskPlan
from likewise.runs import added_cases, findings, tasks
from likewise.threads import events
from likewise.verifier.changes.effects import effect_of, idle_changes
from likewise.verifier.changes.old_code import OldCode
from likewise.verifier.oracle import Oracle
from likewise_graphs.node_context import NodeContext


def refused_changes(ctx: NodeContext) -> list[str]:
    """Why each change that alters no case is refused."""

    def plans() -> list[TaskPlan]:
        with ctx.db.read() as tx:
            return [task.plan for task in tasks.of_run(tx, ctx.run.id)]

    def old_side_of(plan: TaskPlan) -> tuple[Oracle, OldCode]:
        with ctx.db.read() as tx:
            [task] = tasks.named(tx, ctx.run.id, [plan.name])
        return ctx.oracle(task), ctx.old_code(task)

    return idle_changes(ctx.oracle(), ctx.old_code(), plans, old_side_of)


def try_drafts(ctx: NodeContext, drafts: Sequence[Change]) -> list[ChangeEffect]:
    """What they would do, on top of the changes in force. Raises BadInput for one that could not be in force."""
    old, oracle, effects = ctx.old_code(), ctx.oracle(), []
    for draft in drafts:
        old = old.plus(draft)
        oracle = replace(oracle, base=old.tree, extra_cases=[*oracle.extra_cases, *_cases(draft)])
        if oracle.baseline.faults:
            # The log is left out, since it may quote held-out cases.
            raise BadInput(f"With the change `{draft.name}` and its inputs, the old code does not answer every case.")
        effects.append(effect_of(oracle, old.applied[-1]))
        if not effects[-1].altered:
            raise BadInput(f"The change `{draft.name}` alters no case. Give `inputs` whose answer it alters.")
    return effects


def pending(ctx: NodeContext, drafts: Sequence[Change]) -> list[Change]:
    in_force = {change.name for change in ctx.old_code().changes}
    return [draft for draft in drafts if draft.name not in in_force]


def put_in_force(ctx: NodeContext, approved: Sequence[Change]) -> None:
    """Each names who approved it."""
    changes = pending(ctx, approved)
    with ctx.db.transaction() as tx:
        for change in changes:
            findings.add(tx, ctx.run.id, ctx.task.id, change)
            added_cases.add(tx, ctx.task.id, _cases(change))
            message = f"The change `{change.name}`, which {change.by} approved, is now part of the old code."
            events.record(tx, ctx.task.id, "change", message, {"name": change.name})


def inherit_changes(ctx: NodeContext) -> None:
    """Take over approved drafts: those of the tasks that this one depends on, and its own from the earlier run."""
    plan = ctx.task.plan
    with ctx.db.read() as tx:
        of_dependencies = _approved_in(tx, tasks.named(tx, ctx.run.id, plan.after))
        own = []
        if ctx.run.builds_on:
            same = [task for task in tasks.named(tx, ctx.run.builds_on, [plan.name]) if task.plan.goal == plan.goal]
            inherited = {change.name for change in _approved_in(tx, tasks.named(tx, ctx.run.builds_on, plan.after))}
            own = [change for change in _approved_in(tx, same) if change.name not in inherited]
    # The new code builds on the dependency's, which has the change. The inputs were shaped for that task's harness.
    for change in of_dependencies:
        _inherit(ctx, change.model_copy(update={"inputs": []}), lambda each: ctx.old_code().plus(each))
    for change in own:
        _inherit(ctx, change, lambda each: try_drafts(ctx, [each]))


def _approved_in(tx: Tx, others: Sequence[tasks.Task]) -> list[Change]:
    return [change for task in others for change in findings.changes(tx, task.id)]


def _inherit(ctx: NodeContext, change: Change, check: Callable[[Change], object]) -> None:
    if not pending(ctx, [change]):
        return
    try:
        check(change)
    except BadInput as refusal:
        ctx.record("change", f"A change that was approved earlier is left out. {refusal}", name=change.name)
    else:
        put_in_force(ctx, [change])


def _cases(change: Change) -> list[Case]:
    return [added_cases.case_for(given, "change") for given in change.inputs]
