"""A request with a large body is answered away from the event loop, which parsing it would hold for seconds.

Most get a thread. Batches of observations get a process, because they come all day, and a thread that computes
slows every other.
"""

import asyncio
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any

from anyio.to_thread import run_sync
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likewise.base.errors import Unavailable
from likewise.web.gate import CALLER, is_for_api
from likewise.web.lanes import PLACED, Lanes, lane_name
from likewise.web.problems import problem_response

LARGE_BYTES = 16 * 2**10
HUGE_BYTES = 256 * 2**10  # parsing takes up to fifty times a body's size in memory, so few of these at a time

_PORTABLE = ("type", "method", "scheme", "path", "root_path", "query_string", "headers", CALLER)


class AnsweringProcess:
    """Starts at its first request, and again if it has died. It takes one at a time, and ends when its input does."""

    def __init__(self, command: Sequence[str], greeting: object) -> None:
        self._command = command
        self._greeting = greeting
        self._process: subprocess.Popen[bytes] | None = None

    def answer(self, scope: Scope, body: bytes) -> list[Message]:
        request = ({key: scope[key] for key in _PORTABLE if key in scope}, body)
        try:
            if self._process and self._process.poll() is None:
                return _exchange(self._process, request)
            self.close()
            # In a session of its own, so that Ctrl-C lets it finish its batch as the server finishes its requests.
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, start_new_session=True)
            return _exchange(self._process, self._greeting, request)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            raise Unavailable(
                "The process that reads large batches has stopped. Send the batch again: it counts once."
            ) from None

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


def _exchange(process: "subprocess.Popen[bytes]", *sent: object) -> list[Message]:
    assert process.stdin and process.stdout
    for value in sent:
        pickle.dump(value, process.stdin)
    process.stdin.flush()
    messages: list[Message] = pickle.load(process.stdout)
    return messages


def parents_greeting() -> Any:
    return pickle.load(sys.stdin.buffer)


def answer_parent(app: ASGIApp) -> None:
    with suppress(EOFError, BrokenPipeError):
        while True:
            scope, body = pickle.load(sys.stdin.buffer)
            pickle.dump(_answer(app, scope, body), sys.stdout.buffer)
            sys.stdout.buffer.flush()


class LargeBodies:
    """Stands behind the gate, which checks the token first, and limits the size."""

    def __init__(self, app: ASGIApp, lanes: Lanes, batches: AnsweringProcess) -> None:
        self._app = app
        self._lanes = lanes
        self._batches = batches

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        # A form is quicker to parse, and only its own route can give back what was typed if it is refused.
        most_here = LARGE_BYTES if is_for_api(scope) else HUGE_BYTES
        answer = None
        try:
            body = await Request(scope, receive).body()
            if len(body) > most_here:
                answer = await self._answer_elsewhere(scope, body)
        except ClientDisconnect:
            return
        except Exception as error:
            await problem_response(error)(scope, receive, send)
            return
        if answer is None:
            await self._app(scope, _giving(body, then=receive), send)
            return
        for message in answer:
            await send(message)

    async def _answer_elsewhere(self, scope: Scope, body: bytes) -> list[Message]:
        if lane_name(scope) == "observations":
            return await self._lanes["batches"].run(lambda _: self._batches.answer(scope, body))
        async with AsyncExitStack() as places:
            if len(body) > HUGE_BYTES:
                await places.enter_async_context(self._lanes["huge"].place())
            ctx = await places.enter_async_context(self._lanes.of(scope).place())
            return await run_sync(_answer, self._app, {**scope, PLACED: ctx}, body)


def _answer(app: ASGIApp, scope: Scope, body: bytes) -> list[Message]:
    """On an event loop of its own."""
    messages: list[Message] = []

    async def keep(message: Message) -> None:
        messages.append(message)

    async def call() -> None:
        await app(scope, _giving(body, then=asyncio.Future), keep)

    try:
        asyncio.run(call())
    except Exception:
        if not messages:  # otherwise the app has logged the error, and answered it with a problem
            raise
    return messages


def _giving(body: bytes, then: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        if unread:
            return unread.pop()
        return await then()

    return receive
