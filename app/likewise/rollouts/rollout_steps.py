"""What each step of a rollout has seen, and the latest decision on it."""

from collections.abc import Sequence

from likewise.base.text import clean
from likewise.infra.postgres.database import Tx, as_json
from likewise.rollouts.canary import CanaryDecision
from likewise.rollouts.health import Tally
from likewise.rollouts.rollout import Rollout, RolloutStep


def start(tx: Tx, rollout: Rollout) -> bool:
    """False if the step has started before."""
    added = tx.execute(
        "INSERT INTO rollout_steps (rollout_id, number, percent) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
        (rollout.id, rollout.step, rollout.target),
    )
    return added.rowcount > 0


def copy(tx: Tx, from_id: str, to_id: str) -> None:
    columns = "number, percent, started_at, waiting_since, looked_at, sampled_at, tally, action, reason"
    tx.execute(
        f"INSERT INTO rollout_steps (rollout_id, {columns}) SELECT %s, {columns} FROM rollout_steps"
        " WHERE rollout_id = %s",
        (to_id, from_id),
    )


def of_rollout(tx: Tx, rollout_id: str) -> list[RolloutStep]:
    return of_rollouts(tx, [rollout_id])[rollout_id]


def of_rollouts(tx: Tx, ids: Sequence[str]) -> dict[str, list[RolloutStep]]:
    found: dict[str, list[RolloutStep]] = {rollout_id: [] for rollout_id in ids}
    for row in tx.execute("SELECT * FROM rollout_steps WHERE rollout_id = ANY(%s) ORDER BY number", (list(ids),)):
        found[row["rollout_id"]].append(RolloutStep.model_validate(row))
    return found


def record(tx: Tx, rollout_id: str, number: int, tally: Tally, decision: CanaryDecision) -> None:
    tx.execute(
        "UPDATE rollout_steps SET tally = %s, action = %s, reason = %s, looked_at = now(),"
        " sampled_at = CASE WHEN %s > coalesce((tally ->> 'samples')::bigint, 0) THEN now() ELSE sampled_at END"
        " WHERE rollout_id = %s AND number = %s",
        (as_json(tally), decision.action, clean(decision.reason), tally.samples, rollout_id, number),
    )


def wait_afresh(tx: Tx, rollout: Rollout) -> None:
    tx.execute(
        "UPDATE rollout_steps SET waiting_since = now() WHERE rollout_id = %s AND number = %s",
        (rollout.id, rollout.step),
    )
