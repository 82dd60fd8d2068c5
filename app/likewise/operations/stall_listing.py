"""What is stuck, why, and what to do about it."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from re import fullmatch

from likewise.base.paging import bad_cursor
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.operations import blocked, stalls
from likewise.operations.stall_causes import MOST_COUNTED, REMEDIES, Cause, Stall, StallGroup, StallPage, group
from likewise.runs import runs, tasks

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_ORDER = list(REMEDIES)


def stalled(
    ctx: AppContext,
    *,
    run_id: str | None = None,
    cause: Cause | None = None,
    after: str | None = None,
    limit: int = 100,
) -> StallPage:
    """One group for each cause, and a page of threads: the most urgent cause first, and the oldest within it."""
    lease_s = ctx.settings.lease_s
    with ctx.db.read() as tx:
        run_id = _checked_run(tx, run_id)
        groups = [each for each in _groups(tx, run_id, lease_s) if cause in (None, each.cause)]
        found = list(islice(_walk(tx, [each.cause for each in groups], run_id, lease_s, after, limit + 1), limit + 1))
    return StallPage(
        items=[stall for _, stall in found[:limit]],
        next=found[limit - 1][0] if len(found) > limit else None,
        groups=groups,
    )


def stall_groups(ctx: AppContext, run_id: str | None = None) -> list[StallGroup]:
    with ctx.db.read() as tx:
        return _groups(tx, _checked_run(tx, run_id), ctx.settings.lease_s)


def first_of_each(ctx: AppContext, run_id: str | None, limit: int) -> list[tuple[StallGroup, list[Stall]]]:
    """Each group, with its first stalls."""
    lease_s = ctx.settings.lease_s
    with ctx.db.read() as tx:
        run_id = _checked_run(tx, run_id)
        found = []
        for each in _groups(tx, run_id, lease_s):
            first = islice(_walk(tx, [each.cause], run_id, lease_s, None, limit), limit)
            found.append((each, [stall for _, stall in first]))
        return found


def stalls_of(ctx: AppContext, thread_id: str) -> list[Stall]:
    """All that holds up one task, or a run's own thread. Empty if it is moving or finished."""
    with ctx.db.read() as tx:
        task = None
        if thread_id.startswith("run_"):
            run_id = runs.get(tx, thread_id).id
        else:
            task = tasks.get(tx, thread_id)
            run_id = task.run_id
        found = stalls.of_thread(tx, thread_id, run_id, ctx.settings.lease_s)
        if task and task.finished_at:
            return [stall for stall in found if stall.cause != "run_paused"]
        return found + [stall for _, stall in blocked.tasks(tx, ctx.settings.lease_s, task_id=thread_id)]


def _checked_run(tx: Tx, run_id: str | None) -> str | None:
    """An unknown run is an error, and not an empty list."""
    if not run_id:
        return None
    return runs.get(tx, run_id).id


def _groups(tx: Tx, run_id: str | None, lease_s: float) -> list[StallGroup]:
    counts = stalls.counts(tx, run_id, lease_s)
    groups = [
        group(oldest, counts[cause], run_id)
        for cause in _ORDER
        if cause in counts
        for oldest in stalls.of_cause(tx, cause, run_id, lease_s, after=None, limit=1)
    ]
    if not groups:  # no task can be waiting for a stalled one
        return []
    waiting = [stall for _, stall in islice(blocked.tasks(tx, lease_s, run_id=run_id), MOST_COUNTED + 1)]
    if waiting:
        oldest = min(waiting, key=lambda stall: stall.since)
        alike = all(stall.blocked_by == oldest.blocked_by for stall in waiting)
        groups.append(group(oldest, len(waiting), run_id, one_cure=alike))
    return groups


def _walk(
    tx: Tx, causes: list[Cause], run_id: str | None, lease_s: float, after: str | None, limit: int
) -> Iterator[tuple[str, Stall]]:
    """Each stall, with the cursor that resumes after it."""
    start, number, thread = _read_cursor(after) if after else (None, 0, "")
    for cause in causes:
        if start and _ORDER.index(cause) < _ORDER.index(start):
            continue
        if cause == "dependency":
            for seq, stall in blocked.tasks(tx, lease_s, run_id=run_id, after=number if cause == start else 0):
                yield f"{cause}.{seq}.{stall.task}", stall
        else:
            position = (_EPOCH + number * _TICK, thread) if cause == start else None
            for stall in stalls.of_cause(tx, cause, run_id, lease_s, after=position, limit=limit):
                yield f"{cause}.{(stall.since - _EPOCH) // _TICK}.{stall.task or stall.run}", stall


def _read_cursor(after: str) -> tuple[Cause, int, str]:
    parts = fullmatch(r"([a-z_]+)\.([0-9]{1,17})\.([a-z0-9_]{1,100})", after)
    for cause in _ORDER:
        if parts and parts[1] == cause:
            return cause, int(parts[2]), parts[3]
    raise bad_cursor()
