"""Reviews of the run as a whole: its release, where `scope = "run"`, and its escalations."""

from likewise.base.values import highest
from likewise.infra.postgres.database import Tx
from likewise.operations.figures import run_figures
from likewise.operations.report import summarise
from likewise.reviews.review import Subject
from likewise.runs import runs, tasks
from likewise_graphs.node_context import NodeContext
from likewise_graphs.nodes.escalation import escalation_request, settle_canary
from likewise_graphs.state import State, Update
from likewise_graphs.steps.approval import run_digest
from likewise_graphs.steps.asking import ReviewRequest, ask
from likewise_graphs.steps.sending_back import note_guidance


def review(ctx: NodeContext, state: State) -> Update:
    resolution = ask(ctx, state, lambda tx: _request(tx, ctx))
    with ctx.db.read() as tx:
        ctx.run = runs.get(tx, ctx.run.id)
    return {"outcome": "approved" if resolution.status == "approved" else "give_up"}


def _request(tx: Tx, ctx: NodeContext) -> ReviewRequest:
    assert ctx.config.rollout
    head = runs.get(tx, ctx.run.id).head
    tier = highest(*tasks.tiers(tx, ctx.run.id))
    steps = ", ".join(f"{step}%" for step in ctx.config.rollout.steps)
    subject = Subject(
        title="Release the whole run",
        effect=f"Live traffic moves to {head[:10]} in steps: {steps}. Rejecting ends the run with nothing deployed.",
        reasons=[f"The riskiest task is {tier}.", *summarise(run_figures(tx, ctx.run.id))],
        commit=head,
    )
    return ReviewRequest(
        "release", tier, run_digest(tx, ctx), subject, max(1, ctx.config.review.approvals.needed(tier))
    )


def escalate(ctx: NodeContext, state: State) -> Update:
    resolution = ask(ctx, state, lambda tx: escalation_request(tx, ctx, state, "this run"))
    if state["trouble"] == "canary_no_data":
        return settle_canary(ctx, resolution)
    if resolution.status == "rejected":
        return {"outcome": "give_up"}
    if state["stopped_at"] != "plan":
        return {"outcome": "reopened"}
    note_guidance(ctx, state, resolution.words)
    return {"outcome": "amend", "retries": 0}
