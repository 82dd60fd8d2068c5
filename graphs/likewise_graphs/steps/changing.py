"""A task's intended changes in a run: what they alter, and how a model's draft comes into force."""

from collections.abc import Sequence
from dataclasses import replace

from likewise.base.errors import BadInput
from likewise.compare.evidence import Case, Change, ChangeEffect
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
    """Drafts that were approved in the run that this one builds on hold for as long as the task's goal does."""
    if not ctx.run.builds_on:
        return
    with ctx.db.read() as tx:
        earlier = [task for task in tasks.named(tx, ctx.run.builds_on, [ctx.task.name]) if _has_same_goal(ctx, task)]
        approved = [change for task in earlier for change in findings.changes(tx, task.id)]
    for change in pending(ctx, approved):
        try:
            try_drafts(ctx, [change])
        except BadInput as refusal:
            ctx.record("change", f"A change of {ctx.run.builds_on} is left out. {refusal}", name=change.name)
        else:
            put_in_force(ctx, [change])


def _has_same_goal(ctx: NodeContext, task: tasks.Task) -> bool:
    return task.plan.goal == ctx.task.plan.goal


def _cases(change: Change) -> list[Case]:
    return [added_cases.case_for(given, "change") for given in change.inputs]
