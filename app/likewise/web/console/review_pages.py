"""The review page. It is one form, so that no button loses what was typed elsewhere on it."""

from fastapi import Response

from likewise.access.people import same_person
from likewise.base.errors import LikewiseError
from likewise.operations import traffic_board
from likewise.operations.stall_listing import stalls_of
from likewise.reviews import inbox
from likewise.reviews.inbox import Filters, ReviewSummary
from likewise.reviews.page import wording
from likewise.reviews.page.run_work import LandedTask, landed_tasks
from likewise.reviews.review_page import ReviewPage, review_page
from likewise.web.console.review import lines
from likewise.web.console.review.actions import act
from likewise.web.console.review.entries import typed_text
from likewise.web.console.review.limits import budget_form
from likewise.web.console.review.offers import Offers, hindrances, is_of_tasks_work, offers_for
from likewise.web.console.review.overview import overview
from likewise.web.console.review.standing import approvals_count, standing
from likewise.web.console.trials.section import act_on_trials, is_trial_action, trial_section
from likewise.web.console.visits import TheVisit, Visit, page_router, redirect

router = page_router()


@router.get("/reviews/{id}")
def show_review(id: str, visit: TheVisit) -> Response:
    return _page(visit, id)


@router.post("/reviews/{id}")
def act_on_review(id: str, visit: TheVisit) -> Response:
    visit.caller.require("approver")
    try:
        if is_trial_action(visit):
            act_on_trials(visit, id)
        elif act(visit, review_page(visit.ctx, id, visit.caller)):
            return redirect(f"/reviews/{id}")
    except LikewiseError as error:
        return _page(visit, id, error)
    return _page(visit, id)


def _page(visit: Visit, review_id: str, error: LikewiseError | None = None) -> Response:
    review = review_page(visit.ctx, review_id, visit.caller)
    trials = trial_section(visit, review, error)
    # The console asks more of a trial than the API does.
    missing = [each for each in review.missing if not each.code.startswith("trial")] + trials.missing
    has_approved = any(same_person(visit.caller.name, name) for name in review.approved_by)
    may_act = review.status == "open" and visit.caller.has("approver")
    is_asked = review.status == "open" and not has_approved
    offers, budget = Offers(), None
    if may_act and review.trouble == "budget":
        budget = budget_form(visit.ctx, review_id)
    if may_act:
        was_raised = bool(budget and budget.was_raised)
        offers = offers_for(review, missing, has_approved=has_approved, budget_was_raised=was_raised)
    return visit.page(
        "review.html",
        error=error,
        error_beside=True,
        review=review,
        trials=trials,
        may_act=may_act,
        offers=offers,
        overview=overview(review, missing, _landed(visit, review), is_asked=is_asked),
        hindrances=hindrances(offers, missing),
        standing=standing(review, has_approved=has_approved),
        approvals_count=approvals_count(review),
        next_in_inbox=None if is_asked else _next_in_inbox(visit, review),
        budget=budget,
        of_tasks_work=is_of_tasks_work(review),
        unsent=[] if may_act else typed_text(visit),
        waived_cases=wording.waived_cases(review.waivers),
        wording=wording,
        plain=lines.plain,
        **_canary(visit, review),
    )


def _landed(visit: Visit, review: ReviewPage) -> list[LandedTask] | None:
    if review.task or review.kind not in ("pilot", "release"):
        return None
    with visit.ctx.db.read() as tx:
        return landed_tasks(tx, review.run)


def _next_in_inbox(visit: Visit, review: ReviewPage) -> ReviewSummary | None:
    if not visit.caller.has("approver"):
        return None
    waiting = inbox.list_reviews(visit.ctx, Filters(waiting_for=visit.caller.name), limit=2).items
    return next((each for each in waiting if each.id != review.next_review), None)


def _canary(visit: Visit, review: ReviewPage) -> dict[str, object]:
    """The canary is still watched while its review waits, so the review's own words may be out of date."""
    if review.trouble != "canary_no_data":
        return {"releases": [], "canary_now": []}
    stalls = stalls_of(visit.ctx, review.task or review.run) if review.status == "open" else []
    return {
        "releases": traffic_board.of_thread(visit.ctx, review.run, review.task)[:1],
        "canary_now": [stall.detail for stall in stalls if stall.cause == "canary_no_data"],
    }
