"""Routes for trials."""

from fastapi import Response

from likewise.reviews.trials import starting_trials, withdrawing
from likewise.reviews.trials.trial import Trial
from likewise.web.auth import Approver, TheContext
from likewise.web.bodies import AnyJson, Body, Text, api_router, exact_response

router = api_router("reviews")


class TrialBody(Body):
    input: AnyJson


class WithdrawalBody(Body):
    reason: Text


@router.post("/v1/reviews/{id}/trials", status_code=202, response_model=Trial)
def start_trial(id: str, body: TrialBody, ctx: TheContext, caller: Approver) -> Response:
    """Run one input on the old and the new code, on a worker."""
    trial = starting_trials.start_trial(ctx, id, caller.name, body.input)
    response = exact_response(trial, 202)
    response.headers["Location"] = f"/v1/trials/{trial.id}"
    return response


@router.get("/v1/trials/{id}", response_model=Trial)
def get_trial(id: str, ctx: TheContext, _: Approver) -> Response:
    return exact_response(starting_trials.get_trial(ctx, id))


@router.post("/v1/trials/{id}/withdraw", response_model=Trial)
def withdraw_trial(id: str, body: WithdrawalBody, ctx: TheContext, caller: Approver) -> Response:
    """Take back a mistaken trial of one's own, and the case that it added. A true difference cannot be taken back."""
    return exact_response(withdrawing.withdraw_trial(ctx, id, caller.name, body.reason))
