"""What a node may use while one worker holds the thread's lease."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from likewise.base.settings import Settings
from likewise.coder.agent_context import AgentContext
from likewise.infra.app_context import GraphOutline, NodeTraits
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import Tree
from likewise.infra.postgres.database import Database
from likewise.infra.sandbox import open_sandbox
from likewise.infra.sandbox.interface import Sandbox
from likewise.infra.sandbox.programs import ProgramsRequired
from likewise.llm.chat import Model
from likewise.project.config import Config
from likewise.project.loading import read_notes
from likewise.project.plan import TaskPlan
from likewise.runs import added_cases, findings, tasks
from likewise.runs.branch import Branch
from likewise.runs.handover import load_brief
from likewise.runs.runs import Run
from likewise.runs.tasks import Task
from likewise.spec.brief import Brief
from likewise.threads import events
from likewise.threads.threads import Thread
from likewise.verifier.changes.old_code import OldCode, read_old_code
from likewise.verifier.harness.setup import prepared
from likewise.verifier.oracle import Oracle
from likewise.verifier.running_trials import run_trial
from likewise.verifier.source.citations import ground


@dataclass
class NodeContext:
    db: Database  # fenced by the lease
    settings: Settings
    model: Model
    run: Run  # run and thread are as the job found them
    thread: Thread
    stop: threading.Event  # set once the lease is lost
    draining: threading.Event  # set once the worker is to exit
    outline: Callable[[str], GraphOutline]
    alone: bool = False  # quarantined: workers have died at this node, so this one runs no other thread meanwhile
    arrival: tuple[str, bool] | None = None  # the node of this job's last checkpoint, and whether it must wait
    _oracle: Oracle | None = None

    @property
    def config(self) -> Config:
        return self.run.project.config

    @cached_property
    def task(self) -> Task:
        with self.db.read() as tx:
            return tasks.get(tx, self.thread.id)

    @cached_property
    def sandbox(self) -> Sandbox:
        checkout = Path(self.run.repo)
        hidden = [checkout] if checkout.is_absolute() else []
        return ProgramsRequired(open_sandbox(self.settings, self.stop, hide=hidden))

    @cached_property
    def mirror(self) -> Mirror:
        return self.run.mirror(self.settings)

    @cached_property
    def branch(self) -> Branch:
        return Branch(self.db, self.mirror, self.run)

    @cached_property
    def base(self) -> Tree:
        return self.tree(self.run.base_commit)

    @cached_property
    def _own_outline(self) -> GraphOutline:
        return self.outline(self.thread.graph)

    def traits(self, node: str | None) -> NodeTraits:
        return self._own_outline.traits(node)

    def tree(self, commit: str) -> Tree:
        return self.branch.tree(commit)

    def old_code(self, task: Task | None = None) -> OldCode:
        task = task or self.task
        with self.db.read() as tx:
            approved = findings.changes(tx, task.id)
        return read_old_code(self.run.project, task.plan, self.base, approved)

    def oracle(self, task: Task | None = None) -> Oracle:
        task = task or self.task
        with self.db.read() as tx:
            extra = added_cases.of_task(tx, task.id)
        old = self.old_code(task)
        oracle = Oracle(self.run.project, old.placed(task.plan), old.tree, self.sandbox, self.settings, extra)
        if task.id != self.thread.id:
            return oracle
        # It remembers what it has read and run.
        if self._oracle is None or (self._oracle.base, self._oracle.extra_cases) != (old.tree, extra):
            self._oracle = oracle
        return self._oracle

    def agent_context(self, plan: TaskPlan | None = None) -> AgentContext:
        """`plan` stands in for the task while the run is still being planned."""
        project = self.run.project
        oracle = Oracle(project, plan, self.base, self.sandbox, self.settings) if plan else self.oracle()
        return AgentContext(
            db=self.db,
            settings=self.settings,
            model=self.model,
            sandbox=self.sandbox,
            run_id=self.run.id,
            thread_id=self.thread.id,
            project=project,
            base=oracle.base,
            ground=partial(ground, encoding=self.config.encoding),
            draining=self.draining,
            ask_old=oracle.ask,
            compare=partial(run_trial, oracle),
            examples=oracle.visible_examples,
            workspace=lambda tree: prepared(project, tree, self.sandbox, self.settings, "coder", task=oracle.task.name),
        )

    def brief(self) -> Brief:
        notes = read_notes(self.base, self.config, self.task.name)
        old = self.old_code()
        with self.db.read() as tx:
            brief = load_brief(tx, self.run, tasks.get(tx, self.thread.id), notes, self.outline("task"))
        return brief.model_copy(update={"task": old.placed(brief.task), "changes": old.changes})

    def record(self, kind: str, message: str, **data: object) -> None:
        with self.db.transaction() as tx:
            events.record(tx, self.thread.id, kind, message, data)
