"""A task's events as server-sent events. Between two polls, a stream holds neither a connection nor a thread."""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime

import psycopg
from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from likewise.access.people import Caller
from likewise.access.tokens import holder_of
from likewise.base.errors import LikewiseError
from likewise.infra.app_context import AppContext
from likewise.operations.browsing import EventView, news

MEDIA_TYPE = "text/event-stream"

_SHORTEST_WAIT_S = 0.1
_LONGEST_WAIT_S = 1
_KEEP_ALIVE_S = 15


def event_stream(ctx: AppContext, task_id: str, caller: Caller, after: int) -> Response:
    found, ended = news(ctx, task_id, after)
    if ended and not found:
        return Response(status_code=204)  # which tells an EventSource to stop reconnecting
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(_messages(ctx, task_id, caller, after), media_type=MEDIA_TYPE, headers=headers)


async def _messages(ctx: AppContext, task_id: str, caller: Caller, after: int) -> AsyncIterator[str]:
    wait_s, sent_at = _SHORTEST_WAIT_S, time.monotonic()
    while caller.expires_at is None or caller.expires_at > datetime.now(UTC):
        try:
            found, ended = await run_in_threadpool(_poll, ctx, task_id, caller, after)
        except (LikewiseError, psycopg.OperationalError):
            return  # the client reconnects from its last id, and is then told what is wrong
        if found:
            yield "".join(f"id: {event.id}\ndata: {event.model_dump_json()}\n\n" for event in found)
            after, wait_s, sent_at = found[-1].id, _SHORTEST_WAIT_S, time.monotonic()
            continue
        if ended:
            return
        if time.monotonic() - sent_at > _KEEP_ALIVE_S:
            yield ": waiting\n\n"
            sent_at = time.monotonic()
        await asyncio.sleep(wait_s)
        wait_s = min(wait_s * 1.5, _LONGEST_WAIT_S)


def _poll(ctx: AppContext, task_id: str, caller: Caller, after: int) -> tuple[list[EventView], bool]:
    found, ended = news(ctx, task_id, after)
    if found and caller.token_id:
        holder_of(ctx, caller.token_id)  # raises once the token has expired or been revoked
    return found, ended
