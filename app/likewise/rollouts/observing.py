"""Take in what live traffic shows. A bad signal rolls back in the batch's own transaction."""

from collections.abc import Sequence
from functools import cache

from pydantic import BaseModel, Field

from likewise.base.errors import BadInput
from likewise.base.values import digest
from likewise.compare.rules import Scope, scope_of
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.rollouts import observations, rollout_steps, rollouts
from likewise.rollouts.flags import Flag
from likewise.rollouts.health import Failure, Tally
from likewise.rollouts.observation import Observation, summarise
from likewise.rollouts.rollout import Rollout
from likewise.runs import runs, tasks
from likewise.threads import threads


class Receipt(BaseModel):
    counted: int = Field(default=0, description="0 for a repeated batch, and while no rollout of the flag is watched.")
    repeated: bool = False
    mismatches: int = 0


def read_flags(ctx: AppContext, key: str | None = None) -> list[Flag]:
    with ctx.db.read() as tx:
        return rollouts.flags(tx, key)


def observe(
    ctx: AppContext, flag: str, batch_id: str, batch: Sequence[Observation], rollout_id: str | None = None
) -> Receipt:
    """`rollout_id` keeps a late batch about an earlier release from counting for this one."""
    with ctx.db.read() as tx:
        rollout = rollouts.observing(tx, flag)
        if rollout and (rollout.taken_back or not rollout.watched or rollout_id not in (None, rollout.id)):
            rollout = None
        tally, failures = Tally(), list[Failure]()
        if rollout:
            tally, failures = _compared(tx, rollout, batch)
    with ctx.db.transaction() as tx:
        # Noted even if it does not count, or sending it again would count it for the next release.
        if not observations.first_sight(tx, flag, batch_id):
            return Receipt(repeated=True)
        rollout = rollout and rollouts.lock(tx, rollout.id)
        if not rollout or not rollout.holds:
            return Receipt()
        steps = rollout_steps.of_rollout(tx, rollout.id)
        # Batches arrive late, so a mismatch still counts for a while after promotion. Nothing else does.
        if not steps or rollout.taken_back or (rollout.status == "promoted" and not tally.mismatches):
            return Receipt()
        decision = observations.weigh(tx, rollout, steps, steps[-1].tally + tally, failures, untold=True)
    if decision.action == "advance" and steps[-1].action != "advance":
        with ctx.db.transaction() as tx:
            threads.wake(tx, rollout.thread_id)
    return Receipt(counted=len(batch), mismatches=tally.mismatches)


def _compared(tx: Tx, rollout: Rollout, batch: Sequence[Observation]) -> tuple[Tally, list[Failure]]:
    config = runs.get(tx, rollout.run_id).project.config
    waived = observations.waived(tx, rollout.id, {digest(seen.input) for seen in batch if seen.new and seen.input})
    fallback = rollout.name if rollout.attempt is not None else _task_of_run(tx, rollout, batch)

    @cache
    def scope(task: str) -> Scope:
        return scope_of(config.rules_for(task))

    def terms(seen: Observation) -> tuple[Scope, Sequence[str]]:
        task = (rollout.attempt is None and seen.task) or fallback
        return scope(task), waived.get((task, digest(seen.input)), ())

    return summarise(batch, terms)


def _task_of_run(tx: Tx, rollout: Rollout, batch: Sequence[Observation]) -> str:
    """Check the tasks that a run-wide batch names, and give the one meant where it names none ("": unknown)."""
    named = {seen.task for seen in batch if seen.task}
    if unknown := named - {task.name for task in tasks.named(tx, rollout.run_id, sorted(named))}:
        raise BadInput(f"{rollout.run_id} has no task {min(unknown)!r}. Correct `task`, or leave it out.")
    first = tasks.of_run(tx, rollout.run_id, limit=2)
    if len(first) == 1:
        return first[0].name
    return ""
