"""Routes for on-call and for whoever owns a migration: stalls, steering, figures, audit and metrics."""

from typing import Annotated, Literal

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from pydantic import BaseModel, Field

from likewise.base.errors import FaultCause
from likewise.base.paging import DEFAULT_LIMIT, Page
from likewise.operations import audit_record, reporting, stall_listing, steering
from likewise.operations.audit_record import AuditQuery, AuditView
from likewise.operations.browsing import CancelledRun, RunView, TaskView, cancelled_run, run_view, task_view
from likewise.operations.metrics import metrics_text
from likewise.operations.report import Figures
from likewise.operations.stall_causes import Cause, StallPage
from likewise.web.auth import OnCall, Reader, TheContext
from likewise.web.bodies import After, Body, Limit, Name, Text, api_router

router = api_router("operations")

RunFilter = Annotated[str | None, Query(max_length=200, description="Only this run's.")]


class OrderBody(Body):
    reason: Text = Field(pattern=r"\S", description="For the audit record.")


class Restart(OrderBody):
    start: Literal["spec", "generate"] = Field(alias="from")


class CancelRun(OrderBody):
    take_back: bool = Field(default=False, description="Also roll back and revert the tasks that are done and live.")


class RetryCause(OrderBody):
    cause: FaultCause
    run: Name | None = None


class Retried(BaseModel):
    retried: int


@router.get("/v1/stalled")
def list_stalled(
    ctx: TheContext,
    _: Reader,
    run: RunFilter = None,
    cause: Cause | None = None,
    limit: Limit = DEFAULT_LIMIT,
    after: After = None,
) -> StallPage:
    """Each stuck thread, the most urgent cause first, and one group for each cause."""
    return stall_listing.stalled(ctx, run_id=run, cause=cause, after=after, limit=limit)


@router.post("/v1/stalled/retry")
def retry_cause(body: RetryCause, ctx: TheContext, caller: OnCall) -> Retried:
    """Retry every thread that is stalled by one cause."""
    run_id = run_view(ctx, body.run).id if body.run else None
    return Retried(retried=steering.retry_cause(ctx, body.cause, caller.name, body.reason, run_id))


@router.post("/v1/tasks/{id}/retry")
def retry_task(id: str, body: OrderBody, ctx: TheContext, caller: OnCall) -> TaskView:
    """Run the step that met a fault again. This spends none of the task's retries."""
    steering.retry_task(ctx, task_view(ctx, id).id, caller.name, body.reason)
    return task_view(ctx, id)


@router.post("/v1/tasks/{id}/cancel")
def cancel_task(id: str, body: OrderBody, ctx: TheContext, caller: OnCall) -> TaskView:
    """End the task's commands, take its traffic back, revert what it landed, and cancel the tasks that wait for it."""
    steering.cancel_task(ctx, id, caller.name, body.reason)
    return task_view(ctx, id)


@router.post("/v1/tasks/{id}/restart")
def restart_task(id: str, body: Restart, ctx: TheContext, caller: OnCall) -> TaskView:
    """Start again from the spec or from generating code. Open reviews become void."""
    steering.restart_task(ctx, id, caller.name, body.reason, body.start)
    return task_view(ctx, id)


@router.post("/v1/runs/{id}/retry")
def retry_run(id: str, body: OrderBody, ctx: TheContext, caller: OnCall) -> RunView:
    """Retry the run's own thread, which plans and runs the final regression."""
    steering.retry_task(ctx, run_view(ctx, id).id, caller.name, body.reason)
    return run_view(ctx, id)


@router.post("/v1/runs/{id}/cancel")
def cancel_run(id: str, body: CancelRun, ctx: TheContext, caller: OnCall) -> CancelledRun:
    """Cancel every unfinished task, and name the finished ones that stay live."""
    steering.cancel_run(ctx, id, caller.name, body.reason, take_back=body.take_back)
    return cancelled_run(ctx, id)


@router.post("/v1/runs/{id}/pause")
def pause_run(id: str, body: OrderBody, ctx: TheContext, caller: OnCall) -> RunView:
    """Stop each task after its current step. Rollbacks still happen."""
    steering.pause_run(ctx, id, caller.name, body.reason)
    return run_view(ctx, id)


@router.post("/v1/runs/{id}/resume")
def resume_run(id: str, body: OrderBody, ctx: TheContext, caller: OnCall) -> RunView:
    """Go on with a run that a person or the breaker paused."""
    steering.resume_run(ctx, id, caller.name, body.reason)
    return run_view(ctx, id)


@router.get("/v1/runs/{id}/report")
def get_report(id: str, ctx: TheContext, _: Reader) -> Figures:
    """The run's figures."""
    return reporting.report(ctx, id)


@router.get("/v1/audit", response_model=Page[AuditView], responses={200: {"content": {"text/csv": {}}}})
def list_audit(
    ctx: TheContext,
    _: Reader,
    run: RunFilter = None,
    task: Annotated[
        str | None, Query(max_length=200, description="Only those of the task with this id or name.")
    ] = None,
    format: Literal["json", "csv"] = "json",
    limit: Limit = DEFAULT_LIMIT,
    after: After = None,
) -> Page[AuditView] | Response:
    """Who did what, oldest first. CSV is not paged: it holds everything after `after`.

    The record of a run or a task includes the freezes that held it.
    """
    query = AuditQuery(run, task)
    if format == "csv":
        return StreamingResponse(audit_record.audit_csv(ctx, query, after), media_type="text/csv")
    return audit_record.audit_page(ctx, query, after, limit)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(ctx: TheContext, _: Reader) -> Response:
    """For Prometheus."""
    return Response(metrics_text(ctx), media_type="text/plain; version=0.0.4")
