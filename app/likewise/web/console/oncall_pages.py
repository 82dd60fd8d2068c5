"""The page of stalls, and on-call's actions."""

from collections.abc import Callable
from functools import partial

from fastapi import Response

from likewise.base.errors import BadInput, LikewiseError
from likewise.infra.app_context import AppContext
from likewise.operations import steering
from likewise.operations.stall_causes import Cause
from likewise.operations.stall_listing import stalled
from likewise.reviews.replies import is_blank
from likewise.rollouts import controlling
from likewise.web.console.visits import TheVisit, Visit, page_router, redirect

router = page_router()

# Each takes a task's or a run's id, or a cause, then who acts and why.
_ACTIONS: dict[str, Callable[[AppContext, str, str, str], object]] = {
    "retry": steering.retry_task,
    "retry_cause": steering.retry_cause,
    "restart_spec": partial(steering.restart_task, start="spec"),
    "restart_code": partial(steering.restart_task, start="generate"),
    "cancel_task": steering.cancel_task,
    "cancel_run": steering.cancel_run,
    "pause": steering.pause_run,
    "resume": steering.resume_run,
    "rollback": controlling.roll_back,
    "freeze": lambda ctx, _, actor, reason: controlling.set_freeze(ctx, actor, reason, True),
    "lift": lambda ctx, _, actor, reason: controlling.set_freeze(ctx, actor, reason, False),
}


def act(visit: Visit, target: str) -> LikewiseError | None:
    """Do what the pressed button says, or give the reason why not."""
    visit.caller.require("oncall")
    action, reason = _ACTIONS.get(visit.typed("action")), visit.typed("reason")
    if action is None or is_blank(reason):
        return BadInput("Give a reason, for the audit record, and press one of the buttons.")
    try:
        action(visit.ctx, target, visit.caller.name, reason)
    except LikewiseError as error:
        return error
    return None


@router.api_route("/stalled", methods=["GET", "POST"])
def stalled_page(
    visit: TheVisit, run: str | None = None, cause: Cause | None = None, after: str | None = None
) -> Response:
    error = None
    if visit.request.method == "POST":
        error = act(visit, visit.typed("cause"))
        if not error:
            return redirect("/stalled")
    page = stalled(visit.ctx, run_id=run, cause=cause, after=after, limit=100 if cause else 1)
    shown = {}
    for group in page.groups:
        if cause:
            shown[group.cause] = page.items
        else:
            shown[group.cause] = stalled(visit.ctx, run_id=run, cause=group.cause, limit=5).items
    freeze = controlling.get_freeze(visit.ctx)
    return visit.page("stalled.html", error=error, page=page, shown=shown, run=run, cause=cause, freeze=freeze)
