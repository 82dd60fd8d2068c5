"""What waits for me, and approving several releases at once: tick, confirm, and read what came of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import Depends, Query, Response

from likewise.base.errors import BadInput, LikewiseError
from likewise.base.paging import Page
from likewise.base.values import TIERS, Tier
from likewise.reviews import batches, inbox
from likewise.reviews.batches import MAX_BATCH, Candidate
from likewise.reviews.deciding import BatchItem
from likewise.reviews.inbox import Filters
from likewise.reviews.policy import NotReady
from likewise.reviews.review_kinds import ReviewKind
from likewise.runs import goals, runs, tasks
from likewise.web.console.visits import TheVisit, Visit, page_router

router = page_router()

Show = Literal["mine", "open", "all"]

PAGE_SIZE = 50
# The policy's messages name commands and config keys. These are for approvers, and fit on one line of a phone.
_IN_BRIEF = {
    "own_work": "Your own work: not for you to approve",
    "repeated": "You approved. It needs someone else",
    "questions": "Has questions to answer",
    "drift": "The old code has changed since",
    "trial_running": "A trial is still running",
    "trial_differs": "Old and new differ in a trial",
    "manual": "Has manual steps to confirm",
}
_CLOSED = {
    "approved": "Already approved",
    "rejected": "Already rejected",
    "answered": "Already sent back with an answer",
    "void": "Its task was cancelled or restarted",
}


@dataclass(frozen=True)
class Listing:
    """Which reviews the address asks for."""

    show: Show
    filters: Filters
    trail: list[str]  # the cursor of each page after the first, up to this one


@dataclass(frozen=True)
class Row:
    candidate: Candidate
    has_box: bool
    why_not: str


def _listing(
    visit: TheVisit,
    show: Show | None = None,
    tier: Tier | Literal[""] = "",
    kind: ReviewKind | Literal[""] = "",
    run: str = "",
    task: str = "",
    after: Annotated[list[str] | None, Query()] = None,
) -> Listing:
    if show is None:
        show = "mine" if visit.caller.has("approver") else "open"
    filters = Filters(
        status=None if show == "all" else "open",
        waiting_for=visit.caller.name if show == "mine" else None,
        tier=tier or None,
        kind=kind or None,
        run=run or None,
        task=task or None,
    )
    return Listing(show, filters, after or [])


TheListing = Annotated[Listing, Depends(_listing)]


@router.get("/")
def inbox_page(
    visit: TheVisit,
    listing: TheListing,
    shown: Annotated[list[str] | None, Query(max_length=PAGE_SIZE)] = None,
    since: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> Response:
    """An open page asks again for the rows that it has `shown`, and for a count of those that have come `since`."""
    if shown:
        return _rows_page(visit, listing, Page(items=shown, next=None), since)
    return _list_page(visit, listing)


@router.post("/")
def batch_page(visit: TheVisit, listing: TheListing) -> Response:
    visit.caller.require("approver")
    ticked, action = _ticked(visit), visit.typed("action")
    if action == "select_all":
        return _select_all(visit, listing, ticked)
    if action == "clear":
        return _list_page(visit, listing)
    if action not in ("confirm", "approve"):
        return _list_page(visit, listing, ticked)
    if not ticked:
        return _list_page(visit, listing, error=BadInput("Tick the releases that you have read, then approve them."))
    if len(ticked) > MAX_BATCH:
        too_many = BadInput(
            f"A batch holds at most {MAX_BATCH:,} releases, and {len(ticked):,} are ticked. Untick some."
        )
        return _list_page(visit, listing, ticked, error=too_many)
    if action == "confirm":
        return _confirmation(visit, ticked)
    items = [BatchItem(id=id, digest=digest) for id, digest in ticked.items()]
    outcome = batches.approve(visit.ctx, items, visit.caller.name, visit.typed("reason"))
    refused = [(each.review, _why_not(each)) for each in outcome.refused]
    return visit.page("lists/outcome.html", outcome=outcome, refused=refused, inbox_url=_address(visit, []))


def _ticked(visit: Visit) -> dict[str, str]:
    """The digest that was shown of each ticked review, by its id."""
    return {id: digest for id, _, digest in (value.partition(":") for value in visit.form.getlist("_review"))}


def _select_all(visit: Visit, listing: Listing, ticked: dict[str, str]) -> Response:
    found = batches.matching(visit.ctx, listing.filters, visit.caller.name)
    ticked |= {each.review.id: each.review.digest for each in found}
    return _list_page(visit, listing, ticked, all_selected=len(found))


def _confirmation(visit: Visit, ticked: dict[str, str]) -> Response:
    found = batches.candidates(visit.ctx, list(ticked), visit.caller.name)
    ready = [each for each in found if not each.refusal]
    # Tasks of one run mostly have one effect, which is then said once.
    groups: dict[tuple[str, str], list[Candidate]] = {}
    for each in ready:
        groups.setdefault((each.review.run_id, each.review.subject.effect), []).append(each)
    with visit.ctx.db.read() as tx:
        run_goals = goals.recent_and(tx, [run_id for run_id, _ in groups])
    return visit.page(
        "lists/confirmation.html",
        groups=groups,
        ready=len(ready),
        short_of_quorum=sum(each.lacking > 1 for each in ready),
        left_out=[(each.review, _why_not(each)) for each in found if each.refusal],
        goals=run_goals,
    )


def _list_page(
    visit: Visit,
    listing: Listing,
    ticked: dict[str, str] | None = None,
    *,
    error: LikewiseError | None = None,
    all_selected: int | None = None,
) -> Response:
    with visit.ctx.db.read() as tx:
        since = inbox.newest(tx)
    found = inbox.list_reviews(visit.ctx, listing.filters, next(reversed(listing.trail), None), PAGE_SIZE)
    ids = Page[str](items=[review.id for review in found.items], next=found.next)
    return _rows_page(visit, listing, ids, since, ticked, error=error, all_selected=all_selected)


def _rows_page(
    visit: Visit,
    listing: Listing,
    ids: Page[str],
    since: int,
    ticked: dict[str, str] | None = None,
    *,
    error: LikewiseError | None = None,
    all_selected: int | None = None,
) -> Response:
    filters, trail = listing.filters, listing.trail
    rows = [_row(visit, each) for each in batches.candidates(visit.ctx, ids.items, visit.caller.name)]
    with visit.ctx.db.read() as tx:
        task = tasks.get(tx, filters.task) if filters.task else None
        run_ids = [runs.get(tx, filters.run).id] if filters.run else []
        run_goals = goals.recent_and(tx, [*run_ids, *(row.candidate.review.run_id for row in rows)])
        totals, new = inbox.totals(tx, filters), inbox.totals(tx, filters, newer_than=since)
    boxes = {row.candidate.review.id for row in rows if row.has_box}
    return visit.page(
        "inbox.html",
        error=error,
        show=listing.show,
        filters=filters,
        task=task,
        tiers=TIERS[::-1],
        goals=run_goals,
        rows=rows,
        total=_amount(list(totals.values())),
        by_tier={tier: _amount([count]) for tier, count in totals.items() if count},
        new=any(new.values()) and _amount(list(new.values())),
        ticked=ticked or {},
        ticked_elsewhere={id: digest for id, digest in (ticked or {}).items() if id not in boxes},
        all_selected=all_selected,
        max_batch=MAX_BATCH,
        page_number=len(trail) + 1,
        first_url=_address(visit, []),
        previous_url=trail and _address(visit, trail[:-1]),
        next_url=ids.next and _address(visit, [*trail, ids.next]),
        live_url=_address(visit, trail, [("since", str(since)), *(("shown", id) for id in ids.items)]),
    )


def _row(visit: Visit, candidate: Candidate) -> Row:
    review = candidate.review
    # Nobody looks for a box beside a spec, say, so its line tells what the review is for instead.
    if review.status != "open" or not review.rules.releases_code or not visit.caller.has("approver"):
        return Row(candidate, has_box=False, why_not="")
    return Row(candidate, has_box=candidate.refusal is None, why_not=_why_not(candidate))


def _why_not(candidate: Candidate) -> str:
    review, refusal = candidate.review, candidate.refusal
    if refusal is None:
        return ""
    if review.status != "open":
        return _CLOSED[review.status]
    if review.tier == "high" and refusal.code == "not_batchable":
        return "High risk: open it to decide"
    code = refusal.missing[0].code if isinstance(refusal, NotReady) else refusal.code
    return _IN_BRIEF.get(code, str(refusal))


def _amount(counts: list[int]) -> str:
    if max(counts) > inbox.COUNT_LIMIT:
        return f"{sum(min(count, inbox.COUNT_LIMIT) for count in counts):,}+"
    return f"{sum(counts):,}"


def _address(visit: Visit, trail: list[str], more: Sequence[tuple[str, str]] = ()) -> str:
    """Of a page of the list that the visit is on."""
    asked = visit.request.query_params.multi_items()
    filters = [(name, value) for name, value in asked if name not in ("after", "shown", "since")]
    return f"/?{urlencode([*filters, *(('after', cursor) for cursor in trail), *more])}".removesuffix("?")
