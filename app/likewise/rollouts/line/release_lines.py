"""What is deployed for each project, and whose turn it is to deploy. A project is a folder of a repository."""

from datetime import datetime

from likewise.base.values import Value
from likewise.infra.postgres.database import Lease, Tx
from likewise.rollouts import rollouts
from likewise.rollouts.rollout import Rollout
from likewise.runs.runs import Run
from likewise.threads import threads

AWAITS_TURN = "Another deploy of this project is under way."
_KILLING_S = 3  # for a deploy to be killed, once its time is up
_OF_RUN = "(repo, folder) = (SELECT repo, folder FROM runs WHERE id = %(run)s)"
_IN_PROJECT = "run_id IN (SELECT id FROM runs WHERE repo = %(repo)s AND folder = %(folder)s)"


class ReleaseLine(Value):
    """The columns are explained in the migration."""

    repo: str
    folder: str
    deployed: str | None = None
    deployed_at: datetime | None = None
    attempted: str | None = None
    attempted_run: str | None = None
    unsettled: bool = False


def get(tx: Tx, repo: str, folder: str) -> ReleaseLine:
    row = tx.execute("SELECT * FROM release_lines WHERE repo = %s AND folder = %s", (repo, folder)).fetchone()
    return ReleaseLine.model_validate(row or {"repo": repo, "folder": folder})


def projects(tx: Tx) -> list[tuple[str, str]]:
    """The repository and folder of each project that has had a rollout."""
    rows = tx.execute(
        "SELECT DISTINCT repo, folder FROM runs WHERE EXISTS (SELECT 1 FROM rollouts WHERE run_id = runs.id)"
        " ORDER BY 1, 2"
    )
    return [(row["repo"], row["folder"]) for row in rows]


def rollouts_on(tx: Tx, line: ReleaseLine) -> list[Rollout]:
    """Those that are in charge of a flag, or wait to be."""
    where = f"(holds OR status = 'waiting') AND {_IN_PROJECT} ORDER BY seq"
    return rollouts.select(tx, where, repo=line.repo, folder=line.folder)


def claim_turn(tx: Tx, run: Run, lease: Lease) -> bool:
    """Take the project's turn to check and deploy a commit. It lasts for its holder's lease, and for its deploy."""
    tx.execute(
        "INSERT INTO release_lines (repo, folder) VALUES (%s, %s) ON CONFLICT DO NOTHING", (run.repo, run.folder)
    )
    # Locked first, so that the next statement sees the lease of a holder who took the turn just now.
    tx.execute(f"SELECT 1 FROM release_lines WHERE {_OF_RUN} FOR NO KEY UPDATE", {"run": run.id})
    taken = tx.execute(
        f"UPDATE release_lines SET deployer = %(thread)s, deployer_lease = %(token)s WHERE {_OF_RUN}"
        " AND NOT EXISTS (SELECT 1 FROM leases WHERE thread_id = deployer AND token = deployer_lease)"
        " AND (deploying_until IS NULL OR deploying_until < now())",
        {"run": run.id, "thread": lease.thread_id, "token": lease.token},
    )
    return taken.rowcount > 0


def extend_turn(tx: Tx, run_id: str, seconds: float) -> None:
    """In a transaction that is fenced by the lease of the turn's holder."""
    tx.execute(
        f"UPDATE release_lines SET deploying_until = now() + make_interval(secs => %(seconds)s) WHERE {_OF_RUN}",
        {"run": run_id, "seconds": seconds + _KILLING_S},
    )


def end_turn(tx: Tx, run: Run, lease: Lease) -> None:
    tx.execute(
        f"UPDATE release_lines SET deployer = NULL, deployer_lease = NULL, deploying_until = NULL"
        f" WHERE {_OF_RUN} AND deployer_lease = %(token)s",
        {"run": run.id, "token": lease.token},
    )


def count_ahead(tx: Tx, rollout: Rollout, why: str) -> int:
    """The earlier rollouts of its run that wait for the same thing."""
    [row] = tx.execute(
        "SELECT count(*) FROM rollouts WHERE status = 'live' AND run_id = %s AND problem = %s AND seq < %s",
        (rollout.run_id, why, rollout.seq),
    )
    return int(row["count"])


def wake_next(tx: Tx, run: Run) -> None:
    """Wake the thread that has waited longest for its turn."""
    where = (
        f"status = 'live' AND problem = %(problem)s AND {_IN_PROJECT}"
        " AND EXISTS (SELECT 1 FROM threads WHERE id = thread_id AND wake_at > now() AND fault_cause IS NULL)"
        " ORDER BY seq LIMIT 1"
    )
    for waiting in rollouts.select(tx, where, problem=AWAITS_TURN, repo=run.repo, folder=run.folder):
        threads.wake(tx, waiting.thread_id)


def last_attempted(tx: Tx, run_id: str) -> str | None:
    row = tx.execute("SELECT commit FROM run_deploys WHERE run_id = %s", (run_id,)).fetchone()
    if row is None:
        return None
    return str(row["commit"])


def begin_deploy(tx: Tx, run_id: str, commit: str) -> None:
    tx.execute(
        "INSERT INTO run_deploys (run_id, commit) VALUES (%s, %s)"
        " ON CONFLICT (run_id) DO UPDATE SET commit = excluded.commit",
        (run_id, commit),
    )
    tx.execute(
        f"UPDATE release_lines SET attempted = %(commit)s, attempted_run = %(run)s, unsettled = true WHERE {_OF_RUN}",
        {"run": run_id, "commit": commit},
    )


def end_deploy(tx: Tx, run_id: str, commit: str) -> None:
    tx.execute(
        f"UPDATE release_lines SET deployed = %(commit)s, deployed_at = now(), unsettled = false WHERE {_OF_RUN}",
        {"run": run_id, "commit": commit},
    )
