"""Rate a verified patch, and ask people to release it, or the whole run where `scope = "run"`."""

from typing import Literal

from likewise.base.values import TIERS, highest
from likewise.infra.app_context import NodeTraits
from likewise.infra.git.folders import Entry
from likewise.infra.postgres.database import Tx
from likewise.operations.figures import run_figures
from likewise.operations.report import summarise
from likewise.reviews import reviews
from likewise.reviews.review import Subject
from likewise.rollouts.line.approvals import approvals_needed, release_digest, review_covers, run_digest
from likewise.rollouts.line.lineage import count_rollbacks, inputs_to_inherit
from likewise.rollouts.observed_differences import unsettled
from likewise.runs import attempts, runs, schedule, specs, tasks
from likewise.runs.attempts import Attempt
from likewise.spec.brief import Setback
from likewise.threads import events
from likewise.verifier.assessing import assess
from likewise.verifier.risk import Risk
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.asking import ReviewRequest, ask, drop_unrunnable
from likewise_graphs.steps.landed_evidence import count_live_inputs
from likewise_graphs.steps.lessons import inherit_failing_inputs
from likewise_graphs.steps.pushed_changes import PushedChanges, describe_pushed
from likewise_graphs.steps.reuse import earlier_attempt
from likewise_graphs.steps.sending_back import Back, go_back, note_guidance


@node(NodeTraits(place=(4, 1), drawn=("cleared", "needs_people")))
def assess_risk(ctx: NodeContext, state: State) -> Result[Literal["cleared", "needs_people"]]:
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
        earlier_review = _earlier_approval(tx, ctx, attempt, original)
        attempts.set_approval(tx, ctx.task.id, attempt.number, earlier_review)
        if inputs_to_inherit(tx, ctx.task.id, state["turn"]):
            cleared, consequence = False, "it has yet to pass the inputs that an earlier release failed on"
        elif earlier_review:
            cleared, consequence = True, "its earlier approval holds"
        elif approvals_needed(tx, ctx.run, ctx.task, attempt) == 0:
            cleared, consequence = True, "it goes on alone"
        else:
            cleared, consequence = False, "it needs a person"
        events.record(tx, ctx.task.id, "risk", f"Risk is {risk.tier}, and {consequence}.", dict(risk))
    if cleared:
        return Result("cleared")
    return Result("needs_people")


def _risk(ctx: NodeContext, state: State, attempt: Attempt) -> Risk:
    """Of all that the task has changed: what its earlier attempts landed goes live with this one."""
    assert attempt.evidence
    with ctx.db.read() as tx:
        entry = specs.get(tx, ctx.task.id, attempt.spec_version)
        rollbacks = count_rollbacks(tx, ctx.task.id)
        landed = attempts.landed(tx, ctx.task.id)
    parent = ctx.tree(attempt.parent)
    without_the_task = parent.with_entries({path: ctx.base.files().get(path) for each in landed for path in each.files})
    with_the_task = parent.apply(attempt.patch).with_entries(_landed_since(ctx, attempt, landed))
    judgements = [each.judgement for each in (attempt, *landed) if each.judgement]
    return assess(
        ctx.oracle(),
        spec=entry.spec,
        strength=entry.strength,
        standings=attempt.standings,
        evidence=attempt.evidence,
        parent=without_the_task,
        candidate=with_the_task,
        judgement=max(judgements, key=lambda each: TIERS.index(each.tier), default=None),
        replans=state["replans"],
        rollbacks=rollbacks,
    )


def _landed_since(ctx: NodeContext, attempt: Attempt, landed: list[Attempt]) -> dict[str, Entry | None]:
    """The task's landed files that this attempt does not know of: a hand-in may fork from before a landing."""
    entries: dict[str, Entry | None] = {}
    for each in landed:
        assert each.commit
        tree = ctx.tree(each.commit)  # first, because this rebuilds a commit that the repository has lost
        if ctx.mirror.merge_base(each.commit, attempt.parent) != each.commit:
            entries |= {path: tree.files().get(path) for path in each.files if path not in attempt.files}
    return entries


def _earlier_approval(tx: Tx, ctx: NodeContext, attempt: Attempt, original: Attempt | None) -> str | None:
    if original and original.review_id and review_covers(tx, ctx.run, ctx.task, attempt, original.review_id):
        return original.review_id
    return None


@node(
    NodeTraits(
        task_status=None, next_step="A person must approve or reject the release.", place=(4.5, 0), drawn=("approved",)
    )
)
def review(ctx: NodeContext, state: State) -> Result[Literal["approved", "amend", "verify_again", Back]]:
    with ctx.db.read() as tx:
        asked = reviews.at_turn(tx, ctx.task.id, state["turn"])
    if not asked and inherit_failing_inputs(ctx, state["turn"]):
        return Result("verify_again")
    live = count_live_inputs(ctx)
    resolution = ask(ctx, state, lambda tx: _request(tx, ctx, attempts.get(tx, ctx.task.id, state["attempt"]), live))
    if resolution.status == "approved":
        with ctx.db.transaction() as tx:
            attempts.set_approval(tx, ctx.task.id, state["attempt"], resolution.review.id)
        return Result("approved")
    drop_unrunnable(ctx, resolution.reply)
    if resolution.status == "answered":
        note_guidance(ctx, state, resolution.reply.guidance and resolution.words)
        if resolution.reply.changes_spec:
            return Result("amend")
        return Result("verify_again")
    target = (resolution.decision and resolution.decision.target) or "code"
    setback = Setback(kind="rejection", text=f"The {target} was rejected. {resolution.words}")
    if resolution.reply.corrects_claims:  # the next code must be written from the corrected spec
        target = "spec"
    return go_back(ctx, state, setback, target)


def _request(tx: Tx, ctx: NodeContext, attempt: Attempt, live_inputs: int) -> ReviewRequest:
    assert attempt.risk and attempt.evidence
    effect = _effect(ctx)
    if attempt.evidence.changes and ctx.config.rollout and (obstacle := unsettled.obstacle(ctx.config)):
        effect += f" A live difference rolls it back even if an intended change explains it, because {obstacle}."
    subject = Subject(
        title=f"Release {ctx.task.name}",
        effect=effect,
        reasons=attempt.risk.reasons,
        spec_version=attempt.spec_version,
        attempt=attempt.number,
        intended=attempt.evidence.changes,
        live_inputs=live_inputs,
    )
    named = release_digest(tx, ctx.run, ctx.task, attempt)
    needs = max(1, approvals_needed(tx, ctx.run, ctx.task, attempt))  # drift brings here what otherwise needs nobody
    return ReviewRequest("release", attempt.risk.tier, named, subject, needs)


def _effect(ctx: NodeContext) -> str:
    lands = f"The new code goes into the branch {ctx.run.branch}"
    rollout = ctx.config.rollout
    if rollout is None:
        return f"{lands}. Nothing is deployed."
    if rollout.scope == "run":
        return f"{lands}. It goes live with the whole run, after another review."
    return f"{lands}, and live traffic moves to it in steps: {', '.join(f'{step}%' for step in rollout.steps)}."


@node()
def review_run(ctx: NodeContext, state: State) -> Result[Literal["approved", "give_up"]]:
    with ctx.db.read() as tx:
        head = runs.get(tx, ctx.run.id).head
    pushed = describe_pushed(ctx, ctx.run.base_commit, head)
    resolution = ask(ctx, state, lambda tx: _run_request(tx, ctx, head, pushed))
    with ctx.db.read() as tx:
        ctx.run = runs.get(tx, ctx.run.id)
    if resolution.status == "approved":
        return Result("approved")
    return Result("give_up")


def _run_request(tx: Tx, ctx: NodeContext, head: str, pushed: PushedChanges | None) -> ReviewRequest:
    assert ctx.config.rollout
    tier = highest(*tasks.tiers(tx, ctx.run.id))
    reasons = [f"The riskiest task is {tier}.", *summarise(run_figures(tx, ctx.run.id))]
    if pushed:
        tier = highest(tier, pushed.risk.tier)
        reasons = pushed.risk.reasons + reasons
    steps = ", ".join(f"{step}%" for step in ctx.config.rollout.steps)
    subject = Subject(
        title="Release the whole run",
        effect=f"Live traffic moves to {head[:10]} in steps: {steps}. Rejecting ends the run with nothing deployed.",
        reasons=reasons,
        commit=head,
    )
    return ReviewRequest(
        "release", tier, run_digest(ctx.run, head), subject, max(1, ctx.config.review.approvals.needed(tier))
    )
