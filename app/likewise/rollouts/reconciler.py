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
_UNATTENDED_S = 2  # past the thread's own pace


def queue_reconciles(db: Database) -> None:
    with db.read() as tx:
        keys = [release.id for release in rollouts.due(tx, urgent=True, limit=100)]
        if rollouts.due(tx, urgent=False, limit=1) or observations.has_old(tx):
            keys.append(_WATCH)
    for key in keys:
        with db.transaction() as tx:
            jobs.defer(tx, "reconcile", key, priority=jobs.FRESH if key == _WATCH else jobs.RESUMED)


def reconcile(db: Database, settings: Settings, key: str) -> None:
    """`key` is the id of a rollout whose traffic is to be taken back, or the word for routine checks."""
    if key == _WATCH:
        _watch_all(db, settings)
    else:
        with db.read() as tx:
            release = rollouts.get(tx, key)
        _take_back(_traffic(db, settings, release), release)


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


def _traffic(db: Database, settings: Settings, release: Rollout) -> Traffic:
    with db.read() as tx:
        return Traffic.of_run(db, settings, runs.get(tx, release.run_id))


def _take_back(traffic: Traffic, release: Rollout) -> None:
    if not release.taken_back:
        return
    waiting = release.status == "rolling_back"
    # The poller also queues this job while it runs, and that must not cut the back-off short.
    if release.holds and not release.confirmed and (not release.failures or _is_due(release)):
        release = traffic.apply(release)
    if release.untold:
        with traffic.db.transaction() as tx:
            order = Order(action="rollback", by=release.rolled_back_by or "", reason=release.reason)
            orders.give(tx, release.thread_id, order)
            if not rollbacks.mark_told(tx, release.id):
                raise psycopg.Rollback
    elif waiting and release.confirmed:
        with traffic.db.transaction() as tx:
            threads.wake(tx, release.thread_id)


def _is_due(release: Rollout) -> bool:
    return release.check_at is not None and release.check_at <= release.now


def _watch(traffic: Traffic, release: Rollout) -> None:
    with traffic.db.transaction() as tx:  # first, so that a check that fails is not tried again at once
        rollouts.check_in(tx, release, _next_check_s(release))
        steps = rollout_steps.of_rollout(tx, release.id)
    if not release.holds:
        return
    if release.status == "live":
        waited = release.seconds_since(release.changed_at)
        if not steps or release.seconds_since(steps[-1].looked_at) < pace(waited) + _UNATTENDED_S:
            return  # its thread is at it
    unreadable = None
    try:
        if release.confirmed:
            release = traffic.check_drift(release)
        elif release.step == steps[-1].number:
            release = traffic.apply(release)  # drift that is not yet put right; only the thread starts a step
    except HookError as error:
        unreadable = str(error)
    traffic.look(release, unreadable)


def _next_check_s(release: Rollout) -> float | None:
    age = release.seconds_since(release.changed_at)
    if release.status == "live" and (release.policy.health or not release.built_in):
        return max(pace(age), _UNATTENDED_S)
    # The built-in flag cannot drift, and observations are weighed as they come.
    return max(pace(age, 300), 1) if release.watched and not release.built_in else None
