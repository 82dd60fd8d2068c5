"""Take a person's answers, rulings, waivers, guidance, cases and budget, all in the decision's own transaction."""

from typing import Literal

from likewise.coder import budgets
from likewise.compare.evidence import Waiver
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.reviews import inbox, made_up_inputs, policy, review_context, reviews
from likewise.reviews.deciding import record
from likewise.reviews.inbox import ReviewSummary
from likewise.reviews.made_up_inputs import MadeUpInputs
from likewise.reviews.pinning import pinned_waivers
from likewise.reviews.replies import checked_reply
from likewise.reviews.review import Decision, NewBudget, Review, ReviewAnswer
from likewise.reviews.review_code import tree_of
from likewise.runs import added_cases, findings, runs, specs, tasks
from likewise.spec.amending import answer_to
from likewise.spec.claims import Answer, Ruling
from likewise.verifier.harness.cases import read_cases


def answer(
    ctx: AppContext, review_id: str, actor: str, digest: str, reply: ReviewAnswer, reason: str = ""
) -> ReviewSummary:
    """An answer that only confirms claims leaves the review open. Any other closes it, and the work is redone."""
    decision = Decision(actor=actor, action="answer", digest=digest, reason=reason or reply.guidance, reply=reply)
    return _decide(ctx, review_id, decision, reply, reason)


def reject_with(
    ctx: AppContext,
    review_id: str,
    actor: str,
    digest: str,
    reply: ReviewAnswer,
    reason: str,
    target: Literal["code", "spec"],
) -> ReviewSummary:
    """A rejection that also holds what an answer would, for the next attempt to go on."""
    decision = Decision(actor=actor, action="reject", digest=digest, reason=reason, target=target, reply=reply)
    return _decide(ctx, review_id, decision, reply, reason)


def _decide(ctx: AppContext, review_id: str, decision: Decision, reply: ReviewAnswer, reason: str) -> ReviewSummary:
    actor, case_ids = decision.actor, _case_ids(ctx, review_id, reply)
    with ctx.db.transaction() as tx:
        review_context.lock_answers(tx, review_id)
        context = review_context.load(tx, review_context.lock_review(tx, review_id), actor)
        review = context.review
        if not policy.is_repeat(context, decision):
            status = policy.outcome(context, decision)
            made_up = made_up_inputs.load(tx, review)
            reply = _checked(tx, review, actor, reply, case_ids, made_up)
            _store(tx, review, context.task_name or "", actor, reply)
            ruled = made_up_inputs.rule(tx, review, made_up, reply, actor, reason)
            review = record(tx, review, decision.model_copy(update={"reply": reply}), status, {"inputs": ruled})
            if reply.answers:
                _close_settled(tx, review, actor)
    return inbox.summary(review, context.task_name, context.approvers)


def _case_ids(ctx: AppContext, review_id: str, reply: ReviewAnswer) -> set[str]:
    """The cases that a waiver may name. Read before the review is locked, because reading from git can be slow."""
    named = {case_id for waiver in reply.waivers for case_id in waiver.cases}
    if not named:
        return set()
    with ctx.db.read() as tx:
        review = reviews.get(tx, review_id)
        if review.task_id is None:
            return set()
        run, task, entry = runs.get(tx, review.run_id), tasks.get(tx, review.task_id), specs.find(tx, review.task_id)
        known = {case.id for case in added_cases.of_task(tx, task.id)}
    if entry:
        known |= {case.id for case in entry.strength.generated}
    if named - known:
        known |= {case.id for case in read_cases(tree_of(ctx.settings, run, run.base_commit), task.plan)}
    return known


def _checked(
    tx: Tx, review: Review, actor: str, reply: ReviewAnswer, case_ids: set[str], made_up: MadeUpInputs
) -> ReviewAnswer:
    claims = []
    if reply.rulings:
        entry = specs.find(tx, review.thread_id, review.subject.spec_version)
        if entry:
            claims = entry.spec.claims
    limits = NewBudget()
    if reply.budget:
        limits = review_context.limits_in_force(tx, review)
    reply = checked_reply(
        reply, review, actor, claims=claims, case_ids=case_ids, made_up=made_up.by_id(), limits=limits
    )
    return reply.model_copy(update={"waivers": pinned_waivers(tx, review, reply.waivers)})


def _store(tx: Tx, review: Review, task_name: str, actor: str, reply: ReviewAnswer) -> None:
    answers = [
        Answer(question=question.text, answer=reply.answers[question.id], by=actor, task=task_name)
        for question in review.subject.questions
        if question.id in reply.answers
    ]
    settled: list[Answer | Ruling | Waiver] = [*answers, *reply.rulings, *reply.waivers]
    for finding in settled:
        findings.add(tx, review.run_id, review.task_id, finding)
    added_cases.add(tx, review.thread_id, [added_cases.case_for(text, "person") for text in reply.cases])
    if reply.budget:
        budgets.raise_budget(tx, review.run_id, review.thread_id, **dict(reply.budget))


def _close_settled(tx: Tx, answered: Review, actor: str) -> None:
    """Close the run's other reviews whose questions all have an answer by now."""
    known = findings.answers(tx, answered.run_id)
    for other in review_context.asking(tx, answered.run_id):
        found = {question.id: answer_to(question.text, known) for question in other.subject.questions}
        if all(found.values()) and review_context.lock_review(tx, other.id).status == "open":
            reply = ReviewAnswer(answers={name: each.answer for name, each in found.items() if each})
            reason = f"Settled by the answer to {answered.id}."
            decision = Decision(actor=actor, action="answer", digest=other.digest, reason=reason, reply=reply)
            record(tx, other, decision, "answered", {"settled_by": answered.id})
