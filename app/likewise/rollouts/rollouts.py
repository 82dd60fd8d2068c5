"""Rollouts, and who is in charge of each flag. Every update is guarded by the state that it expects."""

from typing import Any, LiteralString

from likewise.base.text import clean
from likewise.infra.postgres.database import Tx, as_json
from likewise.rollouts import rollout_steps
from likewise.rollouts.flags import Flag
from likewise.rollouts.rollout import NewRollout, Rollout
from likewise.threads import audit, events


def select(tx: Tx, where: LiteralString, **values: object) -> list[Rollout]:
    rows = tx.execute(f"SELECT *, clock_timestamp() AS now FROM rollouts WHERE {where}", values)
    return [Rollout.model_validate(row) for row in rows]


def update(tx: Tx, release: Rollout, changes: LiteralString, **values: object) -> Rollout | None:
    """Change the row unless its status or target has moved on since `release` was read."""
    row = tx.execute(
        f"UPDATE rollouts SET {changes} WHERE id = %(id)s AND status = %(status)s AND change = %(change)s"
        " RETURNING *, clock_timestamp() AS now",
        {**values, "id": release.id, "status": release.status, "change": release.change},
    ).fetchone()
    return Rollout.model_validate(row) if row else None


def note(tx: Tx, release: Rollout, kind: str, message: str, action: str | None = None, **more: Any) -> None:
    """Add to the thread's trace and, if `action` is given, to the audit record."""
    data = {"rollout": release.id, "flag": release.flag, "commit": release.commit, "percent": release.percent, **more}
    events.record(tx, release.thread_id, kind, message, data)
    if action:
        audit.record(
            tx, audit.SYSTEM, action, run_id=release.run_id, thread_id=release.thread_id, reason=message, detail=data
        )


def create(tx: Tx, release: NewRollout) -> Rollout:
    tx.execute(
        "INSERT INTO rollouts (id, run_id, thread_id, name, flag, slot, commit, attempt, tier, policy) VALUES (%(id)s,"
        " %(run_id)s, %(thread_id)s, %(name)s, %(flag)s, %(slot)s, %(commit)s, %(attempt)s, %(tier)s, %(policy)s)",
        {**dict(release), "policy": as_json(release.policy)},
    )
    return get(tx, release.id)


def get(tx: Tx, rollout_id: str) -> Rollout:
    return select(tx, "id = %(id)s", id=rollout_id)[0]


def lock(tx: Tx, rollout_id: str) -> Rollout:
    """Taken before a decision, so that an observation and an advance see each other."""
    return select(tx, "id = %(id)s FOR NO KEY UPDATE", id=rollout_id)[0]


def latest(tx: Tx, thread_id: str) -> Rollout | None:
    return next(iter(select(tx, "thread_id = %(id)s ORDER BY seq DESC LIMIT 1", id=clean(thread_id))), None)


def of_thread(tx: Tx, thread_id: str) -> list[Rollout]:
    return select(tx, "thread_id = %(id)s ORDER BY seq", id=clean(thread_id))


def page(
    tx: Tx, *, run_id: str | None = None, thread_id: str | None = None, after: int = 0, limit: int = 100
) -> list[Rollout]:
    where = "run_id = coalesce(%(run)s, run_id) AND thread_id = coalesce(%(thread)s, thread_id) AND seq > %(after)s"
    ids = {"run": run_id and clean(run_id), "thread": thread_id and clean(thread_id)}
    return select(tx, f"{where} ORDER BY seq LIMIT %(limit)s", **ids, after=after, limit=limit)


def holder(tx: Tx, slot: str) -> Rollout | None:
    return next(iter(select(tx, "slot = %(slot)s AND holds", slot=slot)), None)


def lock_slot(tx: Tx, slot: str) -> Rollout | None:
    """The slot's holder, which stays as it is until the transaction ends."""
    tx.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", (f"rollout {slot}",))
    return next(iter(select(tx, "slot = %(slot)s AND holds FOR NO KEY UPDATE", slot=slot)), None)


def take_over(tx: Tx, release: Rollout, previous: Rollout | None) -> None:
    """Put `release` in charge of its slot. The caller holds the slot's lock."""
    inherits = previous is not None and previous.status == "promoted"
    if previous:
        status = "replaced" if inherits else previous.status
        update(tx, previous, "holds = false, failures = 0, status = %(next)s", next=status)
    # A deploy would hand the traffic of the release before to code that has had no canary, so it is taken back first.
    empties = inherits and not release.built_in and release.policy.deploy is not None
    changes = "status = 'live', holds = true, problem = NULL, changed_at = now(), confirmed = %(sure)s"
    update(tx, release, changes, sure=not empties)


def set_waiting(tx: Tx, release: Rollout, why: str) -> None:
    if release.problem != why and update(tx, release, "problem = %(why)s", why=clean(why)):
        note(tx, release, "rollout_waits", why)


def set_deployed(tx: Tx, release: Rollout) -> None:
    update(tx, release, "deployed = true")


def set_asked(tx: Tx, release: Rollout, turn: int | None) -> None:
    update(tx, release, "asked_turn = %(turn)s", turn=turn)


def aim(tx: Tx, release: Rollout, step: int) -> None:
    changes = (
        "step = %(step)s, target = %(target)s, confirmed = false, change = change + 1, changed_at = now(),"
        " problem = NULL, check_at = now() + interval '5 seconds'"
    )
    update(tx, release, changes, step=step, target=release.policy.steps[step])


def promote(tx: Tx, release: Rollout, reason: str) -> None:
    changes = "status = 'promoted', ended_at = now(), problem = NULL, reason = %(reason)s"
    if update(tx, release, changes, reason=reason):
        note(tx, release, "promoted", f"Promoted: {reason}", "rollout.promoted")


def confirm(tx: Tx, release: Rollout) -> None:
    """The target has been read back."""
    changes = "percent = target, confirmed = true, failures = 0, problem = NULL, check_at = now() + interval '1 second'"
    done = update(tx, release, changes)
    if done and done.status == "rolling_back":
        update(tx, done, "status = 'rolled_back', ended_at = now()")
        what = "Withdrawn" if done.withdrawn else "Rolled back"
        message = f"{what}, and 0% is confirmed. {done.reason}"
        note(tx, done, "rolled_back", message, "rollout.rolled_back", by=done.rolled_back_by, withdrawn=done.withdrawn)
    elif done and done.step is not None and done.status == "live" and rollout_steps.start(tx, done):
        traffic = f"{done.target}% of traffic is on the new code" if done.target else "the new code runs in shadow"
        message = f"Step {done.step + 1} of {len(done.policy.steps)}: {traffic}."
        note(tx, done, "rollout_step", message, "rollout.step", step=done.step + 1)


def fail(tx: Tx, release: Rollout, problem: str, read: int | None, retry_s: float) -> Rollout | None:
    """A try at the target failed. If `set` claimed success, the next gets a new key, or it would be skipped."""
    changes = (
        "failures = failures + 1, problem = %(problem)s, percent = coalesce(%(read)s::int, percent),"
        " change = change + (%(read)s::int IS NOT NULL)::int, check_at = now() + make_interval(secs => %(retry)s)"
    )
    return update(tx, release, changes, problem=clean(problem), read=read, retry=retry_s)


def drifted(tx: Tx, release: Rollout, read: int) -> Rollout | None:
    changes = "percent = %(read)s, confirmed = false, change = change + 1, changed_at = now(), check_at = now()"
    if found := update(tx, release, changes, read=read):
        message = f"`get` gives {read}% where {release.target}% was set. Setting it again."
        note(tx, found, "rollout_drift", message, "rollout.drift")
    return found


def check_in(tx: Tx, release: Rollout, seconds: float | None) -> None:
    """Have a worker look again after `seconds`, or never."""
    update(tx, release, "check_at = now() + make_interval(secs => %(seconds)s)", seconds=seconds)


def check_slot_now(tx: Tx, slot: str) -> None:
    tx.execute("UPDATE rollouts SET check_at = now() WHERE slot = %s AND holds", (slot,))


def due(tx: Tx, *, urgent: bool, limit: int) -> list[Rollout]:
    """The urgent ones have traffic to take back, or a thread to tell of it."""
    pressing = "(untold OR NOT confirmed AND status IN ('rolling_back', 'rolled_back'))"
    where = f"check_at <= now() AND {pressing} = %(urgent)s ORDER BY check_at LIMIT %(limit)s"
    return select(tx, where, urgent=urgent, limit=limit)


def flags(tx: Tx, key: str | None = None) -> list[Flag]:
    """The built-in flags, or the one called `key`."""
    rows = tx.execute(
        "SELECT flag AS key, id AS rollout, target AS percent,"
        " status = 'live' AND step IS NOT NULL AND target = 0 AS shadow"
        f" FROM rollouts WHERE holds AND policy ->> 'set' IS NULL {'' if key is None else 'AND flag = %(key)s'}"
        " ORDER BY flag",
        {"key": key and clean(key)},
    )
    return [Flag.model_validate(row) for row in rows]


def observing(tx: Tx, flag: str) -> Rollout | None:
    """The rollout that takes observations of `flag`."""
    where = "flag = %(flag)s AND holds AND policy ->> 'health' IS NULL"
    return next(iter(select(tx, where, flag=clean(flag))), None)


def open_threads(tx: Tx) -> list[str]:
    rows = tx.execute("SELECT thread_id FROM rollouts WHERE status IN ('waiting', 'live') ORDER BY 1")
    return [row["thread_id"] for row in rows]
