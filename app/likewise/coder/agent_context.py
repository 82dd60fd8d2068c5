"""What an agent (planner, specifier, coder or judge) needs to work on one thread."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from likewise.base.settings import Settings
from likewise.base.values import JsonText
from likewise.compare.evidence import Case, Example
from likewise.infra.git.tree import Tree
from likewise.infra.postgres.database import Database
from likewise.infra.sandbox.interface import Sandbox, Workspace
from likewise.llm.chat import Model
from likewise.project.plan import Project
from likewise.spec.claims import Spec


@dataclass(frozen=True)
class AgentContext:
    db: Database  # fenced by the thread's lease
    settings: Settings
    model: Model
    sandbox: Sandbox
    run_id: str
    thread_id: str
    project: Project
    base: Tree
    ask_old: Callable[[Sequence[JsonText]], list[JsonText]]
    compare: Callable[[Tree, Case], Example]  # one input, on the old code and on a candidate
    examples: Callable[[int], list[tuple[Case, JsonText]]]  # never a held-out case
    workspace: Callable[[Tree], AbstractContextManager[Workspace]]
    ground: Callable[[Spec, Tree], Spec]  # finds each citation's quote, as verification will
    draining: threading.Event = field(default_factory=threading.Event)  # set once the worker is to exit
