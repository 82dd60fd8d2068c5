"""Runs, tasks and their traces, as callers see them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, get_args

from pydantic import Field

from likewise.base.paging import DEFAULT_LIMIT, Page, page_of, position
from likewise.base.values import Tier, Value
from likewise.coder import model_calls
from likewise.infra.app_context import AppContext
from likewise.infra.git.addresses import without_login
from likewise.infra.postgres import checkpoints
from likewise.infra.postgres.checkpoints import Checkpoint
from likewise.infra.postgres.database import Tx
from likewise.llm.budget import Spend
from likewise.operations import overviews
from likewise.operations.overviews import AttemptSummary, Note
from likewise.operations.steering import still_live
from likewise.runs import runs, tasks
from likewise.runs.drift import watches
from likewise.runs.drift.drift import Drift
from likewise.runs.drift.watching import look_for_reader
from likewise.runs.runs import Run, RunStatus
from likewise.runs.tasks import Task, TaskStatus
from likewise.threads import events, threads
from likewise.threads.events import Event


class RunView(Value):
    id: str
    status: RunStatus
    goal: str
    repo: str
    ref: str
    config: str
    base_commit: str
    branch: str
    head: str
    started_by: str
    on_behalf_of: str | None
    builds_on: str | None
    replayed: bool = Field(description="Whether any model reply came from a replay file.")
    held: str | None = Field(description="Why a person or the breaker has paused the run.")
    tasks: dict[TaskStatus, int] = Field(description="How many tasks have each status.")
    open_reviews: int
    drift: Drift | None = Field(None, description="How the old code has changed on the branch that it started from.")
    created_at: datetime
    finished_at: datetime | None


class TaskView(Value):
    id: str
    run: str
    name: str
    status: TaskStatus
    node: str | None
    attempts: int
    replans: int
    tier: Tier | None
    owner: str | None
    after: list[str] = Field(description="The names of its dependencies.")
    review: str | None = Field(description="The open review that it waits for.")
    fault: str | None
    reused_from: str | None
    drift: list[str] = Field([], description="Its old files that have changed on the branch that the run started from.")
    started_at: datetime | None
    finished_at: datetime | None


class CancelledRun(RunView):
    still_live: list[TaskView] = Field(
        default=[], description="Tasks that are done and keep their traffic. See `take_back`."
    )


class TaskDetail(TaskView):
    goal: str
    source: list[str]
    write: list[str]
    patches: list[AttemptSummary]
    spend: Spend


class EventView(Value):
    id: int
    run: str
    task: str | None
    kind: str
    message: str
    data: dict[str, Any]
    at: datetime


def run_view(ctx: AppContext, run_id: str) -> RunView:
    with ctx.db.read() as tx:
        return _run_view(tx, runs.get(tx, run_id))


def current_run_view(ctx: AppContext, run_id: str) -> RunView:
    """After a look for drift."""
    look_for_reader(ctx.db, ctx.settings, run_id)
    return run_view(ctx, run_id)


def cancelled_run(ctx: AppContext, run_id: str) -> CancelledRun:
    with ctx.db.read() as tx:
        run = runs.get(tx, run_id)
        return CancelledRun(**dict(_run_view(tx, run)), still_live=_task_views(tx, still_live(tx, run.id)))


def list_runs(ctx: AppContext, after: str | None = None, limit: int = DEFAULT_LIMIT) -> Page[RunView]:
    """Newest first."""
    with ctx.db.read() as tx:
        page = page_of(runs.page(tx, before=position(after), limit=limit + 1), limit, lambda run: run.seq)
        return Page(items=[_run_view(tx, run) for run in page.items], next=page.next)


def task_view(ctx: AppContext, task_id: str) -> TaskView:
    with ctx.db.read() as tx:
        return _task_views(tx, [tasks.get(tx, task_id)])[0]


def task_detail(ctx: AppContext, task_id: str) -> TaskDetail:
    with ctx.db.read() as tx:
        task = tasks.get(tx, task_id)
        return TaskDetail(
            **dict(_task_views(tx, [task])[0]),
            **task.plan.model_dump(include={"goal", "source", "write"}),
            patches=overviews.attempts_of(tx, task.id),
            spend=model_calls.spend(tx, task.run_id, task.id),
        )


def list_tasks(
    ctx: AppContext,
    run_id: str,
    status: TaskStatus | None = None,
    after: str | None = None,
    limit: int = DEFAULT_LIMIT,
) -> Page[TaskView]:
    """In the order that they start."""
    with ctx.db.read() as tx:
        found = tasks.of_run(tx, runs.get(tx, run_id).id, after=position(after), limit=limit + 1, status=status)
        page = page_of(found, limit, lambda task: task.seq)
        return Page(items=_task_views(tx, page.items), next=page.next)


def task_events(ctx: AppContext, task_id: str, after: str | None = None, limit: int = DEFAULT_LIMIT) -> Page[EventView]:
    with ctx.db.read() as tx:
        found = events.of_thread(tx, tasks.get(tx, task_id).id, after=position(after), limit=limit + 1)
    return page_of([_event_view(event) for event in found], limit, lambda event: event.id)


def run_events(ctx: AppContext, run_id: str, after: str | None = None, limit: int = DEFAULT_LIMIT) -> Page[EventView]:
    with ctx.db.read() as tx:
        found = events.of_run(tx, runs.get(tx, run_id).id, after=position(after), limit=limit + 1)
    return page_of([_event_view(event) for event in found], limit, lambda event: event.id)


def latest_of_run(ctx: AppContext, run_id: str, before: str | None, limit: int) -> Page[Note]:
    """The trace of a run and all its tasks, newest first."""
    with ctx.db.read() as tx:
        return page_of(overviews.latest_notes(tx, run_id, position(before), limit + 1), limit, lambda note: note.id)


def latest_of_task(ctx: AppContext, task_id: str, before: str | None, limit: int) -> Page[Event]:
    with ctx.db.read() as tx:
        return page_of(overviews.latest_events(tx, task_id, position(before), limit + 1), limit, lambda event: event.id)


def news(ctx: AppContext, task_id: str, after: int) -> tuple[list[EventView], bool]:
    """A task's next events, and whether its thread had ended before they were read."""
    with ctx.db.read() as tx:
        ended = threads.get(tx, tasks.get(tx, task_id).id).finished
        return [_event_view(event) for event in events.of_thread(tx, task_id, after=after, limit=DEFAULT_LIMIT)], ended


def history(ctx: AppContext, task_id: str, after: str | None = None, limit: int = DEFAULT_LIMIT) -> Page[Checkpoint]:
    with ctx.db.read() as tx:
        found = checkpoints.history(tx, tasks.get(tx, task_id).id, after=after or "", limit=limit + 1)
    return page_of(found, limit, lambda checkpoint: checkpoint.id)


def _run_view(tx: Tx, run: Run) -> RunView:
    own = {
        "status": runs.status(tx, run),
        "goal": run.project.config.goal,
        "repo": without_login(run.repo),
        "config": run.config_path,
        "tasks": dict.fromkeys(get_args(TaskStatus), 0) | tasks.counts(tx, run.id),
        "open_reviews": overviews.open_reviews(tx, run.id),
        "drift": watches.read(tx, run),
    }
    return RunView.model_validate(dict(run) | own)


def _task_views(tx: Tx, found: Sequence[Task]) -> list[TaskView]:
    holdups = overviews.holdups(tx, [task.id for task in found])
    drifted = watches.files_by_task(tx, [task.id for task in found])
    views = []
    for task in found:
        own = {"run": task.run_id, "owner": task.plan.owner, "after": task.plan.after}
        drift = {"drift": sorted(drifted.get(task.id, ()))}
        views.append(TaskView.model_validate(dict(task) | holdups[task.id] | own | drift))
    return views


def _event_view(event: Event) -> EventView:
    task = None if event.thread_id == event.run_id else event.thread_id
    return EventView.model_validate(dict(event) | {"run": event.run_id, "task": task})
