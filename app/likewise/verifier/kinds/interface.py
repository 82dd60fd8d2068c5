"""All that the verifier knows of a side, whatever its kind."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal

from likewise.base.settings import Settings
from likewise.infra.git.tree import Tree
from likewise.infra.sandbox.interface import Launch, Sandbox
from likewise.project.sides import SideTable
from likewise.project.verify_config import DEFAULT_SEARCH
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge


@dataclass(frozen=True)
class Site:
    """Where one side is about to run: a fresh copy of `tree`, with `setup` applied."""

    launch: Launch  # the folder, environment, network and mounts, with no command yet
    side: Literal["old", "new"]
    tree: Tree  # a mutant is in the folder only
    sandbox: Sandbox
    settings: Settings
    timeout_s: float
    other: str | SideTable  # the side that this one is compared with
    old_tree: Tree
    collect: bool  # whether the files that answers attach are kept


class SideHarness(ABC):
    """The harness of one side of one task. `project.plan` says which of the files that it names are protected."""

    search_size = DEFAULT_SEARCH  # unless the config has `search`
    shapes_both_answers = False  # as the old side: the new side's harness reads its source too

    @abstractmethod
    def launch(self, site: Site) -> AbstractContextManager[Launch]:
        """A program that speaks the harness protocol. It may be started many times, one at a time."""

    @abstractmethod
    def describe(self) -> str:
        """For a model: how the code is run, what it must provide, and what is compared."""

    def programs(self) -> list[str]:
        """Those that the machine must have."""
        return []

    def lines_run(self, tree: Tree) -> dict[str, set[int]]:
        """For a file of which this side can run only a part, the lines of that part. No other line is mutated."""
        return {}

    def knowledge(self, context: InputContext) -> InputKnowledge:
        """Only the old side is asked."""
        return InputKnowledge()


class HarnessKind(SideHarness):
    """A harness that ships with Likewise.

    Its program answers each line before it reads the next, and hands its environment on to the code, so that a
    database can be put around it.
    """

    def __init__(self, side: SideTable, task: str) -> None:
        self.side = side
        self.task = task
        self.target = side.target.replace("{task}", task)
