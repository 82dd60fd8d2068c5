"""Live differences that wait for a worker to ask the old code about them. No step advances while there is one."""

from collections.abc import Sequence

from likewise.base.values import Value
from likewise.infra.postgres.database import Tx, as_json
from likewise.project.config import Config
from likewise.rollouts.observation import Observation
from likewise.threads import jobs

MOST_WAITING = 50_000  # for one rollout; any further difference counts as a mismatch
_RETRY_S = 10


class Unsettled(Value):
    id: int
    task: str
    observation: Observation


def obstacle(config: Config) -> str | None:
    """Why no live difference can be checked against this config's changes."""
    assert config.rollout
    if not config.rollout.takes_observations:
        return "health is read as counts, without the answers"
    if not config.rollout.keep_inputs:
        return "`keep_inputs` is false"
    if not config.verify.may_experiment:
        return "the harness reaches the network and is not `disposable`"
    return None


def has_changes(tx: Tx, run_id: str, task: str) -> bool:
    found = tx.execute(
        "SELECT 1 FROM attempts JOIN tasks ON tasks.id = task_id"
        " WHERE run_id = %s AND name = %s AND commit IS NOT NULL AND evidence -> 'changes' -> 0 IS NOT NULL",
        (run_id, task),
    )
    return found.rowcount > 0


def add(tx: Tx, rollout_id: str, differences: Sequence[tuple[str, Observation]]) -> None:
    """Each comes with the name of its task."""
    if not differences:
        return
    tx.cursor().executemany(
        "INSERT INTO unsettled_differences (rollout_id, task, observation) VALUES (%s, %s, %s)",
        [(rollout_id, task, as_json(seen)) for task, seen in differences],
    )
    jobs.defer(tx, "settle", job_key(rollout_id))


def job_key(rollout_id: str) -> str:
    """Not the rollout's id alone: jobs with one key take turns, and a rollback must wait for none of these."""
    return f"settle:{rollout_id}"


def count(tx: Tx, rollout_id: str) -> int:
    [row] = tx.execute("SELECT count(*) FROM unsettled_differences WHERE rollout_id = %s", (rollout_id,))
    return int(row["count"])


def oldest(tx: Tx, rollout_id: str, limit: int) -> list[Unsettled]:
    rows = tx.execute(
        "SELECT * FROM unsettled_differences WHERE rollout_id = %s ORDER BY id LIMIT %s", (rollout_id, limit)
    )
    return [Unsettled.model_validate(row) for row in rows]


def remove(tx: Tx, ids: Sequence[int]) -> int:
    return tx.execute("DELETE FROM unsettled_differences WHERE id = ANY(%s)", (list(ids),)).rowcount


def postpone(tx: Tx, rollout_id: str) -> None:
    tx.execute(
        "UPDATE unsettled_differences SET due_at = now() + make_interval(secs => %s) WHERE rollout_id = %s",
        (_RETRY_S, rollout_id),
    )


def due(tx: Tx) -> list[str]:
    rows = tx.execute("SELECT DISTINCT rollout_id FROM unsettled_differences WHERE due_at <= now()")
    return [row["rollout_id"] for row in rows]
