"""Bring a database up to this release. Any number of processes may try at once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg.rows import dict_row

from likewise.base.bundled import bundled
from likewise.base.errors import Unavailable
from likewise.infra.postgres.database import Tx
from likewise.infra.postgres.fitness import STANDBY, check_encoding, grant_advice

_LOCK = 0x4C494B45
# Ledger entries for the schemas that libraries own. A new version of either needs a new entry.
_CHECKPOINTER = "langgraph-checkpoint-postgres-3.2"
_QUEUE = "procrastinate-3.10"


def migrate(url: str) -> list[str]:
    """Give the names of the migrations that were applied."""
    files = {path.stem: path for path in sorted(bundled("migrations").glob("*.sql"))}
    known = [_CHECKPOINTER, _QUEUE, *files]
    with _connect(url) as connection, _refusals(connection):
        check_encoding(connection)
        if not _pending(connection, known):
            return []
        # A blocking wait would hold a snapshot, and deadlock with the saver's CREATE INDEX CONCURRENTLY.
        while not connection.execute("SELECT 1 WHERE pg_try_advisory_lock(%s)", (_LOCK,)).fetchone():
            time.sleep(0.1)
        connection.execute(
            "CREATE TABLE IF NOT EXISTS likewise_migrations"
            " (name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"
        )
        pending = _pending(connection, known)
        for name in pending:
            _apply(connection, name, files)
        return pending


@contextmanager
def _refusals(connection: Tx) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if isinstance(error, psycopg.errors.InsufficientPrivilege | psycopg.errors.InvalidSchemaName):
            cure = grant_advice(connection)
        elif isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            cure = STANDBY
        else:
            cure = "Give Likewise a database of its own, and try again: what was applied so far is kept."
        cause = str(error).strip().partition("\n")[0]
        raise Unavailable(f"Likewise's tables could not be set up: {cause}. {cure}") from None


def _connect(url: str) -> Tx:
    try:
        return psycopg.connect(url, autocommit=True, row_factory=dict_row, connect_timeout=10)
    except psycopg.OperationalError as error:
        raise Unavailable(
            f"Postgres cannot be reached: {str(error).strip()}\n"
            "Check LIKEWISE_DATABASE_URL, or unset it to use the embedded server."
        ) from None
    except psycopg.ProgrammingError:  # its text would repeat the password
        raise Unavailable("LIKEWISE_DATABASE_URL is not a URL such as postgresql://user:password@host/name.") from None


def _pending(connection: Tx, known: list[str]) -> list[str]:
    if not connection.execute("SELECT 1 WHERE to_regclass('likewise_migrations') IS NOT NULL").fetchone():
        return known
    applied = {row["name"] for row in connection.execute("SELECT name FROM likewise_migrations")}
    if unknown := sorted(applied.difference(known)):
        raise Unavailable(
            f"This database was upgraded by a newer Likewise (it has {', '.join(unknown)}). Upgrade Likewise here too.",
            code="database_newer",
        )
    return [name for name in known if name not in applied]


def _apply(connection: Tx, name: str, files: dict[str, Path]) -> None:
    if name == _CHECKPOINTER:  # keeps a ledger of its own, and cannot run in a transaction
        from langgraph.checkpoint.postgres import PostgresSaver

        PostgresSaver(connection).setup()
    with connection.transaction():
        if name == _QUEUE:
            from procrastinate.schema import SchemaManager

            connection.execute(SchemaManager.get_schema().encode())
        elif name in files:
            connection.execute(files[name].read_bytes())
        connection.execute("INSERT INTO likewise_migrations (name) VALUES (%s)", (name,))
