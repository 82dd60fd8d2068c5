"""Tasks that wait for a stalled task, directly or through others. Waiting for one that moves is no stall."""

from collections.abc import Iterator
from typing import Any

from likewise.infra.postgres.database import Tx
from likewise.operations.stall_causes import Stall
from likewise.operations.stalls import in_rollout, stall

_WINDOW = 1024

# A window of waiting tasks with all that they wait for. A task's dependencies come before it in `seq`.
_WITH_ANCESTORS = """
    WITH RECURSIVE waiting AS (
        SELECT id, seq, run_id, name, waits_for FROM tasks
        WHERE status = 'waiting' AND waits_for <> '{{}}' AND seq > %(after)s {only} ORDER BY seq LIMIT {window}
    ), family AS (
        SELECT * FROM waiting UNION
        SELECT parent.* FROM family, unnest(family.waits_for) AS needed,
            LATERAL (SELECT id, seq, run_id, name, waits_for FROM tasks WHERE id = needed LIMIT 1) AS parent
    )
    SELECT family.id AS thread, seq, run_id AS run, name, waits_for, family.id IN (SELECT id FROM waiting) AS asked,
           stuck.*, NULL AS detail, NULL AS retry_at
    FROM family LEFT JOIN LATERAL (
        SELECT own.*, (SELECT plan ->> 'owner' FROM tasks WHERE id = family.id) AS task_owner FROM (
            SELECT fault_cause AS cause, fault_since AS since, NULL AS review FROM threads
            WHERE id = family.id AND fault_cause IS NOT NULL UNION ALL
            SELECT stall_cause, created_at, id FROM reviews WHERE thread_id = family.id AND closed_at IS NULL
        ) AS own WHERE family.waits_for = '{{}}' LIMIT 1
    ) AS stuck ON true ORDER BY seq
"""


def tasks(
    tx: Tx, lease_s: float, *, run_id: str | None = None, task_id: str | None = None, after: int = 0
) -> Iterator[tuple[int, Stall]]:
    """In the order of the plan, each with its place in it. Reads on only as far as the caller does."""
    only = ""
    if run_id:
        only += "AND run_id = %(run)s "
    if task_id:
        only += "AND id = %(task)s"
    query = _WITH_ANCESTORS.format(only=only, window=_WINDOW)
    while True:
        rows = tx.execute(query, {"run": run_id, "task": task_id, "after": after}).fetchall()
        if not rows:
            return
        yield from _blocked(rows, in_rollout(tx, run_id, lease_s))
        asked = [row["seq"] for row in rows if row["asked"]]
        if len(asked) < _WINDOW:
            return
        after = asked[-1]


def _blocked(rows: list[dict[str, Any]], known: list[Stall]) -> Iterator[tuple[int, Stall]]:
    roots = {each.task: each for each in known}
    for row in rows:
        if row["cause"]:
            roots[row["thread"]] = stall(row)
            continue
        behind = [roots[needed] for needed in row["waits_for"] if needed in roots]
        if behind:
            root = roots[row["thread"]] = min(behind, key=lambda each: each.since)
            if row["asked"]:
                own = {"task": row["thread"], "name": row["name"], "cause": "dependency", "blocked_by": root.task}
                yield row["seq"], root.model_copy(update={**own, "detail": f"Waits for {root.name} ({root.cause})."})
