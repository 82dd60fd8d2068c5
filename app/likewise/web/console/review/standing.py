"""Where a review stands for its reader, which an open page keeps up to date."""

from likewise.base.text import counted
from likewise.reviews.page.wording import decision_text
from likewise.reviews.review_page import ReviewPage
from likewise.web.console.review.lines import Line

_VOID = "Your approval no longer counts."


def approvals_count(review: ReviewPage) -> bool:
    return review.status == "approved" or (review.status == "open" and not review.differing_trials)


def standing(review: ReviewPage, *, has_approved: bool) -> Line | None:
    if review.status == "open" and not has_approved:
        return None
    if review.status == "open" and review.differing_trials:
        return Line(f"{_VOID} A trial has since shown that old and new differ.", "trials", "bad")
    if review.status == "open":
        more = counted(review.needs - len(review.approved_by), "more approval")
        return Line(f"Your approval counts. This review needs {more}.", tone="good")
    if review.status == "approved" and review.kind == "release" and review.next_review:
        return Line("This review was approved, but the work has needed another review since.", tone="warn")
    if review.status == "approved":
        return Line("This review is approved.", tone="good")
    if has_approved:
        return Line(f"{_how_it_closed(review)} {_VOID}", tone="warn")
    return Line(_how_it_closed(review))


def _how_it_closed(review: ReviewPage) -> str:
    if review.status == "void":
        return "This review is void: its work was cancelled or restarted."
    if not review.decisions:
        return f"This review is {review.status}."
    last = review.decisions[-1]
    return f"This review is closed: {last.actor} {decision_text(last)}."
