"""Who may write for a thread. Leases come first in the order of locks, which infra/postgres/database.py gives."""

from collections.abc import Collection

from likewise.infra.postgres.database import Lease, Tx

# Serialises revoking a lease with `take_thread`, in the migrations. Otherwise a revocation would miss a lease that is
# not yet committed, and its worker would go on without having seen the order.
_LOCK = "pg_advisory_xact_lock(hashtext('lease'), hashtext(%(thread)s))"


def renew(tx: Tx, tokens: Collection[int], lease_s: float) -> set[int]:
    """Extend the leases. Returns the tokens of those that are still held."""
    rows = tx.execute(
        """
        WITH renewed AS (
            UPDATE leases SET expires_at = now() + make_interval(secs => %(lease)s)
            WHERE token IN (SELECT token FROM leases WHERE token = ANY(%(tokens)s) FOR UPDATE SKIP LOCKED)
        ) SELECT token FROM leases WHERE token = ANY(%(tokens)s)
        """,
        {"lease": lease_s, "tokens": list(tokens)},
    )
    return {row["token"] for row in rows}


def release(tx: Tx, lease: Lease) -> bool:
    return (
        tx.execute("DELETE FROM leases WHERE thread_id = %s AND token = %s", (lease.thread_id, lease.token)).rowcount
        > 0
    )


def revoke(tx: Tx, thread_id: str) -> None:
    """Fence off whoever drives the thread. Its worker notices, and kills the commands that it runs."""
    tx.execute(f"SELECT {_LOCK}", {"thread": thread_id})
    tx.execute("DELETE FROM leases WHERE thread_id = %s", (thread_id,))


def lock(tx: Tx, thread_ids: Collection[str]) -> None:
    """For a transaction that may revoke several: it must not wait for one of them while it holds a later lock."""
    for thread_id in sorted(thread_ids):
        tx.execute(f"SELECT {_LOCK}", {"thread": thread_id})
        tx.execute("SELECT 1 FROM leases WHERE thread_id = %s FOR UPDATE", (thread_id,))


def revoke_expired(tx: Tx) -> list[str]:
    rows = tx.execute(
        "DELETE FROM leases WHERE thread_id IN"
        " (SELECT thread_id FROM leases WHERE expires_at < now() FOR UPDATE SKIP LOCKED) RETURNING thread_id"
    )
    return sorted(row["thread_id"] for row in rows)


def terminate_frozen(tx: Tx, lease_s: float) -> None:
    """End the transactions of workers that stopped mid-write, whose locks would hold up their successors.

    Postgres's own idle timeouts do not fire after a pipeline.
    """
    tx.execute(
        """
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user AND application_name LIKE 'likewise-worker%%'
          AND wait_event_type = 'Client' AND xact_start < now() - make_interval(secs => %s)
        """,
        (lease_s,),
    )
