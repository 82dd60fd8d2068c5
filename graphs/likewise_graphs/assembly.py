"""Turn a table of nodes and edges into a LangGraph graph, with what every node needs done around it."""

import logging
from collections.abc import Callable, Hashable, Mapping

from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from likewise.base.errors import BudgetReached, Suspend
from likewise.runs import runs, schedule, tasks
from likewise.threads import events, threads
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import START, State, Update
from likewise_graphs.steps.sending_back import trouble

logger = logging.getLogger(__name__)

Node = Callable[[NodeContext, State], Update]
Edges = Mapping[str, Mapping[str, str]]
Graph = CompiledStateGraph[State, NodeContext, State, State]

# A paused run stops before these. Reviews, orders and the watch over a canary go on.
_PAUSABLE = {"baseline", "build_spec", "generate", "verify", "land", "plan", "regress"}


def assemble(nodes: Mapping[str, Node], edges: Edges) -> Graph:
    builder = StateGraph(State, context_schema=NodeContext)
    for name, node in nodes.items():
        builder.add_node(name, _Step(name, node).run)
    for source, outcomes in edges.items():
        builder.add_conditional_edges(source, _outcome, dict[Hashable, str](outcomes.items()))
    return builder.compile()


def _outcome(state: State) -> str:
    return state["outcome"]


class _Step:
    def __init__(self, name: str, node: Node) -> None:
        self._name = name
        self._node = node

    def run(self, state: State, runtime: Runtime[NodeContext]) -> Update:
        ctx = runtime.context
        state = {**START, **state}
        self._enter(ctx, state)
        try:
            update = self._node(ctx, state)
        except BudgetReached as error:
            update = trouble("budget", str(error))
        if ctx.thread.crashes or ctx.thread.faults:
            with ctx.db.transaction() as tx:
                threads.clear_trouble(tx, ctx.thread.id)
            ctx.thread = ctx.thread.model_copy(update={"crashes": 0, "faults": 0})
        logger.info("%s: %s", self._name, update["outcome"])
        if update["outcome"] == "escalate":
            update["stopped_at"] = self._name
        return {**update, "turn": state["turn"] + 1}

    def _enter(self, ctx: NodeContext, state: State) -> None:
        if ctx.draining.is_set() or (ctx.alone and not ctx.thread.crashes):
            raise Suspend(0)
        if self._name == "baseline":
            with ctx.db.transaction() as tx:
                if schedule.start(tx, ctx.run.id, ctx.thread.id):
                    events.record(tx, ctx.thread.id, "started", "Started.")
        held = self._name in _PAUSABLE and _is_held(ctx)
        with ctx.db.batch() as tx:
            if ctx.thread.graph == "task" and self._name not in ("steer", "done", "cancel"):
                status: tasks.TaskStatus = "paused" if held else "rolling_out" if self._name == "rollout" else "running"
                tasks.set_status(tx, ctx.thread.id, status, replans=state["replans"])
            threads.enter(tx, ctx.thread.id, self._name)
        if held:
            raise Suspend(None)


def _is_held(ctx: NodeContext) -> bool:
    with ctx.db.read() as tx:
        return runs.is_held(tx, ctx.run.id)
