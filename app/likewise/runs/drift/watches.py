"""The tables `drift_watches` and `drift`."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from likewise.base.text import clean
from likewise.base.values import Value
from likewise.infra.postgres.database import Tx, as_json
from likewise.runs.drift.drift import ChangedFiles, Drift, DriftedTask, describe, short_name
from likewise.runs.runs import Run

_LISTED = 100
_NO_BRANCH = "This run started from no branch, so changes to the old code cannot be noticed."
_IN_SCOPE = "drift.run_id = %(run)s AND task_id = coalesce(%(task)s, task_id)"


class Watch(Value):
    run_id: str
    branch: str | None
    head: str | None
    basis: str | None
    checked_at: datetime | None
    tried_at: datetime | None
    problem: str | None
    now: datetime


def create(tx: Tx, run_id: str, branch: str | None) -> None:
    tx.execute("INSERT INTO drift_watches (run_id, branch) VALUES (%s, %s) ON CONFLICT DO NOTHING", (run_id, branch))


def find(tx: Tx, run_id: str) -> Watch | None:
    row = tx.execute("SELECT *, clock_timestamp() AS now FROM drift_watches WHERE run_id = %s", (run_id,)).fetchone()
    if row is None:
        return None
    return Watch.model_validate(row)


def lock(tx: Tx, run_id: str) -> Watch | None:
    """Held by whoever changes the run's rows in `drift`."""
    tx.execute("SELECT 1 FROM drift_watches WHERE run_id = %s FOR NO KEY UPDATE", (run_id,))
    return find(tx, run_id)


def due(tx: Tx, interval_s: float) -> list[str]:
    """Runs that are under way, and those that ended since the last look. The first look makes a run's row."""
    rows = tx.execute(
        """
        SELECT id FROM runs LEFT JOIN drift_watches ON run_id = id
        WHERE CASE WHEN run_id IS NULL THEN base_branch IS NOT NULL OR outcome IS NULL
                   WHEN drift_watches.branch IS NULL OR outcome = 'cancelled' THEN false
                   WHEN outcome IS NOT NULL THEN coalesce(tried_at < finished_at, true)
                   ELSE coalesce(tried_at <= clock_timestamp() - make_interval(secs => %s), true) END
        ORDER BY tried_at NULLS FIRST
        """,
        (interval_s,),
    )
    return [row["id"] for row in rows]


def note_failure(tx: Tx, run_id: str, problem: str) -> None:
    tx.execute(
        "UPDATE drift_watches SET tried_at = clock_timestamp(), problem = %s WHERE run_id = %s",
        (clean(problem), run_id),
    )


def note_look(tx: Tx, before: Watch, head: str | None, basis: str | None, problem: str | None = None) -> None:
    tx.execute(
        "UPDATE drift_watches SET head = %s, basis = %s, problem = %s, checked_at = %s, tried_at = %s"
        " WHERE run_id = %s",
        (head, basis, problem, before.now, before.now, before.run_id),
    )


def citing(tx: Tx, run_id: str, paths: Collection[str]) -> dict[str, list[str]]:
    """By task name, those of `paths` that a spec of the task quotes."""
    rows = tx.execute(
        """
        SELECT name, array_agg(DISTINCT path #>> '{}' ORDER BY path #>> '{}') AS paths
        FROM tasks JOIN specs ON task_id = id, jsonb_path_query(spec, '$.claims[*].citations[*].path') AS path
        WHERE run_id = %s AND path #>> '{}' = ANY(%s) GROUP BY name
        """,
        (run_id, list(paths)),
    )
    return {row["name"]: row["paths"] for row in rows}


def files_by_task(tx: Tx, task_ids: Sequence[str]) -> dict[str, ChangedFiles]:
    rows = tx.execute("SELECT task_id, files FROM drift WHERE task_id = ANY(%s)", (list(task_ids),))
    return {row["task_id"]: row["files"] for row in rows}


def replace(tx: Tx, run_id: str, by_task: Mapping[str, ChangedFiles]) -> None:
    """An acknowledgement lasts only while the task's changed files stay exactly as they were."""
    tx.execute("DELETE FROM drift WHERE run_id = %s AND task_id <> ALL(%s)", (run_id, list(by_task)))
    tx.execute(
        """
        INSERT INTO drift (task_id, run_id, files) SELECT key, %s, value FROM jsonb_each(%s)
        ON CONFLICT (task_id) DO UPDATE SET files = excluded.files, acknowledged_by = NULL, acknowledged_at = NULL
        WHERE drift.files <> excluded.files
        """,
        (run_id, as_json(dict(by_task))),
    )


def unacknowledged(tx: Tx, run_id: str, task_id: str | None) -> list[str]:
    """The changed files that nobody has acknowledged, of one task or of the whole run."""
    rows = tx.execute(
        f"SELECT DISTINCT jsonb_object_keys(files) AS path FROM drift WHERE {_IN_SCOPE} AND acknowledged_by IS NULL"
        " ORDER BY path",
        {"run": run_id, "task": task_id},
    )
    return [row["path"] for row in rows]


def acknowledge(tx: Tx, run_id: str, task_id: str | None, actor: str) -> dict[str, ChangedFiles]:
    """Give, by task, what had not been acknowledged before."""
    rows = tx.execute(
        f"UPDATE drift SET acknowledged_by = %(actor)s, acknowledged_at = now()"
        f" WHERE {_IN_SCOPE} AND acknowledged_by IS NULL RETURNING task_id, files",
        {"run": run_id, "task": task_id, "actor": actor},
    )
    return {row["task_id"]: row["files"] for row in rows}


def read(tx: Tx, run: Run, task_id: str | None = None) -> Drift | None:
    """None if there is nothing to say. One statement, so that the digest names what is listed."""
    row = tx.execute(
        f"""
        WITH found AS (SELECT drift.*, name, seq FROM drift JOIN tasks ON id = task_id WHERE {_IN_SCOPE})
        SELECT branch, head, checked_at, problem, totals.*, ARRAY(
            SELECT to_jsonb(found) FROM found ORDER BY acknowledged_by IS NOT NULL, seq LIMIT {_LISTED}
        ) AS listed
        FROM drift_watches, (
            SELECT count(*) AS total, count(*) - count(acknowledged_by) AS unacknowledged,
                sha256(convert_to(string_agg(task_id || files::text, '' ORDER BY seq), 'UTF8')) AS hash
            FROM found
        ) AS totals
        WHERE run_id = %(run)s
        """,
        {"run": run.id, "task": task_id},
    ).fetchone()
    if row is None:
        return None
    required = run.project.config.review.acknowledge_drift
    if required and row["branch"] is None:
        row["problem"] = _NO_BRANCH
    if not (row["total"] or row["problem"]):
        return None
    tasks = [
        DriftedTask.model_validate(each | {"task": each["task_id"], "files": sorted(each["files"])})
        for each in row["listed"]
    ]
    summary = ""
    if tasks:
        paths = sorted({path for task in tasks for path in task.files})
        summary = describe(row["branch"], row["head"], row["total"], [task.name for task in tasks], paths)
    own = {
        "summary": summary,
        "branch": row["branch"] and short_name(row["branch"]),
        "base_commit": run.base_commit,
        "tasks": tasks,
        "holds_approval": required and row["unacknowledged"] > 0,
        "digest": (row["hash"] or b"").hex()[:16],
    }
    return Drift.model_validate(row | own)
