"""Taking traffic back. The wish is stored first; workers then keep trying until 0% is read back."""

from likewise.base.text import clean
from likewise.infra.postgres.database import Tx
from likewise.rollouts import rollouts
from likewise.rollouts.rollout import Rollout
from likewise.threads import audit, jobs

_WITHDRAWN = -1  # as settled_turn: no graph step is to learn from it


def request_rollback(tx: Tx, thread_id: str, by: str, reason: str) -> None:
    """For the thread itself, on its way to its rollout node. Does nothing where there is nothing to take back."""
    if release := rollouts.latest(tx, thread_id):
        take_back(tx, release.id, by, reason, untold=False)


def take_back(tx: Tx, rollout_id: str, by: str, reason: str, *, untold: bool, withdrawn: bool = False) -> Rollout:
    """`untold` has a worker steer the thread to the rollback. The built-in flag is off once this commits."""
    release = rollouts.lock(tx, rollout_id)
    if release.status not in ("waiting", "live", "promoted"):
        return release
    changes = (
        "status = 'rolling_back', target = 0, confirmed = false, change = change + 1, changed_at = now(), failures = 0,"
        " problem = NULL, check_at = now(), ended_at = NULL, rolled_back_by = %(by)s, reason = %(reason)s,"
        " untold = %(untold)s, withdrawn = %(withdrawn)s"
    )
    asked = rollouts.update(tx, release, changes, by=by, reason=clean(reason), untold=untold, withdrawn=withdrawn)
    assert asked, "the row is locked"
    ids = {"run_id": release.run_id, "thread_id": release.thread_id}
    detail = {"rollout": release.id, "flag": release.flag, "percent": release.percent, "withdrawn": withdrawn}
    audit.record(tx, by, "rollout.rollback_requested", **ids, reason=reason, detail=detail)
    if release.built_in or not release.holds:
        rollouts.confirm(tx, asked)
    jobs.defer(tx, "reconcile", release.id)
    return rollouts.get(tx, rollout_id)


def try_again(tx: Tx, release: Rollout) -> None:
    """Cut short the back-off of a rollback that is not confirmed."""
    rollouts.check_in(tx, release, 0)
    jobs.defer(tx, "reconcile", release.id)


def settle(tx: Tx, rollout_id: str, turn: int = _WITHDRAWN) -> None:
    """The thread knows of the rollback, and acts on it in this turn."""
    tx.execute(
        "UPDATE rollouts SET untold = false, settled_turn = coalesce(settled_turn, %s) WHERE id = %s",
        (turn, rollout_id),
    )


def mark_told(tx: Tx, rollout_id: str) -> bool:
    """False if the thread knew already."""
    return tx.execute("UPDATE rollouts SET untold = false WHERE id = %s AND untold", (rollout_id,)).rowcount > 0


def count_rollbacks(tx: Tx, thread_id: str) -> int:
    """A task that a run-wide rollback sent back has only a setback to show for it."""
    row = tx.execute(
        """
        SELECT greatest(
            (SELECT count(*) FROM rollouts
             WHERE thread_id = %(id)s AND status IN ('rolling_back', 'rolled_back') AND NOT withdrawn),
            (SELECT count(*) FROM setbacks WHERE thread_id = %(id)s AND setback ->> 'kind' = 'rollback')
        ) AS count
        """,
        {"id": thread_id},
    ).fetchone()
    return int(row["count"]) if row else 0


def by_tier(tx: Tx, run_id: str) -> dict[str, int]:
    rows = tx.execute(
        "SELECT coalesce(tier, 'high') AS tier, count(*) FROM rollouts"
        " WHERE run_id = %s AND status IN ('rolling_back', 'rolled_back') AND NOT withdrawn GROUP BY 1",
        (run_id,),
    )
    return {row["tier"]: row["count"] for row in rows}
