"""LangGraph's Postgres checkpointer, fenced by the thread's lease."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import WRITES_IDX_MAP, ChannelVersions, Checkpoint, CheckpointMetadata, CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from psycopg import Cursor
from psycopg.rows import DictRow
from psycopg_pool import ConnectionPool

from likewise.infra.postgres.database import Database, Tx

# State is JSON only, so no class may be revived from a checkpoint.
_STRICT = JsonPlusSerializer(allowed_msgpack_modules=None)


class FencedSaver(PostgresSaver):
    """One for each job: a saver's lock would otherwise make all jobs wait for each other.

    `alongside` gets each checkpoint's values, and writes rows that commit with it.
    """

    def __init__(self, db: Database, alongside: Callable[[Tx, dict[str, Any]], None]) -> None:
        super().__init__(cast("ConnectionPool[Tx]", db.pool), serde=_STRICT)
        self._db = db
        self._alongside = alongside
        self._peeked: list[CheckpointTuple | None] = []

    def peek(self, config: RunnableConfig) -> CheckpointTuple | None:
        """The last checkpoint. The graph's own load, which comes next, gets the same one with no second query."""
        self._peeked = [super().get_tuple(config)]
        return self._peeked[0]

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if self._peeked:
            return self._peeked.pop()
        return super().get_tuple(config)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        with self._db.batch() as tx:
            stored = SaverWithin(tx).put(config, checkpoint, metadata, new_versions)
            self._alongside(tx, checkpoint["channel_values"])
        return stored

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        """Stores interrupts and errors only.

        LangGraph stores a node's result apart from the checkpoint for the sake of nodes that run beside it. Here there
        are none, and the checkpoint, which holds the same result, commits before anything else runs.
        """
        if any(channel in WRITES_IDX_MAP for channel, _ in writes):
            super().put_writes(config, writes, task_id, task_path)

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Cursor[DictRow]]:
        # The saver asks for a pipeline exactly when it writes.
        with self.lock, self._db.batch() if pipeline else self._db.read() as tx, tx.cursor(binary=True) as cursor:
            yield cursor


class SaverWithin(PostgresSaver):
    """For a checkpoint that must commit together with rows of ours."""

    def __init__(self, tx: Tx) -> None:
        super().__init__(tx, serde=_STRICT)
        self._tx = tx

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Cursor[DictRow]]:
        # The end of a pipeline of its own would commit the batch that it is in.
        with self._tx.cursor(binary=True) as cursor:
            yield cursor
