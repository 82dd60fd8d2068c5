"""What waits for me."""

from typing import Literal

from fastapi import Response

from likewise.base.errors import BadInput, LikewiseError
from likewise.base.values import TIERS, Tier
from likewise.reviews.deciding import BatchItem, approve_batch
from likewise.reviews.inbox import Filters, list_reviews
from likewise.reviews.review_kinds import ReviewKind
from likewise.web.console.visits import TheVisit, page_router

router = page_router()

Show = Literal["mine", "open", "all"]


@router.api_route("/", methods=["GET", "POST"])
def inbox_page(
    visit: TheVisit,
    show: Show | None = None,
    tier: Tier | Literal[""] = "",
    kind: ReviewKind | Literal[""] = "",
    run: str = "",
    after: str | None = None,
) -> Response:
    approved, error = 0, None
    if visit.request.method == "POST":
        approved, error = _approve_ticked(visit)
    if show is None:
        show = "mine" if visit.caller.has("approver") else "open"
    filters = Filters(
        status=None if show == "all" else "open",
        waiting_for=visit.caller.name if show == "mine" else None,
        tier=tier or None,
        kind=kind or None,
        run=run or None,
    )
    return visit.page(
        "inbox.html",
        error=error,
        approved=approved,
        reviews=list_reviews(visit.ctx, filters, after, 50),
        show=show,
        filters=filters,
        tiers=TIERS[::-1],
    )


def _approve_ticked(visit: TheVisit) -> tuple[int, LikewiseError | None]:
    visit.caller.require("approver")
    items = [
        BatchItem(id=id, digest=digest) for id, _, digest in (v.partition(":") for v in visit.form.getlist("review"))
    ]
    if not items:
        return 0, BadInput("Tick the reviews that you have read, then approve them.")
    results = approve_batch(visit.ctx, items, visit.caller.name, visit.typed("reason"))
    refused = [
        f"{item.id}: {result}" for item, result in zip(items, results, strict=True) if isinstance(result, LikewiseError)
    ]
    if refused:
        return len(items) - len(refused), BadInput("\n".join(refused))
    return len(items), None
