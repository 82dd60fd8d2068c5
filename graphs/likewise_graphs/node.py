"""What a node is: a function, the outcomes that its return type names, and the traits that it declares."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar, get_args, get_type_hints

from likewise.infra.app_context import NodeTraits
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State, Update

Outcome_co = TypeVar("Outcome_co", bound=str, covariant=True)


@dataclass(frozen=True)
class Result(Generic[Outcome_co]):
    """The outcome picks the edge. The update is written to the state."""

    outcome: Outcome_co
    update: Update = field(default_factory=lambda: Update())

    def updating(self, more: Update) -> "Result[Outcome_co]":
        return Result(self.outcome, {**self.update, **more})

    def on_top_of(self, earlier: Update) -> "Result[Outcome_co]":
        return Result(self.outcome, {**earlier, **self.update})


NodeFunction = Callable[[NodeContext, State], Result[str]]


@dataclass(frozen=True)
class Node:
    run: NodeFunction
    outcomes: frozenset[str]
    traits: NodeTraits


def node(traits: NodeTraits | None = None) -> Callable[[NodeFunction], Node]:
    """Declare a node. It returns `Result[Literal[...]]`: mypy holds its body to that, and `Workflow` its edges."""
    declared = traits or NodeTraits()

    def declare(function: NodeFunction) -> Node:
        outcomes = _outcomes(function)
        if declared.calls_model:
            outcomes |= {"escalate"}
        return Node(function, outcomes, declared)

    return declare


def _outcomes(function: NodeFunction) -> frozenset[str]:
    literals = get_args(get_type_hints(function).get("return"))
    outcomes = frozenset(outcome for literal in literals for outcome in get_args(literal))
    if not outcomes:
        raise TypeError(f"The node {function.__name__} names no outcome. Have it return Result[Literal[...]].")
    return outcomes
