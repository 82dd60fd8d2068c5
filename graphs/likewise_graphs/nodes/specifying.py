"""Derive claims from the old code, measure how well the cases pin them down, and ask people what only they know."""

from likewise.base.errors import ModelStuck
from likewise.base.text import counted
from likewise.base.values import JsonText
from likewise.coder.proposer import propose_inputs
from likewise.coder.specifier import build_spec
from likewise.compare.evidence import Mutant
from likewise.infra.postgres.database import Tx
from likewise.reviews.review import Subject
from likewise.reviews.spec_approval import spec_digest, spec_is_approved
from likewise.runs import added_cases, findings, specs
from likewise.runs.specs import SpecVersion
from likewise.spec.amending import open_questions, respecting
from likewise.spec.brief import Brief, Setback
from likewise.spec.claims import Question, Spec
from likewise.threads import events
from likewise.verifier.assessing import assess_spec
from likewise.verifier.source.citations import ground, uncited
from likewise.verifier.spec_file import read_spec_file
from likewise.verifier.strength.measuring import measure
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State, Update
from likewise_graphs.steps.asking import ReviewRequest, ask
from likewise_graphs.steps.sending_back import go_back, note_guidance, trouble
from likewise_graphs.steps.typed_cases import drop_unrunnable


def build(ctx: NodeContext, state: State) -> Update:
    version, round = state["spec_version"] + 1, state["spec_round"] + 1
    with ctx.db.read() as tx:
        entry = specs.find(tx, ctx.task.id, version)
    if entry is None:
        brief = ctx.brief()
        try:
            draft = _draft(ctx, brief, round)
        except ModelStuck as error:
            return {**trouble("model_stuck", str(error)), "spec_round": round}
        entry = store_spec(ctx, version, draft, round)
    outcome = "needs_people" if _needs_people(ctx, entry.spec) else "ready"
    return {"outcome": outcome, "spec_version": version, "spec_round": round}


def _draft(ctx: NodeContext, brief: Brief, round: int) -> Spec:
    if ctx.config.spec == "none":
        return Spec()
    if ctx.config.spec == "model":
        return build_spec(ctx.agent_context(), brief, round)
    spec = respecting(read_spec_file(ctx.run.project, ctx.task.plan, ctx.base), brief.rulings)
    return spec.model_copy(update={"questions": open_questions(spec.questions, brief.answers)[0]})


def store_spec(ctx: NodeContext, version: int, draft: Spec, round: int | None = None) -> SpecVersion:
    """Check the citations and measure the cases. With a `round`, the model may propose inputs for survivors."""
    spec = ground(draft, ctx.base)

    def propose(survivors: list[Mutant]) -> list[JsonText]:
        if round is None or ctx.config.spec != "model":
            return []
        return propose_inputs(ctx.agent_context(), ctx.brief().model_copy(update={"spec": spec}), survivors, round)

    strength = measure(ctx.oracle(), spec, propose)
    gaps = uncited(spec, ctx.task.plan, ctx.base) if spec.claims else []
    entry = SpecVersion(version=version, spec=spec, strength=strength, uncited=gaps)
    facts = {"version": version, "claims": len(spec.claims), "questions": len(spec.questions)}
    asks = f" and {counted(len(spec.questions), 'open question')}" if spec.questions else ""
    told = f"Spec {version}: {counted(len(spec.claims), 'claim')}{asks}." if spec != Spec() else "No spec."
    measured = (
        f" The cases kill {strength.killed} of {counted(len(strength.mutants), 'mutant')}." if strength.mutants else ""
    )
    with ctx.db.transaction() as tx:
        specs.add(tx, ctx.task.id, entry)
        added_cases.add(tx, ctx.task.id, strength.generated)
        events.record(
            tx,
            ctx.task.id,
            "spec",
            told + measured,
            {**facts, "mutants": len(strength.mutants), "killed": strength.killed},
        )
    return entry


def _needs_people(ctx: NodeContext, spec: Spec) -> bool:
    with ctx.db.read() as tx:
        if _unanswered(tx, ctx, spec):
            return True
        if not spec.claims or spec_is_approved(tx, ctx.run, ctx.task, spec):
            return False
    return assess_spec(ctx.oracle(), spec).tier == "high"


def _unanswered(tx: Tx, ctx: NodeContext, spec: Spec) -> list[Question]:
    return open_questions(spec.questions, findings.answers(tx, ctx.run.id))[0]


def review(ctx: NodeContext, state: State) -> Update:
    with ctx.db.read() as tx:
        spec = specs.get(tx, ctx.task.id, state["spec_version"]).spec
        questions = _unanswered(tx, ctx, spec)
    risk = assess_spec(ctx.oracle(), spec)
    name = ctx.task.name
    subject = Subject(
        title=f"Questions about {name}" if questions else f"Check the spec of {name}",
        effect="The answers go into the spec, and hold for every task of this run."
        if questions
        else "Code is written from this spec. Nothing lands yet.",
        reasons=risk.reasons,
        spec_version=state["spec_version"],
        questions=questions,
    )
    request = ReviewRequest("spec", risk.tier, spec_digest(ctx.run, ctx.task, spec), subject)
    resolution = ask(ctx, state, lambda tx: request)
    if resolution.status == "approved":
        return {"outcome": "approved"}
    if resolution.status == "answered":
        drop_unrunnable(ctx, resolution.reply)
        note_guidance(ctx, state, resolution.reply.guidance and resolution.words)
        return {"outcome": "amend"}
    update = go_back(ctx, state, Setback(kind="rejection", text=f"The spec was rejected. {resolution.words}"), "spec")
    return {**update, "outcome": "amend"} if update["outcome"] == "replan" else update
