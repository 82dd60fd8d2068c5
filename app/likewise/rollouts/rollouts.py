"""Rollouts, and who is in charge of each flag. Every update is guarded by the state that it expects."""

from typing import Any, LiteralString

from likewise.base.text import clean
from likewise.infra.postgres.database import Tx, as_json
from likewise.rollouts import rollout_steps
from likewise.rollouts.flags import Flag
from likewise.rollouts.rollout import NewRollout, Rollout
from likewise.threads import audit, events

# Those whose traffic may yet rise, and which a freeze or a pause therefore holds.
OPEN: LiteralString = "(status IN ('waiting', 'live') OR status = 'promoted' AND NOT confirmed)"


def select(tx: Tx, where: LiteralString, **values: object) -> list[Rollout]:
    rows = tx.execute(f"SELECT *, clock_timestamp() AS now FROM rollouts WHERE {where}", values)
    return [Rollout.model_validate(row) for row in rows]


def update(tx: Tx, rollout: Rollout, changes: LiteralString, **values: object) -> Rollout | None:
    """Change the row unless its status or target has moved on since `rollout` was read."""
    row = tx.execute(
        f"UPDATE rollouts SET {changes} WHERE id = %(id)s AND status = %(status)s AND change = %(change)s"
        " RETURNING *, clock_timestamp() AS now",
        {**values, "id": rollout.id, "status": rollout.status, "change": rollout.change},
    ).fetchone()
    if row is None:
        return None
    return Rollout.model_validate(row)


def note(tx: Tx, rollout: Rollout, kind: str, message: str, action: str | None = None, **more: Any) -> None:
    """Add to the thread's trace and, if `action` is given, to the audit record."""
    data = {"rollout": rollout.id, "flag": rollout.flag, "commit": rollout.commit, "percent": rollout.percent, **more}
    events.record(tx, rollout.thread_id, kind, message, data)
    if action:
        audit.record(
            tx, audit.SYSTEM, action, run_id=rollout.run_id, thread_id=rollout.thread_id, reason=message, detail=data
        )


def create(tx: Tx, rollout: NewRollout) -> Rollout:
    tx.execute(
        "INSERT INTO rollouts (id, run_id, thread_id, name, flag, slot, commit, attempt, tier, policy) VALUES (%(id)s,"
        " %(run_id)s, %(thread_id)s, %(name)s, %(flag)s, %(slot)s, %(commit)s, %(attempt)s, %(tier)s, %(policy)s)",
        {**dict(rollout), "policy": as_json(rollout.policy)},
    )
    return get(tx, rollout.id)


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


def take_over(tx: Tx, rollout: Rollout, previous: Rollout | None) -> None:
    """Put `rollout` in charge of its slot. The caller holds the slot's lock."""
    inherits = previous is not None and previous.status == "promoted"
    if previous:
        status = "replaced" if inherits else previous.status
        update(tx, previous, "holds = false, failures = 0, status = %(next)s", next=status)
    # A deploy would hand the previous rollout's traffic to code that has had no canary, so go to 0% first.
    reset_first = inherits and not rollout.built_in and rollout.policy.deploy is not None
    changes = (
        "status = 'live', holds = true, problem = NULL, changed_at = now(), confirmed = %(confirmed)s,"
        " percent = %(percent)s, read_at = %(read_at)s"
    )
    if previous and reset_first:
        update(tx, rollout, changes, confirmed=False, percent=previous.percent, read_at=previous.read_at)
    else:
        update(tx, rollout, changes, confirmed=True, percent=None, read_at=None)


def hand_over(tx: Tx, promoted: Rollout, new_id: str, run_id: str, task_id: str, commit: str) -> None:
    """Give a promoted rollout's traffic, as it stands, to the task that reused its code. The caller holds the slot."""
    update(tx, promoted, "holds = false, failures = 0, status = 'replaced'")
    kept = (
        "name, flag, slot, tier, policy, deployed, step, target, percent, read_at, confirmed, changed_at, check_at,"
        " reason, ended_at"
    )
    values = {"id": new_id, "run": run_id, "task": task_id, "commit": commit, "earlier": promoted.id}
    tx.execute(
        f"INSERT INTO rollouts (id, run_id, thread_id, commit, attempt, holds, status, {kept})"
        f" SELECT %(id)s, %(run)s, %(task)s, %(commit)s, 1, true, 'promoted', {kept} FROM rollouts"
        " WHERE id = %(earlier)s",
        values,
    )
    rollout_steps.copy(tx, promoted.id, new_id)


def set_waiting(tx: Tx, rollout: Rollout, why: str) -> None:
    if rollout.problem != why and update(tx, rollout, "problem = %(why)s", why=clean(why)):
        note(tx, rollout, "rollout_waits", why)


def set_refused(tx: Tx, rollout: Rollout, why: str) -> None:
    """The release line has no commit that it may deploy for this rollout."""
    update(tx, rollout, "refused_at = coalesce(refused_at, now())")
    set_waiting(tx, rollout, why)


def set_admitted(tx: Tx, rollout: Rollout) -> None:
    update(tx, rollout, "refused_at = NULL, problem = NULL")


def set_deployed(tx: Tx, rollout: Rollout, commit: str) -> None:
    update(tx, rollout, "deployed = true")
    note(tx, rollout, "deployed", f"Deployed {commit[:10]}.", deployed=commit)


def note_read(tx: Tx, rollout: Rollout) -> None:
    """The confirmed percentage has been read back once more."""
    update(tx, rollout, "read_at = now()")


def set_asked(tx: Tx, rollout: Rollout, turn: int | None) -> None:
    update(tx, rollout, "asked_turn = %(turn)s", turn=turn)


def aim(tx: Tx, rollout: Rollout, step: int) -> None:
    changes = (
        "step = %(step)s, target = %(target)s, confirmed = false, change = change + 1, changed_at = now(),"
        " problem = NULL, check_at = now() + interval '5 seconds'"
    )
    update(tx, rollout, changes, step=step, target=rollout.policy.steps[step])


def promote(tx: Tx, rollout: Rollout, reason: str) -> None:
    changes = "status = 'promoted', ended_at = now(), problem = NULL, reason = %(reason)s"
    if update(tx, rollout, changes, reason=reason):
        note(tx, rollout, "promoted", f"Promoted: {reason}", "rollout.promoted")


def confirm(tx: Tx, rollout: Rollout) -> None:
    """The target has been read back."""
    changes = (
        "percent = target, read_at = now(), confirmed = true, failures = 0, problem = NULL,"
        " check_at = now() + interval '1 second'"
    )
    done = update(tx, rollout, changes)
    if done and done.status == "rolling_back":
        update(tx, done, "status = 'rolled_back', ended_at = now()")
        what = "Withdrawn" if done.withdrawn else "Rolled back"
        message = f"{what}, and 0% is confirmed. {done.reason}"
        note(tx, done, "rolled_back", message, "rollout.rolled_back", by=done.rolled_back_by, withdrawn=done.withdrawn)
    elif done and done.step is not None and done.status == "live" and rollout_steps.start(tx, done):
        traffic = "the new code runs in shadow"
        if done.target:
            traffic = f"{done.target}% of traffic is on the new code"
        message = f"Step {done.step + 1} of {len(done.policy.steps)}: {traffic}."
        note(tx, done, "rollout_step", message, "rollout.step", step=done.step + 1)


def fail(tx: Tx, rollout: Rollout, problem: str, read: int | None, retry_s: float) -> Rollout | None:
    """A try at the target failed. If `set` claimed success, the next gets a new key, or it would be skipped."""
    changes = (
        "failures = failures + 1, problem = %(problem)s, percent = coalesce(%(read)s::int, percent),"
        " read_at = CASE WHEN %(read)s::int IS NULL THEN read_at ELSE now() END,"
        " change = change + (%(read)s::int IS NOT NULL)::int, check_at = now() + make_interval(secs => %(retry)s)"
    )
    return update(tx, rollout, changes, problem=clean(problem), read=read, retry=retry_s)


def drifted(tx: Tx, rollout: Rollout, read: int) -> Rollout | None:
    changes = (
        "percent = %(read)s, read_at = now(), confirmed = false, change = change + 1, changed_at = now(),"
        " check_at = now()"
    )
    if found := update(tx, rollout, changes, read=read):
        message = f"`get` gives {read}% where {rollout.target}% was set. Setting it again."
        note(tx, found, "rollout_drift", message, "rollout.drift")
    return found


def check_in(tx: Tx, rollout: Rollout, seconds: float | None) -> None:
    """Have a worker look again after `seconds`, or never."""
    update(tx, rollout, "check_at = now() + make_interval(secs => %(seconds)s)", seconds=seconds)


def check_slot_now(tx: Tx, slot: str) -> None:
    tx.execute("UPDATE rollouts SET check_at = now() WHERE slot = %s AND holds", (slot,))


def count_watched(tx: Tx, most: int) -> int:
    [row] = tx.execute(
        "SELECT count(*) FROM (SELECT 1 FROM rollouts WHERE check_at IS NOT NULL LIMIT %s) AS watched", (most,)
    )
    return int(row["count"])


def due(tx: Tx, *, urgent: bool, limit: int) -> list[Rollout]:
    """The urgent ones have traffic to take back, or a thread to tell of it."""
    pressing = "(untold OR NOT confirmed AND status IN ('rolling_back', 'rolled_back'))"
    where = f"check_at <= now() AND {pressing} = %(urgent)s ORDER BY check_at LIMIT %(limit)s"
    return select(tx, where, urgent=urgent, limit=limit)


def flags(tx: Tx, key: str | None = None) -> list[Flag]:
    """The built-in flags, or the one called `key`."""
    only_key = ""
    if key is not None:
        only_key = "AND flag = %(key)s"
    rows = tx.execute(
        "SELECT flag AS key, id AS rollout, target AS percent,"
        " status = 'live' AND step IS NOT NULL AND target = 0 AS shadow"
        f" FROM rollouts WHERE holds AND policy ->> 'set' IS NULL {only_key}"
        " ORDER BY flag",
        {"key": key and clean(key)},
    )
    return [Flag.model_validate(row) for row in rows]


def observing(tx: Tx, flag: str) -> Rollout | None:
    """The rollout that takes observations of `flag`."""
    where = "flag = %(flag)s AND holds AND policy ->> 'health' IS NULL AND policy ->> 'prometheus' IS NULL"
    return next(iter(select(tx, where, flag=clean(flag))), None)


def open_threads(tx: Tx) -> list[str]:
    rows = tx.execute("SELECT thread_id FROM rollouts WHERE status IN ('waiting', 'live') ORDER BY 1")
    return [row["thread_id"] for row in rows]
