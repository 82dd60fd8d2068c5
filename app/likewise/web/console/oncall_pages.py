"""The page of stalls, and the page that asks before each of on-call's actions."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Query, Response

from likewise.base.errors import BadInput, Conflict, FaultCause, LikewiseError
from likewise.base.paging import position
from likewise.operations import progress, traffic_board
from likewise.operations.actions import confirming
from likewise.operations.actions.table import ACTIONS, ActionName, Intent
from likewise.operations.stall_causes import REMEDIES, Cause
from likewise.operations.stall_listing import first_of_each, stalled
from likewise.web.console.visits import TheVisit, Visit, page_router, redirect

router = page_router()

Sent = Annotated[int | None, Query(ge=0, lt=2**63)]  # the confirmation that led to this page


def oncall_page(visit: Visit, template: str, sent: int | None, **values: Any) -> Response:
    """With what the macros of oncall/parts.html need."""
    receipt = confirming.receipt(visit.ctx, sent)
    return visit.page(template, actions=ACTIONS, remedies=REMEDIES, receipt=receipt, **values)


@router.get("/stalled")
def stalled_page(
    visit: TheVisit, run: str | None = None, cause: Cause | None = None, after: str | None = None, sent: Sent = None
) -> Response:
    ctx, page = visit.ctx, None
    # Read first: a rollback that starts to fail between the two readings then shows twice, and is never missed.
    going_back = traffic_board.on_the_way_back(ctx, run or None)
    if cause:
        page = stalled(ctx, run_id=run, cause=cause, after=after)
        groups = [(group, page.items) for group in page.groups]
    else:
        groups = first_of_each(ctx, run, 5)
    if any(group.cause == "rollback_failed" for group, _ in groups):
        going_back = [state for state in going_back if not state.rollout.taken_back]
    return oncall_page(
        visit,
        "stalled.html",
        sent,
        now=progress.conditions(ctx),
        groups=groups,
        going_back=going_back,
        page=page,
        run=run,
        cause=cause,
    )


@router.api_route("/confirm", methods=["GET", "POST"])
def confirm_page(visit: TheVisit, action: ActionName, on: str = "", cause: FaultCause | None = None) -> Response:
    actor = visit.caller.require("oncall").name
    intent = Intent(action, on, cause)
    error: LikewiseError | None = None
    if visit.request.method == "POST":
        try:
            number = position(visit.typed("number"))
            done = confirming.carry_out(visit.ctx, intent, number, visit.typed("digest"), actor, visit.typed("reason"))
        except (BadInput, Conflict) as refusal:
            error = refusal
        else:
            return redirect(_where_it_shows(intent, done.id))
    question, obstacle = None, None
    try:
        question = confirming.ask(visit.ctx, intent)
    except Conflict as refusal:
        obstacle = str(refusal)
    return oncall_page(
        visit,
        "confirm.html",
        None,
        error=error,
        error_beside=isinstance(error, BadInput) or question is None,
        lacks_reason=isinstance(error, BadInput),
        intent=intent,
        question=question,
        obstacle=obstacle,
        back=_where_it_shows(intent, None),
    )


def _where_it_shows(intent: Intent, sent: int | None) -> str:
    aim = ACTIONS[intent.action].aim
    query: dict[str, object] = {}
    if aim == "all":
        path = "/live"
    elif aim == "cause":
        path, query["run"] = "/stalled", intent.on
    elif intent.on.startswith("run_"):
        path = f"/runs/{intent.on}"
    else:
        path = f"/tasks/{intent.on}"
    query["sent"] = sent
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}".removesuffix("?")
