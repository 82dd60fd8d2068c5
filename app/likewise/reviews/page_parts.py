"""The parts of a review as one person reads it."""

from pydantic import Field

from likewise.base.values import Value
from likewise.compare.evidence import Example
from likewise.project.plan import Span
from likewise.reviews.review import Decision, ReviewStatus
from likewise.spec.claims import Claim, ClaimStatus, Ruling


class Code(Span):
    """Lines of the old code."""

    text: str


class ClaimView(Claim):
    statuses: list[ClaimStatus]
    ruling: Ruling | None
    cases: list[str] = Field(description="Cases that notice a fault planted in the cited lines.")
    code: list[Code]
    example: Example | None = Field(description="One of those cases, with the old and the new answer.")


class Changes(Value):
    """What differs from an earlier review of this task."""

    review: str
    attempt: int | None
    diff: str | None = Field(description="From that code to this. Null if either has none, or git is out of reach.")
    claims_added: list[str]
    claims_changed: list[str]
    claims_dropped: list[str]


class PastReview(Value):
    """An earlier review that somebody decided on."""

    review: str
    title: str
    status: ReviewStatus
    decisions: list[Decision]
    unchanged: bool = Field(description="It was rejected, and the same code, spec or plan is under review again.")
    since: str = Field(description="What has changed since a rejection, in words. Otherwise empty.")
    changes: Changes | None = Field(description="Since a task's rejection. Only the latest three have a `diff`.")
