"""The console's batches: which reviews can go in one, why the others cannot, and how one came out."""

from collections.abc import Sequence
from dataclasses import dataclass

from likewise.base.errors import BadInput, Conflict, LikewiseError
from likewise.base.paging import MAX_LIMIT
from likewise.base.text import clean
from likewise.base.values import TIERS
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.reviews import deciding, inbox, policy, rejections, review_context
from likewise.reviews.deciding import BatchItem
from likewise.reviews.inbox import Filters
from likewise.reviews.policy import ReviewContext
from likewise.reviews.review import Decision, Review

MAX_BATCH = MAX_LIMIT


@dataclass(frozen=True)
class Candidate:
    """A review as it stands for one person."""

    review: Review
    approvals: int
    refusal: LikewiseError | None  # why a batch of theirs would not approve it

    @property
    def lacking(self) -> int:
        """How many more people must approve."""
        return self.review.needs - self.approvals


@dataclass(frozen=True)
class Outcome:
    approved: list[Candidate]
    short_of_quorum: list[Candidate]
    refused: list[Candidate]


def candidates(ctx: AppContext, review_ids: Sequence[str], person: str) -> list[Candidate]:
    """In the order given. An id that names no review is left out."""
    found = []
    with ctx.db.read() as tx:
        for review in _reviews(tx, review_ids):
            context = review_context.load(tx, review, person)
            refusal = _by_policy(context, person) or _by_console(tx, review)
            found.append(Candidate(review, len(context.approvers), refusal))
    return found


def matching(ctx: AppContext, filters: Filters, person: str) -> list[Candidate]:
    """All that the filters show and that `person` can approve in a batch, among the first MAX_BATCH releases."""
    ids: list[str] = []
    # Only an economy: these are refused anyway, and could use up the limit.
    releases = filters.model_copy(update={"status": "open", "kind": filters.kind or "release"})
    with ctx.db.read() as tx:
        for tier in reversed(TIERS):
            if tier != "high" and filters.tier in (None, tier):
                found = inbox.page(tx, releases.model_copy(update={"tier": tier}), limit=MAX_BATCH - len(ids))
                ids += [review.id for review in found]
    return [each for each in candidates(ctx, ids, person) if each.refusal is None]


def approve(ctx: AppContext, items: Sequence[BatchItem], person: str, reason: str) -> Outcome:
    """Sent twice, it approves once and gives the same outcome."""
    outcome, reviews = Outcome([], [], []), {}
    with ctx.db.read() as tx:
        for review in _reviews(tx, [item.id for item in items]):
            if refusal := _by_console(tx, review):
                outcome.refused.append(Candidate(review, 0, refusal))
            else:
                reviews[review.id] = review
    items = [item for item in items if item.id in reviews]
    for item, result in zip(items, deciding.approve_batch(ctx, items, person, reason), strict=True):
        review = reviews[item.id]
        if isinstance(result, LikewiseError):
            outcome.refused.append(Candidate(review, 0, result))
        elif result.status == "approved":
            outcome.approved.append(Candidate(review, len(result.approved_by), None))
        elif result.status == "open":
            outcome.short_of_quorum.append(Candidate(review, len(result.approved_by), None))
        else:
            # A repeated approval succeeds, whatever has become of the review since the first.
            outcome.refused.append(Candidate(review, 0, Conflict(f"This review is already {result.status}.")))
    return outcome


def _by_policy(context: ReviewContext, person: str) -> LikewiseError | None:
    """The policy is asked as `deciding` asks it, so that no rule is written twice."""
    review = context.review
    approval = Decision(actor=person, action="approve", digest=review.digest)
    try:
        policy.check_current(review, review.digest)
        if policy.is_repeat(context, approval):
            return Conflict("You have approved this. It waits for someone else.", code="repeated")
        policy.check_batchable(review)
        policy.outcome(context, approval)
    except LikewiseError as refusal:
        return refusal
    return None


def _by_console(tx: Tx, review: Review) -> LikewiseError | None:
    """The API's batch takes these, and is released. Neither can change while a review is open, so no lock is needed."""
    if not review.rules.releases_code:
        return BadInput("Only releases are approved in a batch. Open this one to decide it.", code="no_release")
    if earlier := rejections.of_same_work(tx, review):
        message = f"{earlier[-1].actor} rejected this same code before. Read why, and approve it alone."
        return BadInput(message, code="rejected_before")
    return None


def _reviews(tx: Tx, ids: Sequence[str]) -> list[Review]:
    rows = tx.execute(
        "SELECT reviews.* FROM unnest(%s::text[]) WITH ORDINALITY AS wanted(id, place) JOIN reviews USING (id)"
        " ORDER BY place",
        ([clean(each) for each in ids],),
    )
    return [Review.model_validate(row) for row in rows]
