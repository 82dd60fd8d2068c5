"""Lists of reviews: the highest tier first, then the oldest. A page costs the same however many wait."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from likewise.base.paging import DEFAULT_LIMIT, Page, bad_cursor, page_of, position
from likewise.base.text import clean
from likewise.base.values import TIERS, Tier, Value
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.reviews.review import Review, ReviewStatus
from likewise.reviews.review_kinds import ReviewKind
from likewise.reviews.waiting import AnyOf, waiting_for

# Counting stops here, so that it costs the same however many wait.
COUNT_LIMIT = 1000

_SUMMARIES = """
    SELECT id, seq, kind, status, tier, subject ->> 'title' AS title, run_id AS run, task_id AS task, digest, needs,
        created_at, closed_at, applied_at, (SELECT name FROM tasks WHERE id = task_id) AS task_name,
        ARRAY(SELECT actor FROM decisions WHERE review_id = found.id AND action = 'approve' ORDER BY id) AS approved_by
    FROM ({candidates}) found ORDER BY seq LIMIT %(limit)s
"""


class Filters(Value):
    status: ReviewStatus | None = None
    run: str | None = None
    task: str | None = None
    tier: Tier | None = None
    kind: ReviewKind | None = None
    waiting_for: str | None = None  # a person; only open reviews wait


class ReviewSummary(Value):
    id: str
    kind: ReviewKind
    status: ReviewStatus
    tier: Tier
    title: str
    run: str
    task: str | None
    task_name: str | None
    digest: str
    needs: int = Field(description="How many distinct people must approve.")
    approved_by: list[str]
    created_at: datetime
    closed_at: datetime | None
    applied_at: datetime | None = Field(description="When the decision took effect.")
    seq: int = Field(exclude=True)


def summary(review: Review, task_name: str | None, approved_by: Sequence[str]) -> ReviewSummary:
    own = {"title": review.subject.title, "run": review.run_id, "task": review.task_id}
    return ReviewSummary.model_validate({**dict(review), **own, "task_name": task_name, "approved_by": approved_by})


def page(tx: Tx, filters: Filters, after: tuple[Tier, int] = ("high", 0), limit: int = 100) -> list[ReviewSummary]:
    candidates, values = _candidates(tx, filters, "*")
    query = _SUMMARIES.format(candidates=candidates)
    found: list[ReviewSummary] = []
    for tier in reversed(TIERS[: TIERS.index(after[0]) + 1]):
        if filters.tier in (None, tier) and len(found) < limit:
            after_seq = after[1] if tier == after[0] else 0
            window = {"tier": tier, "seq": after_seq, "limit": limit - len(found)}
            # Planned afresh: which index is right depends on the values.
            found += map(ReviewSummary.model_validate, tx.execute(query, values | window, prepare=False))
    return found


def totals(tx: Tx, filters: Filters, *, newer_than: int = 0) -> dict[Tier, int]:
    """How many match in each tier, highest first. A count above COUNT_LIMIT stands for any such number."""
    candidates, values = _candidates(tx, filters, "seq")
    query = f"SELECT least(count(*), %(limit)s) AS count FROM ({candidates}) found"
    counts = {}
    for tier in reversed(TIERS):
        if filters.tier in (None, tier):
            window = {"tier": tier, "seq": newer_than, "limit": COUNT_LIMIT + 1}
            counts[tier] = tx.execute(query, values | window, prepare=False).fetchall()[0]["count"]
    return counts


def newest(tx: Tx) -> int:
    """The `seq` that every later review exceeds."""
    return int(tx.execute("SELECT coalesce(max(seq), 0) AS seq FROM reviews").fetchall()[0]["seq"])


def _candidates(tx: Tx, filters: Filters, columns: str) -> tuple[str, dict[str, object]]:
    """A query for the first matches, and its values but for `tier`, `limit` and the `seq` to start after."""
    wanted = AnyOf(["true"], {})
    if filters.waiting_for:
        wanted = waiting_for(tx, filters.waiting_for)
    conditions = {
        "status = %(status)s": filters.status,
        "run_id = %(run)s": filters.run is not None,
        "thread_id = %(task)s": filters.task is not None,
        "kind = %(kind)s": filters.kind,
    }
    where = "".join(f" AND {condition}" for condition, applies in conditions.items() if applies)
    query = " UNION ".join(
        f"(SELECT {columns} FROM reviews WHERE tier = %(tier)s AND seq > %(seq)s {where} AND {alternative}"
        " ORDER BY seq LIMIT %(limit)s)"
        for alternative in wanted.conditions
    )
    named = {"run": clean(filters.run or ""), "task": clean(filters.task or "")}
    return query, {**wanted.values, **named, "status": filters.status, "kind": filters.kind}


def list_reviews(
    ctx: AppContext, filters: Filters, after: str | None = None, limit: int = DEFAULT_LIMIT
) -> Page[ReviewSummary]:
    with ctx.db.read() as tx:
        found = page(tx, filters, _read_cursor(after or "high.0"), limit + 1)
    return page_of(found, limit, lambda review: f"{review.tier}.{review.seq}")


def _read_cursor(cursor: str) -> tuple[Tier, int]:
    name, _, number = cursor.partition(".")
    for tier in TIERS:
        if tier == name:
            return tier, position(number)
    raise bad_cursor()
