"""A pause for people: what they are asked, and what they reply."""

from datetime import datetime
from typing import Literal

from likewise.base.values import JsonText, Tier, Value
from likewise.compare.evidence import ChangeEffect, Waiver
from likewise.project.plan import TaskPlan
from likewise.reviews.review_kinds import KINDS, KindRules, ReviewKind
from likewise.spec.claims import Question, Ruling

# open: waits for people. approved, rejected, answered: the thread is woken and acts on it, once.
# void: the thread was cancelled or restarted under it.
ReviewStatus = Literal["open", "approved", "rejected", "answered", "void"]
Trouble = Literal["caps", "inconclusive", "model_stuck", "budget", "canary_no_data", "rolled_back"]


class Subject(Value):
    """What is under review. The spec, patch and evidence themselves are found by `spec_version` and `attempt`."""

    title: str
    effect: str  # what approval triggers
    reasons: list[str] = []  # why this tier, or why it escalated
    spec_version: int | None = None
    attempt: int | None = None
    questions: list[Question] = []  # these must be answered; approving does not settle them
    intended: list[ChangeEffect] = []  # drafts that approving puts in force, or the changes that a release has
    live_inputs: int = 0  # cases from live traffic, which land only if an approver says so
    trouble: Trouble | None = None
    tried: list[str] = []
    plan: list[TaskPlan] = []
    commit: str | None = None  # a run-wide release


class Review(Value):
    id: str
    seq: int
    run_id: str
    thread_id: str
    task_id: str | None
    kind: ReviewKind
    tier: Tier
    digest: str
    needs: int
    subject: Subject
    status: ReviewStatus
    created_at: datetime
    closed_at: datetime | None
    applied_at: datetime | None

    @property
    def rules(self) -> KindRules:
        return KINDS[self.kind]


class NewBudget(Value):
    tokens: int | None = None
    usd: float | None = None
    run_tokens: int | None = None
    run_usd: float | None = None


class ReviewAnswer(Value):
    """What a person supplies in place of a yes or a no, or with a no."""

    answers: dict[str, str] = {}  # by question id
    rulings: list[Ruling] = []
    waivers: list[Waiver] = []
    guidance: str = ""
    cases: list[JsonText] = []  # more inputs; the old code supplies their answers
    can_occur: list[str] = []  # ids of inputs that search made up
    cannot_occur: list[str] = []
    budget: NewBudget | None = None

    @property
    def corrects_claims(self) -> bool:
        return any(ruling.action != "confirm" for ruling in self.rulings)

    @property
    def changes_spec(self) -> bool:
        return bool(self.answers or self.guidance or self.corrects_claims)

    @property
    def ends_review(self) -> bool:
        """Confirming a claim changes nothing that the digest names, so the review stays open."""
        return self.changes_spec or bool(
            self.waivers or self.cases or self.can_occur or self.cannot_occur or self.budget
        )


class Decision(Value):
    actor: str
    action: Literal["approve", "reject", "answer"]
    digest: str
    reason: str = ""
    target: Literal["code", "spec"] | None = None
    reply: ReviewAnswer | None = None
    land_live_inputs: bool = False
    created_at: datetime | None = None

    @property
    def only_confirms(self) -> bool:
        return self.action == "answer" and not (self.reply and self.reply.ends_review)
