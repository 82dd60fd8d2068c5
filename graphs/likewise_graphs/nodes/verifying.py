"""Old code against new. Only a pass here, which the judge may still veto, lets a patch go on."""

from collections.abc import Collection

from likewise.base.errors import Fault
from likewise.base.text import shorten
from likewise.coder.judge import judge
from likewise.compare.evidence import Evidence
from likewise.compare.feedback import case_to_reveal, describe_failure, failure_signature
from likewise.infra.git.tree import Tree
from likewise.reviews.spec_approval import spec_is_approved
from likewise.runs import attachments, attempts, findings, specs
from likewise.runs.attempts import Attempt
from likewise.runs.tasks import Task
from likewise.spec.brief import Judgement, Setback
from likewise.spec.claim_statuses import standings
from likewise.threads import events
from likewise.verifier.harness.collector import read_attachment
from likewise.verifier.verify import verify
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State, Update
from likewise_graphs.steps.sending_back import go_back, trouble


def verify_attempt(ctx: NodeContext, state: State) -> Update:
    with ctx.db.read() as tx:
        attempt = attempts.get(tx, ctx.task.id, state["attempt"])
    if attempt.problem:
        evidence = Evidence(verdict="fail", reasons=[attempt.problem])
    else:
        evidence = examine(ctx, ctx.task, ctx.tree(attempt.parent).apply(attempt.patch), attempt.files)
    revealed = _store(ctx, attempt, evidence)
    if evidence.verdict == "inconclusive":
        return trouble("inconclusive", " ".join(evidence.reasons))
    if evidence.verdict == "fail":
        setback = Setback(kind="mismatch", text=describe_failure(evidence, revealed), approach=attempt.summary)
        return go_back(ctx, state, setback, "code", failure_signature(evidence))
    judgement = attempt.judgement or _judged(ctx, attempt, evidence, state["round"])
    if judgement.finding == "no_objection":
        return {"outcome": "pass", "signature": ""}
    cited = f" ({judgement.citation.path}: {judgement.citation.quote})" if judgement.citation else ""
    setback = Setback(kind="veto", text=f"The judge objects: {judgement.reason}{cited}", approach=attempt.summary)
    return go_back(ctx, state, setback, "spec" if judgement.finding == "spec_wrong" else "code")


def examine(
    ctx: NodeContext, task: Task, candidate: Tree, changed: Collection[str] = (), *, visible_only: bool = False
) -> Evidence:
    """Run any task's checks and cases on `candidate`."""
    with ctx.db.read() as tx:
        strength = specs.get(tx, task.id).strength
        waivers = findings.waivers(tx, task.id)
        revealed = attempts.revealed(tx, task.id)
    evidence = verify(
        ctx.oracle(task),
        candidate,
        changed=changed,
        strength=strength,
        waivers=waivers,
        revealed=revealed,
        visible_only=visible_only,
    )
    return raise_if_fault(evidence)


def raise_if_fault(evidence: Evidence) -> Evidence:
    if evidence.verdict == "fault":
        raise Fault("harness_fault", f"{' '.join(evidence.reasons)}\n{shorten(evidence.log, 2000)}".strip())
    return evidence


def _store(ctx: NodeContext, attempt: Attempt, evidence: Evidence) -> set[str]:
    """Give the held-out cases that the coder may now see."""
    task_id = ctx.task.id
    for sha256 in {attachment.sha256 for attachment in evidence.attachments}:
        content = read_attachment(ctx.settings, sha256)
        with ctx.db.transaction() as tx:
            attachments.add(tx, sha256, content)
    with ctx.db.transaction() as tx:
        entry = specs.get(tx, task_id, attempt.spec_version)
        earned = standings(
            entry.spec,
            entry.strength,
            rulings=findings.rulings(tx, task_id),
            spec_approved=spec_is_approved(tx, ctx.run, ctx.task, entry.spec),
            files=attempt.files,
            waivers=findings.waivers(tx, task_id),
            evidence=evidence,
        )
        attempts.set_evidence(tx, task_id, attempt.number, evidence, earned)
        if case_id := case_to_reveal(evidence):
            attempts.reveal(tx, task_id, attempt.number, case_id)
        told = f"All {evidence.counts.total} cases agree." if evidence.verdict == "pass" else " ".join(evidence.reasons)
        facts = {"attempt": attempt.number, "verdict": evidence.verdict, "counts": evidence.counts}
        events.record(
            tx, task_id, "verdict", f"Attempt {attempt.number}: {evidence.verdict}. {shorten(told, 400)}", facts
        )
        return attempts.revealed(tx, task_id)


def _judged(ctx: NodeContext, attempt: Attempt, evidence: Evidence, round: int) -> Judgement:
    if ctx.config.spec == "none" or not (ctx.settings.has_model or ctx.config.needs_model):
        return Judgement()
    candidate = ctx.tree(attempt.parent).apply(attempt.patch)
    judgement = judge(ctx.agent_context(), ctx.brief(), attempt.patch, evidence, round, candidate)
    with ctx.db.transaction() as tx:
        attempts.set_judgement(tx, ctx.task.id, attempt.number, judgement)
        told = (
            "The judge has no objection."
            if judgement.finding == "no_objection"
            else f"The judge objects: {judgement.reason}"
        )
        events.record(tx, ctx.task.id, "judged", told, {"attempt": attempt.number, "finding": judgement.finding})
    return judgement
