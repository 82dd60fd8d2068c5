"""Store a task's next spec or attempt, whether a model or a person made it."""

from likewise.base.text import counted, first_few
from likewise.base.values import JsonText
from likewise.coder.proposer import propose_inputs
from likewise.compare.evidence import Mutant
from likewise.infra.git.tree import Tree
from likewise.runs import added_cases, attempts, specs
from likewise.runs.attempts import NewAttempt
from likewise.runs.specs import SpecVersion
from likewise.spec.claims import Spec
from likewise.threads import events
from likewise.verifier.patch import nothing_migrated, size_problem
from likewise.verifier.source.citations import ground, uncited
from likewise.verifier.strength.measuring import measure
from likewise_graphs.node_context import NodeContext
from likewise_graphs.steps.progress import progress_events


def store_attempt(ctx: NodeContext, attempt: NewAttempt, tree: Tree) -> None:
    """Store `attempt` with the patch that leads from its parent to `tree`."""
    parent = ctx.tree(attempt.parent)
    files = sorted(parent.changes(tree))
    problem = size_problem(files, parent, tree)
    if problem is None:
        problem = nothing_migrated(ctx.run.project, ctx.task.plan, ctx.base, tree, files)
    if problem:
        attempt = attempt.model_copy(update={"problem": problem})
    else:
        attempt = attempt.model_copy(update={"patch": parent.diff(tree), "files": files})
    named = first_few(files)
    with ctx.db.transaction() as tx:
        attempts.add(tx, ctx.task.id, attempt)
        message = f"Attempt {attempt.number} changes {named or 'nothing'}."
        events.record(tx, ctx.task.id, "attempt", message, {"attempt": attempt.number, "summary": attempt.summary})


def store_spec(ctx: NodeContext, version: int, draft: Spec, round: int | None = None) -> SpecVersion:
    """Check the citations and measure the cases. With a `round`, the model may propose inputs for survivors."""
    oracle = ctx.oracle()
    spec = ctx.old_code().with_committed_blobs(ground(draft, oracle.base, ctx.config.encoding))

    def propose(survivors: list[Mutant]) -> list[JsonText]:
        if round is None or ctx.config.spec != "model":
            return []
        return propose_inputs(ctx.agent_context(), ctx.brief().model_copy(update={"spec": spec}), survivors, round)

    strength = measure(oracle, spec, propose, progress_events(ctx))
    gaps = []
    if spec.claims:
        gaps = uncited(spec, oracle.task, oracle.base, ctx.config.encoding)
    entry = SpecVersion(version=version, spec=spec, strength=strength, uncited=gaps)
    facts = {"version": version, "claims": len(spec.claims), "questions": len(spec.questions)}
    with ctx.db.transaction() as tx:
        specs.add(tx, ctx.task.id, entry)
        added_cases.add(tx, ctx.task.id, strength.generated)
        events.record(
            tx,
            ctx.task.id,
            "spec",
            _summary(entry),
            {**facts, "mutants": len(strength.mutants), "killed": strength.killed},
        )
    return entry


def _summary(entry: SpecVersion) -> str:
    spec, strength = entry.spec, entry.strength
    contents = counted(len(spec.claims), "claim")
    if spec.questions:
        contents += f" and {counted(len(spec.questions), 'open question')}"
    if spec.drafts:
        contents += f", with {counted(len(spec.drafts), 'drafted change')}"
    summary = f"Spec {entry.version}: {contents}."
    if spec == Spec():
        summary = "No spec."
    if strength.mutants:
        summary += f" The cases kill {strength.killed} of {counted(len(strength.mutants), 'mutant')}."
    return summary
