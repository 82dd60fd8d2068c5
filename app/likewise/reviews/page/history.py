"""What people decided before this review, and what has changed since each rejection."""

from dataclasses import dataclass

from likewise.base.text import counted, first_few
from likewise.infra.postgres.database import Tx
from likewise.reviews import decisions, rejections, reviews
from likewise.reviews.page.work import Work, changes_between, work_of
from likewise.reviews.page_parts import Changes, PastReview
from likewise.reviews.review import Decision, Review
from likewise.reviews.review_code import Repository

_MOST_DIFFS = 3  # each takes several calls of git, whenever the page is read


@dataclass(frozen=True)
class Earlier:
    review: Review
    decisions: list[Decision]
    rejected: Work | None  # None if nobody rejected it
    unchanged: bool


def load(tx: Tx, review: Review) -> list[Earlier]:
    """The thread's earlier reviews that anyone decided on, and other runs' rejections of this work. Newest first."""
    same_work = {rejection.review_id for rejection in rejections.of_same_work(tx, review)}
    found = {each.id: each for each in reviews.of_thread(tx, review.thread_id) if each.seq < review.seq}
    found |= {review_id: reviews.get(tx, review_id) for review_id in same_work - found.keys()}
    history = []
    for each in sorted(found.values(), key=lambda each: -each.seq):
        decided = decisions.of_review(tx, each.id)
        rejected = None
        if any(decision.action == "reject" for decision in decided):
            rejected = work_of(tx, each)
        if decided:
            history.append(Earlier(each, decided, rejected, each.id in same_work))
    return history


def next_review(tx: Tx, review: Review) -> str | None:
    """The thread's latest review, if that is a later one."""
    latest = max(reviews.of_thread(tx, review.thread_id), key=lambda each: each.seq)
    if latest.id == review.id:
        return None
    return latest.id


def describe(history: list[Earlier], work: Work, repository: Repository) -> list[PastReview]:
    with_diff = [each.review.id for each in history if each.rejected][:_MOST_DIFFS]
    described = []
    for each in history:
        since, changes = "", None
        if each.rejected:
            if work.review.task_id:
                changes = changes_between(each.rejected, work, repository if each.review.id in with_diff else None)
            since = _since(each.rejected, work, changes, each.unchanged)
        described.append(
            PastReview(
                review=each.review.id,
                title=each.review.subject.title,
                status=each.review.status,
                decisions=each.decisions,
                unchanged=each.unchanged,
                since=since,
                changes=changes,
            )
        )
    return described


def _since(rejected: Work, work: Work, changes: Changes | None, unchanged: bool) -> str:
    if rejected.review.subject.plan and work.review.subject.plan:
        return _plan_since(rejected.review, work.review)
    if rejected.review.subject.commit or changes is None:
        return "Nothing has changed." if unchanged else ""
    return " ".join(filter(None, [_code_since(rejected, work), _spec_since(rejected, work, changes)]))


def _plan_since(rejected: Review, review: Review) -> str:
    before, after = ({task.name: task for task in each.subject.plan} for each in (rejected, review))
    names = {
        "New": [name for name in after if name not in before],
        "Changed": [name for name in after if name in before and after[name] != before[name]],
        "Dropped": [name for name in before if name not in after],
    }
    sentences = [f"{how} tasks: {first_few(found, 20)}." for how, found in names.items() if found]
    return " ".join(sentences) or "The plan has not changed."


def _code_since(rejected: Work, work: Work) -> str:
    if not (rejected.attempt and work.attempt):
        return ""
    if rejected.attempt.patch == work.attempt.patch:
        return "The code has not changed."
    return "The code has changed."


def _spec_since(rejected: Work, work: Work, changes: Changes) -> str:
    claims = {"added": changes.claims_added, "changed": changes.claims_changed, "dropped": changes.claims_dropped}
    parts = [f"{counted(len(names), 'claim')} {how}" for how, names in claims.items() if names]
    before, after = rejected.entry.spec, work.entry.spec
    if before.questions != after.questions:
        parts.append("other questions")
    if before.drafts != after.drafts:
        parts.append("other drafted changes")
    if parts:
        return f"The spec has {', '.join(parts)}."
    if after.claims:
        return "The spec has not changed."
    return ""
