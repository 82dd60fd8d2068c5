"""What an action is aimed at."""

from dataclasses import dataclass

from likewise.base.errors import BadInput, FaultCause
from likewise.infra.app_context import AppContext
from likewise.infra.git.addresses import without_login
from likewise.infra.postgres.database import Tx
from likewise.rollouts.line import flag_states
from likewise.rollouts.line.flag_state import FlagState
from likewise.rollouts.rollout import Rollout
from likewise.runs import runs, tasks
from likewise.runs.runs import Run
from likewise.runs.tasks import Task


@dataclass(frozen=True)
class Target:
    """A task, a run, the stalls of one cause or, with none of them, every rollout. It is read through `tx`."""

    ctx: AppContext
    tx: Tx
    named_run: Run | None
    named_task: Task | None
    cause: FaultCause | None = None

    @classmethod
    def find(cls, ctx: AppContext, tx: Tx, thread_id: str, cause: FaultCause | None = None) -> "Target":
        if not thread_id:
            return cls(ctx, tx, None, None, cause)
        if thread_id.startswith("run_"):
            return cls(ctx, tx, runs.get(tx, thread_id), None, cause)
        task = tasks.get(tx, thread_id)
        return cls(ctx, tx, runs.get(tx, task.run_id), task, cause)

    @property
    def run(self) -> Run:
        if self.named_run is None:
            raise BadInput("This action needs a run or a task. Press its button on that page.")
        return self.named_run

    @property
    def task(self) -> Task:
        if self.named_task is None:
            raise BadInput("This action needs a task. Press its button on that task's page.")
        return self.named_task

    @property
    def thread_id(self) -> str:
        return (self.named_task or self.run).id

    @property
    def name(self) -> str:
        if self.named_task:
            return self.named_task.name
        return self.run.id

    @property
    def project(self) -> str | None:
        """Tasks of different projects may have one name."""
        if self.named_run is None:
            return None
        return f"{without_login(self.run.repo)}/{self.run.folder}".rstrip("/")

    def states(self, found: list[Rollout]) -> list[FlagState]:
        return flag_states.read(self.tx, found, self.ctx.settings.lease_s)

    def own_flag(self) -> FlagState | None:
        rollout = flag_states.serving(self.tx, self.run, self.named_task)
        if rollout is None:
            return None
        return self.states([rollout])[0]
