"""Start a rollout, put it in charge of its flag, or withdraw it."""

from collections.abc import Sequence

from likewise.base.errors import Fault, Suspend
from likewise.base.json_text import canonical_json
from likewise.base.values import digest, highest
from likewise.infra.postgres.database import Tx, new_id
from likewise.rollouts import freezes, observations, rollbacks, rollouts
from likewise.rollouts.rollout import RUN_WIDE, NewRollout, Rollout, pace
from likewise.rollouts.traffic import retry_s
from likewise.runs import added_cases, findings, runs, tasks
from likewise.threads import audit
from likewise.verifier.harness.cases import load_cases
from likewise_graphs.node_context import NodeContext


def begin(ctx: NodeContext, commit: str, attempt: int | None) -> Rollout:
    """`attempt` is None for a run-wide rollout."""
    policy, run = ctx.config.rollout, ctx.run
    assert policy
    with ctx.db.read() as tx:
        if attempt is None:
            covered = tasks.of_run(tx, run.id)
            name = RUN_WIDE
        else:
            covered = [tasks.get(tx, ctx.thread.id)]
            name = covered[0].name
    flag = policy.flag.replace("{task}", name)
    slot = digest(flag)
    if policy.set and policy.health:
        # Likewise neither serves this flag nor takes observations of it, so another project may use the same name.
        slot = digest(flag, run.repo, run.folder)
    rollout = NewRollout(
        id=new_id("rollout"),
        run_id=run.id,
        thread_id=ctx.thread.id,
        name=name,
        flag=flag,
        slot=slot,
        commit=commit,
        attempt=attempt,
        tier=highest(*(task.tier for task in covered if task.tier)),
        policy=policy,
    )
    waived: observations.Waived = {}
    if not policy.health:
        waived = _waived_inputs(ctx, covered)
    with ctx.db.transaction() as tx:
        created = rollouts.create(tx, rollout)
        observations.set_waived(tx, rollout.id, waived)
    return created


def take_flag(ctx: NodeContext, rollout: Rollout) -> None:
    """Raises Suspend during a freeze, and while another rollout is moving the same traffic."""
    with ctx.db.transaction() as tx:
        standstill = why_stand_still(tx, rollout)
        holder = rollouts.lock_slot(tx, rollout.slot)
        why = standstill or (holder and _in_the_way(tx, ctx.run, holder))
        if why:
            rollouts.set_waiting(tx, rollout, why)
        elif rollouts.lock(tx, rollout.id).status == "waiting":
            rollouts.take_over(tx, rollout, holder)
    if why:
        raise Suspend(pace(rollout.seconds_since(rollout.created_at)), resting=bool(standstill) or _is_slow(holder))


def why_stand_still(tx: Tx, rollout: Rollout) -> str | None:
    """What keeps traffic from moving to the new code. Nothing keeps it from moving back."""
    if freeze := freezes.in_force(tx):
        return freeze.notice
    if runs.is_held(tx, rollout.run_id):
        return "The run is paused. The rollout goes on once it is resumed."
    return None


def _in_the_way(tx: Tx, run: runs.Run, holder: Rollout) -> str | None:
    if holder.status == "rolled_back" and holder.confirmed:
        return None
    other = runs.get(tx, holder.run_id)
    if (other.repo, other.folder) != (run.repo, run.folder):
        raise Fault(
            "hook_fault",
            f"The flag `{holder.flag}` moves the traffic of another project, {other.repo} ({holder.thread_id}). "
            'Give this one its own, such as `flag = "billing-{task}"` under [rollout], and start a new run.',
        )
    if holder.status == "promoted":
        return None
    return (
        f"The flag `{holder.flag}` is in use by {holder.thread_id} of {holder.run_id}. "
        "This rollout starts when that one is promoted, rolled back or cancelled."
    )


def _is_slow(holder: Rollout | None) -> bool:
    """A holder that has just moved may soon be done."""
    return holder is None or holder.seconds_since(holder.changed_at) > 15


def _waived_inputs(ctx: NodeContext, covered: Sequence[tasks.Task]) -> observations.Waived:
    """A waiver names cases, so it holds for a live request with the very input of one of them."""
    waived: dict[tuple[str, str], list[str]] = {}
    for task in covered:
        with ctx.db.read() as tx:
            waivers = findings.waivers(tx, task.id)
            if not waivers:
                continue
            extra = added_cases.of_task(tx, task.id)
        inputs = load_cases(ctx.base, task.plan).plus(extra).inputs
        for waiver in waivers:
            for case_id in inputs.keys() & waiver.cases:
                waived.setdefault((task.name, digest(canonical_json(inputs[case_id]))), []).extend(waiver.paths)
    return waived


def withdraw(ctx: NodeContext, reason: str) -> None:
    """Take back whatever traffic the thread's code has. Raises Suspend until that is confirmed."""
    with ctx.db.read() as tx:
        rollout = rollouts.latest(tx, ctx.thread.id)
    if rollout is None or rollout.status == "replaced" or (rollout.confirmed and rollout.settled_turn is not None):
        return
    with ctx.db.transaction() as tx:
        rollout = rollbacks.take_back(tx, rollout.id, audit.SYSTEM, reason, untold=False, withdrawn=True)
        rollbacks.settle(tx, rollout.id)
    await_confirmation(rollout)


def await_confirmation(rollout: Rollout) -> None:
    """The reconciler calls the hook, and wakes this thread."""
    if rollout.status == "rolling_back":
        raise Suspend(retry_s(rollout) + 1, resting=rollout.failures >= 3)
