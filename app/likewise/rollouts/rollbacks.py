"""Taking traffic back. The request is stored first; workers then keep trying until 0% is read back."""

from likewise.base.text import clean
from likewise.infra.postgres.database import Tx
from likewise.rollouts import rollouts
from likewise.rollouts.rollout import Rollout
from likewise.threads import audit, jobs

_WITHDRAWN = -1  # a `settled_turn` that matches no turn, so that no graph step treats the rollback as a setback


def request_rollback(tx: Tx, thread_id: str, by: str, reason: str) -> None:
    """For the thread itself, on its way to its rollout node. Does nothing where there is nothing to take back."""
    if rollout := rollouts.latest(tx, thread_id):
        take_back(tx, rollout.id, by, reason, untold=False)


def take_back(tx: Tx, rollout_id: str, by: str, reason: str, *, untold: bool, withdrawn: bool = False) -> Rollout:
    """Ask for 0%. The built-in flag is off once this commits.

    `untold` means that the rollout's thread does not know yet, so the reconciler must give it the order.
    """
    rollout = rollouts.lock(tx, rollout_id)
    if rollout.status not in ("waiting", "live", "promoted"):
        return rollout
    changes = (
        "status = 'rolling_back', target = 0, confirmed = false, change = change + 1, changed_at = now(), failures = 0,"
        " problem = NULL, refused_at = NULL, check_at = now(), ended_at = NULL, rolled_back_by = %(by)s,"
        " reason = %(reason)s, untold = %(untold)s, withdrawn = %(withdrawn)s"
    )
    asked = rollouts.update(tx, rollout, changes, by=by, reason=clean(reason), untold=untold, withdrawn=withdrawn)
    assert asked, "the row is locked"
    ids = {"run_id": rollout.run_id, "thread_id": rollout.thread_id}
    detail = {"rollout": rollout.id, "flag": rollout.flag, "percent": rollout.percent, "withdrawn": withdrawn}
    audit.record(tx, by, "rollout.rollback_requested", **ids, reason=reason, detail=detail)
    if rollout.built_in or not rollout.holds:
        rollouts.confirm(tx, asked)
    jobs.defer(tx, "reconcile", rollout.id)
    return rollouts.get(tx, rollout_id)


def try_again(tx: Tx, rollout: Rollout) -> None:
    """Cut short the back-off of a rollback that is not confirmed."""
    rollouts.check_in(tx, rollout, 0)
    jobs.defer(tx, "reconcile", rollout.id)


def settle(tx: Tx, rollout_id: str, turn: int = _WITHDRAWN) -> None:
    """The thread knows of the rollback, and acts on it in this turn."""
    tx.execute(
        "UPDATE rollouts SET untold = false, settled_turn = coalesce(settled_turn, %s) WHERE id = %s",
        (turn, rollout_id),
    )


def mark_told(tx: Tx, rollout_id: str) -> bool:
    """False if the thread knew already."""
    return tx.execute("UPDATE rollouts SET untold = false WHERE id = %s AND untold", (rollout_id,)).rowcount > 0


def by_tier(tx: Tx, run_id: str) -> dict[str, int]:
    rows = tx.execute(
        "SELECT coalesce(tier, 'high') AS tier, count(*) FROM rollouts"
        " WHERE run_id = %s AND status IN ('rolling_back', 'rolled_back') AND NOT withdrawn GROUP BY 1",
        (run_id,),
    )
    return {row["tier"]: row["count"] for row in rows}
