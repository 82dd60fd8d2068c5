"""`likewise prune`: drop the bulk of finished runs, and cache entries that nothing has used for a while."""

import shutil
import stat
import subprocess
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from likewise.base.errors import Unavailable
from likewise.base.values import Value
from likewise.infra.app_context import AppContext
from likewise.infra.git.mirror import Mirror
from likewise.infra.postgres.database import Tx
from likewise.threads import audit

# A command may be using a cache entry right now, and access times are only kept to the day.
_CACHE_KEPT = timedelta(days=1)


class Pruned(Value):
    dry_run: bool
    rows: dict[str, int]
    cache_entries: int
    cache_bytes: int


def prune(ctx: AppContext, actor: str, *, older_than: timedelta, dry_run: bool = False) -> Pruned:
    now = datetime.now(UTC)
    rows = _prune_rows(ctx, now - older_than, dry_run)
    if any(rows.values()) and not dry_run:
        with ctx.db.transaction() as tx:
            audit.record(tx, actor, "pruned", detail={"before": (now - older_than).isoformat(), "rows": rows})
    sizes = _prune_caches(ctx, now - max(older_than, _CACHE_KEPT), dry_run)
    return Pruned(dry_run=dry_run, rows=rows, cache_entries=len(sizes), cache_bytes=sum(sizes))


def _prune_rows(ctx: AppContext, before: datetime, dry_run: bool) -> dict[str, int]:
    rows, after = Counter(dict.fromkeys(KINDS, 0)), ""
    while True:
        with ctx.db.transaction() as tx:
            threads = _lock_finished(tx, before, after)
            if not threads:
                return dict(rows)
            rows.update(_remove_rows(tx, threads, dry_run=dry_run))
        after = threads[-1]


def _prune_caches(ctx: AppContext, before: datetime, dry_run: bool) -> list[int]:
    cache, sizes = ctx.settings.cache, []
    with ctx.db.read() as tx:
        in_use = {Mirror(cache, repo).folder for repo in _repos_in_use(tx)}
    try:
        for entry in _stale_entries(cache, before.timestamp(), in_use):
            sizes.append(_entry_size(entry))
            if not dry_run:
                _remove_entry(entry)
    except OSError as error:
        raise Unavailable(
            f"{error.filename} cannot be removed: {error.strerror}. Prune as the workers' user."
        ) from None
    return sizes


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


def _lock_finished(tx: Tx, before: datetime, after: str) -> list[str]:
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


def _remove_rows(tx: Tx, thread_ids: list[str], *, dry_run: bool) -> dict[str, int]:
    """Rows of each kind."""
    removed = dict.fromkeys(KINDS, 0)
    for kind, table, which in _REMOVABLE:
        verb = "SELECT" if dry_run else "DELETE"
        query = f"{verb} FROM {table} AS old WHERE thread_id = ANY(%s) AND {which}"
        removed[kind] += tx.execute(query, (thread_ids,)).rowcount
    return removed


def _repos_in_use(tx: Tx) -> list[str]:
    rows = tx.execute(
        "SELECT DISTINCT repo FROM runs WHERE EXISTS (SELECT 1 FROM threads WHERE run_id = runs.id AND NOT finished)"
    )
    return [row["repo"] for row in rows]


# Files that are touched whenever a folder's contents are used.
_MARKERS = ("*", "checkouts/*/*.lock", "git/objects/pack")


def _stale_entries(cache: Path, before: float, keep: Collection[Path]) -> Iterator[Path]:
    """The cache holds a folder for each kind of thing, with one entry for each thing."""
    for entry in sorted(cache.glob("*/*")):
        if entry not in keep and not entry.parent.is_symlink() and _last_use(entry) < before:
            yield entry


def _entry_size(entry: Path) -> int:
    size = _file_size(entry)
    if _is_folder(entry):
        size += sum(_file_size(path) for path in entry.rglob("*"))
    return size


def _remove_entry(entry: Path) -> None:
    if not _is_folder(entry):
        entry.unlink(missing_ok=True)
        return
    # Moved aside first, so that no worker finds half of it.
    aside = Path(tempfile.mkdtemp(dir=entry.parent, prefix="pruned-"))
    with suppress(FileNotFoundError):
        entry.rename(aside / entry.name)
    subprocess.run(["chmod", "-R", "u+rwX", str(aside)], capture_output=True)  # some tools leave read-only folders
    shutil.rmtree(aside)


def _last_use(entry: Path) -> float:
    inside = []
    if _is_folder(entry):
        inside = [path for marker in _MARKERS for path in entry.glob(marker)]
    try:
        seen = [path.lstat() for path in (entry, *inside)]
    except FileNotFoundError:  # it is changing under us
        return float("inf")
    # Listing a folder counts as reading it, so only a file's access time says anything.
    read_at = [each.st_atime for each in seen if stat.S_ISREG(each.st_mode)]
    written_at = [each.st_mtime for each in seen]
    return max(0, *read_at, *written_at)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _file_size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0
