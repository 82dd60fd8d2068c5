"""The reconciler: takes traffic back, and watches each rollout whatever its thread is doing.

Each rollback is a job of its own on the urgent queue. Routine checks share one job, so they never crowd it out.
"""

import time

import psycopg

from likewise.base.settings import Settings
from likewise.infra.postgres.database import Database
from likewise.reviews import orders
from likewise.rollouts import observations, rollbacks, rollout_steps, rollouts
from likewise.rollouts.health import HookError
from likewise.rollouts.rollout import Rollout, pace
from likewise.rollouts.traffic import Traffic
from likewise.runs import runs
from likewise.threads import jobs, threads
from likewise.threads.order import Order

_WATCH = "watch"
_WATCH_FOR_S = 5  # then the job ends, so that a worker can drain
_UNATTENDED_S = 2  # how late a thread may be with its own check before the reconciler makes it


def queue_reconciles(db: Database) -> None:
    with db.read() as tx:
        keys = [rollout.id for rollout in rollouts.due(tx, urgent=True, limit=100)]
        if rollouts.due(tx, urgent=False, limit=1) or observations.has_old(tx):
            keys.append(_WATCH)
    for key in keys:
        priority = jobs.FRESH if key == _WATCH else jobs.RESUMED
        with db.transaction() as tx:
            jobs.defer(tx, "reconcile", key, priority=priority)


def reconcile(db: Database, settings: Settings, key: str) -> None:
    """`key` is the id of a rollout whose traffic is to be taken back, or `_WATCH` for the routine checks."""
    if key == _WATCH:
        _watch_all(db, settings)
    else:
        with db.read() as tx:
            rollout = rollouts.get(tx, key)
        _take_back(_traffic(db, settings, rollout), rollout)


def _watch_all(db: Database, settings: Settings) -> None:
    with db.transaction() as tx:
        observations.forget_old(tx)
    deadline = time.monotonic() + _WATCH_FOR_S
    while time.monotonic() < deadline:
        with db.read() as tx:
            due = rollouts.due(tx, urgent=False, limit=1)
        if not due:
            break
        _watch(_traffic(db, settings, due[0]), due[0])


def _traffic(db: Database, settings: Settings, rollout: Rollout) -> Traffic:
    with db.read() as tx:
        return Traffic.of_run(db, settings, runs.get(tx, rollout.run_id))


def _take_back(traffic: Traffic, rollout: Rollout) -> None:
    if not rollout.taken_back:
        return
    waiting = rollout.status == "rolling_back"
    # The poller also queues this job while it runs, and that must not cut the back-off short.
    if rollout.holds and not rollout.confirmed and (not rollout.failures or _is_due(rollout)):
        rollout = traffic.apply(rollout)
    if rollout.untold:
        with traffic.db.transaction() as tx:
            order = Order(action="rollback", by=rollout.rolled_back_by or "", reason=rollout.reason)
            orders.give(tx, rollout.thread_id, order)
            if not rollbacks.mark_told(tx, rollout.id):
                raise psycopg.Rollback
    elif waiting and rollout.confirmed:
        with traffic.db.transaction() as tx:
            threads.wake(tx, rollout.thread_id)


def _is_due(rollout: Rollout) -> bool:
    return rollout.check_at is not None and rollout.check_at <= rollout.now


def _watch(traffic: Traffic, rollout: Rollout) -> None:
    with traffic.db.transaction() as tx:  # first, so that a check that fails is not tried again at once
        rollouts.check_in(tx, rollout, _next_check_s(rollout))
        steps = rollout_steps.of_rollout(tx, rollout.id)
    if not rollout.holds:
        return
    if rollout.status == "live":
        waited = rollout.seconds_since(rollout.changed_at)
        if not steps or rollout.seconds_since(steps[-1].looked_at) < pace(waited) + _UNATTENDED_S:
            return  # its own thread is still checking it
    unreadable = None
    try:
        if rollout.confirmed:
            rollout = traffic.check_drift(rollout)
        elif rollout.step == steps[-1].number:
            rollout = traffic.apply(rollout)  # drift that is not yet put right; only the thread starts a step
    except HookError as error:
        unreadable = str(error)
    traffic.look(rollout, unreadable)


def _next_check_s(rollout: Rollout) -> float | None:
    age = rollout.seconds_since(rollout.changed_at)
    if rollout.status == "live" and (rollout.policy.health or not rollout.built_in):
        return max(pace(age), _UNATTENDED_S)
    # The built-in flag cannot drift, and observations are weighed as they come.
    if rollout.watched and not rollout.built_in:
        return max(pace(age, 300), 1)
    return None
