"""Old code against new. Only a pass here, which the judge may still veto, lets a patch go on."""

from functools import partial
from typing import Literal

from likewise.base.json_text import excerpt
from likewise.base.text import counted, shorten
from likewise.base.values import JsonText
from likewise.coder.judge import judge
from likewise.coder.proposer import propose_for_port
from likewise.compare.answers import read_reply
from likewise.compare.evidence import Counterexample, Evidence, Mutant
from likewise.compare.feedback import case_to_reveal, describe_failure, failure_signature
from likewise.compare.input_rulings import in_force
from likewise.compare.wording import agreement
from likewise.infra.app_context import NodeTraits
from likewise.infra.git.tree import Tree
from likewise.infra.postgres.database import Tx
from likewise.reviews.spec_approval import spec_is_approved
from likewise.runs import added_cases, attachments, attempts, findings, specs
from likewise.runs.attempts import Attempt
from likewise.runs.search_words import search_summary
from likewise.spec.brief import Judgement, Setback
from likewise.spec.claim_statuses import standings
from likewise.spec.claims import Spec
from likewise.threads import events
from likewise.verifier.changes.effects import change_effects
from likewise.verifier.earned import with_unproven
from likewise.verifier.harness.collector import read_attachment
from likewise.verifier.strength.measuring import measure
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.changing import inherit_changes, refused_changes
from likewise_graphs.steps.examining import examine, raise_if_fault
from likewise_graphs.steps.landed_evidence import take_up_landed_evidence
from likewise_graphs.steps.progress import progress_events
from likewise_graphs.steps.reuse import reuse_earlier
from likewise_graphs.steps.sending_back import Back, back_to_spec, go_back, trouble


@node(NodeTraits(pausable=True, starts_task=True, place=(0, 1), drawn=("usable",)))
def take_baseline(ctx: NodeContext, state: State) -> Result[Literal["usable", "reused", "escalate"]]:
    """The old code answers the cases before any model is paid."""
    inherit_changes(ctx)
    reused = state["turn"] == 0 and reuse_earlier(ctx)
    take_up_landed_evidence(ctx)
    if reused:
        return Result("reused", {"spec_version": 1, "attempt": 1})
    evidence = raise_if_fault(ctx.oracle().examine())
    if evidence.verdict == "inconclusive" and not evidence.counts.unstable:
        _derive_cases(ctx)
        evidence = raise_if_fault(ctx.oracle().examine())
    if evidence.verdict != "pass":
        ctx.record("baseline", "The old code's answers are inconclusive.", verdict=evidence.verdict)
        return trouble("inconclusive", " ".join(evidence.reasons))
    ctx.record("baseline", f"The old code answered {evidence.counts.total} cases, the same way twice.", verdict="pass")
    _add_what_can_occur(ctx)
    if refusals := refused_changes(ctx):
        return trouble("inconclusive", " ".join(refusals))
    return Result("usable")


def _derive_cases(ctx: NodeContext) -> None:
    """Where every case gives an empty answer, inputs derived from them may give real ones."""
    strength = measure(ctx.oracle(), Spec(), progress=progress_events(ctx))
    with ctx.db.transaction() as tx:
        added_cases.add(tx, ctx.task.id, strength.generated)


def _add_what_can_occur(ctx: NodeContext) -> None:
    """Inputs that a person said can occur, in any run, are cases here too, if the old harness still runs them."""
    with ctx.db.read() as tx:
        known = {case.input for case in added_cases.of_task(tx, ctx.task.id)}
        rulings = in_force(findings.input_rulings(tx, ctx.task.id))
    inputs = [ruling.input for ruling in rulings if ruling.can_occur and ruling.input not in known]
    if not inputs:
        return
    answers = zip(inputs, ctx.oracle().ask(inputs), strict=True)
    cases = [added_cases.case_for(given, "person") for given, answer in answers if read_reply(answer).kind != "fault"]
    with ctx.db.transaction() as tx:
        added_cases.add(tx, ctx.task.id, cases)


@node(NodeTraits(pausable=True, calls_model=True, place=(3, 1), drawn=("pass", "escalate")))
def verify_attempt(ctx: NodeContext, state: State) -> Result[Literal["pass", Back]]:
    with ctx.db.read() as tx:
        attempt = attempts.get(tx, ctx.task.id, state["attempt"])
    if attempt.problem:
        evidence = Evidence(verdict="fail", reasons=[attempt.problem])
    else:
        candidate = ctx.tree(attempt.parent).apply(attempt.patch)
        propose = partial(_proposed, ctx, attempt, candidate)
        evidence = examine(ctx, ctx.task, candidate, attempt.files, search=True, propose=propose)
        evidence = _with_what_it_rests_on(ctx, attempt, evidence)
    revealed = _store(ctx, attempt, evidence)
    if evidence.verdict == "inconclusive":
        return trouble("inconclusive", " ".join(evidence.reasons))
    if evidence.verdict == "fail":
        setback = Setback(kind="mismatch", text=describe_failure(evidence, revealed), approach=attempt.summary)
        return go_back(ctx, state, setback, "code", failure_signature(evidence))
    judgement = attempt.judgement or _judged(ctx, attempt, evidence, state["round"])
    if judgement.finding == "no_objection":
        return Result("pass", {"signature": ""})
    cited = f" ({judgement.citation.path}: {judgement.citation.quote})" if judgement.citation else ""
    setback = Setback(kind="veto", text=f"The judge objects: {judgement.reason}{cited}", approach=attempt.summary)
    if judgement.finding == "spec_wrong":
        return back_to_spec(ctx, state, setback)
    return go_back(ctx, state, setback, "code")


def _with_what_it_rests_on(ctx: NodeContext, attempt: Attempt, evidence: Evidence) -> Evidence:
    with ctx.db.read() as tx:
        entry, waivers = specs.get(tx, ctx.task.id, attempt.spec_version), findings.waivers(tx, ctx.task.id)
    oracle = ctx.oracle()
    evidence = evidence.model_copy(update={"changes": change_effects(oracle, ctx.old_code())})
    if evidence.verdict == "pass" and (refusals := refused_changes(ctx)):  # a hand-in may have skipped the baseline
        return evidence.model_copy(update={"verdict": "inconclusive", "reasons": refusals})
    if not entry.spec.claims:
        return evidence
    return with_unproven(oracle, entry.strength, waivers, evidence)


def _proposed(ctx: NodeContext, attempt: Attempt, candidate: Tree, unexercised: list[Mutant]) -> list[JsonText]:
    """The model is asked once for each patch, however often that is verified or reused."""
    with ctx.db.read() as tx:
        inputs = attempts.proposed(tx, ctx.task.id, attempt.number)
    if inputs is not None:
        return inputs
    if not ctx.config.needs_model:
        return []
    inputs = propose_for_port(ctx.agent_context(), ctx.brief(), candidate, unexercised, attempt.number)
    with ctx.db.transaction() as tx:
        attempts.set_proposed(tx, ctx.task.id, attempt.number, inputs)
    return inputs


def _store(ctx: NodeContext, attempt: Attempt, evidence: Evidence) -> set[str]:
    """Store the evidence. Returns the held-out cases that the coder may now see."""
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
            evidence=evidence,
        )
        attempts.set_evidence(tx, task_id, attempt.number, evidence, earned)
        if case_id := case_to_reveal(evidence):
            attempts.reveal(tx, task_id, attempt.number, case_id)
        for counterexample in evidence.found:
            _keep_as_case(tx, task_id, counterexample)
        facts = {"attempt": attempt.number, "verdict": evidence.verdict, "counts": evidence.counts}
        message = f"Attempt {attempt.number}: {evidence.verdict}. {shorten(_summary(evidence), 600)}"
        events.record(tx, task_id, "verdict", message, {**facts, "search": evidence.search})
        return attempts.revealed(tx, task_id)


def _keep_as_case(tx: Tx, task_id: str, counterexample: Counterexample) -> None:
    if not added_cases.add_found(tx, task_id, counterexample):
        return
    given = excerpt(counterexample.input, 400)
    message = (
        f"Search found an input on which old and new differ, and keeps it as the case {counterexample.id}: {given}"
    )
    events.record(tx, task_id, "case_added", message, {"case": counterexample.id, "origin": "search"})


def _summary(evidence: Evidence) -> str:
    if evidence.verdict != "pass":
        return " ".join(evidence.reasons)
    summary = f"{agreement(evidence)} {search_summary(evidence)}"
    lines = {(mutant.path, mutant.line) for mutant in evidence.unexercised}
    if lines:
        summary += f" No input exercises logic on {counted(len(lines), 'line')} of the new code."
    return summary


def _judged(ctx: NodeContext, attempt: Attempt, evidence: Evidence, round: int) -> Judgement:
    if ctx.config.spec == "none" or not (ctx.settings.has_model or ctx.config.needs_model):
        return Judgement()
    candidate = ctx.tree(attempt.parent).apply(attempt.patch)
    judgement = judge(ctx.agent_context(), ctx.brief(), attempt.patch, evidence, round, candidate)
    with ctx.db.transaction() as tx:
        attempts.set_judgement(tx, ctx.task.id, attempt.number, judgement)
        message = f"The judge objects: {judgement.reason}"
        if judgement.finding == "no_objection":
            message = "The judge has no objection."
        events.record(tx, ctx.task.id, "judged", message, {"attempt": attempt.number, "finding": judgement.finding})
    return judgement
