"""What an approval names, and whether it still holds."""

from likewise.base.values import digest
from likewise.infra.postgres.database import Tx
from likewise.reviews import reviews
from likewise.rollouts.rollbacks import count_rollbacks
from likewise.runs import added_cases, attempts, findings, runs, specs
from likewise.runs.attempts import Attempt
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State


def release_digest(tx: Tx, ctx: NodeContext, attempt: Attempt) -> str:
    """Spec, patch, evidence and policy. It leaves out the parent commit, so an approval survives a clean merge."""
    assert attempt.evidence and attempt.risk
    task = ctx.task
    return digest(
        specs.get(tx, task.id, attempt.spec_version).spec,
        attempt.patch,
        [task.inputs, sorted(case.id for case in added_cases.of_task(tx, task.id)), findings.waivers(tx, task.id)],
        [attempt.evidence.verdict, attempt.evidence.counts, attempt.evidence.sandboxed],
        [attempt.risk.tier, ctx.config.review, ctx.config.rollout],
    )


def run_digest(tx: Tx, ctx: NodeContext) -> str:
    return digest(runs.get(tx, ctx.run.id).head, ctx.config.review, ctx.config.rollout)


def approvals_needed(tx: Tx, ctx: NodeContext, attempt: Attempt) -> int:
    """Whatever the policy says, nothing promotes itself after a rollback, or confirms its own manual steps."""
    assert attempt.risk
    needed = ctx.config.review.approvals.needed(attempt.risk.tier)
    return needed or int(bool(ctx.config.review.manual or count_rollbacks(tx, ctx.thread.id)))


def approval_stands(ctx: NodeContext, state: State) -> bool:
    with ctx.db.read() as tx:
        if ctx.thread.graph == "run":
            releases = [review for review in reviews.of_thread(tx, ctx.run.id) if review.kind == "release"]
            return bool(releases) and (releases[-1].status, releases[-1].digest) == ("approved", run_digest(tx, ctx))
        attempt = attempts.get(tx, ctx.task.id, state["attempt"])
        if not (attempt.evidence and attempt.evidence.verdict == "pass" and attempt.risk):
            return False
        if attempt.review_id is None:
            return approvals_needed(tx, ctx, attempt) == 0
        review = reviews.get(tx, attempt.review_id)
        return review.status == "approved" and review.digest == release_digest(tx, ctx, attempt)
