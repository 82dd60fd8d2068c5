"""Drive one thread as far as it will go.

A job says only "look at this thread". Whether to start, resume, continue or do nothing is read from the
checkpoint and our tables, so a lost, late or repeated job does no harm.
"""

from collections.abc import Collection
from functools import partial
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph import constants
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.base.id import UUID, uuid6
from langgraph.types import Command, Interrupt

from likewise.base.errors import Fault
from likewise.infra.postgres.checkpoints import next_node, state_in
from likewise.infra.postgres.database import Tx
from likewise.infra.postgres.saver import FencedSaver
from likewise.threads.graph_versions import GRAPH_VERSION
from likewise.worker.upgrading import upgrade
from likewise_graphs.assembly import NodeSuspended
from likewise_graphs.node_context import NodeContext
from likewise_graphs.position import arrive
from likewise_graphs.state import FINISHED, START, State
from likewise_graphs.workflows import WORKFLOWS

_INPUT = constants.START  # the channel of input that was stored, and not applied before a crash
_INTERRUPT = "__interrupt__"


def drive(ctx: NodeContext, open_reviews: Collection[str]) -> bool:
    """True once the thread has reached its end. False if it waits for people. Raises Suspend for any other wait."""
    if ctx.thread.graph_version > GRAPH_VERSION:
        raise _unknown(f"version {ctx.thread.graph_version} of the graph")
    workflow, saver = WORKFLOWS[ctx.thread.graph], FencedSaver(ctx.db, partial(_move_with_checkpoint, ctx))
    config: RunnableConfig = {"configurable": {"thread_id": ctx.thread.id}, "recursion_limit": 100_000}
    last = saver.peek(config)
    _refuse_a_slow_clock(last)
    if ctx.thread.graph_version < GRAPH_VERSION:
        ctx.thread = upgrade(ctx.db, ctx.thread, GRAPH_VERSION)
        last = saver.peek(config)
    values = last.checkpoint["channel_values"] if last else {}
    state = _state(values)
    entry: State | Command[Any] | None = None
    if ctx.thread.steered > state["steered"]:
        entry = _with_orders(ctx, state)
    elif last is None:
        entry = START
    elif next_node(values) not in workflow.nodes and _INPUT not in values and state["outcome"] != FINISHED:
        raise _unknown(f"a node called {ctx.thread.node!r}")
    elif pause := _interrupt(last):
        if pause.value in open_reviews:
            return False
        entry = Command(resume={pause.id: True})
    try:
        result = workflow.compiled.copy({"checkpointer": saver}).invoke(entry, config, context=ctx, durability="sync")
    except NodeSuspended as suspended:
        raise suspended.wait from None
    return _INTERRUPT not in result and result["outcome"] == FINISHED


def _state(values: dict[str, Any]) -> State:
    return cast(State, {**START, **state_in(values)})


def _move_with_checkpoint(ctx: NodeContext, tx: Tx, values: dict[str, Any]) -> None:
    if node := next_node(values):
        arrive(tx, ctx, node, _state(values))


def _interrupt(last: CheckpointTuple) -> Interrupt | None:
    return next((value[0] for _, channel, value in last.pending_writes or () if channel == _INTERRUPT), None)


def _with_orders(ctx: NodeContext, state: State) -> State:
    """New input, which drops whatever node was next. If that node was obeying orders, they stay in the queue."""
    entry = state.copy()
    if state["outcome"] != "order":
        entry["obeyed"] = state["steered"]
        round_key = ctx.traits(ctx.thread.node).counts_round
        if round_key:  # the conversation that was stopped is not taken up again
            entry[round_key] += 1
    entry["outcome"] = "order"
    entry["steered"] = ctx.thread.steered
    # Each order gets a turn of its own, clear of what the stopped node had half stored.
    entry["turn"] += entry["steered"] - entry["obeyed"]
    return entry


def _refuse_a_slow_clock(last: CheckpointTuple | None) -> None:
    """Checkpoints sort by the clock of whoever wrote them, so one from a clock that is behind would be passed over."""
    if last:
        behind_s = (UUID(last.checkpoint["id"]).time - uuid6().time) / 10**7
        if behind_s >= 0:
            message = f"This worker's clock is {behind_s:,.1f} s behind another's. Synchronise the workers' clocks."
            raise Fault("internal_error", message, passing=True)


def _unknown(what: str) -> Fault:
    message = f"This thread needs {what}, which this worker does not have. Upgrade the workers, then retry."
    return Fault("unknown_graph_version", message)
