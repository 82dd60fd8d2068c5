"""Turn a table of nodes and edges into a LangGraph graph, with what every node needs done around it."""

import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

from langgraph import constants
from langgraph.errors import GraphBubbleUp
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from likewise.base.errors import BudgetReached, Suspend
from likewise.infra.app_context import Edges
from likewise.threads import threads
from likewise_graphs import position
from likewise_graphs.node import Node, Result
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import START, State, Update
from likewise_graphs.steps.sending_back import trouble

logger = logging.getLogger(__name__)

Graph = CompiledStateGraph[State, NodeContext, State, State]


class NodeSuspended(GraphBubbleUp):
    """Carries a Suspend out of the graph. LangGraph stores any other kind of exception as the node's error."""

    def __init__(self, wait: Suspend) -> None:
        super().__init__()
        self.wait = wait


@dataclass(frozen=True)
class Workflow:
    """Nodes and edges that fit: each outcome has an edge, and each edge has an outcome and leads to a node."""

    nodes: Mapping[str, Node]
    edges: Edges

    def __post_init__(self) -> None:
        problems = []
        for name, node in self.nodes.items():
            routed = set(self.edges.get(name, {}))
            problems += [f"{name} has no edge for {outcome!r}" for outcome in sorted(node.outcomes - routed)]
            problems += [f"{name} never returns {outcome!r}" for outcome in sorted(routed - node.outcomes)]
            problems += [f"{name} draws no such edge as {one!r}" for one in node.traits.drawn if one not in routed]
        named = set(self.edges).union(*(targets.values() for targets in self.edges.values()))
        problems += [f"{name} is no node" for name in sorted(named - {*self.nodes, constants.START, constants.END})]
        if problems:
            raise TypeError(f"The edges do not fit the nodes: {'; '.join(problems)}.")

    @cached_property
    def compiled(self) -> Graph:
        builder = StateGraph(State, context_schema=NodeContext)
        for name, node in self.nodes.items():
            # A node names its successor itself. A conditional edge would read the whole state once more to find it.
            targets = self.edges[name]
            builder.add_node(name, _NodeWrapper(name, node, targets).run, destinations=tuple(set(targets.values())))
        first = dict[Hashable, str](self.edges[constants.START].items())
        builder.add_conditional_edges(constants.START, _outcome, first)
        return builder.compile()


def _outcome(state: State) -> str:
    return state["outcome"]


class _NodeWrapper:
    def __init__(self, name: str, node: Node, targets: Mapping[str, str]) -> None:
        self._name = name
        self._targets = targets
        self._node = node

    def run(self, state: State, runtime: Runtime[NodeContext]) -> Command[str]:
        ctx = runtime.context
        state = {**START, **state}
        result: Result[str]
        try:
            self._enter(ctx, state)
            result = self._node.run(ctx, state)
        except Suspend as wait:
            raise NodeSuspended(wait) from None
        except BudgetReached as error:
            result = trouble("budget", str(error))
        if ctx.thread.crashes or ctx.thread.faults:
            with ctx.db.transaction() as tx:
                threads.clear_trouble(tx, ctx.thread.id)
            ctx.thread = ctx.thread.model_copy(update={"crashes": 0, "faults": 0})
        logger.info("%s: %s", self._name, result.outcome)
        if result.outcome == "escalate":
            result = result.updating({"stopped_at": self._name})
        update: Update = {**result.update, "outcome": result.outcome, "turn": state["turn"] + 1}
        return Command(update=update, goto=self._targets[result.outcome])

    def _enter(self, ctx: NodeContext, state: State) -> None:
        # A quarantined thread that has finished a node has no need to keep the worker to itself.
        quarantine_over = ctx.alone and not ctx.thread.crashes
        if ctx.draining.is_set() or quarantine_over:
            raise Suspend(0)
        position.enter(ctx, self._name, state)
