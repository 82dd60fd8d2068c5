"""What is stored of a run, gathered for its pull request."""

from collections import defaultdict

from likewise.compare.evidence import Evidence, Strength, Waiver
from likewise.infra.postgres.database import Tx
from likewise.pull_requests.description import RunRecord, TaskRecord
from likewise.runs import runs
from likewise.runs.drift import watches
from likewise.runs.runs import Run

_LAST_LANDINGS = """
    SELECT tasks.id, name, status, plan -> 'source' AS source, landing.*, specs.strength,
        ARRAY(SELECT DISTINCT unnest(files) FROM attempts WHERE task_id = tasks.id AND commit IS NOT NULL ORDER BY 1)
            AS files,
        ARRAY(SELECT actor FROM decisions WHERE review_id = landing.review_id AND action = 'approve' ORDER BY id)
            AS approvers,
        ARRAY(SELECT id FROM cases WHERE task_id = tasks.id) AS added_cases
    FROM tasks
    LEFT JOIN LATERAL (
        SELECT commit, author, review_id, spec_version, risk ->> 'tier' AS tier, evidence - 'examples' AS evidence
        FROM attempts WHERE task_id = tasks.id AND commit IS NOT NULL AND revert_commit IS NULL
        ORDER BY number DESC LIMIT 1
    ) AS landing ON true
    LEFT JOIN specs ON specs.task_id = tasks.id AND version = landing.spec_version
    WHERE run_id = %s ORDER BY seq
"""
_PUSHED_BY_PEOPLE = """
    SELECT commit FROM (
        SELECT commit, seq FROM branch_commits WHERE run_id = %(run)s AND commit IN (
            SELECT parent FROM branch_commits WHERE run_id = %(run)s
        )
        UNION SELECT %(head)s, NULL
    ) AS heads
    WHERE commit <> %(base)s
        AND commit NOT IN (
            SELECT commit FROM attempts JOIN tasks ON tasks.id = task_id WHERE run_id = %(run)s AND commit IS NOT NULL
        )
        AND commit NOT IN (SELECT revert_commit FROM tasks WHERE run_id = %(run)s AND revert_commit IS NOT NULL)
    GROUP BY commit ORDER BY min(seq)
"""


def run_record(tx: Tx, run: Run, head: str) -> RunRecord:
    pushed = tx.execute(_PUSHED_BY_PEOPLE, {"run": run.id, "head": head, "base": run.base_commit})
    approvers = tx.execute(
        "SELECT DISTINCT actor FROM decisions JOIN reviews ON reviews.id = review_id"
        " WHERE thread_id = %s AND kind = 'release' AND status = 'approved' AND action = 'approve' ORDER BY 1",
        (run.id,),
    )
    drift = watches.read(tx, run)
    return RunRecord(
        id=run.id,
        goal=run.project.config.goal,
        status=runs.status(tx, run),
        base_commit=run.base_commit,
        head=head,
        replayed=run.replayed,
        tasks=_task_records(tx, run.id),
        drift=drift.summary if drift else "",
        pushed_by_people=[row["commit"] for row in pushed],
        release_approvers=[row["actor"] for row in approvers],
    )


def _task_records(tx: Tx, run_id: str) -> list[TaskRecord]:
    waivers = defaultdict(list)
    for row in tx.execute("SELECT * FROM findings WHERE run_id = %s AND kind = 'waiver' ORDER BY id", (run_id,)):
        waivers[row["task_id"]].append(Waiver.model_validate(row["body"]))
    records = []
    for row in tx.execute(_LAST_LANDINGS, (run_id,)):
        if row["evidence"] is None:
            records.append(TaskRecord(row["name"], row["status"], row["source"]))
            continue
        strength = Strength.model_validate(row["strength"] or {})
        record = TaskRecord(
            **{key: row[key] for key in ("name", "status", "source", "files", "commit", "tier", "author", "approvers")},
            evidence=Evidence.model_validate(row["evidence"]),
            mutants=(strength.killed, len(strength.mutants)),
            waivers=waivers[row["id"]],
            added_cases=frozenset(row["added_cases"]),
        )
        records.append(record)
    return records
