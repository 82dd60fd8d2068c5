"""Drive one thread as far as it will go.

A job says only "look at this thread". Whether to start, resume, continue or do nothing is read from the
checkpoint and our tables, so a lost, late or repeated job does no harm.
"""

from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base.id import UUID, uuid6
from langgraph.types import Command, StateSnapshot

from likewise.base.errors import Fault
from likewise.infra.postgres.saver import FencedSaver
from likewise.reviews import reviews
from likewise.threads.graph_versions import GRAPH_VERSION
from likewise.worker.upgrading import upgrade
from likewise_graphs.assembly import NodeSuspended
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import FINISHED, START, State
from likewise_graphs.workflows import WORKFLOWS


def drive(ctx: NodeContext) -> bool:
    """True once the thread has reached its end. False if it waits for people. Raises Suspend for any other wait."""
    if ctx.thread.graph_version > GRAPH_VERSION:
        raise _unknown(f"version {ctx.thread.graph_version} of the graph")
    graph = WORKFLOWS[ctx.thread.graph].compiled.copy({"checkpointer": FencedSaver(ctx.db)})
    config: RunnableConfig = {"configurable": {"thread_id": ctx.thread.id}, "recursion_limit": 100_000}
    snapshot = graph.get_state(config)
    _refuse_a_slow_clock(snapshot)
    if ctx.thread.graph_version < GRAPH_VERSION:
        ctx.thread = upgrade(ctx.db, ctx.thread, GRAPH_VERSION)
        snapshot = graph.get_state(config)
    state = cast(State, {**START, **snapshot.values})
    entry: State | Command[Any] | None = None
    if ctx.thread.steered > state["steered"]:
        entry = _with_orders(ctx, state)
    elif snapshot.created_at is None:
        entry = START
    elif snapshot.interrupts:
        if _still_open(ctx, snapshot):
            return False
        entry = Command(resume={snapshot.interrupts[0].id: True})
    elif not snapshot.tasks and state["outcome"] != FINISHED:
        raise _unknown(f"a node called {ctx.thread.node!r}")
    try:
        result = graph.invoke(entry, config, context=ctx, durability="sync")
    except NodeSuspended as suspended:
        raise suspended.wait from None
    return "__interrupt__" not in result and result["outcome"] == FINISHED


def _with_orders(ctx: NodeContext, state: State) -> State:
    """New input, which drops whatever node was next. If that node was obeying orders, they stay in the queue."""
    entry = state.copy()
    if state["outcome"] != "order":
        entry["obeyed"] = state["steered"]
        round_key = ctx.outline(ctx.thread.graph).traits(ctx.thread.node).counts_round
        if round_key:  # the conversation that was stopped is not taken up again
            entry[round_key] += 1
    entry["outcome"] = "order"
    entry["steered"] = ctx.thread.steered
    # Each order gets a turn of its own, clear of what the stopped node had half stored.
    entry["turn"] += entry["steered"] - entry["obeyed"]
    return entry


def _refuse_a_slow_clock(snapshot: StateSnapshot) -> None:
    """Checkpoints sort by the clock of whoever wrote them, so one from a clock that is behind would be passed over."""
    if last := snapshot.config["configurable"].get("checkpoint_id"):
        behind_s = (UUID(last).time - uuid6().time) / 10**7
        if behind_s >= 0:
            message = f"This worker's clock is {behind_s:,.1f} s behind another's. Synchronise the workers' clocks."
            raise Fault("internal_error", message, passing=True)


def _still_open(ctx: NodeContext, snapshot: StateSnapshot) -> bool:
    with ctx.db.read() as tx:
        return reviews.get(tx, snapshot.interrupts[0].value).status == "open"


def _unknown(what: str) -> Fault:
    message = f"This thread needs {what}, which this worker does not have. Upgrade the workers, then retry."
    return Fault("unknown_graph_version", message)
