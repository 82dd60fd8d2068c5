"""Under `plan.by_model`, the model splits the source, code checks the split, and a person reviews it."""

from typing import Literal

from likewise.base.errors import ModelStuck
from likewise.base.text import counted
from likewise.base.values import digest
from likewise.coder.planner import split_source
from likewise.infra.app_context import NodeTraits
from likewise.project.loading import blobs, load_project, read_notes
from likewise.project.plan import TaskPlan, in_order
from likewise.reviews.review import Subject
from likewise.runs import findings, setbacks, tasks
from likewise.spec.brief import Brief, Setback
from likewise.spec.task_inputs import task_inputs
from likewise.threads import events
from likewise.verifier.harness.cases import read_cases
from likewise.verifier.source.split import split_problems
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.asking import ReviewRequest, ask
from likewise_graphs.steps.sending_back import note_guidance, note_setback, trouble


@node(NodeTraits(pausable=True, calls_model=True, sees_reopened_tasks=True))
def plan(ctx: NodeContext, state: State) -> Result[Literal["listed", "drafted", "flawed", "escalate"]]:
    if not ctx.config.plan.by_model or _carry_over(ctx):
        return Result("listed")
    round = state["spec_round"] + 1
    try:
        plans = _drafted(ctx, round)
    except ModelStuck as error:
        return trouble("model_stuck", str(error)).updating({"spec_round": round})
    problems = _problems(ctx, plans)
    if not problems:
        return Result("drafted", {"spec_round": round, "retries": 0})
    with ctx.db.transaction() as tx:
        if note_setback(tx, ctx, state, Setback(kind="unusable", text=problems)):
            events.record(tx, ctx.run.id, "plan", f"Plan {round} does not hold: {problems}")
    if state["retries"] >= ctx.config.limits.retries:
        return trouble("model_stuck", problems).updating({"spec_round": round})
    return Result("flawed", {"spec_round": round, "retries": state["retries"] + 1})


def _whole(ctx: NodeContext) -> tuple[TaskPlan, list[str]]:
    """The one task that is to be split, and the ids of its cases."""
    _, [whole] = load_project(ctx.base, ctx.run.project.config_name)
    return whole, [case.id for case in read_cases(ctx.base, whole)]


def _drafted(ctx: NodeContext, round: int) -> list[TaskPlan]:
    """Asking again for the same round reads the stored replies, and costs nothing."""
    whole, case_ids = _whole(ctx)
    notes = read_notes(ctx.base, ctx.config, whole.name)
    with ctx.db.read() as tx:
        problems = [setback.text for setback in setbacks.of_thread(tx, ctx.run.id)]
        brief = Brief(goal=ctx.config.goal, notes=notes, answers=findings.answers(tx, ctx.run.id), task=whole)
    return split_source(ctx.agent_context(whole), brief, case_ids, problems, round)


def _problems(ctx: NodeContext, plans: list[TaskPlan]) -> str:
    whole, case_ids = _whole(ctx)
    return "\n".join(split_problems(whole, plans, case_ids, ctx.base, ctx.config.encoding))


def _request(ctx: NodeContext, plans: list[TaskPlan]) -> ReviewRequest:
    subject = Subject(
        title=f"Check the plan of {counted(len(plans), 'task')}",
        effect="These tasks are created, and start in this order. Rejecting has the model plan again with your reason.",
        reasons=[
            "A model made this plan. Every line of logic and every case belongs to a task, and there is no cycle."
        ],
        plan=plans,
    )
    return ReviewRequest("plan", "medium", digest(ctx.run.base_commit, plans), subject)


@node(NodeTraits(sees_reopened_tasks=True))
def review(ctx: NodeContext, state: State) -> Result[Literal["approved", "amend"]]:
    request = _request(ctx, in_order(_drafted(ctx, state["spec_round"]), "The plan"))
    resolution = ask(ctx, state, lambda tx: request)
    if resolution.status != "approved":
        note_guidance(ctx, state, resolution.words)
        return Result("amend")
    _create_tasks(ctx, resolution.review.subject.plan)
    return Result("approved")


def _carry_over(ctx: NodeContext) -> bool:
    """An earlier run's plan holds for as long as its source and its cases are unchanged."""
    if not ctx.run.builds_on:
        return False
    with ctx.db.read() as tx:
        earlier = tasks.of_run(tx, ctx.run.builds_on)
    files, plans = blobs(ctx.base), [task.plan for task in earlier]
    moved = any(
        task.inputs[path] != files.get(path) for task in earlier for path in [*task.plan.source, task.plan.cases]
    )
    if not plans or moved or _problems(ctx, plans):
        return False
    _create_tasks(ctx, plans)
    return True


def _create_tasks(ctx: NodeContext, plans: list[TaskPlan]) -> None:
    inputs = task_inputs(ctx.run.project, plans, blobs(ctx.base))
    with ctx.db.transaction() as tx:
        if not tasks.counts(tx, ctx.run.id):
            tasks.create(tx, ctx.run.id, plans, inputs)
            events.record(tx, ctx.run.id, "plan", f"The plan has {counted(len(plans), 'task')}.")
