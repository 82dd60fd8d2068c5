"""Reads the state of any number of flags in a fixed number of queries."""

from collections.abc import Sequence

from likewise.infra.postgres.database import Tx
from likewise.rollouts import freezes, rollouts
from likewise.rollouts.line import lineage, withdrawals
from likewise.rollouts.line.flag_state import FlagState
from likewise.rollouts.rollout import LONGEST_CHECK_S, Rollout
from likewise.runs.runs import Run
from likewise.runs.tasks import Task
from likewise.threads import jobs
from likewise.threads.order import Order

# Orders that have yet to take traffic back, each with the threads whose rollout it may be.
_ORDERED = f"""(
    SELECT steering, threads.id, threads.run_id, reused_from FROM threads LEFT JOIN tasks USING (id)
    WHERE {withdrawals.PENDING}
) AS ordered"""
_ITS_THREADS = "(ordered.id, ordered.run_id, ordered.reused_from)"


def read(tx: Tx, found: Sequence[Rollout], lease_s: float) -> list[FlagState]:
    if not found:
        return []
    freeze = freezes.current(tx)
    rows = tx.execute(
        f"""
        SELECT rollouts.id,
            CASE WHEN status IN ('waiting', 'live')
                THEN coalesce(%s, held, fault_message, problem, steps.reason, 'It is due for a worker.') END AS holdup,
            (SELECT max(id) FROM reviews WHERE thread_id = rollouts.thread_id AND closed_at IS NULL
             AND rollouts.status IN ('waiting', 'live')) AS review,
            (SELECT steering FROM {_ORDERED} WHERE rollouts.thread_id IN {_ITS_THREADS} LIMIT 1) AS "order"
        FROM rollouts JOIN threads ON threads.id = thread_id JOIN runs ON runs.id = rollouts.run_id
        LEFT JOIN rollout_steps AS steps ON rollout_id = rollouts.id AND number = step WHERE rollouts.id = ANY(%s)
        """,
        (freeze and freeze.notice, [each.id for each in found]),
    )
    waits = {row["id"]: row for row in rows}
    given_up = [each.slot for each in found if not each.holds and each.status != "waiting"]
    holders = {each.slot: each for each in rollouts.select(tx, "holds AND slot = ANY(%(slots)s)", slots=given_up)}
    has_worker = jobs.live_workers(tx, lease_s) > 0
    watched_flags = rollouts.count_watched(tx, LONGEST_CHECK_S)
    states = []
    for rollout in found:
        successor = holders.get(rollout.slot)
        if rollout.holds or rollout.status == "waiting":
            successor = None
        row = waits[rollout.id]
        order = row["order"] and Order.model_validate(row["order"])
        states.append(FlagState(rollout, has_worker, watched_flags, row["holdup"], row["review"], order, successor))
    return states


def serving(tx: Tx, run: Run, task: Task | None) -> Rollout | None:
    """The latest rollout of the task's code: its own, its run's, or that of the earlier task which it reuses."""
    policy = run.project.config.rollout
    if policy is None:
        return None
    if task is None or policy.scope == "run":
        return rollouts.latest(tx, run.id)
    if own := rollouts.latest(tx, task.id):
        return own
    inherited = lineage.promoted_original(tx, task)
    if inherited and inherited.policy == policy:
        return inherited
    return None


def on_the_way_back(tx: Tx, run_id: str | None, limit: int) -> list[Rollout]:
    """Those that may have traffic, though 0% or an order that leads to it has been asked for."""
    where = f"""
        id IN (
            SELECT id FROM rollouts WHERE NOT confirmed AND status IN ('rolling_back', 'rolled_back') UNION ALL
            SELECT rollouts.id FROM {_ORDERED} JOIN rollouts ON thread_id IN {_ITS_THREADS}
            WHERE status IN ('live', 'promoted')
        ) AND holds AND run_id = coalesce(%(run)s, run_id) ORDER BY changed_at, seq LIMIT %(limit)s
    """
    return rollouts.select(tx, where, run=run_id, limit=limit)
