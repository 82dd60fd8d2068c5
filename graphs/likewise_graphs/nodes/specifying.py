"""Derive claims from the old code, measure how well the cases pin them down, and ask people what only they know."""

from functools import partial
from typing import Literal

from likewise.base.errors import BadInput, ModelStuck
from likewise.base.values import highest
from likewise.coder.specifier import build_spec
from likewise.infra.app_context import NodeTraits
from likewise.infra.postgres.database import Tx
from likewise.llm.chat import Step
from likewise.reviews import decisions, reviews
from likewise.reviews.review import Subject
from likewise.reviews.spec_approval import spec_digest, spec_is_approved
from likewise.runs import findings, specs
from likewise.spec.amending import open_questions, respecting, with_bugs_kept
from likewise.spec.brief import Brief, Setback
from likewise.spec.claims import Question, Spec
from likewise.verifier.assessing import assess_spec
from likewise.verifier.risk import Risk
from likewise.verifier.spec_file import read_spec_file
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State, Update
from likewise_graphs.steps.asking import ReviewRequest, ask, drop_unrunnable
from likewise_graphs.steps.changing import pending, put_in_force, try_drafts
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
        # A draft runs before anyone has read it, as a mutant does.
        trying = partial(try_drafts, ctx) if ctx.config.verify.may_experiment else None
        return build_spec(ctx.agent_context(), brief, round, trying)
    spec = respecting(read_spec_file(ctx.run.project, ctx.task.plan, ctx.old_code().tree), brief.rulings)
    return spec.model_copy(update={"questions": open_questions(spec.questions, brief.answers)[0]})


def _needs_people(ctx: NodeContext, spec: Spec) -> bool:
    with ctx.db.read() as tx:
        if spec.drafts or _unanswered(tx, ctx, spec):
            return True
        if not spec.claims or spec_is_approved(tx, ctx.run, ctx.task, spec):
            return False
    return assess_spec(ctx.oracle(), spec).tier == "high"


def _unanswered(tx: Tx, ctx: NodeContext, spec: Spec) -> list[Question]:
    return open_questions(spec.questions, findings.answers(tx, ctx.run.id))[0]


@node(
    NodeTraits(
        task_status=None,
        spec_unsettled=True,
        next_step="A person must answer the spec's review.",
        place=(1.5, 0),
        drawn=("approved",),
    )
)
def review(ctx: NodeContext, state: State) -> Result[Literal["approved", "amend", "escalate"]]:
    with ctx.db.read() as tx:
        spec = specs.get(tx, ctx.task.id, state["spec_version"]).spec
        questions = _unanswered(tx, ctx, spec)
        asked = reviews.at_turn(tx, ctx.task.id, state["turn"])
    risk = assess_spec(ctx.oracle(), spec)
    if questions:
        title = f"Questions about {ctx.task.name}"
        effect = "The answers go into the spec, and hold for every task of this run."
    elif spec.drafts:
        title = f"Change the behaviour of {ctx.task.name}"
        effect = (
            "The model's patch is applied to the old code, and the new code must then match that. The spec is "
            "revised for it. Nothing lands yet, and your own copy of the old code is never changed."
        )
        reasons = [f"The model drafted the change `{draft.name}`." for draft in spec.drafts] + risk.reasons
        risk = Risk(tier=highest(risk.tier, "medium"), reasons=reasons)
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
    if spec.drafts and not asked:
        try:
            subject = subject.model_copy(update={"intended": try_drafts(ctx, pending(ctx, spec.drafts))})
        except BadInput as refusal:  # it held when it was drafted, but cases or other drafts have changed since
            return _revise(ctx, state, Setback(kind="unusable", text=f"{refusal} Mend the draft, or `drop` it."))
    request = ReviewRequest("spec", risk.tier, spec_digest(ctx.run, ctx.task, spec), subject)
    resolution = ask(ctx, state, lambda tx: request)
    if resolution.status == "approved" and spec.drafts:
        with ctx.db.read() as tx:
            by = ", ".join(decisions.approvers(tx, resolution.review.id))
        put_in_force(ctx, [draft.model_copy(update={"by": by}) for draft in spec.drafts])
        return Result("amend")
    if resolution.status == "approved":
        return Result("approved")
    drop_unrunnable(ctx, resolution.reply)
    if resolution.status == "answered":
        note_guidance(ctx, state, resolution.reply.guidance and resolution.words)
        return Result("amend")
    return _revise(ctx, state, Setback(kind="rejection", text=f"The spec was rejected. {resolution.words}"))


def _revise(ctx: NodeContext, state: State, setback: Setback) -> Result[Literal["amend", "escalate"]]:
    back = back_to_spec(ctx, state, setback)
    if back.outcome == "replan":
        return Result("amend", back.update)
    return Result("escalate", back.update)
