"""The spec and the attempt that a review names, and how they differ from another review's."""

from dataclasses import dataclass

from likewise.access.people import same_person
from likewise.compare.evidence import ChangeEffect, Evidence, Strength
from likewise.infra.postgres.database import Tx
from likewise.reviews import decisions, reviews
from likewise.reviews.page_parts import Changes
from likewise.reviews.review import Review
from likewise.reviews.review_code import Repository
from likewise.runs import attempts, specs
from likewise.runs.attempts import Attempt
from likewise.runs.specs import SpecVersion
from likewise.spec.claims import Spec


@dataclass(frozen=True)
class Work:
    review: Review
    entry: SpecVersion
    attempt: Attempt | None

    @property
    def evidence(self) -> Evidence | None:
        return self.attempt.evidence if self.attempt else None

    @property
    def intended(self) -> list[ChangeEffect]:
        if self.review.subject.intended or not self.evidence:
            return self.review.subject.intended
        return self.evidence.changes


def work_of(tx: Tx, review: Review) -> Work:
    subject = review.subject
    entry, attempt = None, None
    if subject.spec_version:
        entry = specs.find(tx, review.thread_id, subject.spec_version)
    if subject.attempt:
        attempt = attempts.find(tx, review.thread_id, subject.attempt)
    no_spec = SpecVersion(version=0, spec=Spec(), strength=Strength(), uncited=[])
    return Work(review, entry or no_spec, attempt)


def last_seen(tx: Tx, review: Review, person: str) -> Work | None:
    """What `person` last decided on in this task."""
    decided = decisions.last_seen(tx, review.thread_id, review.seq)
    seen = [reviews.get(tx, review_id) for actor, review_id in decided if same_person(actor, person)]
    # A spec review between two releases showed no code, and must not hide how the code has changed.
    with_code = [each for each in seen if each.subject.attempt and review.subject.attempt]
    if seen and review.task_id:
        return work_of(tx, (with_code or seen)[0])
    return None


def changes_between(earlier: Work, later: Work, repository: Repository | None) -> Changes:
    """With no `repository`, the code is not compared."""
    before, after = ({claim.id: claim for claim in work.entry.spec.claims} for work in (earlier, later))
    diff = None
    if repository and earlier.attempt and later.attempt:
        diff = repository.between_attempts(earlier.attempt, later.attempt)
    return Changes(
        review=earlier.review.id,
        attempt=earlier.review.subject.attempt,
        diff=diff,
        claims_added=[name for name in after if name not in before],
        claims_changed=[name for name in after if name in before and after[name] != before[name]],
        claims_dropped=[name for name in before if name not in after],
    )
