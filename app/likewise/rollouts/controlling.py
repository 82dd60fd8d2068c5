"""Read rollouts, take traffic back, and freeze."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field

from likewise.base.errors import Conflict
from likewise.base.paging import DEFAULT_LIMIT, Page, page_of
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.project.rollout_config import RolloutPolicy
from likewise.rollouts import freezes, observations, rollbacks, rollout_steps, rollouts
from likewise.rollouts.canary import Action
from likewise.rollouts.health import Failure
from likewise.rollouts.line import lineage
from likewise.rollouts.rollout import Rollout, RolloutStatus, RolloutStep, manual_rollback
from likewise.runs import runs, tasks
from likewise.threads import audit, threads


class StepView(BaseModel):
    percent: int = Field(description="0 is shadow.")
    started_at: datetime
    samples: int
    errors: int
    mismatches: int
    old_samples: int
    old_errors: int
    action: Action = Field(description="The latest decision at this step.")
    reason: str
    decided_at: datetime


class RolloutView(BaseModel):
    id: str
    run: str
    task: str | None = Field(description="Null for a run-wide rollout.")
    flag: str
    commit: str
    status: RolloutStatus
    percent: int | None = Field(description="The live percentage as last read back; null before that.")
    plan: list[int] = Field(description="The percentage of each step.")
    steps: list[StepView] = Field(description="Those reached so far.")
    reason: str = Field(description="Why it was promoted or rolled back.")
    rolled_back_by: str | None
    withdrawn: bool = Field(description="Taken back by a cancel or a restart, and for no fault of the code.")
    problem: str | None = Field(description="What it waits for, or the last error of a hook.")
    manual_rollback: str | None = Field(description="Takes traffic back without Likewise; null for the built-in flag.")
    restores_data: bool = Field(description="Whether the project says that a rollback also undoes written data.")
    created_at: datetime
    ended_at: datetime | None
    seq: int = Field(default=0, exclude=True)


class FreezeView(BaseModel):
    frozen: bool
    by: str | None = None
    reason: str | None = None
    since: datetime | None = None


def list_rollouts(
    ctx: AppContext,
    run_id: str | None = None,
    thread_id: str | None = None,
    after: int = 0,
    limit: int = DEFAULT_LIMIT,
) -> list[RolloutView]:
    """Oldest first."""
    with ctx.db.read() as tx:
        found = rollouts.page(tx, run_id=run_id, thread_id=thread_id, after=after, limit=limit)
        steps = rollout_steps.of_rollouts(tx, [rollout.id for rollout in found])
    return [_view(rollout, steps[rollout.id]) for rollout in found]


def page_rollouts(
    ctx: AppContext, run_id: str | None, task_id: str | None, after: int, limit: int
) -> Page[RolloutView]:
    return page_of(list_rollouts(ctx, run_id, task_id, after, limit + 1), limit, lambda view: view.seq)


def roll_back(ctx: AppContext, thread_id: str, actor: str, reason: str) -> RolloutView:
    """`thread_id` is a task's or a run's. Asking again does no harm, and has a failing hook tried at once."""
    with ctx.db.transaction() as tx:
        rollout, blamed = _rollout_of(tx, thread_id)
        if rollout.taken_back and not rollout.confirmed:
            rollbacks.try_again(tx, rollout)
        elif not rollout.taken_back:
            if blamed:
                observations.keep(tx, rollout, [Failure(kind="error", task=blamed)])
            rollout = rollbacks.take_back(tx, rollout.id, actor, reason, untold=True)
        if not rollout.holds and rollout.step is not None:
            raise Conflict(
                f"A later rollout has taken over the flag `{rollout.flag}`. Roll that one back: "
                f"`likewise rollback {_successor(tx, rollout)}`.",
                code="replaced",
            )
        return _view(rollout, rollout_steps.of_rollout(tx, rollout.id))


def get_freeze(ctx: AppContext) -> FreezeView:
    with ctx.db.read() as tx:
        freeze = freezes.current(tx)
    return FreezeView(frozen=freeze is not None, **dict(freeze or {}))


def set_freeze(ctx: AppContext, actor: str, reason: str, frozen: bool) -> FreezeView:
    with ctx.db.transaction() as tx:
        waiting = []
        if frozen:
            if freezes.begin(tx, actor, reason):
                audit.record(tx, actor, "rollout.frozen", reason=reason)
        elif freezes.lift(tx):
            audit.record(tx, actor, "rollout.unfrozen", reason=reason)
            waiting = rollouts.open_threads(tx)
    for thread_id in waiting:
        with ctx.db.transaction() as tx:
            threads.wake(tx, thread_id)
    return get_freeze(ctx)


def check_has_rollouts(run: runs.Run, task: tasks.Task | None) -> RolloutPolicy:
    """Whether a rollback may name this task or, with none, this run."""
    policy = run.project.config.rollout
    if policy is None:
        raise Conflict("This run's config has no [rollout], so Likewise moves no traffic for it.", code="no_traffic")
    if policy.scope == "task" and task is None:
        raise Conflict(
            f"Each task of this run has its own rollout. Name one: `likewise status {run.id}` lists them.",
            code="no_traffic",
        )
    return policy


def _rollout_of(tx: Tx, thread_id: str) -> tuple[Rollout, str | None]:
    """The thread's latest rollout. Where a task is named and the rollout is run-wide, also the task to blame."""
    task, run_id, name = None, thread_id, thread_id
    if not thread_id.startswith("run_"):
        task = tasks.get(tx, thread_id)
        run_id, name = task.run_id, task.name
    run = runs.get(tx, run_id)
    policy = check_has_rollouts(run, task)
    rollout = lineage.rollout_of(tx, thread_id if policy.scope == "task" else run.id)
    if rollout is None:
        raise Conflict(
            f"{name} has had no traffic, so there is none to take back. `likewise cancel` stops the work.",
            code="no_traffic",
        )
    if task and policy.scope == "run":
        return rollout, task.name
    return rollout, None


def _successor(tx: Tx, rollout: Rollout) -> str:
    return (rollouts.holder(tx, rollout.slot) or rollout).thread_id


def _view(rollout: Rollout, steps: Sequence[RolloutStep]) -> RolloutView:
    return RolloutView(
        **{name: value for name, value in rollout if name in RolloutView.model_fields},
        run=rollout.run_id,
        task=None if rollout.thread_id == rollout.run_id else rollout.thread_id,
        plan=rollout.policy.steps,
        steps=[
            StepView.model_validate({**dict(step), **dict(step.tally), "decided_at": step.looked_at}) for step in steps
        ],
        manual_rollback=manual_rollback(rollout),
        restores_data=rollout.policy.restores_data,
    )
