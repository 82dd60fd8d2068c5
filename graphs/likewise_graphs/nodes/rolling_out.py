"""Move traffic to approved code a stored step at a time, and go back with the evidence after a rollback."""

from dataclasses import dataclass
from typing import Literal

from likewise.base.errors import Fault, Suspend
from likewise.infra.app_context import NodeTraits
from likewise.infra.postgres.database import Tx
from likewise.reviews import reviews
from likewise.rollouts import observations, rollbacks, rollout_steps, rollouts
from likewise.rollouts.canary import CanaryDecision
from likewise.rollouts.health import HookError
from likewise.rollouts.line import release_gate
from likewise.rollouts.observed_differences import unsettled
from likewise.rollouts.rollout import Rollout, pace
from likewise.rollouts.traffic import Traffic, retry_s
from likewise.runs import attempts, runs, schedule, tasks
from likewise.spec.brief import Setback
from likewise.threads import audit, leases, threads
from likewise.threads.order import Order
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.deploying import deploy
from likewise_graphs.steps.lessons import lesson, tasks_at_fault
from likewise_graphs.steps.rollout_control import await_confirmation, begin, take_flag, withdraw
from likewise_graphs.steps.sending_back import back_to_spec, send_back, trouble

_SOON_S = 15  # `worker --until-idle` stays for a wait this short
_QUIET_S = 8  # and for a canary that is filling up, until this long after its last sample


@node(
    NodeTraits(
        task_status="rolling_out",
        next_step="The change has landed, and its rollout is under way.",
        place=(6, 1),
        drawn=("promoted",),
    )
)
def roll_out(ctx: NodeContext, state: State) -> Result[Literal["promoted", "replan", "escalate"]]:
    with ctx.db.read() as tx:
        rollout, attempt = rollouts.latest(tx, ctx.task.id), attempts.get(tx, ctx.task.id, state["attempt"])
    under_way = rollout and rollout.attempt == attempt.number and not rollout.withdrawn
    if rollout is None or not (under_way or _has_unsettled_rollback(rollout, state)):
        assert attempt.commit, "only a landed attempt is rolled out"
        rollout = _begin_anew(ctx, attempt.commit, attempt.number)
    ended = _drive(ctx, state, rollout)
    if not isinstance(ended, Rollout):
        return ended
    with ctx.db.transaction() as tx:
        rollbacks.settle(tx, ended.id, state["turn"])
    return back_to_spec(ctx, state, Setback(kind="rollback", text=lesson(ctx, ctx.task, ended)))


@node()
def roll_out_run(ctx: NodeContext, state: State) -> Result[Literal["promoted", "rolled_back", "escalate"]]:
    with ctx.db.read() as tx:
        rollout, head = rollouts.latest(tx, ctx.run.id), runs.get(tx, ctx.run.id).head
        under_way = rollout and rollout.commit == head and not _approved_again(tx, rollout)
        reopened = schedule.has_unfinished(tx, ctx.run.id)
    if rollout and rollout.withdrawn and reopened:  # for an order to a task, which has yet to tell this thread
        await_confirmation(rollout)
        return Result("rolled_back")
    if rollout is None or not (under_way or _has_unsettled_rollback(rollout, state)):
        rollout = _begin_anew(ctx, head, None)
    ended = _drive(ctx, state, rollout)
    if not isinstance(ended, Rollout):
        return ended
    if ended.withdrawn:
        return Result("rolled_back")
    with ctx.db.read() as tx:
        blamed = tasks_at_fault(tasks.of_run(tx, ctx.run.id), observations.failures(tx, ended.id))
    lessons = {task.id: lesson(ctx, task, ended) for task in blamed if ended.settled_turn is None}
    with ctx.db.transaction() as tx:
        leases.lock(tx, lessons)
        for task_id, text in lessons.items():
            send_back(tx, ctx.run.id, task_id, Order(action="rollback", by=audit.SYSTEM, reason=text))
        rollbacks.settle(tx, ended.id, state["turn"])
    if blamed and _has_unsettled_rollback(ended, state):
        return Result("rolled_back")
    return trouble("rolled_back", ended.reason)


def _has_unsettled_rollback(rollout: Rollout, state: State) -> bool:
    """A rollback settled in this very turn counts: the node is running again after a crash."""
    return rollout.taken_back and rollout.settled_turn in (None, state["turn"])


def _approved_again(tx: Tx, rollout: Rollout) -> bool:
    """A commit that was rolled back goes out again only at a person's later word."""
    if rollout.status != "rolled_back":
        return False
    return rollout.withdrawn or any(
        review.kind == "release" and review.status == "approved" and review.created_at > rollout.created_at
        for review in reviews.of_thread(tx, rollout.thread_id)
    )


def _begin_anew(ctx: NodeContext, commit: str, attempt: int | None) -> Rollout:
    withdraw(ctx, "A newer commit is to be rolled out.")
    return begin(ctx, commit, attempt)


def _drive(ctx: NodeContext, state: State, rollout: Rollout) -> Result[Literal["promoted", "escalate"]] | Rollout:
    with Traffic.of_run(ctx.db, ctx.settings, ctx.run, ctx.stop).hooks.sharing_a_copy() as hooks:
        return _Canary(ctx, state, Traffic(ctx.db, hooks)).drive(rollout)


@dataclass(frozen=True)
class _Canary:
    ctx: NodeContext
    state: State
    traffic: Traffic

    def drive(self, rollout: Rollout) -> Result[Literal["promoted", "escalate"]] | Rollout:
        """Returns the node's result, or the rollout once its rollback is confirmed."""
        while rollout.status in ("waiting", "live"):
            try:
                escalation = self._move(rollout)
            except release_gate.GateClosed:
                escalation = None
                self._stand_still(rollout)
            if escalation:
                return escalation
            with self.ctx.db.transaction() as tx:  # each move is progress, though the node goes on
                threads.clear_trouble(tx, rollout.thread_id)
                rollout = rollouts.get(tx, rollout.id)
        await_confirmation(rollout)
        if rollout.taken_back:
            return rollout
        return Result("promoted")

    def _move(self, rollout: Rollout) -> Result[Literal["escalate"]] | None:
        if rollout.status == "waiting":
            take_flag(self.ctx, rollout)
        elif not rollout.confirmed:
            self._apply(rollout)
        elif rollout.policy.deploy and not rollout.deployed:
            deploy(self.ctx, self.state, self.traffic, rollout)
        elif rollout.step is None:
            self._advance(rollout, "")
        elif rollout.asked_turn not in (None, self.state["turn"]):  # a person has said to keep waiting
            with self.ctx.db.transaction() as tx:
                rollouts.set_asked(tx, rollout, None)
                rollout_steps.wait_afresh(tx, rollout)
        else:
            return self._watch(rollout)
        return None

    def _stand_still(self, rollout: Rollout) -> None:
        """Wait at the gate, unless the rollout has been taken back."""
        if not self.traffic.reload(rollout).taken_back:
            raise Suspend(pace(rollout.seconds_since(rollout.changed_at)), resting=True)

    def _apply(self, rollout: Rollout) -> None:
        after = self.traffic.apply(rollout)
        if after.status == "live" and not after.confirmed and after.failures:
            message = f"Traffic could not be set to {rollout.target}%. {after.problem}"
            raise Fault("hook_fault", message, passing=True, retry_after_s=retry_s(rollout))

    def _advance(self, rollout: Rollout, reason: str) -> None:
        following = 0 if rollout.step is None else rollout.step + 1
        with release_gate.passing(self.ctx.db, rollout) as tx:
            if following and unsettled.count(tx, rollout.id):  # reported since the decision
                return
            if following == len(rollout.policy.steps):
                rollouts.promote(tx, rollout, reason)
            else:
                rollouts.aim(tx, rollout, following)

    def _watch(self, rollout: Rollout) -> Result[Literal["escalate"]] | None:
        unreadable = None
        try:
            checked = self.traffic.check_drift(rollout)
        except HookError as error:
            checked, unreadable = rollout, str(error)
        decision = self.traffic.look(checked, unreadable)
        if decision is None or decision.action == "roll_back" or not checked.confirmed:
            return None
        if decision.action == "advance":
            self._advance(checked, decision.reason)
            return None
        return self._hold(self.traffic.reload(rollout), decision)

    def _hold(self, rollout: Rollout, decision: CanaryDecision) -> Result[Literal["escalate"]]:
        with self.ctx.db.read() as tx:
            step = rollout_steps.of_rollout(tx, rollout.id)[-1]
        held, waited = rollout.seconds_since(step.started_at), rollout.seconds_since(step.waiting_since)
        hold_left, patience_left = rollout.policy.hold_s - held, rollout.policy.max_hold_s - waited
        if patience_left <= 0 and not decision.healthy:
            with self.ctx.db.transaction() as tx:
                rollouts.set_asked(tx, rollout, self.state["turn"])
            detail = f"After {waited:,.0f} s at {step.percent}%, `{rollout.flag}` cannot be judged. {decision.reason}"
            return trouble("canary_no_data", detail)
        ends = [left for left in (hold_left, patience_left) if left > 0]
        if decision.healthy:
            ends.append(max(hold_left, 0))
        last_sample = step.sampled_at
        if last_sample is None and rollout.policy.takes_observations:
            last_sample = step.started_at
        filling = -60 < hold_left <= 0 and last_sample is not None and rollout.seconds_since(last_sample) < _QUIET_S
        raise Suspend(min([pace(held), *ends]), resting=not (filling or any(left <= _SOON_S for left in ends)))
