"""Obey the orders from people and from the run, wherever the thread was. All that are queued are taken together."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from likewise.infra.app_context import NodeTraits
from likewise.infra.git.command import GitFailed
from likewise.infra.postgres.database import Tx
from likewise.reviews import orders, reviews
from likewise.runs import attempts, runs, schedule, specs
from likewise.runs.attempts import NewAttempt
from likewise.spec.claims import Spec
from likewise.threads import events, leases, order_queue, threads
from likewise.threads.order import Order, QueuedOrder, leading, refusal
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State, Update
from likewise_graphs.steps.asking import drop_unrunnable_left_over
from likewise_graphs.steps.pushing import reconcile_push
from likewise_graphs.steps.rollout_control import withdraw
from likewise_graphs.steps.sending_back import Back, fresh_caps, go_back, note_setback, setback_for
from likewise_graphs.steps.storing import store_attempt, store_spec

Redirect = Literal["start_over", "amend", "verify_again", Back]


@node(NodeTraits(task_status=None, place=(6, 2.4)))
def obey(ctx: NodeContext, state: State) -> Result[Literal["roll_out", "give_up", Redirect]]:
    with ctx.db.transaction() as tx:
        reviews.void_pending(tx, ctx.task.id)
        queue = order_queue.after(tx, ctx.task.id, state["obeyed"])
        counters = _counters(tx, ctx)
    order = leading(queue)
    if ctx.run.outcome == "cancelled" and order.action != "cancel":
        order = _cancellation_of_run(ctx, order)
    carried_out = _refuse_overruled(ctx, queue, order)
    reopening = [each for each in queue if each.action != "cancel"]
    if reopening and ctx.run.outcome != "cancelled":
        _tell_run(ctx, reopening[0])
    if order.action == "cancel":
        withdraw(ctx, order.words)
        return Result("give_up", {"detail": order.words})
    with ctx.db.transaction() as tx:
        schedule.reopen(tx, ctx.run.id, ctx.task.id)
    state = {**state, **counters}
    others = [each for each in carried_out if each != order]
    rollout = ctx.config.rollout
    if order.action == "rollback" and rollout and rollout.scope == "task":
        _note(ctx, state, others)
        return Result("roll_out")
    withdraw(ctx, order.words)
    reconcile_push(ctx)
    drop_unrunnable_left_over(ctx)
    _note(ctx, state, others)
    return _redirected(ctx, state, order).on_top_of(counters)


@node()
def obey_for_run(ctx: NodeContext, state: State) -> Result[Literal["reopened", "roll_out", "give_up"]]:
    with ctx.db.transaction() as tx:
        runs.reopen(tx, ctx.run.id)
        reviews.void_pending(tx, ctx.run.id)
        order = leading(order_queue.after(tx, ctx.run.id, state["obeyed"]))
    if order.action == "rollback":
        return Result("roll_out")
    if order.action == "cancel":
        orders.cancel_tasks(ctx.db, ctx.run, Order(action="cancel", by=order.by, reason=order.reason))
    withdraw(ctx, order.words)
    if order.action == "cancel":
        return Result("give_up")
    return Result("reopened")


def _counters(tx: Tx, ctx: NodeContext) -> Update:
    """The node that was stopped may have stored its work without saying so in a checkpoint."""
    spec, attempt = specs.find(tx, ctx.task.id), attempts.find(tx, ctx.task.id)
    counters: Update = {"spec_version": 0, "attempt": 0}
    if spec:
        counters["spec_version"] = spec.version
    if attempt:
        counters["attempt"] = attempt.number
    return counters


def _cancellation_of_run(ctx: NodeContext, order: QueuedOrder) -> QueuedOrder:
    """Nothing is done again in a cancelled run, so any order ends the task."""
    with ctx.db.read() as tx:
        cancellation = threads.get(tx, ctx.run.id).steering or order
    return QueuedOrder(action="cancel", by=cancellation.by, reason=cancellation.reason, number=order.number)


def _refuse_overruled(ctx: NodeContext, queue: Sequence[QueuedOrder], leader: QueuedOrder) -> list[QueuedOrder]:
    """Gives the orders that are left."""
    left = []
    for order in queue:
        why = refusal(order, leader)
        if why is None:
            left.append(order)
        else:
            with ctx.db.transaction() as tx:
                order_queue.refuse(tx, ctx.task.id, order, why)
    return left


def _tell_run(ctx: NodeContext, order: Order) -> None:
    with ctx.db.read() as tx:
        run_node = threads.get(tx, ctx.run.id).node
    if ctx.outline("run").traits(run_node).sees_reopened_tasks:
        return
    with ctx.db.transaction(first=partial(leases.revoke, thread_id=ctx.run.id)) as tx:
        orders.give(tx, ctx.run.id, Order(action="regression", by=order.by, reason=f"{ctx.task.name} is open again"))


def _in_turn_of(order: QueuedOrder, state: State) -> State:
    """The last order has the node's own turn, and those before it the turns before."""
    return {**state, "turn": state["turn"] - (state["steered"] - order.number)}


def _note(ctx: NodeContext, state: State, queue: Sequence[QueuedOrder]) -> None:
    """Store each order's reason for the next prompt."""
    for order in queue:
        setback = setback_for(order)
        with ctx.db.transaction() as tx:
            if note_setback(tx, ctx, _in_turn_of(order, state), setback) and setback.kind == "restart":
                events.record(tx, ctx.task.id, "steered", f"Restarted by {setback.text}")


def _redirected(ctx: NodeContext, state: State, order: QueuedOrder) -> Result[Redirect]:
    if order.action == "regression":
        return go_back(ctx, _in_turn_of(order, state), setback_for(order), "code")
    if order.action == "rollback":
        return go_back(ctx, _in_turn_of(order, state), setback_for(order), "spec")
    if order.action == "hand_in":
        try:
            return _hand_in(ctx, state, order).on_top_of(fresh_caps(state))
        except GitFailed as failure:
            if not failure.lacks(str(order.commit)):
                raise
        # Its branch was deleted while the order waited. The task is off its course by now, so it starts again.
        why = f"The hand-in by {order.by} was not carried out: the repository no longer has {order.commit}."
        with ctx.db.transaction() as tx:
            order_queue.refuse(tx, ctx.task.id, order, f"{why} Push it, and hand it in again.")
    else:
        _note(ctx, state, [order])
    if not state["spec_version"]:
        return Result("start_over", fresh_caps(state))
    if order.action == "restart_spec":
        return Result("amend", fresh_caps(state))
    return Result("retry", fresh_caps(state))


def _hand_in(ctx: NodeContext, state: State, order: Order) -> Result[Literal["verify_again"]]:
    assert order.commit
    version = state["spec_version"] or store_spec(ctx, 1, Spec()).version
    summary = f"Commit {order.commit}, handed in by {order.by}. {order.reason}".strip()
    with ctx.db.read() as tx:
        last = attempts.find(tx, ctx.task.id)
    number = state["attempt"]
    stored_before_a_crash = last and last.evidence is None and order.commit in last.summary
    if not stored_before_a_crash:
        number += 1
        parent = _fork_point(ctx, order.commit)
        attempt = NewAttempt(
            number=number, spec_version=version, parent=parent, patch=b"", files=[], summary=summary, author=order.by
        )
        store_attempt(ctx, attempt, ctx.tree(order.commit))
    return Result("verify_again", {"spec_version": version, "attempt": number, "round": state["round"] + 1})


def _fork_point(ctx: NodeContext, commit: str) -> str:
    """Where a handed-in commit leaves the branch. What lies between the two is its patch."""
    fork = ctx.mirror.merge_base(commit, ctx.branch.head())
    if fork == commit:  # it was pushed to the branch itself, and its patch is still to be verified and shown
        with ctx.db.read() as tx:
            landed = runs.get(tx, ctx.run.id).landed_head
        fork = ctx.mirror.merge_base(commit, landed)
    return fork or ctx.run.base_commit
