"""Routes for rollouts: reading them, rolling back, freezing, and what applications report."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from likewise.base.json_text import parse_json
from likewise.base.paging import DEFAULT_LIMIT, Page, position
from likewise.compare.answers import read_reply
from likewise.rollouts import controlling
from likewise.rollouts.controlling import FreezeView, RolloutView
from likewise.rollouts.flags import Variant
from likewise.rollouts.line.live import Live, what_is_live
from likewise.rollouts.observation import Observation
from likewise.rollouts.observing import Receipt, observe
from likewise.web.api import ofrep_routes
from likewise.web.auth import App, OnCall, Reader, TheContext
from likewise.web.bodies import After, AnyJson, Body, Limit, Name, Text, api_router

MAX_OBSERVATIONS = 1000

router = api_router("rollouts")
router.include_router(ofrep_routes.router)


def _harness_line(text: str) -> str:
    """A malformed answer is refused. Taken for a mismatch, it would roll back code that is right."""
    reply, line = read_reply(text), parse_json(text)
    if reply.kind == "fault" and not (isinstance(line, dict) and line.get("fault")):
        raise ValueError(f'{reply.value} Send {{"output": ...}} or {{"error": {{"kind": ...}}}}')
    return text


Answer = Annotated[AnyJson, AfterValidator(_harness_line)]


class Reported(Body):
    """One live request."""

    variant: Variant = Field(description="The flag's value for this request.")
    error: StrictBool = Field(default=False, description="Of the new code, unless the variant is `old`.")
    duration_ms: float | None = Field(default=None, ge=0, description="Of the same code as `error`.")
    task: Name | None = Field(default=None, description="The task's name, under a run-wide rollout.")
    input: AnyJson = Field(default="", description="As in a case. It becomes one if the new code fails on it.")
    old: Answer | None = None
    new: Answer | None = None

    @model_validator(mode="after")
    def _comparable(self) -> Self:
        if (self.old is None) != (self.new is None):
            raise ValueError("`old` and `new` go together: give both, or neither")
        if self.variant == "shadow" and self.new is None and not self.error:
            raise ValueError("in shadow both codes run, so give `old` and `new`")
        return self


class ObservationBatch(Body):
    id: Name = Field(description="Unique for the flag. A batch sent again counts once.")
    flag: Name
    rollout: Name | None = Field(default=None, description="From the flag's metadata. Any other rollout ignores it.")
    items: list[Reported] = Field(max_length=MAX_OBSERVATIONS)


class Why(Body):
    reason: Text


@router.post("/v1/observations")
def post_observations(body: ObservationBatch, ctx: TheContext, _: App) -> Receipt:
    """Report live requests. A difference between old and new rolls back at once."""
    batch = [Observation(**{**dict(item), "input": item.input or None}) for item in body.items]
    return observe(ctx, body.flag, body.id, batch, body.rollout)


@router.get("/v1/rollouts")
def list_rollouts(
    ctx: TheContext,
    _: Reader,
    run: str | None = None,
    task: str | None = None,
    limit: Limit = DEFAULT_LIMIT,
    after: After = None,
) -> Page[RolloutView]:
    """Oldest first, each with its steps and the reason for each decision."""
    return controlling.page_rollouts(ctx, run or None, task or None, position(after), limit)


@router.get("/v1/live")
def get_live(ctx: TheContext, _: Reader, run: str | None = None) -> Live:
    """For each project, or for that of `run`: the deployed commit, each flag's traffic, and what waits."""
    return what_is_live(ctx, run)


@router.post("/v1/tasks/{id}/rollback")
def roll_back_task(id: str, body: Why, ctx: TheContext, caller: OnCall) -> RolloutView:
    """Take the task's traffic back, also after promotion. The status is `rolled_back` once 0% is confirmed."""
    return controlling.roll_back(ctx, id, caller.name, body.reason)


@router.post("/v1/runs/{id}/rollback")
def roll_back_run(id: str, body: Why, ctx: TheContext, caller: OnCall) -> RolloutView:
    """Take back the traffic of a run-wide rollout."""
    return controlling.roll_back(ctx, id, caller.name, body.reason)


@router.get("/v1/freeze")
def get_freeze(ctx: TheContext, _: Reader) -> FreezeView:
    return controlling.get_freeze(ctx)


@router.post("/v1/freeze")
def freeze(body: Why, ctx: TheContext, caller: OnCall) -> FreezeView:
    """Stop every rollout from starting or advancing. Rollbacks go on."""
    return controlling.set_freeze(ctx, caller.name, body.reason, frozen=True)


@router.post("/v1/freeze/lift")
def lift_freeze(body: Why, ctx: TheContext, caller: OnCall) -> FreezeView:
    return controlling.set_freeze(ctx, caller.name, body.reason, frozen=False)
