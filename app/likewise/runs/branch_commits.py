"""What is known of a run's branch: its head, the commits to make it again from, and the pushes on their way."""

from likewise.base.values import Value
from likewise.infra.postgres.database import Tx


class BranchCommit(Value):
    commit: str
    parent: str


def add(tx: Tx, run_id: str, kept: BranchCommit, pack: bytes | None, pusher: str | None = None) -> None:
    tx.execute(
        "INSERT INTO branch_commits (run_id, commit, parent, pack, pusher) VALUES (%s, %s, %s, %s, %s)"
        " ON CONFLICT (run_id, commit) DO UPDATE SET pusher = coalesce(excluded.pusher, branch_commits.pusher)",
        (run_id, kept.commit, kept.parent, pack, pusher),
    )


def has(tx: Tx, run_id: str, commit: str) -> bool:
    return tx.execute("SELECT 1 FROM branch_commits WHERE run_id = %s AND commit = %s", (run_id, commit)).rowcount > 0


def of_run(tx: Tx, run_id: str) -> list[str]:
    """Each comes after the one that it builds on."""
    rows = tx.execute("SELECT commit FROM branch_commits WHERE run_id = %s ORDER BY seq", (run_id,))
    return [row["commit"] for row in rows]


def pack(tx: Tx, run_id: str, commit: str) -> bytes | None:
    [row] = tx.execute("SELECT pack FROM branch_commits WHERE run_id = %s AND commit = %s", (run_id, commit))
    found: bytes | None = row["pack"]
    return found


def on_its_way(tx: Tx, task_id: str) -> BranchCommit | None:
    row = tx.execute("SELECT commit, parent FROM branch_commits WHERE pusher = %s", (task_id,)).fetchone()
    if row is None:
        return None
    return BranchCommit.model_validate(row)


def end_push(tx: Tx, task_id: str) -> None:
    """The task's push has arrived, or never will."""
    tx.execute("UPDATE branch_commits SET pusher = NULL WHERE pusher = %s", (task_id,))


def follow_head(tx: Tx, run_id: str, known: str, head: str) -> bool:
    """False if someone else has noted a head since `known` was read: theirs may be the later one."""
    return tx.execute("UPDATE runs SET head = %s WHERE id = %s AND head = %s", (head, run_id, known)).rowcount > 0


def set_pushed_head(tx: Tx, run_id: str, head: str) -> None:
    """For whoever has the run's turn to land."""
    tx.execute(
        "UPDATE runs SET head = %(head)s, pushed_head = %(head)s WHERE id = %(run)s", {"head": head, "run": run_id}
    )


def may_hold_work_of(tx: Tx, task_id: str) -> bool:
    found = tx.execute("SELECT 1 FROM attempts WHERE task_id = %s AND (pushing OR commit IS NOT NULL)", (task_id,))
    return found.rowcount > 0


def unrecorded_attempts(tx: Tx, task_id: str) -> list[int]:
    """The numbers of the task's attempts whose push was begun, with no landing on record."""
    rows = tx.execute(
        "SELECT number FROM attempts WHERE task_id = %s AND pushing AND commit IS NULL ORDER BY number", (task_id,)
    )
    return [row["number"] for row in rows]


def set_reverted(tx: Tx, task_id: str, commit: str) -> bool:
    """True the first time only."""
    changed = tx.execute(
        "UPDATE tasks SET revert_commit = %s WHERE id = %s AND revert_commit IS NULL", (commit, task_id)
    )
    return changed.rowcount > 0
