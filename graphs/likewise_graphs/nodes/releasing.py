"""Rate a verified patch, and pause for people where its tier asks for them."""

from likewise.base.values import highest
from likewise.infra.postgres.database import Tx
from likewise.reviews import reviews
from likewise.reviews.review import Subject
from likewise.rollouts.rollbacks import count_rollbacks
from likewise.runs import attempts, schedule, specs, tasks
from likewise.runs.attempts import Attempt
from likewise.spec.brief import Setback
from likewise.threads import events
from likewise.verifier.assessing import assess
from likewise.verifier.risk import Risk
from likewise_graphs.node_context import NodeContext
from likewise_graphs.nodes.reuse import earlier_attempt
from likewise_graphs.state import State, Update
from likewise_graphs.steps.approval import approvals_needed, release_digest
from likewise_graphs.steps.asking import ReviewRequest, ask
from likewise_graphs.steps.sending_back import go_back, note_guidance
from likewise_graphs.steps.typed_cases import drop_unrunnable


def assess_risk(ctx: NodeContext, state: State) -> Update:
    with ctx.db.read() as tx:
        attempt = attempts.get(tx, ctx.task.id, state["attempt"])
        original = earlier_attempt(tx, ctx, attempt)
    risk = _risk(ctx, state, attempt)
    if original and original.risk:  # what it took to get this code right still counts
        reasons = list(dict.fromkeys(risk.reasons + original.risk.reasons))
        risk = Risk(tier=highest(risk.tier, original.risk.tier), reasons=reasons)
    attempt = attempt.model_copy(update={"risk": risk})
    with ctx.db.transaction() as tx:
        attempts.set_risk(tx, ctx.task.id, attempt.number, risk)
        tasks.set_tier(tx, ctx.task.id, risk.tier)
        schedule.note_result(tx, ctx.task.id, escalated=False)
        standing = _earlier_approval(tx, ctx, attempt, original)
        attempts.set_approval(tx, ctx.task.id, attempt.number, standing)
        cleared = standing is not None or approvals_needed(tx, ctx, attempt) == 0
        then = "its earlier approval holds" if standing else "it goes on alone" if cleared else "it needs a person"
        events.record(tx, ctx.task.id, "risk", f"Risk is {risk.tier}, and {then}.", dict(risk))
    return {"outcome": "cleared" if cleared else "needs_people"}


def _risk(ctx: NodeContext, state: State, attempt: Attempt) -> Risk:
    assert attempt.evidence
    with ctx.db.read() as tx:
        entry = specs.get(tx, ctx.task.id, attempt.spec_version)
        rollbacks = count_rollbacks(tx, ctx.task.id)
    parent = ctx.tree(attempt.parent)
    return assess(
        ctx.oracle(),
        spec=entry.spec,
        strength=entry.strength,
        standings=attempt.standings,
        evidence=attempt.evidence,
        parent=parent,
        candidate=parent.apply(attempt.patch),
        judgement=attempt.judgement,
        replans=state["replans"],
        rollbacks=rollbacks,
    )


def _earlier_approval(tx: Tx, ctx: NodeContext, attempt: Attempt, original: Attempt | None) -> str | None:
    if not (original and original.review_id):
        return None
    review = reviews.get(tx, original.review_id)
    return review.id if review.digest == release_digest(tx, ctx, attempt) else None


def review(ctx: NodeContext, state: State) -> Update:
    resolution = ask(ctx, state, lambda tx: _request(tx, ctx, attempts.get(tx, ctx.task.id, state["attempt"])))
    if resolution.status == "approved":
        with ctx.db.transaction() as tx:
            attempts.set_approval(tx, ctx.task.id, state["attempt"], resolution.review.id)
        return {"outcome": "approved"}
    if resolution.status == "answered":
        drop_unrunnable(ctx, resolution.reply)
        note_guidance(ctx, state, resolution.reply.guidance and resolution.words)
        return {"outcome": "amend" if resolution.reply.changes_spec else "verify_again"}
    target = (resolution.decision and resolution.decision.target) or "code"
    return go_back(ctx, state, Setback(kind="rejection", text=f"The {target} was rejected. {resolution.words}"), target)


def _request(tx: Tx, ctx: NodeContext, attempt: Attempt) -> ReviewRequest:
    assert attempt.risk
    subject = Subject(
        title=f"Release {ctx.task.name}",
        effect=_effect(ctx),
        reasons=attempt.risk.reasons,
        spec_version=attempt.spec_version,
        attempt=attempt.number,
    )
    return ReviewRequest(
        "release", attempt.risk.tier, release_digest(tx, ctx, attempt), subject, approvals_needed(tx, ctx, attempt)
    )


def _effect(ctx: NodeContext) -> str:
    lands = f"The patch lands on {ctx.run.branch}"
    rollout = ctx.config.rollout
    if rollout is None:
        return f"{lands}. Nothing is deployed."
    if rollout.scope == "run":
        return f"{lands}. It goes live with the whole run, after another review."
    return f"{lands}, and live traffic moves to it in steps: {', '.join(f'{step}%' for step in rollout.steps)}."
