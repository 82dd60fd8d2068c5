"""The reviews that wait, by tier and age."""

from likewise.base.paging import DEFAULT_LIMIT, Page, bad_cursor, page_of, position
from likewise.base.values import TIERS, Tier
from likewise.infra.app_context import Backend
from likewise.reviews import inbox
from likewise.reviews.inbox import Filters, ReviewSummary


def list_reviews(
    backend: Backend, filters: Filters, after: str | None = None, limit: int = DEFAULT_LIMIT
) -> Page[ReviewSummary]:
    with backend.db.read() as tx:
        found = inbox.page(tx, filters, _place(after or "high.0"), limit + 1)
    return page_of(found, limit, lambda review: f"{review.tier}.{review.seq}")


def _place(cursor: str) -> tuple[Tier, int]:
    name, _, number = cursor.partition(".")
    for tier in TIERS:
        if tier == name:
            return tier, position(number)
    raise bad_cursor()
