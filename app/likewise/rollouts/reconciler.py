"""The reconciler: takes traffic back, and watches each rollout whatever its thread is doing.

Each rollback and each routine check is a job of its own on the urgent queue, so none waits for another's hook.
Only a few routine checks are queued at a time, so they never crowd a rollback out.
"""

import psycopg

from likewise.base.settings import Settings
from likewise.infra.postgres.database import Database, Tx
from likewise.reviews import orders
from likewise.rollouts import observations, rollbacks, rollout_steps, rollouts
from likewise.rollouts.health import HookError
from likewise.rollouts.line.release_gate import GateClosed
from likewise.rollouts.rollout import LONGEST_CHECK_S, Rollout, pace
from likewise.rollouts.traffic import Traffic
from likewise.runs import runs
from likewise.threads import jobs, threads
from likewise.threads.order import Order

_SWEEP = "watch"  # the key of the job that forgets old observations
_WATCH = "watch "  # with a rollout's id, the key of its routine check
_MOST_WATCHES = 32
_WATCHES_PER_POLL = 4
_UNATTENDED_S = 2  # how late a thread may be with its own check before the reconciler makes it


def queue_reconciles(db: Database) -> None:
    with db.read() as tx:
        keys = {rollout.id: jobs.RESUMED for rollout in rollouts.due(tx, urgent=True, limit=100)}
        keys |= dict.fromkeys(_watches_to_queue(tx), jobs.FRESH)
        if observations.has_old(tx):
            keys[_SWEEP] = jobs.FRESH
    for key, priority in keys.items():
        with db.transaction() as tx:
            jobs.defer(tx, "reconcile", key, priority=priority)


def _watches_to_queue(tx: Tx) -> list[str]:
    due = [_WATCH + rollout.id for rollout in rollouts.due(tx, urgent=False, limit=_MOST_WATCHES)]
    if not due:
        return []
    queued = jobs.keys_starting(tx, _WATCH)
    room = max(0, min(_WATCHES_PER_POLL, _MOST_WATCHES - len(queued)))
    return [key for key in due if key not in queued][:room]


def reconcile(db: Database, settings: Settings, key: str) -> None:
    """A rollout's bare id as `key` asks for its traffic to be taken back."""
    if key == _SWEEP:
        with db.transaction() as tx:
            observations.forget_old(tx)
        return
    with db.read() as tx:
        rollout = rollouts.get(tx, key.removeprefix(_WATCH))
    if not key.startswith(_WATCH):
        _take_back(_traffic(db, settings, rollout), rollout)
    elif _is_due(rollout) and not rollout.urgent:
        _watch(_traffic(db, settings, rollout), rollout)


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
        rollouts.check_in(tx, rollout, _next_check_s(tx, rollout))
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
        elif steps and rollout.step == steps[-1].number:
            rollout = traffic.apply(rollout)  # drift that is not yet put right; only the thread starts a step
    except HookError as error:
        unreadable = str(error)
    except GateClosed:
        rollout = traffic.reload(rollout)
    traffic.look(rollout, unreadable)


def _next_check_s(tx: Tx, rollout: Rollout) -> float | None:
    age = rollout.seconds_since(rollout.changed_at)
    if rollout.status == "live" and not (rollout.built_in and rollout.policy.takes_observations):
        return max(pace(age), _UNATTENDED_S)
    # The built-in flag cannot drift, and observations are weighed as they come.
    if rollout.watched and not rollout.built_in:
        least_s = 1
        if rollout.status == "promoted":  # a second for each, so that a large run's flags cost one call a second
            least_s = max(1, rollouts.count_watched(tx, LONGEST_CHECK_S))
        return max(pace(age, LONGEST_CHECK_S), least_s)
    return None
