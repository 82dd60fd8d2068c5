"""Routes for runs."""

from typing import Annotated

from fastapi import Header, Query, Response

from likewise.access.people import check_name
from likewise.base.paging import DEFAULT_LIMIT, Page
from likewise.operations import browsing, reporting
from likewise.operations.browsing import EventView, RunView, TaskView
from likewise.project.config import CONFIG_NAME
from likewise.pull_requests import proposing
from likewise.pull_requests.proposing import PullRequest, PullRequestText
from likewise.runs import staleness, starting
from likewise.runs.drift import acknowledging
from likewise.runs.drift.drift import Drift
from likewise.runs.staleness import StaleTask
from likewise.runs.tasks import TaskStatus
from likewise.web.auth import Approver, Orchestrator, Reader, TheContext
from likewise.web.bodies import After, Body, Limit, Name, Text, api_router

router = api_router("runs")


class NewRunBody(Body):
    repo: Name
    ref: Name | None = None
    config: Name | None = None
    on_behalf_of: Name | None = None
    builds_on: Name | None = None


class AcknowledgeBody(Body):
    digest: Name
    task: Name | None = None
    reason: Text = ""


class Toml(Response):
    media_type = "application/toml"


@router.post("/v1/runs", status_code=201)
def start_run(
    body: NewRunBody,
    ctx: TheContext,
    caller: Orchestrator,
    response: Response,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255, pattern="^[ -~]+$")] = None,
) -> RunView:
    """The same `Idempotency-Key` with the same body gives the same run again."""
    request = starting.StartRequest(
        repo=body.repo,
        ref=body.ref or "HEAD",
        config=body.config or CONFIG_NAME,
        on_behalf_of=body.on_behalf_of and check_name(body.on_behalf_of),
        builds_on=body.builds_on,
    )
    run = starting.start_run(ctx, request, caller.name, idempotency_key=idempotency_key)
    response.headers["Location"] = f"/v1/runs/{run.id}"
    return browsing.run_view(ctx, run.id)


@router.get("/v1/runs")
def list_runs(ctx: TheContext, _: Reader, after: After = None, limit: Limit = DEFAULT_LIMIT) -> Page[RunView]:
    """Newest first."""
    return browsing.list_runs(ctx, after, limit)


@router.get("/v1/runs/{id}")
def get_run(id: str, ctx: TheContext, _: Reader) -> RunView:
    return browsing.current_run_view(ctx, id)


@router.get("/v1/runs/{id}/tasks")
def list_tasks(
    id: str,
    ctx: TheContext,
    _: Reader,
    status: TaskStatus | None = None,
    after: After = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[TaskView]:
    return browsing.list_tasks(ctx, id, status, after, limit)


@router.get("/v1/runs/{id}/events")
def list_run_events(
    id: str, ctx: TheContext, _: Reader, after: After = None, limit: Limit = DEFAULT_LIMIT
) -> Page[EventView]:
    """The events of the run and of all its tasks."""
    return browsing.run_events(ctx, id, after, limit)


@router.get("/v1/runs/{id}/stale")
def list_stale_tasks(
    id: str, ctx: TheContext, _: Reader, ref: Annotated[str, Query(min_length=1, max_length=2000)] = "HEAD"
) -> Page[StaleTask]:
    """The tasks and claims whose inputs have changed by `ref`. They all come on one page."""
    return Page(items=staleness.stale_tasks(ctx, id, ref), next=None)


@router.post("/v1/runs/{id}/acknowledge")
def acknowledge_drift(id: str, body: AcknowledgeBody, ctx: TheContext, caller: Approver) -> Drift:
    """Send the `drift.digest` of the run, or that of a task's review together with `task`."""
    return acknowledging.acknowledge(ctx, id, body.task, caller.name, body.digest, body.reason)


@router.get("/v1/runs/{id}/replay", response_class=Toml)
def get_replay(id: str, ctx: TheContext, _: Reader) -> Toml:
    """The model's replies, as a file for `LIKEWISE_REPLAY`."""
    return Toml(reporting.replay_file(ctx, id))


@router.get("/v1/runs/{id}/pull-request")
def get_pull_request_text(id: str, ctx: TheContext, _: Reader) -> PullRequestText:
    """What the run's pull request would say now. Nothing is sent."""
    return proposing.pull_request_text(ctx.db, id)


@router.post("/v1/runs/{id}/pull-request")
def send_pull_request(id: str, ctx: TheContext, caller: Orchestrator) -> PullRequest:
    """Open the run's one pull request, or bring it up to date. Safe to repeat."""
    return proposing.propose(ctx.db, ctx.settings, id, caller.name)
