"""The connection pool, and transactions that a worker without its lease cannot commit.

A transaction takes its locks in this order, so that no two wait for each other:

1. Leases, a run's before its tasks'. A task stops another task only while it has the run's turn to land.
2. The run's row.
3. Rows of tasks and threads.
4. Rows of reviews and rollouts.
"""

import secrets
import select
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import psycopg
from psycopg.rows import DictRow, dict_row
from psycopg.types.json import Jsonb
from psycopg_pool import ConnectionPool, PoolTimeout
from pydantic import BaseModel

from likewise.base.errors import Superseded
from likewise.base.fault_points import fault_point
from likewise.base.text import clean
from likewise.infra.postgres.deadlines import CONNECT_S, MOMENT_S, Deadlines, Pulse, TimedConnection

Tx = psycopg.Connection[DictRow]

_RECONNECT_S = 1  # the pool then stops backing off, and whoever still waits makes it try afresh
_LEASE_LOST = "LW001"  # raised by hold_lease
_OUTAGES = (
    "08",
    "28",
    "3D",
    "53",
    "57",
    "58",
)  # SQLSTATE classes: connection, login, database, resources, shutdown, I/O


@dataclass(frozen=True)
class Lease:
    thread_id: str
    token: int


@dataclass(frozen=True)
class Database:
    """Keep a transaction short: never hold one across a model call, git or any other command."""

    pool: ConnectionPool[TimedConnection]
    deadlines: Deadlines
    pulse: Pulse
    lease: Lease | None = None

    def fenced(self, lease: Lease) -> "Database":
        return replace(self, lease=lease)

    @contextmanager
    def read(self) -> Iterator[Tx]:
        """Never for writes: each statement commits by itself, and no lease is checked."""
        with self._connection() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Tx]:
        """For readings that must agree with each other."""
        with self.read() as connection, connection.transaction():
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield connection

    @contextmanager
    def transaction(self, first: Callable[[Tx], None] | None = None) -> Iterator[Tx]:
        """`first` takes a lock that comes before this worker's own lease in the order."""
        with self._writing() as connection, connection.transaction():
            if first:
                first(connection)
            if self.lease:
                check_lease(connection, self.lease)
            yield connection

    @contextmanager
    def batch(self) -> Iterator[Tx]:
        """A transaction in one round trip, for writes whose row counts nobody reads. Fetching a row takes another.

        Only an error in Postgres undoes it. After an exception in Python, what was sent so far commits.
        """
        with self._writing() as connection, connection.pipeline():
            if self.lease:
                check_lease(connection, self.lease)
            yield connection

    @contextmanager
    def statement(self) -> Iterator[Tx]:
        """For a write that is one statement, and commits by itself. It cannot be fenced."""
        assert self.lease is None
        with self._writing() as connection:
            yield connection

    @contextmanager
    def _writing(self) -> Iterator[Tx]:
        try:
            with self._connection() as connection, fault_point("commit"):
                yield connection
        except psycopg.DatabaseError as error:
            if error.sqlstate == _LEASE_LOST:
                raise Superseded from None
            raise

    @contextmanager
    def _connection(self) -> Iterator[Tx]:
        connection = self._free_connection()
        try:
            connection.keep_to(self.deadlines, self.pulse)
            with connection:
                yield connection
        finally:
            self.pool.putconn(connection)

    def _free_connection(self) -> TimedConnection:
        deadline = time.monotonic() + self.deadlines.connection_s
        while time.monotonic() < deadline:
            with suppress(PoolTimeout):
                return self.pool.getconn(MOMENT_S)
            self.check_reach()
        raise PoolTimeout(f"no connection came free in {self.deadlines.connection_s:g} s")

    def check_reach(self) -> None:
        """For whoever is waiting for a turn: raises once there is no point in that. It never blocks."""
        if self.pulse.unreachable_s() > self.deadlines.silence_s:
            raise psycopg.OperationalError(f"Postgres has been out of reach for {self.deadlines.silence_s:g} s")


def check_lease(tx: Tx, lease: Lease) -> None:
    tx.execute("SELECT hold_lease(%s, %s)", (lease.thread_id, lease.token))


def is_outage(error: Exception) -> bool:
    """Whether Postgres is out of reach or of resources. psycopg raises the same class for a statement that is wrong."""
    if not isinstance(error, psycopg.OperationalError):
        return False
    return error.sqlstate is None or error.sqlstate.startswith(_OUTAGES)


def may_be_closed(socket: int) -> bool:
    """Only an idle connection with something to read needs a ping: when the server ends one, it becomes readable."""
    watch = select.poll()
    watch.register(socket, select.POLLIN)
    return bool(watch.poll(0))


def _check_connection(connection: Tx) -> None:
    if may_be_closed(connection.fileno()):
        ConnectionPool.check_connection(connection)


def open_database(url: str, *, name: str, size: int, deadlines: Deadlines, pulse: Pulse | None = None) -> Database:
    """`name` shows in pg_stat_activity. Close with `database.pool.close()`."""
    pool = ConnectionPool(
        url,
        connection_class=TimedConnection,
        min_size=1,
        max_size=size,
        reconnect_timeout=_RECONNECT_S,
        check=_check_connection,
        kwargs={"autocommit": True, "row_factory": dict_row, "application_name": name, "connect_timeout": CONNECT_S},
        open=True,
    )
    return Database(pool, deadlines, pulse or Pulse(url))


def as_json(value: object) -> Jsonb:
    """A parameter for a jsonb column, with nothing in it that Postgres refuses."""
    return Jsonb(_storable(value))


def _storable(value: object) -> Any:
    if isinstance(value, BaseModel):
        return _storable(value.model_dump())
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {clean(str(key)): _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    if isinstance(value, float) and value - value != 0:
        return str(value)
    return value


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(6)}"
