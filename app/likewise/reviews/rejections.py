"""Whether people have already rejected the very work that a review shows."""

from likewise.base.values import Value
from likewise.infra.postgres.database import Tx
from likewise.reviews.review import Review


class Rejection(Value):
    review_id: str
    actor: str
    reason: str


# A release's digest also covers cases and waivers, so the same code can come back under another one.
_OF_SAME_WORK = """
    WITH namesakes AS MATERIALIZED (
        SELECT tasks.id FROM tasks own_task
        JOIN runs own_run ON own_run.id = own_task.run_id
        JOIN runs ON (runs.repo, runs.folder) = (own_run.repo, own_run.folder)
            AND runs.project ->> 'config_name' = own_run.project ->> 'config_name'
        JOIN tasks ON tasks.run_id = runs.id AND tasks.name = own_task.name
        WHERE own_task.id = %(thread)s
    )
    SELECT review_id, actor, reason FROM reviews JOIN decisions ON review_id = reviews.id AND action = 'reject'
    WHERE thread_id = ANY(ARRAY(SELECT id FROM namesakes) || %(thread)s::text) AND seq < %(seq)s AND kind = %(kind)s
        AND (reviews.digest = %(digest)s OR kind = 'release' AND subject ->> 'commit' IS NULL AND (
            SELECT patch FROM attempts WHERE task_id = reviews.task_id AND number = (subject ->> 'attempt')::integer
        ) = (SELECT patch FROM attempts WHERE task_id = %(thread)s AND number = %(attempt)s))
    ORDER BY decisions.id
"""


def of_same_work(tx: Tx, review: Review) -> list[Rejection]:
    """Oldest first. Those of the task of this name in earlier runs of the same config count too."""
    names = {
        "thread": review.thread_id,
        "seq": review.seq,
        "kind": review.kind,
        "digest": review.digest,
        "attempt": None if review.subject.commit else review.subject.attempt,
    }
    return [Rejection.model_validate(row) for row in tx.execute(_OF_SAME_WORK, names)]
