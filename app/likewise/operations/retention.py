"""What `likewise prune` removes from the database.

A finished thread keeps its last checkpoint, from which a rollback or a restart goes on. Specs, attempts, reviews,
model replies and the audit record are never touched.
"""

from datetime import datetime

from likewise.infra.postgres.database import Tx

_BATCH = 100
_LAST = "(SELECT max(checkpoint_id) FROM checkpoints AS last WHERE last.thread_id = old.thread_id)"
_BLOB_IN_USE = f"""EXISTS (
    SELECT 1 FROM checkpoints AS kept WHERE kept.thread_id = old.thread_id AND kept.checkpoint_id = {_LAST}
    AND kept.checkpoint -> 'channel_versions' ->> old.channel = old.version)"""

# What people call it, the table, and which of a thread's rows go.
_REMOVABLE = (
    ("checkpoints", "checkpoints", f"checkpoint_id < {_LAST}"),
    ("checkpoints", "checkpoint_writes", f"checkpoint_id < {_LAST}"),
    ("checkpoints", "checkpoint_blobs", f"NOT {_BLOB_IN_USE}"),
    ("traces and prompts", "events", "true"),
    ("traces and prompts", "model_contexts", "true"),
    ("tool results", "tool_results", "true"),
)
KINDS = tuple(dict.fromkeys(kind for kind, _, _ in _REMOVABLE))


def lock_finished(tx: Tx, before: datetime, after: str) -> list[str]:
    """The next few threads that ended, as their run did, before `before`. The lock keeps them from being reopened."""
    rows = tx.execute(
        """
        SELECT threads.id FROM threads JOIN runs ON runs.id = run_id
        WHERE threads.id > %(after)s AND finished AND moved_at < %(before)s AND runs.finished_at < %(before)s
        ORDER BY threads.id LIMIT %(limit)s FOR NO KEY UPDATE OF threads SKIP LOCKED
        """,
        {"after": after, "before": before, "limit": _BATCH},
    )
    return [row["id"] for row in rows]


def remove(tx: Tx, thread_ids: list[str], *, dry_run: bool) -> dict[str, int]:
    """Rows of each kind."""
    removed = dict.fromkeys(KINDS, 0)
    for kind, table, which in _REMOVABLE:
        verb = "SELECT" if dry_run else "DELETE"
        query = f"{verb} FROM {table} AS old WHERE thread_id = ANY(%s) AND {which}"
        removed[kind] += tx.execute(query, (thread_ids,)).rowcount
    return removed


def repos_in_use(tx: Tx) -> list[str]:
    rows = tx.execute(
        "SELECT DISTINCT repo FROM runs WHERE EXISTS (SELECT 1 FROM threads WHERE run_id = runs.id AND NOT finished)"
    )
    return [row["repo"] for row in rows]
