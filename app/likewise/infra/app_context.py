"""What every use case is handed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from likewise.base.settings import Settings
from likewise.infra.postgres.database import Database

Edges = Mapping[str, Mapping[str, str]]  # node -> outcome -> next node


@dataclass(frozen=True)
class NodeTraits:
    """What a node declares about itself, so that other code need not know it by name."""

    pausable: bool = False  # a paused run stops before it
    starts_task: bool = False
    task_status: Literal["running", "rolling_out"] | None = "running"  # set on entry; None leaves it to the node
    calls_model: bool = False  # so it can reach a budget, which gives it the outcome "escalate"
    counts_round: Literal["round", "spec_round"] | None = None  # the state key that numbers its conversations
    spec_unsettled: bool = False  # no restart from the code, and no hand-in, may skip it
    sees_reopened_tasks: bool = False  # from here, a run's thread comes to a reopened task with no order
    next_step: str = ""  # for the brief; empty if the next step is to write code
    place: tuple[float, float] | None = None  # column and row in the drawing; row 1 is the way when all goes well
    drawn: tuple[str, ...] = ()  # outcomes whose edges are drawn even if the thread never took them


@dataclass(frozen=True)
class GraphOutline:
    """A graph without its code."""

    nodes: Mapping[str, NodeTraits]
    edges: Edges
    renamed: Mapping[str, str]  # a node's name in an older graph version -> its current name

    def current_name(self, stored: str) -> str:
        return self.renamed.get(stored, stored)

    def traits(self, stored: str | None) -> NodeTraits:
        """The defaults for a thread that has not started, or that is at a node of a newer release."""
        return self.nodes.get(self.current_name(stored or ""), NodeTraits())


@dataclass(frozen=True)
class AppContext:
    db: Database
    settings: Settings
    outline: Callable[[str], GraphOutline]  # of the "task" or the "run" graph
