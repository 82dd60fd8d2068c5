"""Retention: drop the bulk of finished runs, and caches that nothing uses."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from likewise.base.errors import Unavailable
from likewise.base.values import Value
from likewise.infra.app_context import Backend
from likewise.infra.git.mirror import Mirror
from likewise.operations import retention, stale_caches
from likewise.threads import audit

# A command may be using a cache entry right now, and access times are only kept to the day.
_CACHE_KEPT = timedelta(days=1)


class Pruned(Value):
    dry_run: bool
    rows: dict[str, int]
    cache_entries: int
    cache_bytes: int


def prune(backend: Backend, actor: str, *, older_than: timedelta, dry_run: bool = False) -> Pruned:
    now = datetime.now(UTC)
    rows = _prune_rows(backend, now - older_than, dry_run)
    if any(rows.values()) and not dry_run:
        with backend.db.transaction() as tx:
            audit.record(tx, actor, "pruned", detail={"before": (now - older_than).isoformat(), "rows": rows})
    sizes = _prune_caches(backend, now - max(older_than, _CACHE_KEPT), dry_run)
    return Pruned(dry_run=dry_run, rows=rows, cache_entries=len(sizes), cache_bytes=sum(sizes))


def _prune_rows(backend: Backend, before: datetime, dry_run: bool) -> dict[str, int]:
    rows, after = Counter(dict.fromkeys(retention.KINDS, 0)), ""
    while True:
        with backend.db.transaction() as tx:
            if not (threads := retention.lock_finished(tx, before, after)):
                return dict(rows)
            rows.update(retention.remove(tx, threads, dry_run=dry_run))
        after = threads[-1]


def _prune_caches(backend: Backend, before: datetime, dry_run: bool) -> list[int]:
    cache, sizes = backend.settings.cache, []
    with backend.db.read() as tx:
        in_use = {Mirror(cache, repo).folder for repo in retention.repos_in_use(tx)}
    try:
        for entry in stale_caches.stale_entries(cache, before.timestamp(), in_use):
            sizes.append(stale_caches.size(entry))
            if not dry_run:
                stale_caches.remove(entry)
    except OSError as error:
        raise Unavailable(
            f"{error.filename} cannot be removed: {error.strerror}. Prune as the workers' user."
        ) from None
    return sizes
