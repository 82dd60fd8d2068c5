"""A task's events as server-sent events. While it waits, a stream holds neither a connection nor a thread."""

import asyncio
import resource
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial

import psycopg
from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from likewise.access import tokens
from likewise.access.people import Caller
from likewise.base.errors import Unavailable
from likewise.infra.app_context import AppContext
from likewise.operations.browsing import news
from likewise.threads.following import Follower, Followers
from likewise.web.lanes import Busy, Lane

MEDIA_TYPE = "text/event-stream"
MAX_STREAMS = 2000

_KEEP_ALIVE_S = 15
_RETRY_S = 1
_READ_AGAIN = 20


@dataclass(frozen=True)
class _Cursor:
    """A worker and a person may both write to a trace, and commit out of order. So the last few are read again."""

    task_id: str
    token_id: str | None
    floor: int
    sent: frozenset[int] = frozenset()  # those above the floor

    @property
    def highest(self) -> int:
        return max(self.sent, default=self.floor)

    def past(self, ids: list[int]) -> "_Cursor":
        known = sorted({self.floor, *self.sent, *ids})
        floor, *sent = known[-_READ_AGAIN - 1 :]
        return _Cursor(self.task_id, self.token_id, floor, frozenset(sent))


@dataclass(frozen=True)
class _Reading:
    text: str
    cursor: _Cursor
    is_last: bool
    token_expires_at: datetime | None = None


def _read(cursor: _Cursor, ctx: AppContext) -> _Reading:
    found, ended = news(ctx, cursor.task_id, cursor.floor)
    expires_at = None
    if cursor.token_id:  # after the events, so that none is sent that came after a revocation
        with ctx.db.read() as tx:
            token = tokens.find(tx, cursor.token_id)
        if token is None or token.status != "active":
            return _Reading("", cursor, is_last=True)
        expires_at = token.expires_at
    fresh = [event for event in found if event.id not in cursor.sent]
    # A client resumes from the last `id:`, so that never goes back.
    text = "".join(f"id: {max(event.id, cursor.highest)}\ndata: {event.model_dump_json()}\n\n" for event in fresh)
    return _Reading(text, cursor.past([event.id for event in fresh]), ended and not fresh, expires_at)


class Streams:
    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self._under_way: dict[tuple[_Cursor, int], asyncio.Task[_Reading | None]] = {}

    @cached_property
    def followers(self) -> Followers:
        return Followers(str(self._lane.ctx.db.pool.conninfo))

    def open(self, ctx: AppContext, task_id: str, caller: Caller, after: int) -> Response:
        found, ended = news(ctx, task_id, after)
        if ended and not found:
            return Response(status_code=204)  # which tells an EventSource to stop reconnecting
        follower = Follower(task_id, caller.token_id, after)
        return _Stream(self, follower, self._messages(follower, caller))

    async def _messages(self, follower: Follower, caller: Caller) -> AsyncIterator[str]:
        cursor, expires_at = _Cursor(follower.thread_id, caller.token_id, follower.highest), caller.expires_at
        follower.woken.set()
        while (left_s := _seconds_until(expires_at)) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left_s, _KEEP_ALIVE_S)):
                    await follower.woken.wait()
            if not follower.woken.is_set():
                yield ": waiting\n\n"
                continue
            follower.woken.clear()
            reading = await self._shared_reading(cursor)
            if reading is None:
                yield ": waiting for the database\n\n"
                await asyncio.sleep(_RETRY_S)
                follower.woken.set()
                continue
            if reading.is_last:
                return
            cursor, expires_at = reading.cursor, caller.expires_at or reading.token_expires_at
            follower.highest = cursor.highest
            if reading.text:
                follower.woken.set()  # there may be more than one page
                yield reading.text

    async def _shared_reading(self, cursor: _Cursor) -> _Reading | None:
        """Streams that are woken at the same place read once between them."""
        key = (cursor, self.followers.wakings)
        if key not in self._under_way:
            self._under_way[key] = asyncio.create_task(self._reading(cursor))
            self._under_way[key].add_done_callback(lambda _: self._under_way.pop(key))
        return await asyncio.shield(self._under_way[key])

    async def _reading(self, cursor: _Cursor) -> _Reading | None:
        try:
            return await self._lane.run(partial(_read, cursor))
        except (Unavailable, psycopg.OperationalError):
            return None


class _Stream(StreamingResponse):
    def __init__(self, streams: Streams, follower: Follower, messages: AsyncIterator[str]) -> None:
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(messages, media_type=MEDIA_TYPE, headers=headers)
        self._streams = streams
        self._follower = follower

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        followers, most = self._streams.followers, _most_streams()
        if len(followers) >= most:
            raise Busy(f"This server has {most:,} event streams open, and takes no more. Read the events as a list.")
        with followers.including(self._follower):
            await super().__call__(scope, receive, send)


def _most_streams() -> int:
    """Half of the sockets that the process may open are kept for everything else."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return MAX_STREAMS
    return min(MAX_STREAMS, files // 2)


def _seconds_until(moment: datetime | None) -> float:
    if moment is None:
        return float("inf")
    return (moment - datetime.now(UTC)).total_seconds()
