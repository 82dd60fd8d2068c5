"""Old code against new. Only a pass here, which the judge may still veto, lets a patch go on."""

from collections.abc import Collection

from likewise.base.errors import Fault
from likewise.base.text import shorten
from likewise.coder.judge import judge
from likewise.compare.evidence import Evidence
from likewise.compare.feedback import case_to_reveal, describe_failure, failure_signature
from likewise.infra.git.tree import Tree
from likewise.runs import attachments, attempts, findings, specs
from likewise.runs.attempts import Attempt
from likewise.runs.tasks import Task
from likewise.spec.brief import Judgement, Setback
from likewise.spec.claim_statuses import standings
from likewise.threads import events
from likewise.verifier.harness.collector import read_attachment
from likewise.verifier.verify import verify
from likewise_graphs.node_context import Job
from likewise_graphs.nodes.specifying import is_approved
from likewise_graphs.state import State, Update
from likewise_graphs.steps.sending_back import go_back, trouble


def verify_attempt(job: Job, state: State) -> Update:
    with job.db.read() as tx:
        attempt = attempts.get(tx, job.task.id, state["attempt"])
    if attempt.problem:
        evidence = Evidence(verdict="fail", reasons=[attempt.problem])
    else:
        evidence = examine(job, job.task, job.tree(attempt.parent).apply(attempt.patch), attempt.files)
    revealed = _store(job, attempt, evidence)
    if evidence.verdict == "inconclusive":
        return trouble("inconclusive", " ".join(evidence.reasons))
    if evidence.verdict == "fail":
        setback = Setback(kind="mismatch", text=describe_failure(evidence, revealed), approach=attempt.summary)
        return go_back(job, state, setback, "code", failure_signature(evidence))
    judgement = attempt.judgement or _judged(job, attempt, evidence, state["round"])
    if judgement.finding == "no_objection":
        return {"outcome": "pass", "signature": ""}
    cited = f" ({judgement.citation.path}: {judgement.citation.quote})" if judgement.citation else ""
    setback = Setback(kind="veto", text=f"The judge objects: {judgement.reason}{cited}", approach=attempt.summary)
    return go_back(job, state, setback, "spec" if judgement.finding == "spec_wrong" else "code")


def examine(
    job: Job, task: Task, candidate: Tree, changed: Collection[str] = (), *, visible_only: bool = False
) -> Evidence:
    """Run any task's checks and cases on `candidate`."""
    with job.db.read() as tx:
        strength = specs.get(tx, task.id).strength
        waivers = findings.waivers(tx, task.id)
        revealed = attempts.revealed(tx, task.id)
    evidence = verify(
        job.oracle(task),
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


def _store(job: Job, attempt: Attempt, evidence: Evidence) -> set[str]:
    """Give the held-out cases that the coder may now see."""
    task_id = job.task.id
    for sha256 in {attachment.sha256 for attachment in evidence.attachments}:
        content = read_attachment(job.settings, sha256)
        with job.db.transaction() as tx:
            attachments.add(tx, sha256, content)
    with job.db.transaction() as tx:
        entry = specs.get(tx, task_id, attempt.spec_version)
        earned = standings(
            entry.spec,
            entry.strength,
            rulings=findings.rulings(tx, task_id),
            spec_approved=is_approved(tx, job, entry.spec),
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


def _judged(job: Job, attempt: Attempt, evidence: Evidence, round: int) -> Judgement:
    if job.config.spec == "none" or not (job.settings.has_model or job.config.needs_model):
        return Judgement()
    candidate = job.tree(attempt.parent).apply(attempt.patch)
    judgement = judge(job.desk(), job.brief(), attempt.patch, evidence, round, candidate)
    with job.db.transaction() as tx:
        attempts.set_judgement(tx, job.task.id, attempt.number, judgement)
        told = (
            "The judge has no objection."
            if judgement.finding == "no_objection"
            else f"The judge objects: {judgement.reason}"
        )
        events.record(tx, job.task.id, "judged", told, {"attempt": attempt.number, "finding": judgement.finding})
    return judgement
