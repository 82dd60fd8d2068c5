"""What each person said on a review."""

from datetime import datetime

from likewise.base.text import clean
from likewise.infra.postgres.database import Tx, as_json
from likewise.reviews.review import Decision


def add(tx: Tx, review_id: str, decision: Decision) -> None:
    reply = as_json(decision.reply) if decision.reply else None
    tx.execute(
        "INSERT INTO decisions (review_id, actor, action, digest, reason, target, reply, land_live_inputs)"
        " VALUES (%(review)s, %(actor)s, %(action)s, %(digest)s, %(reason)s, %(target)s, %(reply)s,"
        " %(land_live_inputs)s)",
        {**dict(decision), "review": review_id, "reason": clean(decision.reason), "reply": reply},
    )


def of_review(tx: Tx, review_id: str) -> list[Decision]:
    rows = tx.execute("SELECT * FROM decisions WHERE review_id = %s ORDER BY id", (review_id,))
    return [Decision.model_validate(row) for row in rows]


def approvers(tx: Tx, review_id: str) -> list[str]:
    return [decision.actor for decision in of_review(tx, review_id) if decision.action == "approve"]


def raised_run_budget_since(tx: Tx, run_id: str, since: datetime) -> bool:
    """Many tasks stop at one run's budget, and raising it on one review leaves the others open."""
    found = tx.execute(
        "SELECT 1 FROM decisions JOIN reviews ON reviews.id = review_id WHERE run_id = %s AND decisions.created_at > %s"
        " AND coalesce(reply #>> '{budget,run_tokens}', reply #>> '{budget,run_usd}') IS NOT NULL LIMIT 1",
        (run_id, since),
    )
    return found.rowcount > 0


def last_seen(tx: Tx, thread_id: str, before_seq: int) -> list[tuple[str, str]]:
    """Who decided on which earlier review of the thread, the latest first."""
    rows = tx.execute(
        "SELECT actor, review_id FROM decisions JOIN reviews ON reviews.id = review_id"
        " WHERE thread_id = %s AND seq < %s ORDER BY decisions.id DESC",
        (thread_id, before_seq),
    )
    return [(row["actor"], row["review_id"]) for row in rows]
