"""Wake whoever follows a thread when there may be news. One connection listens for all, and only while there are any.

A notification says only "look": events are always read from their table, so a lost one delays and loses nothing.
"""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import psycopg

from likewise.infra.postgres.deadlines import CONNECT_S

logger = logging.getLogger(__name__)

_TICK_S = 0.2
_RENEW_S = 20
_COMMIT_S = 1  # a writer that found no follower just before the first one came has committed by then
_ANSWER_S = 5

_FOLLOW = """
    INSERT INTO followed_threads SELECT id, now() + interval '1 minute' FROM unnest(%s::text[]) AS id ORDER BY id
    ON CONFLICT (thread_id) DO UPDATE SET expires_at = excluded.expires_at
"""
_FORGET = """
    DELETE FROM followed_threads WHERE thread_id IN
        (SELECT thread_id FROM followed_threads WHERE expires_at < now() FOR UPDATE SKIP LOCKED)
"""
_HEADS = """
    SELECT id, finished, (SELECT coalesce(max(id), 0) FROM events WHERE thread_id = threads.id)
    FROM threads WHERE id = ANY(%s)
"""


@dataclass(eq=False)
class Follower:
    thread_id: str
    token_id: str | None  # a change to the token wakes it too
    highest: int  # of the events that it has
    woken: asyncio.Event = field(default_factory=asyncio.Event)


class Followers:
    def __init__(self, url: str) -> None:
        self.wakings = 0  # a read that began before this last rose may lack the news
        self._url = url
        self._all: set[Follower] = set()
        self._by_id: defaultdict[str, set[Follower]] = defaultdict(set)  # of a thread or a token
        self._newly_followed: set[str] = set()
        self._listener: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._all)

    @contextmanager
    def including(self, follower: Follower) -> Iterator[None]:
        ids = list(filter(None, [follower.thread_id, follower.token_id]))
        self._all.add(follower)
        for each in ids:
            self._by_id[each].add(follower)
        self._newly_followed.add(follower.thread_id)
        self.wakings += 1
        if self._listener is None or self._listener.done():
            self._listener = asyncio.create_task(self._keep_listening())
        try:
            yield
        finally:
            self._all.remove(follower)
            for each in ids:
                self._by_id[each].remove(follower)
                if not self._by_id[each]:
                    del self._by_id[each]

    def _wake(self, followers: Iterable[Follower]) -> None:
        for follower in followers:
            self.wakings += 1
            follower.woken.set()

    async def _keep_listening(self) -> None:
        while self._all:
            try:
                connection = await psycopg.AsyncConnection.connect(
                    self._url, autocommit=True, application_name="likewise-streams", connect_timeout=CONNECT_S
                )
                try:
                    await self._listen(connection)
                finally:
                    await connection.close()
            except (psycopg.Error, TimeoutError) as error:
                logger.warning("Event streams are waiting for the database: %s", str(error).strip() or "no answer")
                await asyncio.sleep(1)

    async def _listen(self, connection: psycopg.AsyncConnection[Any]) -> None:
        await _ask(connection, "LISTEN likewise_streams")
        self._wake(self._all)  # for whatever happened while nobody listened
        renew_at = 0.0
        second_looks = deque[tuple[float, set[str]]]()
        while self._all:
            followed, self._newly_followed = self._newly_followed, set()
            if time.monotonic() > renew_at:
                await _ask(connection, _FORGET)
                followed = {follower.thread_id for follower in self._all}
                renew_at = time.monotonic() + _RENEW_S
            if followed:
                await _ask(connection, _FOLLOW, list(followed))
                await self._wake_those_behind(connection, followed)
                second_looks.append((time.monotonic() + _COMMIT_S, followed))
            while second_looks and second_looks[0][0] < time.monotonic():
                await self._wake_those_behind(connection, second_looks.popleft()[1])
            async for notice in connection.notifies(timeout=_TICK_S):
                self._wake(self._by_id.get(notice.payload, ()))

    async def _wake_those_behind(self, connection: psycopg.AsyncConnection[Any], thread_ids: set[str]) -> None:
        heads = await _ask(connection, _HEADS, list(thread_ids))
        for thread_id, finished, highest in await heads.fetchall():
            self._wake(each for each in self._by_id.get(thread_id, ()) if finished or each.highest < highest)


async def _ask(connection: psycopg.AsyncConnection[Any], query: str, *values: object) -> psycopg.AsyncCursor[Any]:
    async with asyncio.timeout(_ANSWER_S):
        return await connection.execute(query, values or None)
