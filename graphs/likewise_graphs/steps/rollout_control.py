"""Start a rollout, put it in charge of its flag, or withdraw it."""

from collections.abc import Sequence
from contextlib import suppress

from likewise.base.errors import Fault, Suspend
from likewise.base.json_text import canonical_json
from likewise.base.text import first_few
from likewise.base.values import digest, highest
from likewise.compare.comparison import waived_by_case
from likewise.compare.evidence import Pin
from likewise.infra.postgres.database import Tx, new_id
from likewise.rollouts import observations, rollbacks, rollouts
from likewise.rollouts.health import Failure
from likewise.rollouts.line import approvals, lineage, release_gate, withdrawals
from likewise.rollouts.rollout import RUN_WIDE, NewRollout, Rollout, pace
from likewise.rollouts.traffic import retry_s
from likewise.runs import added_cases, findings, runs, tasks
from likewise.threads import audit
from likewise.verifier.harness.cases import load_cases
from likewise_graphs.node_context import NodeContext
from likewise_graphs.steps.lessons import keep_failing_inputs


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
    if policy.set and not policy.takes_observations:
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
    if policy.takes_observations:
        waived = _waived_inputs(ctx, covered)
    with ctx.db.transaction() as tx:
        created = rollouts.create(tx, rollout)
        observations.set_waived(tx, rollout.id, waived)
    return created


def take_flag(ctx: NodeContext, rollout: Rollout) -> None:
    """Raises GateClosed, and Suspend while another rollout is moving the same traffic."""
    with release_gate.passing(ctx.db, rollout) as tx:
        holder = rollouts.lock_slot(tx, rollout.slot)
        why = holder and _in_the_way(tx, ctx.run, holder)
        if why:
            rollouts.set_waiting(tx, rollout, why)
        elif untried := lineage.with_untried_inputs(tx, rollout):
            _turn_away(tx, rollout, untried, "it has yet to pass live inputs on which another run's {} has failed")
        elif rolled_back := approvals.rolled_back_since_approval(tx, rollout):
            _turn_away(tx, rollout, rolled_back, "another run's {} was rolled back after it was approved")
        else:
            rollouts.take_over(tx, rollout, holder)
    if why:
        raise Suspend(pace(rollout.seconds_since(rollout.created_at)), resting=_is_slow(holder))


def _turn_away(tx: Tx, rollout: Rollout, blamed: Sequence[tasks.Task], why: str) -> None:
    """Send these tasks back. `why` has `{}` for their names."""
    observations.keep(tx, rollout, [Failure(kind="error", task=task.name) for task in blamed])
    reason = f"It was not started: {why.format(first_few([task.name for task in blamed]))}."
    rollbacks.take_back(tx, rollout.id, audit.SYSTEM, reason, untold=False)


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
    waived: dict[tuple[str, str], list[Pin | str]] = {}
    for task in covered:
        with ctx.db.read() as tx:
            waivers = findings.waivers(tx, task.id)
            if not waivers:
                continue
            extra = added_cases.of_task(tx, task.id)
        inputs = load_cases(ctx.base, task.plan).plus(extra).inputs
        for case_id, accepted in waived_by_case(waivers).items():
            if case_id in inputs:
                waived.setdefault((task.name, digest(canonical_json(inputs[case_id]))), []).extend(accepted)
    return waived


def withdraw(ctx: NodeContext, reason: str) -> None:
    """Take back whatever traffic the thread's code has. Raises Suspend until that is confirmed."""
    with ctx.db.transaction() as tx:
        rollout = withdrawals.withdraw(tx, ctx.thread.id, reason)
    if rollout is None:
        return
    if not rollout.withdrawn and rollout.settled_turn is None and rollout.thread_id == ctx.thread.id:
        # A broken harness must not hold up an order. The inputs are taken up before the next release in any case.
        with suppress(Fault):
            keep_failing_inputs(ctx, rollout)
        with ctx.db.transaction() as tx:
            rollbacks.settle(tx, rollout.id)
    await_confirmation(rollout)


def await_confirmation(rollout: Rollout) -> None:
    """The reconciler calls the hook, and wakes this thread."""
    if rollout.status == "rolling_back":
        raise Suspend(retry_s(rollout) + 1, resting=rollout.failures >= 3)
