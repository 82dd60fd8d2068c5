"""Obey an order from a person or from the run, wherever the task was."""

from likewise.base.text import shorten
from likewise.infra.postgres.database import Tx
from likewise.reviews import orders, reviews
from likewise.runs import attempts, runs, schedule, specs
from likewise.runs.attempts import NewAttempt
from likewise.spec.brief import Setback
from likewise.spec.claims import Spec
from likewise.threads import events, threads
from likewise.threads.order import Order
from likewise_graphs.node_context import NodeContext
from likewise_graphs.nodes.coding import store_attempt
from likewise_graphs.nodes.rolling_out import withdraw
from likewise_graphs.nodes.specifying import store_spec
from likewise_graphs.state import State, Update
from likewise_graphs.steps.sending_back import fresh_caps, go_back, note_setback

# While the run's thread is at one of these, it will come to notice a reopened task by itself.
_RUN_AT_WORK = ("plan", "review_plan", "pilot", "review_pilot", "work")


def obey(ctx: NodeContext, state: State) -> Update:
    order = ctx.thread.steering
    assert order
    words = shorten(f"{order.by}: {order.reason}", 2000)
    with ctx.db.transaction() as tx:
        reviews.void_pending(tx, ctx.task.id)
        counters = _counters(tx, ctx, state)
    if order.action == "cancel" or ctx.run.outcome == "cancelled":
        withdraw(ctx, words)
        return {"outcome": "give_up", "detail": words}
    _reopen(ctx, order)
    rollout = ctx.config.rollout
    if order.action == "rollback" and rollout and rollout.scope == "task":
        return {"outcome": "roll_out"}
    withdraw(ctx, words)
    state = {**state, **counters}
    return {**counters, **_redirected(ctx, state, order, words)}


def _counters(tx: Tx, ctx: NodeContext, state: State) -> Update:
    """The node that was stopped may have stored its work without saying so in a checkpoint."""
    spec, attempt = specs.find(tx, ctx.task.id), attempts.find(tx, ctx.task.id)
    counters: Update = {"spec_version": spec.version if spec else 0, "attempt": attempt.number if attempt else 0}
    if ctx.thread.node == "generate":
        counters["round"] = state["round"] + 1
    if ctx.thread.node == "build_spec":
        counters["spec_round"] = state["spec_round"] + 1
    return counters


def _reopen(ctx: NodeContext, order: Order) -> None:
    with ctx.db.transaction() as tx:
        if threads.get(tx, ctx.run.id).node not in _RUN_AT_WORK:
            orders.give(
                tx, ctx.run.id, Order(action="regression", by=order.by, reason=f"{ctx.task.name} is open again")
            )
        schedule.reopen(tx, ctx.run.id, ctx.task.id)


def _redirected(ctx: NodeContext, state: State, order: Order, words: str) -> Update:
    if order.action == "regression":
        return go_back(ctx, state, Setback(kind="regression", text=order.reason), "code")
    if order.action == "rollback":
        return go_back(ctx, state, Setback(kind="rollback", text=order.reason), "spec")
    if order.action == "hand_in":
        return {**fresh_caps(state), **_hand_in(ctx, state, order)}
    with ctx.db.transaction() as tx:
        if note_setback(tx, ctx, state, Setback(kind="restart", text=words)):
            events.record(tx, ctx.task.id, "steered", f"Restarted by {words}")
    outcome = "start_over" if not state["spec_version"] else "amend" if order.action == "restart_spec" else "retry"
    return {**fresh_caps(state), "outcome": outcome}


def _hand_in(ctx: NodeContext, state: State, order: Order) -> Update:
    assert order.commit
    version = state["spec_version"] or store_spec(ctx, 1, Spec()).version
    summary = f"Commit {order.commit}, handed in by {order.by}. {order.reason}".strip()
    with ctx.db.read() as tx:
        last = attempts.find(tx, ctx.task.id)
        head = runs.get(tx, ctx.run.id).head
    number = state["attempt"]
    if not (last and last.evidence is None and order.commit in last.summary):  # else stored just before a crash
        number += 1
        parent = ctx.mirror.merge_base(order.commit, head) or ctx.run.base_commit
        attempt = NewAttempt(
            number=number, spec_version=version, parent=parent, patch=b"", files=[], summary=summary, author=order.by
        )
        store_attempt(ctx, attempt, ctx.tree(order.commit))
    return {"outcome": "verify_again", "spec_version": version, "attempt": number, "round": state["round"] + 1}
