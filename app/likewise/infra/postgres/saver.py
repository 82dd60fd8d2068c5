"""LangGraph's Postgres checkpointer, fenced by the thread's lease."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from psycopg import Cursor
from psycopg.rows import DictRow
from psycopg_pool import ConnectionPool

from likewise.infra.postgres.database import Database, Tx

# State is JSON only, so no class may be revived from a checkpoint.
_STRICT = JsonPlusSerializer(allowed_msgpack_modules=None)


class FencedSaver(PostgresSaver):
    """One for each job: a saver's lock would otherwise make all jobs wait for each other."""

    def __init__(self, db: Database) -> None:
        super().__init__(cast("ConnectionPool[Tx]", db.pool), serde=_STRICT)
        self._db = db

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Cursor[DictRow]]:
        # The saver asks for a pipeline exactly when it writes.
        with self.lock, self._db.batch() if pipeline else self._db.read() as tx, tx.cursor(binary=True) as cursor:
            yield cursor


def saver_within(tx: Tx) -> PostgresSaver:
    """For a checkpoint that must commit together with rows of ours."""
    return PostgresSaver(tx, serde=_STRICT)
