"""The threads that are stuck, read from the tables that the engine keeps anyway.

Every query walks one index in order and stops at a limit. Tasks that wait for stuck ones are in blocked.py.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

from likewise.base.errors import FaultCause
from likewise.base.text import shorten
from likewise.infra.postgres.database import Tx
from likewise.operations.stall_causes import MOST_COUNTED, REMEDIES, Cause, Stall, next_action
from likewise.rollouts import rollouts
from likewise.rollouts.rollout import manual_rollback

Position = tuple[datetime, str]  # since, and the thread's id


@dataclass(frozen=True)
class _Source:
    rows: str  # FROM and WHERE
    since: str
    detail: str
    thread: str = "id"
    run: str = "run_id"
    review: str = "NULL"
    retry_at: str = "NULL"

    def select(self, columns: str, run_id: str | None, also: str = "") -> str:
        in_run = f"AND {self.run} = %(run)s" if run_id else ""
        return f"SELECT {columns} FROM {self.rows} {in_run} {also} ORDER BY {self.since}, {self.thread}"


def _fault(cause: str) -> _Source:
    rows = f"threads WHERE fault_cause = '{cause}' AND NOT finished"
    return _Source(rows, "fault_since", "fault_message", retry_at="wake_at")


def _review(cause: str) -> _Source:
    rows = f"reviews WHERE status = 'open' AND stall_cause = '{cause}'"
    return _Source(rows, "created_at", "subject ->> 'title'", thread="thread_id", review="id")


# A promoted flag that has drifted, and that `set` fails to put right. Its thread has ended, so it shows no fault.
UNMENDED = "status = 'promoted' AND NOT confirmed AND failures > 0"

_FAILING_HOOKS = f"""(
    SELECT id, run_id, fault_since AS since, fault_message AS detail, wake_at AS retry_at FROM threads
    WHERE fault_cause = 'hook_fault' AND NOT finished
    UNION ALL
    SELECT thread_id, run_id, changed_at,
        format('The flag has moved to %%s%%%%, and cannot be put right. %%s', percent, problem), check_at
    FROM rollouts WHERE {UNMENDED}
) AS hooks WHERE true"""

# A canary is still looked at while a person is asked, so this says how it stands now and not what the review was told.
_LATEST_LOOK = """CASE
    WHEN tally ->> 'unreadable' <> '' THEN format('Its health cannot be read. %%s', tally ->> 'unreadable')
    WHEN coalesce((tally ->> 'samples')::numeric, 0) < (policy ->> 'min_samples')::numeric
        THEN format('It has too little data: %%s', steps.reason)
    ELSE format('It has its samples now, and waits for a person to let it go on. %%s', steps.reason) END"""

# Canaries that could not be judged: those with an open review, and those past `hold_s` that have none yet.
_STARVED_CANARIES = f"""(
    SELECT thread_id, run_id, created_at AS since, coalesce((
        SELECT {_LATEST_LOOK} FROM rollouts JOIN rollout_steps AS steps ON rollout_id = rollouts.id AND number = step
        WHERE rollouts.thread_id = reviews.thread_id AND rollouts.status = 'live'
    ), subject ->> 'title') AS detail, id AS review FROM reviews
    WHERE status = 'open' AND stall_cause = 'canary_no_data'
    UNION ALL
    SELECT thread_id, run_id, started_at + hold, {_LATEST_LOOK}, NULL
    FROM rollouts JOIN rollout_steps AS steps ON rollout_id = id AND number = step,
         make_interval(secs => (policy ->> 'hold_s')::float) AS hold
    WHERE status = 'live' AND confirmed AND started_at + hold <= now()
      AND (tally ->> 'unreadable' <> ''
           OR coalesce((tally ->> 'samples')::numeric, 0) < (policy ->> 'min_samples')::numeric)
      AND NOT EXISTS (SELECT 1 FROM reviews WHERE thread_id = rollouts.thread_id AND closed_at IS NULL)
) AS canaries WHERE true"""

_NO_WORKER = (
    "NOT EXISTS (SELECT 1 FROM procrastinate_workers WHERE last_heartbeat > now() - make_interval(secs => %(lease_s)s))"
)

# Threads that are due, and those that a worker has yet to tell of their rollback, which may have ended long ago.
_DUE = """(
    SELECT id, run_id, wake_at AS since, format('Ready to go on from %%s.', coalesce(node, 'the start')) AS detail
    FROM threads WHERE wake_at <= now() AND NOT finished AND id NOT IN (SELECT thread_id FROM leases)
    UNION ALL
    SELECT thread_id, run_id, changed_at, 'It was rolled back, and has yet to be sent back to its spec.' FROM rollouts
    WHERE untold AND confirmed AND NOT EXISTS (SELECT 1 FROM threads WHERE id = thread_id AND wake_at <= now())
) AS due"""

# A worker may have come to an order long after it was given.
_ZERO_DUE_SINCE = "least(changed_at, CASE WHEN status = 'rolling_back' THEN ordered_at END)"

_SOURCES: dict[str, _Source] = {
    **{cause: _fault(cause) for cause in get_args(FaultCause)},
    **{cause: _review(cause) for cause in ("review", "escalated", "budget")},
    "hook_fault": _Source(_FAILING_HOOKS, "since", "detail", retry_at="retry_at"),
    "canary_no_data": _Source(_STARVED_CANARIES, "since", "detail", thread="thread_id", review="review"),
    "rollback_failed": _Source(
        "rollouts WHERE NOT confirmed AND holds AND status IN ('rolling_back', 'rolled_back')"
        f" AND (failures > 0 OR {_ZERO_DUE_SINCE} < now() - interval '10 seconds' OR {_NO_WORKER})",
        _ZERO_DUE_SINCE,
        f"coalesce(problem, CASE WHEN {_NO_WORKER} THEN 'No worker is alive to call `set`.'"
        " ELSE '`set` or `get` has not answered yet.' END)",
        thread="thread_id",
        retry_at="check_at",
    ),
    "frozen": _Source(
        f"rollouts, freezes WHERE {rollouts.OPEN}",
        "greatest(freezes.since, created_at)",
        "format('Frozen by %%s: %%s', freezes.by, freezes.reason)",
        thread="thread_id",
    ),
    "flag_in_use": _Source(
        "rollouts WHERE status = 'waiting' AND problem IS NOT NULL AND NOT EXISTS (SELECT 1 FROM freezes)"
        " AND EXISTS (SELECT 1 FROM rollouts AS other WHERE other.slot = rollouts.slot AND other.holds"
        " AND (other.status IN ('live', 'rolling_back') OR NOT other.confirmed))",
        "created_at",
        "problem",
        thread="thread_id",
    ),
    "deploy_refused": _Source(
        "rollouts WHERE refused_at IS NOT NULL AND status = 'live' AND NOT EXISTS (SELECT 1 FROM freezes)",
        "refused_at",
        "problem",
        thread="thread_id",
    ),
    "run_paused": _Source("runs WHERE held IS NOT NULL AND outcome IS NULL", "held_at", "held", run="id"),
    "lost_lease": _Source(
        "leases JOIN threads ON id = thread_id WHERE expires_at < now()",
        "expires_at",
        "format('Worker %%s stopped answering at %%s.', worker, coalesce(node, 'the start'))",
    ),
    "no_worker": _Source(f"{_DUE} WHERE {_NO_WORKER}", "since", "detail"),
}


def counts(tx: Tx, run_id: str | None, lease_s: float) -> dict[str, int]:
    """How many threads each cause holds, counting to one past MOST_COUNTED."""
    each = (
        f"(SELECT count(*) FROM ({source.select('1', run_id)} LIMIT {MOST_COUNTED + 1}) AS found) AS {cause}"
        for cause, source in _SOURCES.items()
    )
    row = tx.execute(f"SELECT {', '.join(each)}", {"run": run_id, "lease_s": lease_s}).fetchone()
    return {cause: count for cause, count in (row or {}).items() if count}


def of_cause(
    tx: Tx, cause: Cause, run_id: str | None, lease_s: float, *, after: Position | None, limit: int
) -> list[Stall]:
    """Oldest first."""
    source = _SOURCES[cause]
    also = f"AND ({source.since}, {source.thread}) > (%(since)s, %(thread)s)" if after else ""
    since, thread = after or (None, None)
    values = {"run": run_id, "lease_s": lease_s, "since": since, "thread": thread}
    rows = tx.execute(f"{_described(cause, run_id, also, limit)} ORDER BY since, thread", values)
    return [_with_manual_rollback(tx, stall(row)) for row in rows.fetchall()]


def of_thread(tx: Tx, thread_id: str, run_id: str, lease_s: float) -> list[Stall]:
    """A paused run holds each of its threads."""
    each = []
    for cause, source in _SOURCES.items():
        wanted = "%(run)s" if cause == "run_paused" else "%(thread)s"
        each.append(_described(cause, None, f"AND {source.thread} = {wanted}", 1))
    rows = tx.execute(" UNION ALL ".join(each), {"thread": thread_id, "run": run_id, "lease_s": lease_s})
    found = [_with_manual_rollback(tx, stall(row)) for row in rows.fetchall()]
    return sorted(found, key=lambda each: list(REMEDIES).index(each.cause))


def in_rollout(tx: Tx, run_id: str | None, lease_s: float) -> list[Stall]:
    """The stalls of rollouts, which no fault or review of the thread shows. The most urgent come last."""
    causes = ("canary_no_data", "deploy_refused", "flag_in_use", "frozen", "rollback_failed")
    each = (_described(cause, run_id, "", MOST_COUNTED) for cause in causes)
    return [stall(row) for row in tx.execute(" UNION ALL ".join(each), {"run": run_id, "lease_s": lease_s})]


def _with_manual_rollback(tx: Tx, found: Stall) -> Stall:
    """A failed rollback also shows the project's own command, for running by hand."""
    if found.cause != "rollback_failed":
        return found
    rollout = rollouts.latest(tx, found.task or found.run)
    command = rollout and manual_rollback(rollout)
    if not command:
        return found
    return found.model_copy(update={"detail": f"By hand: `{command}`. {found.detail}"})


def _described(cause: str, run_id: str | None, also: str, limit: int) -> str:
    source = _SOURCES[cause]
    columns = (
        f"'{cause}' AS cause, {source.thread} AS thread, {source.run} AS run, {source.since} AS since,"
        f" {source.detail} AS detail, {source.review}::text AS review, {source.retry_at}::timestamptz AS retry_at"
    )
    return (
        f"SELECT found.*, name, task_owner FROM ({source.select(columns, run_id, also)} LIMIT {limit:d}) AS found"
        " LEFT JOIN LATERAL (SELECT name, plan ->> 'owner' AS task_owner FROM tasks WHERE id = thread LIMIT 1) AS task"
        " ON true"
    )


def stall(row: dict[str, Any]) -> Stall:
    cause = row["cause"]
    # Whoever the plan names for a task answers its questions. Broken infrastructure is always on-call's.
    owner = "oncall"
    if row["review"]:
        owner = row["task_owner"] or "approver"
    return Stall(
        task=None if row["thread"] == row["run"] else row["thread"],
        name=row["name"],
        run=row["run"],
        cause=cause,
        since=row["since"],
        owner=owner,
        detail=shorten(row["detail"] or "", 2000),
        next_action=next_action(cause, thread=row["thread"], run=row["run"], review=row["review"]),
        review=row["review"],
        retry_at=row["retry_at"],
    )
