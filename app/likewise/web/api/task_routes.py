"""Routes for tasks."""

from typing import Annotated

from fastapi import Depends, Header, Query, Request, Response

from likewise.access.people import Caller
from likewise.base.paging import DEFAULT_LIMIT, Page, position
from likewise.base.values import Value
from likewise.infra.postgres.checkpoints import Checkpoint
from likewise.operations import browsing, reporting, steering
from likewise.operations.browsing import EventView, TaskDetail, TaskView
from likewise.operations.reporting import Patch
from likewise.runs import handover
from likewise.spec.brief_text import render_brief
from likewise.web.api.streaming import MEDIA_TYPE, Streams
from likewise.web.auth import Reader, TheContext, with_role
from likewise.web.bodies import After, Body, Limit, Name, Text, api_router

router = api_router("tasks")

_Engineer = Annotated[Caller, Depends(with_role("approver", "oncall"))]


class HandInBody(Body):
    commit: Name
    reason: Text = ""


class BriefText(Value):
    task: str
    text: str


class Download(Response):
    media_type = "application/octet-stream"


@router.get("/v1/tasks/{id}")
def get_task(id: str, ctx: TheContext, _: Reader) -> TaskDetail:
    return browsing.task_detail(ctx, id)


@router.get("/v1/tasks/{id}/events", response_model=Page[EventView], responses={200: {"content": {MEDIA_TYPE: {}}}})
def list_task_events(
    id: str,
    request: Request,
    ctx: TheContext,
    caller: Reader,
    after: After = None,
    limit: Limit = DEFAULT_LIMIT,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
    last_event_id: Annotated[str | None, Header(max_length=200)] = None,
) -> Page[EventView] | Response:
    """With `Accept: text/event-stream`, a stream that lasts until the task ends."""
    if MEDIA_TYPE in accept:
        streams: Streams = request.app.state.streams
        return streams.open(ctx, id, caller, position(last_event_id or after))
    return browsing.task_events(ctx, id, after, limit)


@router.get("/v1/tasks/{id}/history")
def list_checkpoints(
    id: str, ctx: TheContext, _: Reader, after: After = None, limit: Limit = DEFAULT_LIMIT
) -> Page[Checkpoint]:
    """Oldest first."""
    return browsing.history(ctx, id, after, limit)


@router.get("/v1/tasks/{id}/brief")
def get_brief(id: str, ctx: TheContext, _: Reader) -> BriefText:
    """All that someone needs to take the task over, as Markdown."""
    return BriefText(task=id, text=render_brief(handover.task_brief(ctx, id)))


@router.get("/v1/tasks/{id}/patch")
def get_patch(
    id: str, ctx: TheContext, _: Reader, attempt: Annotated[int | None, Query(ge=1, le=1_000_000)] = None
) -> Patch:
    """The last attempt's patch, unless another is named."""
    return reporting.patch_of(ctx, id, attempt)


@router.post("/v1/tasks/{id}/hand-in")
def hand_in(id: str, body: HandInBody, ctx: TheContext, caller: _Engineer) -> TaskView:
    """A commit that is in the run's repository goes through the same verification and review as any attempt."""
    steering.hand_in(ctx, id, caller.name, body.commit, body.reason)
    return browsing.task_view(ctx, id)


@router.get("/v1/attachments/{sha256}", response_class=Download, responses={200: {"content": {"image/*": {}}}})
def get_attachment(sha256: str, ctx: TheContext, _: Reader) -> Download:
    """A file that a harness attached to a case."""
    content, media_type = reporting.attachment(ctx, sha256)
    inert = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "default-src 'none'; sandbox"}
    return Download(content, headers=inert, media_type=media_type)
