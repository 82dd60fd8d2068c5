"""Move traffic to approved code a stored step at a time, and go back with the evidence after a rollback."""

from dataclasses import dataclass

from likewise.base.errors import Fault, Suspend
from likewise.infra.postgres.database import Tx
from likewise.reviews import reviews
from likewise.rollouts import observations, rollbacks, rollout_steps, rollouts
from likewise.rollouts.canary import CanaryDecision
from likewise.rollouts.health import HookError
from likewise.rollouts.rollout import Rollout, pace
from likewise.rollouts.traffic import Traffic, retry_s
from likewise.runs import attempts, runs, tasks
from likewise.spec.brief import Setback
from likewise.threads import audit, threads
from likewise.threads.order import Order
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State, Update
from likewise_graphs.steps.approval import approval_stands
from likewise_graphs.steps.lessons import lesson, tasks_at_fault
from likewise_graphs.steps.rollout_start import begin, take_flag, why_stand_still
from likewise_graphs.steps.sending_back import go_back, send_back, trouble

_SOON_S = 15  # `worker --until-idle` stays for a wait this short
_QUIET_S = 8  # and for a canary that is filling up, until this long after its last sample
_VOID = "The approval is void: the spec, patch, evidence or policy has changed since it was given."


def roll_out(ctx: NodeContext, state: State) -> Update:
    with ctx.db.read() as tx:
        release, attempt = rollouts.latest(tx, ctx.task.id), attempts.get(tx, ctx.task.id, state["attempt"])
    under_way = release and release.attempt == attempt.number and not release.withdrawn
    if release is None or not (under_way or _to_learn_from(release, state)):
        assert attempt.commit, "only a landed attempt is rolled out"
        release = _begin_anew(ctx, attempt.commit, attempt.number)
    ended = _Canary(ctx, state).drive(release)
    if not isinstance(ended, Rollout):
        return ended
    with ctx.db.transaction() as tx:
        rollbacks.settle(tx, ended.id, state["turn"])
    return go_back(ctx, state, Setback(kind="rollback", text=lesson(ctx, ctx.task, ended)), "spec")


def roll_out_run(ctx: NodeContext, state: State) -> Update:
    with ctx.db.read() as tx:
        release, head = rollouts.latest(tx, ctx.run.id), runs.get(tx, ctx.run.id).head
        under_way = release and release.commit == head and not _approved_again(tx, release)
    if release is None or not (under_way or _to_learn_from(release, state)):
        release = _begin_anew(ctx, head, None)
    ended = _Canary(ctx, state).drive(release)
    if not isinstance(ended, Rollout):
        return ended
    with ctx.db.read() as tx:
        blamed = tasks_at_fault(tasks.of_run(tx, ctx.run.id), observations.failures(tx, ended.id))
    lessons = {task.id: lesson(ctx, task, ended) for task in blamed if ended.settled_turn is None}
    with ctx.db.transaction() as tx:
        for task_id, text in lessons.items():
            send_back(tx, ctx.run.id, task_id, Order(action="rollback", by=audit.SYSTEM, reason=text))
        rollbacks.settle(tx, ended.id, state["turn"])
    if blamed and _to_learn_from(ended, state):
        return {"outcome": "rolled_back"}
    return trouble("rolled_back", ended.reason)


def withdraw(ctx: NodeContext, reason: str) -> None:
    """Take back whatever traffic the thread's code has. Raises Suspend until that is confirmed."""
    with ctx.db.read() as tx:
        release = rollouts.latest(tx, ctx.thread.id)
    if release is None or release.status == "replaced" or (release.confirmed and release.settled_turn is not None):
        return
    with ctx.db.transaction() as tx:
        release = rollbacks.take_back(tx, release.id, audit.SYSTEM, reason, untold=False, withdrawn=True)
        rollbacks.settle(tx, release.id)
    _await_confirmation(release)


def _to_learn_from(release: Rollout, state: State) -> bool:
    return release.taken_back and release.settled_turn in (None, state["turn"])


def _approved_again(tx: Tx, release: Rollout) -> bool:
    """A commit that was rolled back goes out again only at a person's later word."""
    if release.status != "rolled_back":
        return False
    return release.withdrawn or any(
        review.kind == "release" and review.status == "approved" and review.created_at > release.created_at
        for review in reviews.of_thread(tx, release.thread_id)
    )


def _begin_anew(ctx: NodeContext, commit: str, attempt: int | None) -> Rollout:
    withdraw(ctx, "A newer commit is to be rolled out.")
    return begin(ctx, commit, attempt)


def _await_confirmation(release: Rollout) -> None:
    """The reconciler calls the hook, and wakes this thread."""
    if release.status == "rolling_back":
        raise Suspend(retry_s(release) + 1, resting=release.failures >= 3)


@dataclass(frozen=True)
class _Canary:
    ctx: NodeContext
    state: State

    @property
    def traffic(self) -> Traffic:
        return Traffic.of_run(self.ctx.db, self.ctx.settings, self.ctx.run, self.ctx.stop)

    def drive(self, release: Rollout) -> Update | Rollout:
        """Gives the node's outcome, or the release once its rollback is confirmed."""
        while release.status in ("waiting", "live"):
            if escalation := self._move(release):
                return escalation
            with self.ctx.db.transaction() as tx:  # each move is progress, though the node goes on
                threads.clear_trouble(tx, release.thread_id)
                release = rollouts.get(tx, release.id)
        _await_confirmation(release)
        return release if release.taken_back else {"outcome": "promoted"}

    def _move(self, release: Rollout) -> Update | None:
        if release.status == "waiting":
            if self._approved(release):
                take_flag(self.ctx, release)
        elif not release.confirmed:
            self._apply(release)
        elif release.policy.deploy and not release.deployed:
            self._deploy(release)
        elif release.step is None:
            self._advance(release, "")
        elif release.asked_turn not in (None, self.state["turn"]):  # a person has said to keep waiting
            with self.ctx.db.transaction() as tx:
                rollouts.set_asked(tx, release, None)
                rollout_steps.wait_afresh(tx, release)
        else:
            return self._watch(release)
        return None

    def _approved(self, release: Rollout) -> bool:
        if approval_stands(self.ctx, self.state):
            return True
        with self.ctx.db.transaction() as tx:
            rollbacks.take_back(tx, release.id, audit.SYSTEM, _VOID, untold=False)
        return False

    def _apply(self, release: Rollout) -> None:
        after = self.traffic.apply(release)
        if after.status == "live" and not after.confirmed and after.failures:
            message = f"Traffic could not be set to {release.target}%. {after.problem}"
            raise Fault("hook_fault", message, passing=True, retry_after_s=retry_s(release))

    def _deploy(self, release: Rollout) -> None:
        try:
            self.traffic.hooks.deploy(release)
        except HookError as error:
            raise Fault("hook_fault", str(error), passing=True) from None
        with self.ctx.db.transaction() as tx:
            rollouts.set_deployed(tx, release)

    def _advance(self, release: Rollout, reason: str) -> None:
        if not self._approved(release):
            return
        following = 0 if release.step is None else release.step + 1
        with self.ctx.db.transaction() as tx:
            if standstill := why_stand_still(tx, release):
                rollouts.set_waiting(tx, release, standstill)
            elif following == len(release.policy.steps):
                rollouts.promote(tx, release, reason)
            else:
                rollouts.aim(tx, release, following)
        if standstill:
            raise Suspend(pace(release.seconds_since(release.changed_at)), resting=True)

    def _watch(self, release: Rollout) -> Update | None:
        unreadable = None
        try:
            checked = self.traffic.check_drift(release)
        except HookError as error:
            checked, unreadable = release, str(error)
        decision = self.traffic.look(checked, unreadable)
        if decision is None or decision.action == "roll_back" or not checked.confirmed:
            return None
        if decision.action == "advance":
            self._advance(checked, decision.reason)
            return None
        return self._hold(self.traffic.reload(release), decision)

    def _hold(self, release: Rollout, decision: CanaryDecision) -> Update:
        with self.ctx.db.read() as tx:
            step = rollout_steps.of_rollout(tx, release.id)[-1]
        held, waited = release.seconds_since(step.started_at), release.seconds_since(step.waiting_since)
        hold_left, patience_left = release.policy.hold_s - held, release.policy.max_hold_s - waited
        if patience_left <= 0 and not decision.healthy:
            with self.ctx.db.transaction() as tx:
                rollouts.set_asked(tx, release, self.state["turn"])
            detail = f"After {waited:,.0f} s at {step.percent}%, `{release.flag}` cannot be judged. {decision.reason}"
            return trouble("canary_no_data", detail)
        ends = [left for left in (hold_left, patience_left) if left > 0]
        if decision.healthy:
            ends.append(max(hold_left, 0))
        last_sample = step.sampled_at or (None if release.policy.health else step.started_at)
        filling = -60 < hold_left <= 0 and last_sample is not None and release.seconds_since(last_sample) < _QUIET_S
        raise Suspend(min([pace(held), *ends]), resting=not (filling or any(left <= _SOON_S for left in ends)))
