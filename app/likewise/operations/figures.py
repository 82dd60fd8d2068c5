"""A run's figures. They read nothing that `likewise prune` removes."""

import statistics
from collections import Counter
from typing import get_args

from likewise.base.values import TIERS, Tier
from likewise.coder import model_calls
from likewise.infra.postgres.database import Tx
from likewise.operations.report import Attempts, Figures, TierFigures, Unaided, Waits, share
from likewise.reviews.spec_approval import spec_is_approved
from likewise.rollouts import rollbacks
from likewise.runs import findings, runs, specs, tasks
from likewise.spec.claim_statuses import standings
from likewise.spec.claims import ClaimStatus


def run_figures(tx: Tx, run_id: str) -> Figures:
    run = runs.get(tx, run_id)
    counts = tasks.counts(tx, run.id)
    claims = _claim_statuses(tx, run)
    earned = Counter(status for statuses in claims for status in statuses)
    reused = tx.execute("SELECT 1 FROM tasks WHERE run_id = %s AND reused_from IS NOT NULL", (run.id,)).rowcount
    attempts, without_pass = _attempts(tx, run.id)
    return Figures(
        run=run.id,
        replayed=run.replayed,
        tasks={status: counts.get(status, 0) for status in get_args(tasks.TaskStatus)},
        reused=reused,
        attempts=attempts,
        attempts_without_pass=without_pass,
        tiers=_tiers(tx, run.id),
        approval_wait=_waits(tx, run.id),
        spend=model_calls.spend(tx, run.id),
        spend_by_stage=model_calls.spend_by_stage(tx, run.id),
        no_human_change=_unaided(tx, run.id),
        claims=len(claims),
        claims_by_status={status: earned[status] for status in get_args(ClaimStatus)},
    )


def _attempts(tx: Tx, run_id: str) -> tuple[Attempts, dict[int, int]]:
    """Also the tasks that have not passed, by the attempts that they have had."""
    rows = tx.execute(
        "SELECT min(number) FILTER (WHERE verdict = 'pass' AND coalesce(judgement ->> 'finding', 'no_objection')"
        " = 'no_objection') AS first, count(*) AS made FROM attempts JOIN tasks ON id = task_id"
        " WHERE run_id = %s AND reused_from IS NULL GROUP BY task_id",
        (run_id,),
    ).fetchall()
    passes = sorted(row["first"] for row in rows if row["first"] is not None)
    attempts = Attempts(
        passed=len(passes),
        not_passed=len(rows) - len(passes),
        median=statistics.median(passes) if passes else None,
        mean=statistics.fmean(passes) if passes else None,
        tasks_by_attempts=Counter(passes),
    )
    return attempts, Counter(sorted(row["made"] for row in rows if row["first"] is None))


def _tiers(tx: Tx, run_id: str) -> dict[Tier, TierFigures]:
    def by_tier(rows: str) -> Counter[str]:
        found = tx.execute(f"SELECT tier, count(*) FROM ({rows}) AS each GROUP BY tier", (run_id,))
        return Counter({row["tier"]: row["count"] for row in found})

    rated = by_tier("SELECT tier FROM tasks WHERE run_id = %s AND tier IS NOT NULL")
    rejected = by_tier("SELECT tier FROM reviews WHERE run_id = %s AND status = 'rejected'")
    rolled_back = Counter(rollbacks.by_tier(tx, run_id))
    return {
        tier: TierFigures(
            tasks=rated[tier],
            share=share(rated[tier], rated.total()),
            rejections=rejected[tier],
            rollbacks=rolled_back[tier],
        )
        for tier in TIERS
    }


def _waits(tx: Tx, run_id: str) -> Waits:
    row = tx.execute(
        """
        SELECT count(wait) AS decided, count(*) FILTER (WHERE status = 'open') AS open,
               percentile_cont(0.5) WITHIN GROUP (ORDER BY wait) AS median_s,
               percentile_cont(0.95) WITHIN GROUP (ORDER BY wait) AS p95_s
        FROM (SELECT status, extract(epoch FROM closed_at - created_at) AS wait FROM reviews
              WHERE run_id = %s AND status <> 'void' AND needs > 0) AS each
        """,
        (run_id,),
    ).fetchone()
    return Waits.model_validate(row)


def _unaided(tx: Tx, run_id: str) -> Unaided:
    rows = tx.execute(
        """
        SELECT EXISTS (SELECT 1 FROM reviews WHERE thread_id = tasks.id AND status <> 'void'
                       AND (status IN ('rejected', 'answered') OR kind = 'escalation'))
            OR EXISTS (SELECT 1 FROM attempts WHERE task_id = tasks.id AND author IS NOT NULL)
            OR EXISTS (SELECT 1 FROM setbacks WHERE thread_id = tasks.id AND setback ->> 'kind' = 'restart') AS aided
        FROM tasks WHERE run_id = %s AND status = 'done' AND reused_from IS NULL
        """,
        (run_id,),
    ).fetchall()
    unaided = sum(not row["aided"] for row in rows)
    return Unaided(tasks=unaided, of=len(rows), share=share(unaided, len(rows)))


def _claim_statuses(tx: Tx, run: runs.Run) -> list[list[str]]:
    """Of each task's latest spec. What an attempt earned for an earlier spec no longer counts."""
    rows = tx.execute(
        """
        SELECT tasks.id, standings
        FROM tasks
        JOIN LATERAL (SELECT version FROM specs WHERE task_id = tasks.id ORDER BY 1 DESC LIMIT 1) AS latest ON true
        LEFT JOIN LATERAL (
            SELECT standings FROM attempts WHERE task_id = tasks.id AND spec_version = version AND standings <> '[]'
            ORDER BY number DESC LIMIT 1
        ) AS tried ON true
        WHERE run_id = %s AND status <> 'cancelled'
        """,
        (run.id,),
    ).fetchall()
    found: list[list[str]] = []
    for row in rows:
        if row["standings"]:
            found += [claim["statuses"] for claim in row["standings"]]
        else:
            found += _statuses_before_any_attempt(tx, run, tasks.get(tx, row["id"]))
    return found


def _statuses_before_any_attempt(tx: Tx, run: runs.Run, task: tasks.Task) -> list[list[str]]:
    latest = specs.get(tx, task.id)
    approved = spec_is_approved(tx, run, task, latest.spec)
    earned = standings(latest.spec, latest.strength, rulings=findings.rulings(tx, task.id), spec_approved=approved)
    return [list(claim.statuses) for claim in earned]
