"""What people decided before, and what has changed since."""

from likewise.cli.output import heading, say
from likewise.cli.review_parts.pieces import print_diff
from likewise.reviews.page.wording import decision_text, supplied
from likewise.reviews.page_parts import Changes
from likewise.reviews.review import Decision
from likewise.reviews.review_page import ReviewPage


def print_history(review: ReviewPage) -> None:
    if review.history:
        heading("Before this review")
    for past in review.history:
        say((past.title, "bold"), f"  {past.review}", indent=2)
        for decision in past.decisions:
            print_decision(decision, indent=4)
        if past.since:
            say("Since then: ", (past.since, "yellow" if past.unchanged else ""), indent=4)


def print_decision(decision: Decision, indent: int) -> None:
    when = f"{decision.created_at:%Y-%m-%d %H:%M %Z}  " if decision.created_at else ""
    reason = f": {decision.reason}" if decision.reason else ""
    say((when, "dim"), f"{decision.actor} {decision_text(decision)}{reason}", indent=indent)
    for line in supplied(decision):
        say(line, indent=indent + 2)


def print_what_changed(review: ReviewPage) -> None:
    """Since the reader's last decision, and since the last rejection, whoever made it."""
    own, has_code = review.changes, bool(review.attempt)
    if own:
        _changes(f"Since you decided on {own.review}", own, has_code=has_code)
    rejected = next((past.changes for past in review.history if past.changes), None)
    if rejected and rejected != own:
        _changes(f"Since the rejection of {rejected.review}", rejected, has_code=has_code)


def _changes(title: str, changes: Changes, *, has_code: bool) -> None:
    heading(title)
    claims = {"added": changes.claims_added, "changed": changes.claims_changed, "dropped": changes.claims_dropped}
    for kind, names in claims.items():
        if names:
            say(f"Claims {kind}: {', '.join(names)}", indent=2)
    if changes.diff:
        print_diff(changes.diff)
    elif not has_code:
        return
    elif changes.diff is not None:
        say("The code is the same.", indent=2)
    elif changes.attempt:
        say("The code could not be compared.", indent=2)
    else:
        say("All of the code is new.", indent=2)
