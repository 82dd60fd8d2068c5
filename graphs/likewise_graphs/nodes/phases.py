"""The run's thread between planning and release: the pilot, the other tasks, and the end."""

from typing import Literal

from likewise.base.errors import BadInput, Conflict, Fault, Suspend
from likewise.base.text import counted
from likewise.base.values import digest
from likewise.infra.app_context import NodeTraits
from likewise.infra.postgres.database import Tx
from likewise.operations.figures import run_figures
from likewise.operations.report import summarise
from likewise.pull_requests.proposing import NothingLanded, propose
from likewise.reviews.review import Subject
from likewise.runs import findings, runs, schedule, tasks
from likewise.spec.claims import Answer
from likewise.threads import audit, events
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import FINISHED, State
from likewise_graphs.steps.asking import ReviewRequest, ask


@node(NodeTraits(sees_reopened_tasks=True))
def pilot(ctx: NodeContext, state: State) -> Result[Literal["no_pilot", "piloted"]]:
    size = ctx.config.plan.pilot
    with ctx.db.read() as tx:
        if not 0 < size < sum(tasks.counts(tx, ctx.run.id).values()):
            return Result("no_pilot")
    _await_tasks(ctx, size)
    return Result("piloted")


@node(NodeTraits(sees_reopened_tasks=True))
def work(ctx: NodeContext, state: State) -> Result[Literal["all_ended"]]:
    _await_tasks(ctx, None)
    return Result("all_ended", {"checked": 0})


def _await_tasks(ctx: NodeContext, limit: int | None) -> None:
    """The last task to end wakes this thread."""
    with ctx.db.transaction() as tx:
        schedule.release(tx, ctx.run.id, limit)
        waiting = schedule.has_unfinished(tx, ctx.run.id)
    if waiting:
        raise Suspend(None)


@node(NodeTraits(sees_reopened_tasks=True))
def review_pilot(ctx: NodeContext, state: State) -> Result[Literal["decided", "ask_again"]]:
    resolution = ask(ctx, state, lambda tx: _pilot_request(tx, ctx))
    with ctx.db.transaction() as tx:
        if resolution.status == "rejected":
            schedule.cancel_unstarted(tx, ctx.run.id)
        if resolution.decision and resolution.reply.guidance:
            question = "What should the remaining tasks learn from the pilot?"
            lesson = Answer(
                question=question, answer=resolution.reply.guidance, by=resolution.decision.actor, task="pilot"
            )
            if lesson not in findings.answers(tx, ctx.run.id):
                findings.add(tx, ctx.run.id, None, lesson)
    if resolution.status == "answered":
        return Result("ask_again")
    return Result("decided")


def _pilot_request(tx: Tx, ctx: NodeContext) -> ReviewRequest:
    waiting = tasks.counts(tx, ctx.run.id).get("waiting", 0)
    subject = Subject(
        title=f"The pilot of {counted(ctx.config.plan.pilot, 'task')} has ended",
        effect=f"The rest of the run starts: {counted(waiting, 'task')}. Rejecting cancels the rest.",
        reasons=summarise(run_figures(tx, ctx.run.id)),
    )
    return ReviewRequest("pilot", "medium", digest(ctx.run.id, subject, findings.answers(tx, ctx.run.id)), subject)


@node()
def finish(ctx: NodeContext, state: State) -> Result[Literal["reopened", "finished"]]:
    # A release may take days, and what was pushed meanwhile has had no final regression.
    if state["outcome"] == "promoted" and state["checked_on"] and ctx.branch.head() != state["checked_on"]:
        return Result("reopened")
    with ctx.db.transaction() as tx:
        runs.lock(tx, ctx.run.id)
        run = runs.get(tx, ctx.run.id)
        if run.outcome is None and schedule.has_unfinished(tx, run.id):
            return Result("reopened")
        counts = tasks.counts(tx, run.id)
        whole = state["outcome"] != "give_up" and set(counts) == {"done"}
        outcome = run.outcome or ("done" if whole else "partial")
        if run.outcome in (None, "cancelled"):  # otherwise this node is running again, for its pull request
            runs.set_outcome(tx, run.id, outcome)
            message = f"The run is {outcome}: {counts.get('done', 0)} of {sum(counts.values())} tasks are done."
            facts = {"status": outcome, "tasks": counts, "branch": run.branch}
            events.record(tx, run.id, "run_finished", message, facts)
    if ctx.config.pull_request.auto and outcome != "cancelled":
        _send_pull_request(ctx)
    return Result(FINISHED)


def _send_pull_request(ctx: NodeContext) -> None:
    try:
        propose(ctx.db, ctx.settings, ctx.run.id, audit.SYSTEM)
    except NothingLanded:
        pass
    except (BadInput, Conflict) as error:
        raise Fault("git_fault", f"The run's pull request was not sent. {error}") from None
