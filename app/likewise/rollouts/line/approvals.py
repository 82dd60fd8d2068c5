"""What an approval names, and whether it still holds."""

from likewise.base.values import digest
from likewise.infra.postgres.database import Tx
from likewise.reviews import reviews
from likewise.rollouts.line.admission import covered_tasks
from likewise.rollouts.line.lineage import count_rollbacks, rolled_back_since
from likewise.rollouts.rollout import Rollout
from likewise.runs import added_cases, attempts, findings, runs, specs, tasks
from likewise.runs.attempts import Attempt
from likewise.runs.runs import Run
from likewise.runs.tasks import Task


def release_digest(tx: Tx, run: Run, task: Task, attempt: Attempt) -> str:
    """Spec, patch, evidence and policy. It leaves out the parent commit, so an approval survives a clean merge."""
    assert attempt.evidence and attempt.risk
    config = run.project.config
    return digest(
        specs.get(tx, task.id, attempt.spec_version).spec,
        attempt.patch,
        [task.inputs, sorted(case.id for case in added_cases.of_task(tx, task.id)), findings.waivers(tx, task.id)],
        [attempt.evidence.verdict, attempt.evidence.counts, attempt.evidence.sandboxed],
        [attempt.risk.tier, config.review, config.rollout],
    )


def run_digest(run: Run, commit: str) -> str:
    return digest(commit, run.project.config.review, run.project.config.rollout)


def approvals_needed(tx: Tx, run: Run, task: Task, attempt: Attempt) -> int:
    """Whatever the policy says, nothing promotes itself after a rollback, with manual steps or with a change."""
    assert attempt.risk and attempt.evidence
    policy = run.project.config.review
    needed = policy.approvals.needed(attempt.risk.tier)
    return needed or int(bool(policy.manual or attempt.evidence.changes or count_rollbacks(tx, task.id)))


def attempt_is_approved(tx: Tx, run: Run, task: Task, number: int) -> bool:
    attempt = attempts.get(tx, task.id, number)
    if not (attempt.evidence and attempt.evidence.verdict == "pass" and attempt.risk):
        return False
    if attempt.review_id is None:
        return approvals_needed(tx, run, task, attempt) == 0
    return review_covers(tx, run, task, attempt, attempt.review_id)


def review_covers(tx: Tx, run: Run, task: Task, attempt: Attempt, review_id: str) -> bool:
    """An approval that a reused task has from an earlier run does not outlast a rollback."""
    review = reviews.get(tx, review_id)
    if review.thread_id != task.id and rolled_back_since(tx, task.id, review.created_at):
        return False
    return review.status == "approved" and review.digest == release_digest(tx, run, task, attempt)


def rollout_is_approved(tx: Tx, rollout: Rollout) -> bool:
    run = runs.get(tx, rollout.run_id)
    if rollout.attempt is not None:
        return attempt_is_approved(tx, run, tasks.get(tx, rollout.thread_id), rollout.attempt)
    releases = [review for review in reviews.of_thread(tx, run.id) if review.kind == "release"]
    return bool(releases) and (releases[-1].status, releases[-1].digest) == (
        "approved",
        run_digest(run, rollout.commit),
    )


def rolled_back_since_approval(tx: Tx, rollout: Rollout) -> list[Task]:
    """Those of a new rollout's tasks that were rolled back, in another run, after people had approved this one."""
    releases = [review for review in reviews.of_thread(tx, rollout.thread_id) if review.kind == "release"]
    approved_at = max(
        (each.closed_at for each in releases if each.status == "approved" and each.closed_at), default=None
    )
    moved_elsewhere = "SELECT 1 FROM rollouts WHERE slot = %s AND run_id <> %s AND changed_at > %s LIMIT 1"
    if approved_at is None or not tx.execute(moved_elsewhere, (rollout.slot, rollout.run_id, approved_at)).rowcount:
        return []
    return [task for task in covered_tasks(tx, rollout) if rolled_back_since(tx, task.id, approved_at)]
