"""A cap ends in a specific question to a person."""

from typing import Literal

from pydantic import TypeAdapter

from likewise.base.text import shorten
from likewise.base.values import digest
from likewise.infra.app_context import NodeTraits
from likewise.infra.postgres.database import Tx
from likewise.reviews.review import Subject, Trouble
from likewise.rollouts.rollbacks import request_rollback
from likewise.runs import runs, schedule, setbacks
from likewise.threads import audit, events
from likewise.threads.routing import BREAKER_TRIPS_AT, BREAKER_WINDOW
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.asking import Resolution, ReviewRequest, ask, drop_unrunnable
from likewise_graphs.steps.sending_back import fresh_caps, note_guidance

_TROUBLE = TypeAdapter[Trouble](Trouble)
_GIVE_UP = "Rejecting gives it up."
# For each trouble: what is asked, and what the person can do.
_ASKS: dict[Trouble, tuple[str, str]] = {
    "caps": (
        "{name} keeps failing: its requirement needs discussing",
        "Discuss the requirement with whoever knows the old code. Then give guidance, waive a difference or hand in "
        f"a commit. Approving tries again with fresh limits, and takes your reason as guidance. {_GIVE_UP}",
    ),
    "inconclusive": (
        "The cases of {name} prove nothing",
        "Add inputs for which the old code gives real answers, or mend the harness or rules and start a run that "
        f"builds on this one. Approving only runs the cases again: it never passes the task. {_GIVE_UP}",
    ),
    "model_stuck": (
        "The model gives nothing usable for {name}",
        f"Set a stronger model or give guidance. Approving tries again. {_GIVE_UP}",
    ),
    "budget": (
        "{name} has reached its budget",
        f"Answer with a higher budget, and the work goes on where it stopped. {_GIVE_UP}",
    ),
    "canary_no_data": (
        "The canary of {name} has too little data to judge",
        "Approving keeps waiting at this step: it does not promote. Rejecting rolls back.",
    ),
    "rolled_back": (
        "{name} was rolled back, and no task can be named as the cause",
        f"Restart the task at fault. Approving runs the final regression and asks for the release again. {_GIVE_UP}",
    ),
}
# By the node that reached the budget: the outcome that leads back to it.
_AFTER_BUDGET: dict[str, Literal["amend", "write", "verify_again"]] = {
    "build_spec": "amend",
    "generate": "write",
    "verify": "verify_again",
}


@node(NodeTraits(task_status=None, place=(3, 2.4), drawn=("give_up",)))
def escalate(
    ctx: NodeContext, state: State
) -> Result[Literal["start_over", "amend", "write", "verify_again", "roll_out", "give_up"]]:
    resolution = ask(ctx, state, lambda tx: _task_request(tx, ctx, state))
    if state["trouble"] == "canary_no_data":
        return _settle_canary(ctx, resolution)
    if resolution.status == "rejected":
        return Result("give_up", {"detail": shorten(resolution.words, 2000)})
    reply = resolution.reply
    drop_unrunnable(ctx, reply)
    if state["trouble"] == "budget":
        note_guidance(ctx, state, reply.guidance and resolution.words)
        return Result(_AFTER_BUDGET[state["stopped_at"]])
    note_guidance(ctx, state, resolution.words)
    if state["stopped_at"] == "baseline":
        return Result("start_over")
    excuses_differences = reply.waivers or reply.cannot_occur
    if excuses_differences and not reply.changes_spec and state["stopped_at"] == "verify":
        return Result("verify_again", fresh_caps(state))
    return Result("amend", fresh_caps(state))


@node()
def escalate_run(ctx: NodeContext, state: State) -> Result[Literal["amend", "reopened", "roll_out", "give_up"]]:
    resolution = ask(ctx, state, lambda tx: _request(tx, ctx, state, "this run"))
    if state["trouble"] == "canary_no_data":
        return _settle_canary(ctx, resolution)
    if resolution.status == "rejected":
        return Result("give_up")
    if state["stopped_at"] != "plan":
        return Result("reopened")
    note_guidance(ctx, state, resolution.words)
    return Result("amend", {"retries": 0})


def _settle_canary(ctx: NodeContext, resolution: Resolution) -> Result[Literal["roll_out"]]:
    if resolution.status == "rejected" and resolution.decision:
        with ctx.db.transaction() as tx:
            request_rollback(tx, ctx.thread.id, resolution.decision.actor, resolution.decision.reason)
    return Result("roll_out")


def _request(tx: Tx, ctx: NodeContext, state: State, name: str) -> ReviewRequest:
    trouble = _TROUBLE.validate_python(state["trouble"])
    title, effect = _ASKS[trouble]
    subject = Subject(
        title=title.replace("{name}", name),
        effect=effect,
        reasons=[state["detail"]],
        spec_version=state["spec_version"] or None,
        attempt=state["attempt"] or None,
        trouble=trouble,
        tried=[
            f"Attempt {setback.attempt}, spec {setback.spec_version} ({setback.kind}): {shorten(setback.text, 600)}"
            for setback in setbacks.of_thread(tx, ctx.thread.id)[-30:]
        ],
    )
    return ReviewRequest("escalation", "medium", digest(ctx.thread.id, state["turn"], subject), subject)


def _task_request(tx: Tx, ctx: NodeContext, state: State) -> ReviewRequest:
    if state["trouble"] != "canary_no_data":
        runs.lock(tx, ctx.run.id)
        schedule.note_result(tx, ctx.task.id, escalated=True)
        _check_breaker(tx, ctx.run.id)
    return _request(tx, ctx, state, ctx.task.name)


def _check_breaker(tx: Tx, run_id: str) -> None:
    recent = schedule.recent_results(tx, run_id, BREAKER_WINDOW)
    if sum(recent) < BREAKER_TRIPS_AT or runs.is_held(tx, run_id) or not schedule.has_unstarted(tx, run_id):
        return
    why = (
        f"{sum(recent)} of the last {len(recent)} tasks escalated. That usually means that the harness, the rules "
        "or the notes are at fault, so read those escalations before more is spent."
    )
    runs.hold(tx, run_id, why)
    events.record(tx, run_id, "run_paused", why)
    audit.record(tx, audit.SYSTEM, "run.breaker", run_id=run_id, reason=why)
