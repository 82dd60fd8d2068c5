"""Runs."""

from datetime import datetime
from pathlib import PurePosixPath
from typing import Literal

from pydantic import SecretStr

from likewise.base.errors import NotFound
from likewise.base.settings import Settings
from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.git.mirror import Mirror
from likewise.infra.postgres.database import Tx, as_json
from likewise.project.plan import Project
from likewise.threads import threads

RunStatus = Literal["running", "paused", "done", "partial", "cancelled"]


class NewRun(Value):
    id: str
    repo: str
    ref: str
    base_commit: str
    folder: str
    project: Project
    branch: str
    started_by: str
    on_behalf_of: str | None = None
    builds_on: str | None = None
    idempotency_key: str | None = None
    request_digest: str = ""
    base_branch: str | None = None  # the full name of the branch that `ref` named, if it named one


class Run(NewRun):
    seq: int
    head: str  # of the branch, when a worker last looked
    pushed_head: str | None = None
    login: SecretStr | None = None  # from the address of a run that release 0.1.0 started, until the run ends
    replayed: bool
    held: str | None
    held_at: datetime | None
    outcome: Literal["done", "partial", "cancelled"] | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def landed_head(self) -> str:
        """The head as Likewise last left it. Whatever is beyond it, a person pushed."""
        return self.pushed_head or self.base_commit

    @property
    def config_path(self) -> str:
        return str(PurePosixPath(self.folder, self.project.config_name))

    def mirror(self, settings: Settings) -> Mirror:
        if self.login:
            return Mirror.open(settings, self.repo, self.login.get_secret_value())
        return Mirror.open(settings, self.repo)


def create(tx: Tx, run: NewRun) -> bool:
    """False if the same person has used the idempotency key before."""
    return bool(
        tx.execute(
            """
            INSERT INTO runs (id, repo, ref, base_commit, head, folder, project, branch, started_by, on_behalf_of,
                              builds_on, idempotency_key, request_digest, base_branch)
            VALUES (%(id)s, %(repo)s, %(ref)s, %(base_commit)s, %(base_commit)s, %(folder)s, %(project)s, %(branch)s,
                    %(started_by)s, %(on_behalf_of)s, %(builds_on)s, %(idempotency_key)s, %(request_digest)s,
                    %(base_branch)s)
            ON CONFLICT (started_by, idempotency_key) DO NOTHING
            """,
            {**dict(run), "project": as_json(run.project)},
        ).rowcount
    )


def get(tx: Tx, run_id: str) -> Run:
    row = tx.execute("SELECT * FROM runs WHERE id = %s", (clean(run_id),)).fetchone()
    if row is None:
        raise NotFound(f"There is no run {run_id!r}. `likewise status` lists them.")
    return Run.model_validate(row)


def by_key(tx: Tx, started_by: str, key: str) -> Run | None:
    row = tx.execute("SELECT * FROM runs WHERE started_by = %s AND idempotency_key = %s", (started_by, key)).fetchone()
    if row is None:
        return None
    return Run.model_validate(row)


def page(tx: Tx, *, before: int | None = None, limit: int = 100) -> list[Run]:
    """Newest first."""
    rows = tx.execute("SELECT * FROM runs WHERE seq < %s ORDER BY seq DESC LIMIT %s", (before or 2**62, limit))
    return [Run.model_validate(row) for row in rows]


def status(tx: Tx, run: Run) -> RunStatus:
    """A run is paused when nothing in it will move without a person."""
    if run.outcome:
        return run.outcome
    if not run.held and threads.has_work(tx, run.id, count_resting=True):
        return "running"
    return "paused"


def lock(tx: Tx, run_id: str) -> None:
    """Taken before a task ends or starts others, so that two such changes see each other."""
    tx.execute("SELECT 1 FROM runs WHERE id = %s FOR NO KEY UPDATE", (run_id,))


def is_held(tx: Tx, run_id: str) -> bool:
    return tx.execute("SELECT 1 FROM runs WHERE id = %s AND held IS NOT NULL", (run_id,)).fetchone() is not None


def hold(tx: Tx, run_id: str, reason: str | None) -> None:
    """Pause the run, or resume it if `reason` is None."""
    tx.execute("UPDATE runs SET held = %s, held_at = now() WHERE id = %s", (reason and clean(reason), run_id))


def set_outcome(tx: Tx, run_id: str, outcome: str | None) -> None:
    tx.execute(
        "UPDATE runs SET outcome = %(outcome)s, finished_at = CASE WHEN %(outcome)s::text IS NOT NULL THEN now() END"
        " WHERE id = %(id)s",
        {"outcome": outcome, "id": run_id},
    )
    # What is left of a run after its end may need the repository: the revert of a cancelled task, or a rollback.
    tx.execute(
        "UPDATE runs SET login = NULL WHERE id = %s AND login IS NOT NULL AND outcome IS NOT NULL"
        " AND NOT EXISTS (SELECT 1 FROM tasks WHERE run_id = runs.id AND status NOT IN ('done', 'cancelled'))"
        " AND NOT EXISTS (SELECT 1 FROM rollouts WHERE run_id = runs.id AND holds)",
        (run_id,),
    )


def reopen(tx: Tx, run_id: str) -> None:
    lock(tx, run_id)
    tx.execute("UPDATE runs SET outcome = NULL, finished_at = NULL WHERE id = %s AND outcome <> 'cancelled'", (run_id,))


def mark_replayed(tx: Tx, run_id: str) -> None:
    tx.execute("UPDATE runs SET replayed = true WHERE id = %s AND NOT replayed", (run_id,))


def claim_landing(tx: Tx, run_id: str, thread_id: str) -> bool:
    """Take the run's turn to land. It lapses with the holder's lease."""
    row = tx.execute("SELECT lander FROM runs WHERE id = %s FOR NO KEY UPDATE", (run_id,)).fetchone()
    holder = row["lander"] if row else None
    if (
        holder not in (None, thread_id)
        and tx.execute("SELECT 1 FROM leases WHERE thread_id = %s", (holder,)).fetchone()
    ):
        return False
    tx.execute("UPDATE runs SET lander = %s WHERE id = %s", (thread_id, run_id))
    return True


def end_landing(tx: Tx, run_id: str, thread_id: str) -> None:
    tx.execute("UPDATE runs SET lander = NULL WHERE id = %s AND lander = %s", (run_id, thread_id))
    if waiting := threads.next_to_land(tx, run_id, thread_id):
        threads.wake(tx, waiting)
