"""Send work back, with its reason stored for the next prompt."""

from typing import Literal

import psycopg

from likewise.base.text import clean, shorten
from likewise.infra.postgres.database import Tx
from likewise.reviews import orders
from likewise.reviews.review import Trouble
from likewise.runs import schedule, setbacks, tasks
from likewise.spec.brief import Setback
from likewise.threads import events
from likewise.threads.order import Order
from likewise.threads.routing import Route, Target, route_failure
from likewise_graphs.node import Result
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State, Update

Back = Literal["retry", "replan", "escalate"]


def go_back(ctx: NodeContext, state: State, setback: Setback, target: Target, signature: str = "") -> Result[Back]:
    route = _route(ctx, state, setback, target, signature)
    if route.outcome == "retry":
        return Result("retry", {"retries": state["retries"] + 1, "signature": signature})
    return _replan_or_escalate(state, route)


def back_to_spec(ctx: NodeContext, state: State, setback: Setback) -> Result[Literal["replan", "escalate"]]:
    return _replan_or_escalate(state, _route(ctx, state, setback, "spec", ""))


def _route(ctx: NodeContext, state: State, setback: Setback, target: Target, signature: str) -> Route:
    route = route_failure(
        target,
        repeated=bool(signature) and signature == state["signature"],
        retries=state["retries"],
        replans=state["replans"] - state["replans_forgiven"],
        limits=ctx.config.limits,
    )
    with ctx.db.transaction() as tx:
        if note_setback(tx, ctx, state, setback) and route.outcome != "escalate":
            events.record(tx, ctx.thread.id, route.outcome, route.why, {"kind": setback.kind, "reason": setback.text})
    return route


def _replan_or_escalate(state: State, route: Route) -> Result[Literal["replan", "escalate"]]:
    if route.outcome == "replan":
        return Result("replan", {"retries": 0, "replans": state["replans"] + 1, "signature": ""})
    return trouble("caps", route.why)


def note_setback(tx: Tx, ctx: NodeContext, state: State, setback: Setback) -> bool:
    placed = setback.model_copy(update={"attempt": state["attempt"], "spec_version": state["spec_version"]})
    return setbacks.add(tx, ctx.thread.id, state["turn"], placed)


def trouble(kind: Trouble, detail: str) -> Result[Literal["escalate"]]:
    return Result("escalate", {"trouble": kind, "detail": shorten(clean(detail), 2000)})


def fresh_caps(state: State) -> Update:
    """A person has stepped in, so the loops may run their full length again."""
    return {"retries": 0, "replans_forgiven": state["replans"], "signature": ""}


def send_back(tx: Tx, run_id: str, task_id: str, order: Order) -> None:
    """Give a landed task more to do. One that is being done again is only told why: a person's fix may be under way."""
    with tx.transaction():
        orders.lock(tx, task_id)
        if tasks.get(tx, task_id).status not in tasks.LANDED:
            raise psycopg.Rollback
        orders.give(tx, task_id, order)
        schedule.reopen(tx, run_id, task_id)
        return
    setbacks.add_out_of_turn(tx, task_id, setback_for(order))


def setback_for(order: Order) -> Setback:
    if order.action == "regression":
        return Setback(kind="regression", text=order.reason)
    if order.action == "rollback":
        return Setback(kind="rollback", text=order.reason)
    return Setback(kind="restart", text=order.words)


def note_guidance(ctx: NodeContext, state: State, words: str) -> None:
    if words:
        with ctx.db.transaction() as tx:
            note_setback(tx, ctx, state, Setback(kind="guidance", text=words))
