"""What live traffic reports: each batch once, the counts that follow, and a few failing inputs."""

from collections.abc import Collection, Mapping, Sequence

from likewise.base.text import counted
from likewise.base.values import digest
from likewise.compare.evidence import Pin
from likewise.infra.postgres.database import Tx, as_json
from likewise.rollouts import rollbacks, rollout_steps
from likewise.rollouts.canary import CanaryDecision
from likewise.rollouts.health import MAX_FAILURES, Failure, Tally
from likewise.rollouts.observed_differences import unsettled
from likewise.rollouts.rollout import Rollout, RolloutStep, assess
from likewise.threads import audit

KEPT_DAYS = 7

Waived = Mapping[tuple[str, str], Sequence[Pin | str]]  # by task name and the digest of an input


def first_sight(tx: Tx, flag: str, batch_id: str) -> bool:
    added = tx.execute(
        "INSERT INTO observation_batches (digest) VALUES (%s) ON CONFLICT DO NOTHING", (digest(flag, batch_id),)
    )
    return added.rowcount > 0


def weigh(
    tx: Tx, rollout: Rollout, steps: Sequence[RolloutStep], tally: Tally, failures: Sequence[Failure], *, untold: bool
) -> CanaryDecision:
    """Store the last step's counts and the decision on them, and act on a bad one. The caller has locked `rollout`."""
    decision = assess(rollout, steps, tally)
    if decision.action != "roll_back" and (waiting := unsettled.count(tx, rollout.id)):
        reason = f"{counted(waiting, 'live difference')} yet to be checked against the intended changes, by a worker."
        decision = CanaryDecision(action="hold", reason=reason)
    rollout_steps.record(tx, rollout.id, steps[-1].number, tally, decision)
    keep(tx, rollout, failures)
    if decision.action == "roll_back":
        where = f"At {steps[-1].percent}%" if steps[-1].percent else "In shadow"
        rollbacks.take_back(tx, rollout.id, audit.SYSTEM, f"{where}: {decision.reason}", untold=untold)
    return decision


def failures(tx: Tx, rollout_id: str) -> list[Failure]:
    """Mismatches first."""
    rows = tx.execute("SELECT failure FROM failing_inputs WHERE rollout_id = %s ORDER BY kind DESC, at", (rollout_id,))
    return [Failure.model_validate(row["failure"]) for row in rows]


def has_old(tx: Tx) -> bool:
    """An hour's grace lets them be deleted in bulk."""
    row = tx.execute(
        "SELECT least((SELECT min(at) FROM observation_batches), (SELECT min(at) FROM failing_inputs))"
        " < now() - make_interval(days => %s, hours => 1) AS found",
        (KEPT_DAYS,),
    ).fetchone()
    return bool(row and row["found"])


def forget_old(tx: Tx) -> None:
    for table in ("observation_batches", "failing_inputs"):
        tx.execute(
            f"DELETE FROM {table} WHERE ctid = ANY(ARRAY(SELECT ctid FROM {table}"
            " WHERE at < now() - make_interval(days => %s) LIMIT 10000 FOR UPDATE SKIP LOCKED))",
            (KEPT_DAYS,),
        )


def set_waived(tx: Tx, rollout_id: str, waived: Waived) -> None:
    rows = []
    for (task, given), accepted in waived.items():
        paths = [each for each in accepted if isinstance(each, str)]
        rows.append((rollout_id, task, given, paths, as_json([each for each in accepted if isinstance(each, Pin)])))
    tx.cursor().executemany(
        "INSERT INTO waived_inputs (rollout_id, task, digest, paths, pins) VALUES (%s, %s, %s, %s, %s)", rows
    )


def waived(tx: Tx, rollout_id: str, digests: Collection[str]) -> Waived:
    rows = tx.execute(
        "SELECT * FROM waived_inputs WHERE rollout_id = %s AND digest = ANY(%s)", (rollout_id, list(digests))
    )
    return {(row["task"], row["digest"]): [*row["paths"], *map(Pin.model_validate, row["pins"])] for row in rows}


def keep(tx: Tx, rollout: Rollout, found: Sequence[Failure]) -> None:
    for kind in ("mismatch", "error"):
        for failure in [each for each in found if each.kind == kind][:MAX_FAILURES]:
            kept = failure if rollout.policy.keep_inputs else failure.without_data()
            tx.execute(
                """
                INSERT INTO failing_inputs (rollout_id, digest, kind, failure)
                SELECT %(id)s, %(digest)s, %(kind)s, %(failure)s
                WHERE (SELECT count(*) FROM failing_inputs WHERE rollout_id = %(id)s AND kind = %(kind)s) < %(most)s
                ON CONFLICT DO NOTHING
                """,
                {
                    "id": rollout.id,
                    "digest": digest(kind, kept.task, kept.input),
                    "kind": kind,
                    "failure": as_json(kept),
                    "most": MAX_FAILURES,
                },
            )
