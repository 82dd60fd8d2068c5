"""Pages about runs and tasks."""

from typing import Literal

from fastapi import Response

from likewise.base.errors import LikewiseError
from likewise.base.paging import MAX_LIMIT
from likewise.operations import browsing, progress, report, reporting, traffic_board
from likewise.operations.actions.table import offered
from likewise.operations.stall_listing import stall_groups, stalls_of
from likewise.reviews.inbox import Filters, list_reviews
from likewise.runs.drift.acknowledging import acknowledge
from likewise.runs.tasks import TaskStatus
from likewise.web.console import drawing
from likewise.web.console.oncall_pages import Sent, oncall_page
from likewise.web.console.visits import TheVisit, page_router, redirect

router = page_router()

_MOST_DRAWN = 60


@router.get("/runs")
def runs_page(visit: TheVisit, after: str | None = None) -> Response:
    runs, now = browsing.list_runs(visit.ctx, after, 25), progress.conditions(visit.ctx)
    statuses = progress.run_statuses(visit.ctx, now, runs.items)
    return oncall_page(visit, "runs.html", None, now=now, runs=runs, statuses=statuses)


@router.api_route("/runs/{id}", methods=["GET", "POST"])
def run_page(
    id: str,
    visit: TheVisit,
    status: TaskStatus | Literal[""] = "",
    after: str | None = None,
    before: str | None = None,
    sent: Sent = None,
) -> Response:
    ctx, error = visit.ctx, None
    run = browsing.current_run_view(ctx, id)
    if visit.request.method == "POST":
        approver = visit.caller.require("approver").name
        try:
            acknowledge(ctx, run.id, None, approver, visit.typed("drift"))
        except LikewiseError as refusal:
            error = refusal
        else:
            return redirect(f"/runs/{run.id}")
    first = browsing.list_tasks(ctx, run.id, limit=MAX_LIMIT).items
    drawable = len(first) <= _MOST_DRAWN and any(task.after for task in first)
    now, figures = progress.conditions(ctx), reporting.report(ctx, run.id)
    flags, releases = traffic_board.of_run(ctx, run.id), traffic_board.of_thread(ctx, run.id, None)
    shown_with_flags = {state.review for state in [*flags.shown, *(each.state for each in releases)]}
    reviews = list_reviews(ctx, Filters(status="open", run=run.id), limit=5).items
    return oncall_page(
        visit,
        "run.html",
        sent,
        error=error,
        now=now,
        run=run,
        statuses=progress.run_statuses(ctx, now, [run])[run.id],
        offered=offered(ctx, run.id),
        figures=figures,
        median_attempts=report.median_attempts(figures),
        attempt_rows=report.attempt_rows(figures),
        cost=report.cost,
        groups=stall_groups(ctx, run.id),
        reviews=[review for review in reviews if review.id not in shown_with_flags],
        cells=first,
        graph=drawing.dependencies(first) if drawable else None,
        tasks=browsing.list_tasks(ctx, run.id, status or None, after, 50),
        status=status,
        flags=flags,
        releases=releases,
        trace=browsing.latest_of_run(ctx, run.id, before, 50),
        before=before,
    )


@router.get("/tasks/{id}")
def task_page(id: str, visit: TheVisit, before: str | None = None, sent: Sent = None) -> Response:
    ctx = visit.ctx
    task = browsing.task_detail(ctx, id)
    history = browsing.history(ctx, task.id, limit=MAX_LIMIT).items
    return oncall_page(
        visit,
        "task.html",
        sent,
        now=progress.conditions(ctx),
        task=task,
        cost=report.cost,
        offered=offered(ctx, task.id),
        stalls=stalls_of(ctx, task.id),
        graph=drawing.workflow(ctx.outline("task"), history, task.node),
        history=history,
        trace=browsing.latest_of_task(ctx, task.id, before, 100),
        before=before,
        releases=traffic_board.of_thread(ctx, task.run, task.id),
    )
