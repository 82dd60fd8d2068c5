"""Each kind of request has its own lane, so that a crowd of one kind keeps no other waiting.

A request uses one thread and one connection at a time, and only while it has a place in its lane.
"""

import asyncio
import re
import sys
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from anyio.to_thread import run_sync
from starlette.types import Scope

from likewise.base.errors import Unavailable
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.deadlines import MOMENT_S, Deadlines

PLACED = "likewise.placed"  # in the scope of a request that has its place already: the lane's context

_SILENCE_S = 1.25  # with the moments before and after it, every caller has a 503 within the documented three seconds
_Result = TypeVar("_Result")


class Busy(Unavailable):
    code = "busy"


@dataclass(frozen=True)
class Capacity:
    what: str
    at_once: int
    waiting: int
    wait_s: float
    statement_s: float
    own_connections: bool = False  # one for each place; other lanes share a pool

    @property
    def deadlines(self) -> Deadlines:
        return Deadlines(connection_s=self.wait_s, statement_s=self.statement_s, silence_s=_SILENCE_S)


CAPACITIES = {
    "flags": Capacity("flag readings", 3, waiting=1000, wait_s=10, statement_s=2, own_connections=True),
    "orders": Capacity("on-call's orders", 4, waiting=1000, wait_s=30, statement_s=10, own_connections=True),
    "observations": Capacity("observations", 2, waiting=1000, wait_s=30, statement_s=10, own_connections=True),
    "batches": Capacity("large batches of observations", 1, waiting=64, wait_s=60, statement_s=10),
    "huge": Capacity("very large bodies", 2, waiting=64, wait_s=60, statement_s=20),
    "repositories": Capacity("requests that read a repository", 16, waiting=1000, wait_s=120, statement_s=60),
    "pull-requests": Capacity("pull requests", 2, waiting=16, wait_s=60, statement_s=20),
    "streams": Capacity("event streams", 2, waiting=2000, wait_s=30, statement_s=20),
    "other": Capacity("requests", 16, waiting=1000, wait_s=30, statement_s=20),
}
# The spare ones send files and exports, which need no place.
THREADS = sum(capacity.at_once for capacity in CAPACITIES.values()) + 200

_ROUTES = {
    # A load balancer that finds /readyz slow sends no more flag readings.
    "flags": r"POST /ofrep/.*|GET /readyz",
    "orders": r"POST /v1/(tasks|runs)/[^/]+/(retry|restart|cancel|rollback|pause|resume)"
    r"|POST /v1/(stalled/retry|freeze|freeze/lift)"
    r"|(GET|POST) /confirm",
    "observations": r"POST /v1/observations",
    # Reading a run looks for drift.
    "repositories": r"POST /v1/runs|POST /start|POST /v1/tasks/[^/]+/hand-in|GET (/v1)?/runs/[^/]+(/stale)?",
    "pull-requests": r"POST /v1/runs/[^/]+/pull-request",
}
_SLOW = ("repositories", "pull-requests")


def own_path(scope: Scope) -> str:
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    return path


def lane_name(scope: Scope) -> str:
    asked = f"{scope['method']} {own_path(scope)}"
    return next((name for name, pattern in _ROUTES.items() if re.fullmatch(pattern, asked, re.S)), "other")


class Lane:
    def __init__(self, ctx: AppContext, capacity: Capacity) -> None:
        self.ctx = ctx
        self._capacity = capacity
        self._places = asyncio.Semaphore(capacity.at_once)
        self._waiting = 0

    @asynccontextmanager
    async def place(self) -> AsyncIterator[AppContext]:
        if self._places.locked():
            await self._queue()
        else:
            await self._places.acquire()
        try:
            yield self.ctx
        finally:
            self._places.release()

    async def run(self, work: Callable[[AppContext], _Result]) -> _Result:
        async with self.place() as ctx:
            return await run_sync(work, ctx)

    async def _queue(self) -> None:
        """First come, first served. In an outage all give up together, and not one placeful after another."""
        if self._waiting >= self._capacity.waiting:
            raise self._busy(f"{self._waiting:,} more are waiting")
        deadline = time.monotonic() + self._capacity.wait_s
        turn = asyncio.ensure_future(self._places.acquire())
        self._waiting += 1
        try:
            await asyncio.wait([turn], timeout=MOMENT_S)
            while not turn.done():
                self.ctx.db.check_reach()
                if time.monotonic() > deadline:
                    raise self._busy(f"this one has waited {self._capacity.wait_s:g} s")
                await asyncio.wait([turn], timeout=MOMENT_S)
        except BaseException:
            if turn.done() and not turn.cancelled():
                self._places.release()
            turn.cancel()
            raise
        finally:
            self._waiting -= 1

    def _busy(self, why: str) -> Busy:
        what, at_once = self._capacity.what, self._capacity.at_once
        return Busy(f"The server works on {what} {at_once} at a time, and {why}. Nothing was done. Try again shortly.")


class Lanes:
    def __init__(self, lanes: Mapping[str, Lane]) -> None:
        self._lanes = lanes

    @classmethod
    def unlimited(cls, ctx: AppContext) -> "Lanes":
        """Nobody ever waits in these, so any number of event loops may use them."""
        return cls({name: Lane(ctx, replace(each, at_once=sys.maxsize)) for name, each in CAPACITIES.items()})

    def __getitem__(self, name: str) -> Lane:
        return self._lanes[name]

    def of(self, scope: Scope) -> Lane:
        return self[lane_name(scope)]

    def for_token(self, scope: Scope) -> Lane:
        """The request's own lane, unless it would wait for another host there, and then again for its route."""
        name = lane_name(scope)
        if name in _SLOW:
            return self["other"]
        return self[name]
