"""An order that cancels or reopens a task takes its traffic back at once, though its thread has yet to get a worker."""

from likewise.infra.postgres.database import Database, Tx
from likewise.rollouts import rollbacks
from likewise.rollouts.line import lineage
from likewise.rollouts.rollout import Rollout
from likewise.runs import runs, schedule
from likewise.threads import audit, threads

# Threads with an order that has yet to take traffic back. A rollback order follows a rollback, so it has none to take.
PENDING = "withdrawn_for < steered AND steering ->> 'action' <> 'rollback'"
_PER_POLL = 100


def withdraw(tx: Tx, thread_id: str, reason: str) -> Rollout | None:
    """Ask for 0% for the thread's code, if it has not been asked for. Gives the rollout that has or had the traffic."""
    [unheeded] = tx.execute(
        "SELECT min(given_at) AS since FROM orders JOIN threads ON id = thread_id"
        " WHERE id = %s AND number > withdrawn_for",
        (thread_id,),
    )
    tx.execute("UPDATE threads SET withdrawn_for = steered WHERE id = %s AND withdrawn_for < steered", (thread_id,))
    run = runs.get(tx, threads.get(tx, thread_id).run_id)
    policy = run.project.config.rollout
    if policy is None:
        return None
    rollout = lineage.rollout_of(tx, run.id if policy.scope == "run" else thread_id)
    if rollout is None or rollout.status == "replaced":
        return None
    rollout = rollbacks.take_back(tx, rollout.id, audit.SYSTEM, reason, untold=False, withdrawn=True)
    if since := unheeded["since"]:
        tx.execute("UPDATE rollouts SET ordered_at = least(ordered_at, %s) WHERE id = %s", (since, rollout.id))
    if rollout.withdrawn:
        rollbacks.settle(tx, rollout.id)
    return rollout


def reopen_rolled_back_dependencies(tx: Tx, run_id: str, task_id: str) -> None:
    """Before a task starts. A dependency's own thread hears of its rollback only once `set` has answered."""
    runs.lock(tx, run_id)
    rows = tx.execute(
        """
        SELECT needed.id FROM tasks AS own
        JOIN tasks AS needed ON needed.run_id = own.run_id
            AND needed.name IN (SELECT jsonb_array_elements_text(own.plan -> 'after')),
        LATERAL (SELECT * FROM rollouts WHERE thread_id = needed.id ORDER BY seq DESC LIMIT 1) AS latest
        WHERE own.id = %s AND own.status = 'waiting' AND needed.status = 'done'
          AND latest.status IN ('rolling_back', 'rolled_back') AND settled_turn IS NULL
        """,
        (task_id,),
    ).fetchall()
    for row in rows:
        schedule.reopen(tx, run_id, row["id"])


def follow_orders(db: Database) -> None:
    pending = f"SELECT id FROM threads WHERE {PENDING}"
    with db.read() as tx:
        found = [row["id"] for row in tx.execute(f"{pending} LIMIT %s", (_PER_POLL,))]
    for thread_id in found:
        with db.transaction() as tx:
            if tx.execute(f"{pending} AND id = %s FOR NO KEY UPDATE SKIP LOCKED", (thread_id,)).fetchone():
                order = threads.get(tx, thread_id).steering
                assert order
                withdraw(tx, thread_id, order.words)
