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
from likewise_graphs.node_context import Job
from likewise_graphs.nodes.reuse import earlier_attempt
from likewise_graphs.state import State, Update
from likewise_graphs.steps.approval import approvals_needed, release_digest
from likewise_graphs.steps.asking import Request, ask
from likewise_graphs.steps.sending_back import go_back, note_guidance
from likewise_graphs.steps.typed_cases import drop_unrunnable


def assess_risk(job: Job, state: State) -> Update:
    with job.db.read() as tx:
        attempt = attempts.get(tx, job.task.id, state["attempt"])
        original = earlier_attempt(tx, job, attempt)
    risk = _risk(job, state, attempt)
    if original and original.risk:  # what it took to get this code right still counts
        reasons = list(dict.fromkeys(risk.reasons + original.risk.reasons))
        risk = Risk(tier=highest(risk.tier, original.risk.tier), reasons=reasons)
    attempt = attempt.model_copy(update={"risk": risk})
    with job.db.transaction() as tx:
        attempts.set_risk(tx, job.task.id, attempt.number, risk)
        tasks.set_tier(tx, job.task.id, risk.tier)
        schedule.note_result(tx, job.task.id, escalated=False)
        standing = _earlier_approval(tx, job, attempt, original)
        attempts.set_approval(tx, job.task.id, attempt.number, standing)
        cleared = standing is not None or approvals_needed(tx, job, attempt) == 0
        then = "its earlier approval holds" if standing else "it goes on alone" if cleared else "it needs a person"
        events.record(tx, job.task.id, "risk", f"Risk is {risk.tier}, and {then}.", dict(risk))
    return {"outcome": "cleared" if cleared else "needs_people"}


def _risk(job: Job, state: State, attempt: Attempt) -> Risk:
    assert attempt.evidence
    with job.db.read() as tx:
        entry = specs.get(tx, job.task.id, attempt.spec_version)
        rollbacks = count_rollbacks(tx, job.task.id)
    parent = job.tree(attempt.parent)
    return assess(
        job.oracle(),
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


def _earlier_approval(tx: Tx, job: Job, attempt: Attempt, original: Attempt | None) -> str | None:
    if not (original and original.review_id):
        return None
    review = reviews.get(tx, original.review_id)
    return review.id if review.digest == release_digest(tx, job, attempt) else None


def review(job: Job, state: State) -> Update:
    resolution = ask(job, state, lambda tx: _request(tx, job, attempts.get(tx, job.task.id, state["attempt"])))
    if resolution.status == "approved":
        with job.db.transaction() as tx:
            attempts.set_approval(tx, job.task.id, state["attempt"], resolution.review.id)
        return {"outcome": "approved"}
    if resolution.status == "answered":
        drop_unrunnable(job, resolution.reply)
        note_guidance(job, state, resolution.reply.guidance and resolution.words)
        return {"outcome": "amend" if resolution.reply.changes_spec else "verify_again"}
    target = (resolution.decision and resolution.decision.target) or "code"
    return go_back(job, state, Setback(kind="rejection", text=f"The {target} was rejected. {resolution.words}"), target)


def _request(tx: Tx, job: Job, attempt: Attempt) -> Request:
    assert attempt.risk
    subject = Subject(
        title=f"Release {job.task.name}",
        effect=_effect(job),
        reasons=attempt.risk.reasons,
        spec_version=attempt.spec_version,
        attempt=attempt.number,
    )
    return Request(
        "release", attempt.risk.tier, release_digest(tx, job, attempt), subject, approvals_needed(tx, job, attempt)
    )


def _effect(job: Job) -> str:
    lands = f"The patch lands on {job.run.branch}"
    rollout = job.config.rollout
    if rollout is None:
        return f"{lands}. Nothing is deployed."
    if rollout.scope == "run":
        return f"{lands}. It goes live with the whole run, after another review."
    return f"{lands}, and live traffic moves to it in steps: {', '.join(f'{step}%' for step in rollout.steps)}."
