"""What is deployed for each project, and whose turn it is to deploy. A project is a folder of a repository."""

from datetime import datetime

from likewise.base.values import Value
from likewise.infra.postgres.database import Lease, Tx
from likewise.rollouts import rollouts
from likewise.rollouts.rollout import Rollout
from likewise.runs.runs import Run
from likewise.threads import threads

AWAITS_TURN = "Another deploy of this project is under way."
# A worker takes up to a second to see that it has lost a lease, and then kills its hook.
_LAPSE_S = 3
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
    """Take the project's turn to check and deploy a commit. It lapses a little after its holder's lease."""
    values = {"run": run.id, "thread": lease.thread_id, "token": lease.token, "lapse": _LAPSE_S}
    tx.execute(
        "INSERT INTO release_lines (repo, folder) VALUES (%s, %s) ON CONFLICT DO NOTHING", (run.repo, run.folder)
    )
    tx.execute(
        f"UPDATE release_lines SET lapsed_at = now() WHERE {_OF_RUN} AND deployer IS NOT NULL AND lapsed_at IS NULL"
        " AND NOT EXISTS (SELECT 1 FROM leases WHERE thread_id = deployer AND token = deployer_lease)",
        values,
    )
    taken = tx.execute(
        "UPDATE release_lines SET deployer = %(thread)s, deployer_lease = %(token)s, lapsed_at = NULL"
        f" WHERE {_OF_RUN} AND (deployer IS NULL OR lapsed_at < now() - make_interval(secs => %(lapse)s))",
        values,
    )
    return taken.rowcount > 0


def end_turn(tx: Tx, run: Run, lease: Lease) -> None:
    tx.execute(
        f"UPDATE release_lines SET deployer = NULL, deployer_lease = NULL"
        f" WHERE {_OF_RUN} AND deployer_lease = %(token)s",
        {"run": run.id, "token": lease.token},
    )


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
