"""No statement waits for ever.

Postgres's own `statement_timeout` cannot fire while Postgres is frozen or cut off, and a short one would end honest
work. So the client keeps the time, and whoever has waited a moment asks whether Postgres still answers anyone at all.
"""

import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.rows import DictRow
from psycopg.waiting import Ready

MOMENT_S = 0.25  # how long anyone waits before asking after Postgres
CONNECT_S = 5

_FRESH_S = 0.4  # an answer this recent needs no probe
_RETRY_S = 0.1
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Deadlines:
    connection_s: float  # for a free connection
    statement_s: float  # for one statement, while Postgres answers others
    silence_s: float  # for a Postgres that answers nobody


class Pulse:
    """Whether Postgres answers. Any statement's answer counts, so a probe connects only when there has been none."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._probing = threading.Lock()
        self._heard_at = self._wanted_at = float("-inf")
        self._probed_since: float | None = None
        self._refused_at = float("-inf")

    def heard(self) -> None:
        self._heard_at = time.monotonic()

    def unreachable_s(self) -> float:
        """For how long Postgres has been asked in vain. Call this again and again while waiting: it never blocks."""
        now = self._wanted_at = time.monotonic()
        if now - self._heard_at > _FRESH_S and self._probing.acquire(blocking=False):
            self._probed_since = now
            threading.Thread(target=self._probe, name="pulse", daemon=True).start()
        return now - max(self._probed_since or now, self._heard_at)

    def silent_s(self) -> float:
        """A refusal breaks the silence: a server that takes no more connections still serves those that it has."""
        return min(self.unreachable_s(), time.monotonic() - self._refused_at)

    def _probe(self) -> None:
        try:
            while not self._answers() and time.monotonic() - self._wanted_at < 1:
                time.sleep(_RETRY_S)
        finally:
            self._probed_since = None
            self._probing.release()

    def _answers(self) -> bool:
        try:
            probe = TimedConnection.connect(
                self._url, autocommit=True, application_name="likewise-pulse", connect_timeout=CONNECT_S
            )
            with closing(probe):
                probe.keep_to(Deadlines(CONNECT_S, CONNECT_S, CONNECT_S), self)
                probe.execute("SELECT 1")  # a pooler takes connections without its server
        except (psycopg.errors.ConnectionTimeout, Overdue):
            return False
        except psycopg.Error:
            self._refused_at = time.monotonic()
            return False
        return True


class Overdue(psycopg.OperationalError):
    """As after any lost connection, the transaction is rolled back, unless its commit was already on the way."""


class TimedConnection(psycopg.Connection[DictRow]):
    _timing: tuple[Deadlines, Pulse] | None = None

    def keep_to(self, deadlines: Deadlines, pulse: Pulse) -> None:
        self._timing = (deadlines, pulse)

    def wait(self, gen: PQGen[_Result], *arguments: Any, **options: Any) -> _Result:
        """psycopg does all its waiting here."""
        if self._timing:
            gen = self._timed(gen, *self._timing)
        try:
            return super().wait(gen, *arguments, **options)
        except Overdue:
            self.pgconn.finish()
            raise

    def _timed(self, exchange: PQGen[_Result], deadlines: Deadlines, pulse: Pulse) -> PQGen[_Result]:
        moved_at, answered = time.monotonic(), False
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted  # comes back ten times a second, also when the socket is not ready
                if ready:
                    moved_at, answered = time.monotonic(), bool(ready & Ready.R)
                else:
                    self._check(time.monotonic() - moved_at, deadlines, pulse)
                wanted = exchange.send(ready)
        except StopIteration as end:
            if answered:
                pulse.heard()
            result: _Result = end.value
            return result

    def _check(self, waited_s: float, deadlines: Deadlines, pulse: Pulse) -> None:
        if waited_s > MOMENT_S and pulse.silent_s() > deadlines.silence_s:
            raise Overdue(f"Postgres has answered nobody for {deadlines.silence_s:g} s")
        if waited_s > deadlines.statement_s:
            with suppress(psycopg.Error):  # or it would go on working, or waiting for its lock, for nobody
                self.cancel_safe(timeout=MOMENT_S)
            raise Overdue(f"a statement had no answer for {deadlines.statement_s:g} s")
