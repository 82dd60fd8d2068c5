"""Where each run's pull request is. The host is the truth: this is what it last said."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from likewise.base.errors import Fault
from likewise.infra.postgres.database import Database, Tx

_LOCKS = 0x4C575052
_WAIT_S = 120


def url_of(tx: Tx, run_id: str) -> str | None:
    row = tx.execute("SELECT url FROM pull_requests WHERE run_id = %s", (run_id,)).fetchone()
    if row is None:
        return None
    return str(row["url"])


def note(tx: Tx, run_id: str, url: str) -> bool:
    """True if this pull request was not on record."""
    changed = tx.execute(
        "INSERT INTO pull_requests (run_id, url) VALUES (%s, %s)"
        " ON CONFLICT (run_id) DO UPDATE SET url = excluded.url WHERE pull_requests.url <> excluded.url",
        (run_id, url),
    )
    return changed.rowcount > 0


@contextmanager
def turn(db: Database, run_id: str) -> Iterator[Tx]:
    """One caller at a time for a run. The lock ends with the connection, so a crash holds nobody up."""
    deadline = time.monotonic() + _WAIT_S
    while time.monotonic() < deadline:
        with db.read() as tx:
            if tx.execute("SELECT 1 WHERE pg_try_advisory_lock(%s, hashtext(%s))", (_LOCKS, run_id)).fetchone():
                try:
                    yield tx
                finally:
                    tx.execute("SELECT pg_advisory_unlock(%s, hashtext(%s))", (_LOCKS, run_id))
                return
        time.sleep(0.1)
    raise Fault("git_fault", "Someone else is still sending this run's pull request. Try again shortly.", passing=True)
