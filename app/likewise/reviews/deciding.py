"""Approve and reject. One transaction locks the review, records the decision, audits it and wakes the thread."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal

from likewise.base.errors import LikewiseError
from likewise.base.values import Value
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.reviews import decisions, inbox, policy, review_context, reviews
from likewise.reviews.inbox import ReviewSummary
from likewise.reviews.policy import ReviewContext
from likewise.reviews.review import Decision, Review, ReviewStatus
from likewise.threads import audit

_AUDITED_AS = {"approve": "review.approved", "reject": "review.rejected", "answer": "review.answered"}


class BatchItem(Value):
    id: str
    digest: str
    confirmed: list[str] = []


def approve(
    ctx: AppContext,
    review_id: str,
    actor: str,
    digest: str,
    reason: str = "",
    confirmed: Sequence[str] = (),
    *,
    land_live_inputs: bool = False,
    own_trial: bool = False,
) -> ReviewSummary:
    """`confirmed` repeats the text of each manual step that the approver has done. `own_trial` is the policy's."""
    decision = Decision(actor=actor, action="approve", digest=digest, reason=reason, land_live_inputs=land_live_inputs)
    return _decide(ctx, review_id, decision, confirmed, own_trial=own_trial)


def reject(
    ctx: AppContext, review_id: str, actor: str, digest: str, reason: str, target: Literal["code", "spec"] = "code"
) -> ReviewSummary:
    decision = Decision(actor=actor, action="reject", digest=digest, reason=reason, target=target)
    return _decide(ctx, review_id, decision)


def approve_batch(
    ctx: AppContext, items: Sequence[BatchItem], actor: str, reason: str = ""
) -> list[ReviewSummary | LikewiseError]:
    """Each review stands alone: one that is refused holds no other back."""
    results: list[ReviewSummary | LikewiseError] = []
    for item in items:
        decision = Decision(actor=actor, action="approve", digest=item.digest, reason=reason)
        try:
            results.append(_decide(ctx, item.id, decision, item.confirmed, in_batch=True))
        except LikewiseError as refusal:
            results.append(refusal)
    return results


def record(
    tx: Tx, review: Review, decision: Decision, status: ReviewStatus, detail: Mapping[str, object] | None = None
) -> Review:
    """Store a decision on a locked review, and close the review unless `status` is open."""
    now = datetime.now(UTC)
    waited_s = max(0, round((now - review.created_at).total_seconds(), 3))
    facts = {"kind": review.kind, "tier": review.tier, "waited_s": waited_s, "status": status}
    said: dict[str, object] = {
        "target": decision.target,
        "reply": decision.reply,
        "land_live_inputs": decision.land_live_inputs,
    }
    said |= detail or {}
    decisions.add(tx, review.id, decision)
    audit.record(
        tx,
        decision.actor,
        _AUDITED_AS[decision.action],
        run_id=review.run_id,
        thread_id=review.thread_id,
        review_id=review.id,
        digest=decision.digest,
        reason=decision.reason,
        detail=facts | {name: value for name, value in said.items() if value},
    )
    if status == "open":
        return review
    reviews.close(tx, review, status)
    return review.model_copy(update={"status": status, "closed_at": now})


def _decide(
    ctx: AppContext,
    review_id: str,
    decision: Decision,
    confirmed: Sequence[str] = (),
    *,
    in_batch: bool = False,
    own_trial: bool = False,
) -> ReviewSummary:
    with ctx.db.transaction() as tx:
        context = review_context.load(tx, review_context.lock_review(tx, review_id), decision.actor)
        review, approvers = context.review, context.approvers
        if in_batch:
            policy.check_batchable(review)
        if not policy.is_repeat(context, decision):
            status = policy.outcome(context, decision, confirmed, own_trial=own_trial)
            review = record(tx, review, decision, status, _audit_detail(context, decision, in_batch))
            if decision.action == "approve":
                approvers.append(decision.actor)
    return inbox.summary(review, context.task_name, approvers)


def _audit_detail(context: ReviewContext, decision: Decision, in_batch: bool) -> dict[str, object]:
    if decision.action != "approve":
        return {}
    return {"confirmed": context.manual_steps, "trials": [trial.id for trial in context.trials], "batch": in_batch}
