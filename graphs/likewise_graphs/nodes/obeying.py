"""Obey an order from a person or from the run, wherever the thread was."""

from typing import Literal

from likewise.base.text import shorten
from likewise.infra.app_context import NodeTraits
from likewise.infra.postgres.database import Tx
from likewise.reviews import orders, reviews
from likewise.runs import attempts, runs, schedule, specs
from likewise.runs.attempts import NewAttempt
from likewise.spec.brief import Setback
from likewise.spec.claims import Spec
from likewise.threads import events, threads
from likewise.threads.order import Order
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State, Update
from likewise_graphs.steps.rollout_control import withdraw
from likewise_graphs.steps.sending_back import Back, fresh_caps, go_back, note_setback
from likewise_graphs.steps.storing import store_attempt, store_spec

Redirect = Literal["start_over", "amend", "verify_again", Back]


@node(NodeTraits(task_status=None, place=(6, 2.4)))
def obey(ctx: NodeContext, state: State) -> Result[Literal["roll_out", "give_up", Redirect]]:
    order = ctx.thread.steering
    assert order
    words = shorten(f"{order.by}: {order.reason}", 2000)
    with ctx.db.transaction() as tx:
        reviews.void_pending(tx, ctx.task.id)
        counters = _counters(tx, ctx, state)
    if order.action == "cancel" or ctx.run.outcome == "cancelled":
        withdraw(ctx, words)
        return Result("give_up", {"detail": words})
    _reopen(ctx, order)
    rollout = ctx.config.rollout
    if order.action == "rollback" and rollout and rollout.scope == "task":
        return Result("roll_out")
    withdraw(ctx, words)
    state = {**state, **counters}
    return _redirected(ctx, state, order, words).on_top_of(counters)


@node()
def obey_for_run(ctx: NodeContext, state: State) -> Result[Literal["reopened", "roll_out", "give_up"]]:
    order = ctx.thread.steering
    assert order
    with ctx.db.transaction() as tx:
        reviews.void_pending(tx, ctx.run.id)
        runs.reopen(tx, ctx.run.id)
    if order.action == "rollback":
        return Result("roll_out")
    if order.action == "cancel":
        orders.cancel_tasks(ctx.db, ctx.run, order)
    if order.action == "cancel" or ctx.thread.node != "finish":
        withdraw(ctx, f"{order.by}: {order.reason}")
    if order.action == "cancel":
        return Result("give_up")
    return Result("reopened")


def _counters(tx: Tx, ctx: NodeContext, state: State) -> Update:
    """The node that was stopped may have stored its work without saying so in a checkpoint."""
    spec, attempt = specs.find(tx, ctx.task.id), attempts.find(tx, ctx.task.id)
    counters: Update = {"spec_version": 0, "attempt": 0}
    if spec:
        counters["spec_version"] = spec.version
    if attempt:
        counters["attempt"] = attempt.number
    round_key = ctx.outline("task").traits(ctx.thread.node).counts_round
    if round_key:
        counters[round_key] = state[round_key] + 1
    return counters


def _reopen(ctx: NodeContext, order: Order) -> None:
    with ctx.db.transaction() as tx:
        run_node = threads.get(tx, ctx.run.id).node
        if not ctx.outline("run").traits(run_node).sees_reopened_tasks:
            orders.give(
                tx, ctx.run.id, Order(action="regression", by=order.by, reason=f"{ctx.task.name} is open again")
            )
        schedule.reopen(tx, ctx.run.id, ctx.task.id)


def _redirected(ctx: NodeContext, state: State, order: Order, words: str) -> Result[Redirect]:
    if order.action == "regression":
        return go_back(ctx, state, Setback(kind="regression", text=order.reason), "code")
    if order.action == "rollback":
        return go_back(ctx, state, Setback(kind="rollback", text=order.reason), "spec")
    if order.action == "hand_in":
        return _hand_in(ctx, state, order).on_top_of(fresh_caps(state))
    with ctx.db.transaction() as tx:
        if note_setback(tx, ctx, state, Setback(kind="restart", text=words)):
            events.record(tx, ctx.task.id, "steered", f"Restarted by {words}")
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
        head = runs.get(tx, ctx.run.id).head
    number = state["attempt"]
    stored_before_a_crash = last and last.evidence is None and order.commit in last.summary
    if not stored_before_a_crash:
        number += 1
        parent = ctx.mirror.merge_base(order.commit, head) or ctx.run.base_commit
        attempt = NewAttempt(
            number=number, spec_version=version, parent=parent, patch=b"", files=[], summary=summary, author=order.by
        )
        store_attempt(ctx, attempt, ctx.tree(order.commit))
    return Result("verify_again", {"spec_version": version, "attempt": number, "round": state["round"] + 1})
