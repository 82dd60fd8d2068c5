"""The outbox, which a trigger on `events` fills with news, and the deliveries of that news to each address."""

from collections.abc import Sequence
from dataclasses import dataclass

from likewise.infra.postgres.database import Tx, as_json
from likewise.notifications.notices import Notice

BATCH = 500


@dataclass(frozen=True)
class Delivery:
    seq: int
    tries: int
    notice: Notice


def take_news(tx: Tx) -> list[Notice]:
    """Take the oldest notices out of the outbox. The caller must queue their deliveries in the same transaction."""
    rows = tx.execute(
        """
        WITH taken AS (
            DELETE FROM outbox
            WHERE seq = ANY(ARRAY(SELECT seq FROM outbox ORDER BY seq LIMIT %s FOR UPDATE SKIP LOCKED))
            RETURNING *
        )
        SELECT taken.id::text, kind, message, data, at, threads.run_id AS run, tasks.id AS task, tasks.name
        FROM taken JOIN threads ON threads.id = thread_id LEFT JOIN tasks ON tasks.id = thread_id ORDER BY taken.seq
        """,
        (BATCH,),
    )
    return [Notice.model_validate(row) for row in rows]


def address(tx: Tx, key: str, notices: Sequence[Notice]) -> None:
    tx.cursor().executemany(
        "INSERT INTO deliveries (address, notice) VALUES (%s, %s)",
        [(key, as_json(notice.model_dump(mode="json"))) for notice in notices],
    )


def has_due(tx: Tx, key: str) -> bool:
    found = tx.execute("SELECT 1 FROM deliveries WHERE address = %s AND due_at <= now() LIMIT 1", (key,))
    return found.fetchone() is not None


def claim(tx: Tx, key: str, limit: int, claim_s: float) -> list[Delivery]:
    rows = tx.execute(
        """
        UPDATE deliveries SET tries = tries + 1, due_at = now() + make_interval(secs => %s) WHERE seq = ANY(ARRAY(
            SELECT seq FROM deliveries WHERE address = %s AND due_at <= now()
            ORDER BY due_at, seq LIMIT %s FOR UPDATE SKIP LOCKED
        )) RETURNING seq, tries, notice
        """,
        (claim_s, key, limit),
    )
    claimed = [Delivery(row["seq"], row["tries"], Notice.model_validate(row["notice"])) for row in rows]
    return sorted(claimed, key=lambda delivery: delivery.seq)


def arrived(tx: Tx, deliveries: Sequence[Delivery]) -> None:
    tx.execute("DELETE FROM deliveries WHERE seq = ANY(%s)", ([delivery.seq for delivery in deliveries],))


def put_off(tx: Tx, deliveries: Sequence[Delivery], seconds: float) -> None:
    tx.execute(
        "UPDATE deliveries SET due_at = now() + make_interval(secs => %s) WHERE seq = ANY(%s)",
        (seconds, [delivery.seq for delivery in deliveries]),
    )


def expire(tx: Tx, *, news_s: float, deliveries_s: float) -> int:
    """Drop what is too old, and say how many deliveries were given up."""
    _drop_older(tx, "outbox", "at", news_s)
    return _drop_older(tx, "deliveries", "created_at", deliveries_s)


def _drop_older(tx: Tx, table: str, column: str, seconds: float) -> int:
    return tx.execute(
        f"DELETE FROM {table} WHERE seq = ANY(ARRAY(SELECT seq FROM {table}"
        f" WHERE {column} < now() - make_interval(secs => %s) ORDER BY {column} LIMIT %s FOR UPDATE SKIP LOCKED))",
        (seconds, BATCH),
    ).rowcount


def add_reminders(tx: Tx, every_s: float) -> None:
    """News of each open review that nobody has heard of for `every_s`. From the second time on it is overdue."""
    tx.execute(
        """
        WITH due AS (
            SELECT id, reminded_at IS NOT NULL AS overdue FROM reviews
            WHERE status = 'open' AND coalesce(reminded_at, created_at) <= now() - make_interval(secs => %s)
            ORDER BY coalesce(reminded_at, created_at) LIMIT %s FOR NO KEY UPDATE SKIP LOCKED
        ), reminded AS (
            UPDATE reviews SET reminded_at = now() FROM due WHERE reviews.id = due.id RETURNING reviews.*, overdue
        )
        INSERT INTO outbox (kind, thread_id, message, data)
        SELECT CASE WHEN overdue THEN 'review_overdue' ELSE 'review_reminder' END, thread_id,
               format('Waiting for a person since %%s UTC: %%s',
                      to_char(created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI'), subject ->> 'title'),
               jsonb_build_object('review', id, 'kind', kind, 'tier', tier)
        FROM reminded ORDER BY seq
        """,
        (every_s, BATCH),
    )
