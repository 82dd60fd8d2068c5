"""A run's figures. They read nothing that `likewise prune` removes."""

import statistics
from collections import Counter
from typing import get_args

from likewise.base.values import TIERS, Tier
from likewise.coder import model_calls
from likewise.compare.evidence import Strength
from likewise.infra.postgres.database import Tx
from likewise.operations.report import Attempts, Figures, TierFigures, Unaided, Waits, share
from likewise.rollouts import rollbacks
from likewise.runs import runs, tasks
from likewise.spec.claim_statuses import standings
from likewise.spec.claims import ClaimStatus, Ruling, Spec


def run_figures(tx: Tx, run_id: str) -> Figures:
    run = runs.get(tx, run_id)
    counts = tasks.counts(tx, run.id)
    claims = _claim_statuses(tx, run.id)
    earned = Counter(status for statuses in claims for status in statuses)
    reused = tx.execute("SELECT 1 FROM tasks WHERE run_id = %s AND reused_from IS NOT NULL", (run.id,)).rowcount
    return Figures(
        run=run.id,
        replayed=run.replayed,
        tasks={status: counts.get(status, 0) for status in get_args(tasks.TaskStatus)},
        reused=reused,
        attempts=_attempts(tx, run.id),
        tiers=_tiers(tx, run.id),
        approval_wait=_waits(tx, run.id),
        spend=model_calls.spend(tx, run.id),
        spend_by_stage=model_calls.spend_by_stage(tx, run.id),
        no_human_change=_unaided(tx, run.id),
        claims=len(claims),
        claims_by_status={status: earned[status] for status in get_args(ClaimStatus)},
    )


def _attempts(tx: Tx, run_id: str) -> Attempts:
    rows = tx.execute(
        "SELECT min(number) FILTER (WHERE verdict = 'pass' AND coalesce(judgement ->> 'finding', 'no_objection')"
        " = 'no_objection') AS first FROM attempts JOIN tasks ON id = task_id"
        " WHERE run_id = %s AND reused_from IS NULL GROUP BY task_id",
        (run_id,),
    ).fetchall()
    passes = sorted(row["first"] for row in rows if row["first"] is not None)
    return Attempts(
        passed=len(passes),
        not_passed=len(rows) - len(passes),
        median=statistics.median(passes) if passes else None,
        mean=statistics.fmean(passes) if passes else None,
        tasks_by_attempts=Counter(passes),
    )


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


def _claim_statuses(tx: Tx, run_id: str) -> list[list[str]]:
    """Of each task's latest spec. What an attempt earned for an earlier spec no longer counts."""
    rows = tx.execute(
        """
        SELECT standings, CASE WHEN standings IS NULL THEN jsonb_build_object(
            'spec', spec, 'strength', strength,
            'rulings', ARRAY(SELECT body FROM findings WHERE task_id = tasks.id AND kind = 'ruling' ORDER BY id),
            'approved', EXISTS (SELECT 1 FROM reviews WHERE thread_id = tasks.id AND kind = 'spec'
                                AND status = 'approved' AND (subject ->> 'spec_version')::integer = version)
        ) END AS untried
        FROM tasks
        JOIN LATERAL (SELECT * FROM specs WHERE task_id = tasks.id ORDER BY version DESC LIMIT 1) AS latest ON true
        LEFT JOIN LATERAL (
            SELECT standings FROM attempts WHERE task_id = tasks.id AND spec_version = version AND standings <> '[]'
            ORDER BY number DESC LIMIT 1
        ) AS tried ON true
        WHERE run_id = %s AND status <> 'cancelled'
        """,
        (run_id,),
    )
    found = []
    for row in rows:
        if untried := row["untried"]:
            spec, strength = Spec.model_validate(untried["spec"]), Strength.model_validate(untried["strength"])
            rulings = [Ruling.model_validate(ruling) for ruling in untried["rulings"]]
            earned = standings(spec, strength, rulings=rulings, spec_approved=untried["approved"])
            found += [list[str](standing.statuses) for standing in earned]
        else:
            found += [standing["statuses"] for standing in row["standings"]]
    return found
