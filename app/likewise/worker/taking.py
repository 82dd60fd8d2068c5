"""Take a thread: its lease, and what a job starts from."""

import json
from dataclasses import dataclass
from functools import lru_cache

from likewise.infra.postgres.database import Lease, Tx
from likewise.project.plan import Project
from likewise.runs.runs import Run
from likewise.threads.threads import Thread


@dataclass(frozen=True)
class Taken:
    lease: Lease
    thread: Thread
    run: Run
    open_reviews: list[str]  # a decision after this wakes the thread again


def take(tx: Tx, thread_id: str, worker: str, lease_s: float, *, too_many_crashes: int | None = None) -> Taken | None:
    """One statement, so it needs no transaction around it."""
    row = tx.execute(
        "SELECT * FROM take_thread(%s, %s, %s, %s)", (thread_id, worker, lease_s, too_many_crashes)
    ).fetchone()
    if row is None:
        return None
    run = Run.model_validate({**row["run"], "project": _project(row["project"])})
    return Taken(Lease(thread_id, row["token"]), Thread.model_validate(row["thread"]), run, row["open_reviews"])


@lru_cache(maxsize=32)
def _project(text: str) -> Project:
    """Every job of a run has the same."""
    return Project.model_validate(json.loads(text))
