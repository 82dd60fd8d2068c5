"""Pages about runs and tasks, with what on-call can do from them."""

from typing import Literal

from fastapi import Response

from likewise.base.errors import LikewiseError
from likewise.base.paging import MAX_LIMIT
from likewise.operations import browsing, reporting
from likewise.operations.stall_causes import REMEDIES
from likewise.operations.stall_listing import stall_groups, stalls_of
from likewise.reviews.inbox import Filters, list_reviews
from likewise.rollouts.controlling import list_rollouts
from likewise.runs.drift.acknowledging import acknowledge
from likewise.runs.tasks import TaskStatus
from likewise.web.console import drawing
from likewise.web.console.oncall_pages import act
from likewise.web.console.visits import TheVisit, page_router, redirect

router = page_router()

_MOST_DRAWN = 60
_MOST_CANARIES = 10


@router.get("/runs")
def runs_page(visit: TheVisit, after: str | None = None) -> Response:
    return visit.page("runs.html", runs=browsing.list_runs(visit.ctx, after, 25))


@router.api_route("/runs/{id}", methods=["GET", "POST"])
def run_page(id: str, visit: TheVisit, status: TaskStatus | Literal[""] = "", after: str | None = None) -> Response:
    ctx = visit.ctx
    run = browsing.current_run_view(ctx, id)
    error = _acted_on_run(visit, run.id)
    if visit.request.method == "POST" and not error:
        return redirect(f"/runs/{run.id}")
    first = browsing.list_tasks(ctx, run.id, limit=MAX_LIMIT).items
    drawable = len(first) <= _MOST_DRAWN and any(task.after for task in first)
    return visit.page(
        "run.html",
        error=error,
        run=run,
        figures=reporting.report(ctx, run.id),
        groups=stall_groups(ctx, run.id),
        reviews=list_reviews(ctx, Filters(status="open", run=run.id), limit=5).items,
        cells=first,
        graph=drawing.dependencies(first) if drawable else None,
        tasks=browsing.list_tasks(ctx, run.id, status or None, after, 50),
        status=status,
        rollouts=list_rollouts(ctx, thread_id=run.id),
        canaries=[
            (task, rollout)
            for task in browsing.list_tasks(ctx, run.id, "rolling_out", limit=_MOST_CANARIES).items
            for rollout in list_rollouts(ctx, thread_id=task.id)[-1:]
        ],
    )


@router.api_route("/tasks/{id}", methods=["GET", "POST"])
def task_page(id: str, visit: TheVisit, after: str | None = None) -> Response:
    ctx = visit.ctx
    task = browsing.task_detail(ctx, id)
    error = _acted(visit, task.id)
    if visit.request.method == "POST" and not error:
        return redirect(f"/tasks/{task.id}")
    history = browsing.history(ctx, task.id, limit=MAX_LIMIT).items
    outline = ctx.outline("task")
    return visit.page(
        "task.html",
        error=error,
        task=task,
        stalls=stalls_of(ctx, task.id),
        remedies=REMEDIES,
        graph=drawing.workflow(outline, history, task.node),
        spec_unsettled=outline.traits(task.node).spec_unsettled,
        history=history,
        events=browsing.task_events(ctx, task.id, after, 300),
        rollouts=list_rollouts(ctx, thread_id=task.id),
    )


def _acted_on_run(visit: TheVisit, run_id: str) -> LikewiseError | None:
    if visit.typed("action") != "acknowledge":
        return _acted(visit, run_id)
    try:
        acknowledge(visit.ctx, run_id, None, visit.caller.require("approver").name, visit.typed("drift"))
    except LikewiseError as error:
        return error
    return None


def _acted(visit: TheVisit, thread_id: str) -> LikewiseError | None:
    return act(visit, thread_id) if visit.request.method == "POST" else None
