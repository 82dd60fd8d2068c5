"""Read rollouts, take traffic back, and freeze."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field

from likewise.base.errors import Conflict
from likewise.base.paging import DEFAULT_LIMIT, Page, page_of
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.rollouts import freezes, observations, rollbacks, rollout_steps, rollouts
from likewise.rollouts.canary import Action
from likewise.rollouts.health import Failure
from likewise.rollouts.rollout import ReleaseStatus, Rollout, RolloutStep, manual_rollback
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
    status: ReleaseStatus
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
        steps = rollout_steps.of_rollouts(tx, [release.id for release in found])
    return [_view(release, steps[release.id]) for release in found]


def page_rollouts(
    ctx: AppContext, run_id: str | None, task_id: str | None, after: int, limit: int
) -> Page[RolloutView]:
    return page_of(list_rollouts(ctx, run_id, task_id, after, limit + 1), limit, lambda view: view.seq)


def roll_back(ctx: AppContext, thread_id: str, actor: str, reason: str) -> RolloutView:
    """`thread_id` is a task's or a run's. Asking again does no harm, and has a failing hook tried at once."""
    with ctx.db.transaction() as tx:
        release, blamed = _rollout_of(tx, thread_id)
        if release.taken_back and not release.confirmed:
            rollbacks.try_again(tx, release)
        elif not release.taken_back:
            observations.keep(tx, release, [Failure(kind="error", task=blamed)] if blamed else [])
            release = rollbacks.take_back(tx, release.id, actor, reason, untold=True)
        if not release.holds and release.step is not None:
            raise Conflict(
                f"A later rollout has taken over the flag `{release.flag}`. Roll that one back: "
                f"`likewise rollback {_successor(tx, release)}`.",
                code="replaced",
            )
        return _view(release, rollout_steps.of_rollout(tx, release.id))


def get_freeze(ctx: AppContext) -> FreezeView:
    with ctx.db.read() as tx:
        freeze = freezes.current(tx)
    return FreezeView(frozen=freeze is not None, **dict(freeze or {}))


def set_freeze(ctx: AppContext, actor: str, reason: str, frozen: bool) -> FreezeView:
    with ctx.db.transaction() as tx:
        changed = freezes.begin(tx, actor, reason) if frozen else freezes.lift(tx)
        if changed:
            audit.record(tx, actor, "rollout.frozen" if frozen else "rollout.unfrozen", reason=reason)
        waiting = rollouts.open_threads(tx) if changed and not frozen else []
    for thread_id in waiting:
        with ctx.db.transaction() as tx:
            threads.wake(tx, thread_id)
    return get_freeze(ctx)


def _rollout_of(tx: Tx, thread_id: str) -> tuple[Rollout, str | None]:
    """Also the task that is blamed, where its traffic moves with the whole run's."""
    task = None if thread_id.startswith("run_") else tasks.get(tx, thread_id)
    run = runs.get(tx, task.run_id if task else thread_id)
    policy = run.project.config.rollout
    if policy is None:
        raise Conflict("This run's config has no [rollout], so Likewise moves no traffic for it.", code="no_traffic")
    if policy.scope == "task" and task is None:
        raise Conflict(
            f"Each task of this run has its own rollout. Name one: `likewise status {run.id}` lists them.",
            code="no_traffic",
        )
    release = rollouts.latest(tx, thread_id if policy.scope == "task" else run.id)
    if release is None:
        raise Conflict(
            f"{task.name if task else run.id} has had no traffic, so there is none to take back. "
            "`likewise cancel` stops the work.",
            code="no_traffic",
        )
    return release, task.name if task and policy.scope == "run" else None


def _successor(tx: Tx, release: Rollout) -> str:
    return (rollouts.holder(tx, release.slot) or release).thread_id


def _view(release: Rollout, steps: Sequence[RolloutStep]) -> RolloutView:
    return RolloutView(
        **{name: value for name, value in release if name in RolloutView.model_fields},
        run=release.run_id,
        task=None if release.thread_id == release.run_id else release.thread_id,
        plan=release.policy.steps,
        steps=[
            StepView.model_validate({**dict(step), **dict(step.tally), "decided_at": step.looked_at}) for step in steps
        ],
        manual_rollback=manual_rollback(release),
        restores_data=release.policy.restores_data,
    )
