"""Routes for reviews and decisions."""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import Field

from likewise.base.errors import LikewiseError
from likewise.base.paging import DEFAULT_LIMIT, MAX_LIMIT, Page
from likewise.base.values import Tier, Value
from likewise.reviews import answering, deciding, inbox
from likewise.reviews.deciding import BatchItem
from likewise.reviews.inbox import Filters, ReviewSummary
from likewise.reviews.review import ReviewAnswer, ReviewStatus
from likewise.reviews.review_kinds import ReviewKind
from likewise.reviews.review_page import ReviewPage, review_page
from likewise.web.auth import Approver, Reader, TheContext
from likewise.web.bodies import After, AnyJson, Body, Limit, Name, Text, api_router, exact_response
from likewise.web.problems import Problem, problem_for

router = api_router("reviews")

_Tokens = Annotated[int, Field(ge=1, le=10**15, strict=True)]
_Dollars = Annotated[float, Field(gt=0, le=10**9, strict=True)]


class ApprovalBody(Body):
    digest: Name
    reason: Text = ""
    confirmed: list[Text] = Field([], max_length=MAX_LIMIT, description="The text of each manual step, once done.")
    land_live_inputs: bool = Field(False, strict=True, description="Cases from live traffic may land with the code.")


class RejectionBody(Body):
    digest: Name
    reason: Text
    target: Literal["code", "spec"] = "code"


class BatchItemBody(Body):
    id: Name
    digest: Name
    confirmed: list[Text] = Field([], max_length=MAX_LIMIT)


class BatchBody(Body):
    reviews: list[BatchItemBody] = Field(min_length=1, max_length=MAX_LIMIT)
    reason: Text = ""


class BatchResult(Value):
    id: str
    review: ReviewSummary | None = None
    problem: Problem | None = None


class RulingBody(Body):
    claim: Name
    action: Literal["confirm", "correct", "drop"]
    text: Text = ""


class WaiverBody(Body):
    cases: list[Name] = Field([], max_length=100_000, fail_fast=True)
    paths: list[Text] = Field(max_length=100, fail_fast=True, description='As in rules. "" is the whole answer.')
    reason: Text
    group: bool = Field(False, strict=True, description="In place of `cases`: all that differ at `paths`.")


class BudgetBody(Body):
    """New limits in all, not additions."""

    tokens: _Tokens | None = None
    usd: _Dollars | None = None
    run_tokens: _Tokens | None = None
    run_usd: _Dollars | None = None


class AnswerBody(Body):
    digest: Name
    reason: Text = ""
    answers: dict[Name, Text] = Field({}, max_length=MAX_LIMIT, description="By question id.")
    rulings: list[RulingBody] = Field([], max_length=MAX_LIMIT)
    waivers: list[WaiverBody] = Field([], max_length=MAX_LIMIT)
    guidance: Text = ""
    cases: list[AnyJson] = Field([], max_length=MAX_LIMIT, description="Inputs. The old code supplies their answers.")
    can_occur: list[Name] = Field([], max_length=MAX_LIMIT, description="Ids of made-up inputs. Each becomes a case.")
    cannot_occur: list[Name] = Field([], max_length=MAX_LIMIT, description="Ids of made-up inputs. It holds for good.")
    budget: BudgetBody | None = None


@router.get("/v1/reviews")
def list_reviews(
    ctx: TheContext,
    caller: Reader,
    status: ReviewStatus | None = None,
    run: Annotated[str | None, Query(max_length=200)] = None,
    tier: Tier | None = None,
    kind: ReviewKind | None = None,
    mine: Annotated[bool, Query(description="Only open reviews that the caller could still decide.")] = False,
    after: After = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[ReviewSummary]:
    """The highest tier first, then the oldest."""
    filters = Filters(status=status, run=run, tier=tier, kind=kind, waiting_for=caller.name if mine else None)
    page = inbox.list_reviews(ctx, filters, after, limit)
    if mine and not caller.has("approver"):
        return Page(items=[], next=None)
    return page


@router.get("/v1/reviews/{id}", response_model=ReviewPage)
def get_review(id: str, ctx: TheContext, caller: Reader) -> Response:
    return exact_response(review_page(ctx, id, caller))


@router.post("/v1/reviews/{id}/approve", response_model=ReviewSummary)
def approve(id: str, body: ApprovalBody, ctx: TheContext, caller: Approver) -> Response:
    """The review stays open until enough distinct people have approved."""
    consent = body.land_live_inputs
    made = deciding.approve(ctx, id, caller.name, body.digest, body.reason, body.confirmed, land_live_inputs=consent)
    # FastAPI would take another thread to check the reply, just as a worker in this process sets out.
    return Response(made.model_dump_json(), media_type="application/json")


@router.post("/v1/reviews/approve")
def approve_batch(body: BatchBody, ctx: TheContext, caller: Approver) -> Page[BatchResult]:
    """Approve reviews below high risk, each by its digest. Each result has either `review` or `problem`."""
    items = [BatchItem(**dict(item)) for item in body.reviews]
    results = []
    for item, result in zip(items, deciding.approve_batch(ctx, items, caller.name, body.reason), strict=True):
        if isinstance(result, LikewiseError):
            results.append(BatchResult(id=item.id, problem=problem_for(result)))
        else:
            results.append(BatchResult(id=item.id, review=result))
    return Page(items=results, next=None)


@router.post("/v1/reviews/{id}/reject")
def reject(id: str, body: RejectionBody, ctx: TheContext, caller: Approver) -> ReviewSummary:
    """One rejection ends the review."""
    return deciding.reject(ctx, id, caller.name, body.digest, body.reason, body.target)


@router.post("/v1/reviews/{id}/answer")
def answer(id: str, body: AnswerBody, ctx: TheContext, caller: Approver) -> ReviewSummary:
    """Only confirming claims leaves the review open. Anything else ends it."""
    reply = ReviewAnswer.model_validate(body.model_dump(exclude={"digest", "reason"}))
    return answering.answer(ctx, id, caller.name, body.digest, reply, body.reason)
