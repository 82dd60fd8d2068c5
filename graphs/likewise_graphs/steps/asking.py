"""Pause for people. The review's row is the truth; the value that resumes an interrupt carries nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from langgraph.types import interrupt

from likewise.base.errors import Suspend
from likewise.base.json_text import parse_json
from likewise.base.values import Tier
from likewise.infra.postgres.database import Tx
from likewise.reviews import decisions, reviews
from likewise.reviews.review import Decision, Review, ReviewAnswer, Subject
from likewise.reviews.review_kinds import ReviewKind
from likewise.runs import added_cases, tasks
from likewise.threads import audit, events
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State


@dataclass(frozen=True)
class ReviewRequest:
    kind: ReviewKind
    tier: Tier
    digest: str
    subject: Subject
    needs: int = 1


@dataclass(frozen=True)
class Resolution:
    review: Review
    decision: Decision | None  # the one that closed it; None if another task's answer did

    @property
    def status(self) -> str:
        return self.review.status

    @property
    def reply(self) -> ReviewAnswer:
        return (self.decision and self.decision.reply) or ReviewAnswer()

    @property
    def words(self) -> str:
        """What the person wrote, with their name."""
        if self.decision is None:
            return ""
        text = "\n".join(dict.fromkeys(filter(None, [self.decision.reason.strip(), self.reply.guidance])))
        if not text:
            return ""
        return f"{self.decision.actor}: {text}"


def ask(ctx: NodeContext, state: State, request: Callable[[Tx], ReviewRequest]) -> Resolution:
    """Open this turn's review, once, and come back only when it is closed. `request` runs in that transaction."""
    with ctx.db.transaction() as tx:
        review = reviews.at_turn(tx, ctx.thread.id, state["turn"]) or _open(tx, ctx, state, request(tx))
        if review.status != "open":
            return _apply(tx, review)
        tasks.set_status(tx, ctx.thread.id, "paused")
    interrupt(review.id)
    raise Suspend(None)  # resumed with no decision on record: stay where we are


def _open(tx: Tx, ctx: NodeContext, state: State, request: ReviewRequest) -> Review:
    return reviews.create(
        tx,
        ctx.thread.id,
        state["turn"],
        kind=request.kind,
        tier=request.tier,
        digest=request.digest,
        needs=request.needs,
        subject=request.subject,
    )


def _apply(tx: Tx, review: Review) -> Resolution:
    closing = [decision for decision in decisions.of_review(tx, review.id) if not decision.only_confirms]
    if reviews.mark_applied(tx, review.id):
        facts = {"review": review.id, "kind": review.kind, "status": review.status}
        who = ", ".join(dict.fromkeys(d.actor for d in closing if review.status.startswith(d.action)))
        how = f"by {who}" if who else "on another task"
        message = f"The {review.kind} review was {review.status} {how}."
        events.record(tx, review.thread_id, "review_applied", message, facts)
        reviews.add_to_audit(tx, review, audit.SYSTEM, "review.applied", facts)
    if not closing:
        return Resolution(review, None)
    return Resolution(review, closing[-1])


def drop_unrunnable(ctx: NodeContext, reply: ReviewAnswer) -> None:
    """Drop the cases that a person typed in and the old harness cannot run: they would stall the task for good."""
    for given in reply.cases:
        [answer] = ctx.oracle().ask([given])
        parsed = parse_json(answer)
        if isinstance(parsed, dict) and "fault" in parsed:
            with ctx.db.transaction() as tx:
                added_cases.remove(tx, ctx.task.id, added_cases.case_for(given, "person").id)
                message = f"The input {given[:200]} is left out, as the old harness cannot run it: {parsed['fault']}"
                events.record(tx, ctx.task.id, "case_dropped", message)


def drop_unrunnable_left_over(ctx: NodeContext) -> None:
    """An order voids an answer that no worker has acted on, whose cases are stored and have never been tried."""
    oracle = ctx.oracle()
    typed = [case.input for case in oracle.extra_cases if case.origin == "person"]
    if not typed or oracle.examine().verdict != "fault":
        return
    harness_works = replace(oracle, extra_cases=()).examine().verdict != "fault"
    if harness_works:
        drop_unrunnable(ctx, ReviewAnswer(cases=typed))
