"""Reviews. One is closed only while its row is locked and open, so it has one outcome."""

from collections.abc import Mapping

from likewise.base.errors import NotFound
from likewise.base.text import clean
from likewise.base.values import Tier
from likewise.infra.postgres.database import Tx, as_json, new_id
from likewise.reviews.review import Review, ReviewStatus, Subject
from likewise.reviews.review_kinds import ReviewKind
from likewise.threads import audit, events, threads


def create(
    tx: Tx, thread_id: str, turn: int, *, kind: ReviewKind, tier: Tier, digest: str, needs: int, subject: Subject
) -> Review:
    row = tx.execute(
        """
        INSERT INTO reviews (id, run_id, thread_id, task_id, turn, kind, tier, digest, needs, subject)
        SELECT %s, run_id, id, CASE graph WHEN 'task' THEN id END, %s, %s, %s, %s, %s, %s FROM threads WHERE id = %s
        RETURNING *
        """,
        (new_id("review"), turn, kind, tier, digest, needs, as_json(subject), thread_id),
    ).fetchone()
    review = Review.model_validate(row)
    facts = {"review": review.id, "kind": kind, "tier": tier}
    events.record(tx, thread_id, "review_opened", f"Waiting for a person: {subject.title}", facts)
    return review


def get(tx: Tx, review_id: str, *, lock: bool = False) -> Review:
    locking = "FOR NO KEY UPDATE" if lock else ""
    row = tx.execute(f"SELECT * FROM reviews WHERE id = %s {locking}", (clean(review_id),)).fetchone()
    if row is None:
        raise NotFound(f"There is no review {review_id!r}. `likewise reviews` lists the open ones.")
    return Review.model_validate(row)


def at_turn(tx: Tx, thread_id: str, turn: int) -> Review | None:
    row = tx.execute("SELECT * FROM reviews WHERE thread_id = %s AND turn = %s", (thread_id, turn)).fetchone()
    if row is None:
        return None
    return Review.model_validate(row)


def of_thread(tx: Tx, thread_id: str) -> list[Review]:
    rows = tx.execute("SELECT * FROM reviews WHERE thread_id = %s ORDER BY turn", (thread_id,))
    return [Review.model_validate(row) for row in rows]


def close(tx: Tx, review: Review, status: ReviewStatus) -> None:
    """End an open review, whose row the caller has locked, and wake its thread."""
    tx.execute(
        "UPDATE reviews SET status = %s, closed_at = now() WHERE id = %s AND status = 'open'", (status, review.id)
    )
    threads.wake(tx, review.thread_id)


def void_pending(tx: Tx, thread_id: str) -> None:
    """A decision that the thread has yet to act on is void too."""
    tx.execute(
        "UPDATE reviews SET status = 'void', closed_at = coalesce(closed_at, now())"
        " WHERE thread_id = %s AND applied_at IS NULL AND status <> 'void'",
        (thread_id,),
    )


def mark_applied(tx: Tx, review_id: str) -> bool:
    """True the first time only."""
    return bool(
        tx.execute("UPDATE reviews SET applied_at = now() WHERE id = %s AND applied_at IS NULL", (review_id,)).rowcount
    )


def add_to_audit(
    tx: Tx, review: Review, actor: str, action: str, detail: Mapping[str, object], reason: str = ""
) -> None:
    audit.record(
        tx,
        actor,
        action,
        run_id=review.run_id,
        thread_id=review.thread_id,
        review_id=review.id,
        digest=review.digest,
        reason=reason,
        detail=detail,
    )
