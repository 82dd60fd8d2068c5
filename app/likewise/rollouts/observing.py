"""Take in what live traffic shows. A bad signal rolls back in the batch's own transaction."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from pydantic import BaseModel, Field

from likewise.base.errors import BadInput
from likewise.base.values import digest
from likewise.compare.comparison import Waived
from likewise.compare.rules import Scope, scope_of
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.rollouts import observations, rollout_steps, rollouts
from likewise.rollouts.flags import Flag
from likewise.rollouts.health import Failure, Tally
from likewise.rollouts.observation import Observation, is_checkable_difference, summarise
from likewise.rollouts.observed_differences import unsettled
from likewise.rollouts.rollout import Rollout
from likewise.runs import runs, tasks
from likewise.threads import threads


class Receipt(BaseModel):
    counted: int = Field(default=0, description="0 for a repeated batch, and while no rollout of the flag is watched.")
    repeated: bool = False
    mismatches: int = Field(default=0, description="Without those that an intended change may yet explain.")


class _Compared(NamedTuple):
    tally: Tally
    failures: list[Failure]
    unsettled: list[tuple[str, Observation]]  # not counted yet; each with the name of its task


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
        compared = _Compared(Tally(), [], [])
        if rollout:
            compared = _compared(tx, rollout, batch)
    with ctx.db.transaction() as tx:
        # Noted even if it does not count, or sending it again would count it for the next release.
        if not observations.first_sight(tx, flag, batch_id):
            return Receipt(repeated=True)
        rollout = rollout and rollouts.lock(tx, rollout.id)
        if not rollout or not _counts(rollout, differs=bool(compared.tally.mismatches or compared.unsettled)):
            return Receipt()
        steps = rollout_steps.of_rollout(tx, rollout.id)
        if not steps:
            return Receipt()
        unsettled.add(tx, rollout.id, compared.unsettled)
        may_advance = count_towards(tx, rollout, compared.tally, compared.failures)
    if may_advance:
        with ctx.db.transaction() as tx:
            threads.wake(tx, rollout.thread_id)
    return Receipt(counted=len(batch), mismatches=compared.tally.mismatches)


def count_towards(tx: Tx, rollout: Rollout, tally: Tally, failures: Sequence[Failure]) -> bool:
    """Add to the current step of a locked rollout. True if that lets the step advance, and its thread must wake."""
    if not _counts(rollout, differs=bool(tally.mismatches)):
        return False
    steps = rollout_steps.of_rollout(tx, rollout.id)
    decision = observations.weigh(tx, rollout, steps, steps[-1].tally + tally, failures, untold=True)
    return decision.action == "advance" and steps[-1].action != "advance"


def _counts(rollout: Rollout, *, differs: bool) -> bool:
    """Batches arrive late, so a difference still counts for a while after promotion. Nothing else does."""
    return rollout.holds and not rollout.taken_back and (differs or rollout.status != "promoted")


def _compared(tx: Tx, rollout: Rollout, batch: Sequence[Observation]) -> _Compared:
    config = runs.get(tx, rollout.run_id).project.config
    waived = observations.waived(tx, rollout.id, {digest(seen.input) for seen in batch if seen.new and seen.input})
    fallback = rollout.name if rollout.attempt is not None else _task_of_run(tx, rollout, batch)

    @cache
    def scope(task: str) -> Scope:
        return scope_of(config.rules_for(task))

    def task_of(seen: Observation) -> str:
        return (rollout.attempt is None and seen.task) or fallback

    def terms(seen: Observation) -> tuple[Scope, Waived]:
        return scope(task_of(seen)), waived.get((task_of(seen), digest(seen.input)), ())

    tally, failures = summarise(batch, terms)
    if not tally.mismatches or unsettled.obstacle(config) or unsettled.count(tx, rollout.id) > unsettled.MOST_WAITING:
        return _Compared(tally, failures, [])
    changed = {task for task in set(map(task_of, batch)) if unsettled.has_changes(tx, rollout.run_id, task)}
    waiting, rest = [], []
    for seen in batch:
        if task_of(seen) in changed and is_checkable_difference(seen, terms):
            waiting.append((task_of(seen), seen))
        else:
            rest.append(seen)
    return _Compared(*summarise(rest, terms), waiting)


def _task_of_run(tx: Tx, rollout: Rollout, batch: Sequence[Observation]) -> str:
    """Check the tasks that a run-wide batch names, and give the one meant where it names none ("": unknown)."""
    named = {seen.task for seen in batch if seen.task}
    if unknown := named - {task.name for task in tasks.named(tx, rollout.run_id, sorted(named))}:
        raise BadInput(f"{rollout.run_id} has no task {min(unknown)!r}. Correct `task`, or leave it out.")
    first = tasks.of_run(tx, rollout.run_id, limit=2)
    if len(first) == 1:
        return first[0].name
    return ""
