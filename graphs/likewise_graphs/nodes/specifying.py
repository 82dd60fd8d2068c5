"""Derive claims from the old code, measure how well the cases pin them down, and ask people what only they know."""

from typing import Literal

from likewise.base.errors import ModelStuck
from likewise.coder.specifier import build_spec
from likewise.infra.app_context import NodeTraits
from likewise.infra.postgres.database import Tx
from likewise.llm.chat import Step
from likewise.reviews.review import Subject
from likewise.reviews.spec_approval import spec_digest, spec_is_approved
from likewise.runs import findings, specs
from likewise.spec.amending import open_questions, respecting, with_bugs_kept
from likewise.spec.brief import Brief, Setback
from likewise.spec.claims import Question, Spec
from likewise.verifier.assessing import assess_spec
from likewise.verifier.spec_file import read_spec_file
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State, Update
from likewise_graphs.steps.asking import ReviewRequest, ask, drop_unrunnable
from likewise_graphs.steps.sending_back import back_to_spec, note_guidance, trouble
from likewise_graphs.steps.storing import store_spec


@node(
    NodeTraits(
        pausable=True,
        calls_model=True,
        counts_round="spec_round",
        next_step="Work out the spec from the old code.",
        place=(1, 1),
        drawn=("ready", "needs_people"),
    )
)
def build(ctx: NodeContext, state: State) -> Result[Literal["ready", "needs_people", "escalate"]]:
    version, round = state["spec_version"] + 1, state["spec_round"] + 1
    with ctx.db.read() as tx:
        entry = specs.find(tx, ctx.task.id, version)
    if entry is None:
        brief = ctx.brief()
        settled = _settled_without_a_model(ctx, brief, round)
        if settled:
            entry = store_spec(ctx, version, settled)
        else:
            try:
                draft = _draft(ctx, brief, round)
            except ModelStuck as error:
                return trouble("model_stuck", str(error)).updating({"spec_round": round})
            entry = store_spec(ctx, version, draft, round)
    update: Update = {"spec_version": version, "spec_round": round}
    if _needs_people(ctx, entry.spec):
        return Result("needs_people", update)
    return Result("ready", update)


def _settled_without_a_model(ctx: NodeContext, brief: Brief, round: int) -> Spec | None:
    """The round counts all the same, so that a replay file's later rounds are found."""
    if ctx.config.spec != "model" or respecting(brief.spec, brief.rulings) != brief.spec:
        return None
    if any(setback.spec_version == brief.spec_version for setback in brief.setbacks):
        return None
    model = ctx.agent_context().model
    if model.replayed and model.can_answer(Step(ctx.task.name, "spec", round, 1)):
        return None  # the file's later replies may build on this one
    return with_bugs_kept(brief.spec, brief.answers)


def _draft(ctx: NodeContext, brief: Brief, round: int) -> Spec:
    if ctx.config.spec == "none":
        return Spec()
    if ctx.config.spec == "model":
        return build_spec(ctx.agent_context(), brief, round)
    spec = respecting(read_spec_file(ctx.run.project, ctx.task.plan, ctx.base), brief.rulings)
    return spec.model_copy(update={"questions": open_questions(spec.questions, brief.answers)[0]})


def _needs_people(ctx: NodeContext, spec: Spec) -> bool:
    with ctx.db.read() as tx:
        if _unanswered(tx, ctx, spec):
            return True
        if not spec.claims or spec_is_approved(tx, ctx.run, ctx.task, spec):
            return False
    return assess_spec(ctx.oracle(), spec).tier == "high"


def _unanswered(tx: Tx, ctx: NodeContext, spec: Spec) -> list[Question]:
    return open_questions(spec.questions, findings.answers(tx, ctx.run.id))[0]


@node(
    NodeTraits(
        spec_unsettled=True, next_step="A person must answer the spec's review.", place=(1.5, 0), drawn=("approved",)
    )
)
def review(ctx: NodeContext, state: State) -> Result[Literal["approved", "amend", "escalate"]]:
    with ctx.db.read() as tx:
        spec = specs.get(tx, ctx.task.id, state["spec_version"]).spec
        questions = _unanswered(tx, ctx, spec)
    risk = assess_spec(ctx.oracle(), spec)
    if questions:
        title = f"Questions about {ctx.task.name}"
        effect = "The answers go into the spec, and hold for every task of this run."
    else:
        title = f"Check the spec of {ctx.task.name}"
        effect = "Code is written from this spec. Nothing lands yet."
    subject = Subject(
        title=title,
        effect=effect,
        reasons=risk.reasons,
        spec_version=state["spec_version"],
        questions=questions,
    )
    request = ReviewRequest("spec", risk.tier, spec_digest(ctx.run, ctx.task, spec), subject)
    resolution = ask(ctx, state, lambda tx: request)
    if resolution.status == "approved":
        return Result("approved")
    if resolution.status == "answered":
        drop_unrunnable(ctx, resolution.reply)
        note_guidance(ctx, state, resolution.reply.guidance and resolution.words)
        return Result("amend")
    back = back_to_spec(ctx, state, Setback(kind="rejection", text=f"The spec was rejected. {resolution.words}"))
    if back.outcome == "replan":
        return Result("amend", back.update)
    return Result("escalate", back.update)
