"""Each action: its button, what it would do, and how it is done."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from likewise.base.errors import Conflict, FaultCause
from likewise.infra.app_context import AppContext
from likewise.operations import steering
from likewise.operations.actions import consequences
from likewise.operations.actions.consequences import Consequences
from likewise.operations.actions.target import Target
from likewise.rollouts import controlling
from likewise.threads import threads

ActionName = Literal[
    "retry",
    "retry_cause",
    "restart_code",
    "restart_spec",
    "rollback",
    "cancel_task",
    "pause",
    "resume",
    "cancel_run",
    "take_back",
    "freeze",
    "lift",
]


@dataclass(frozen=True)
class Intent:
    action: ActionName
    on: str = ""  # a task's or a run's id
    cause: FaultCause | None = None


@dataclass(frozen=True)
class OnCallAction:
    label: str
    foresee: Callable[[Target], Consequences]
    perform: Callable[[AppContext, Intent, str, str], object]  # also given who acts, and why
    check: Callable[[Target], object] | None = None  # raises Conflict where no button is offered; cheap
    aim: Literal["thread", "run", "cause", "all"] = "thread"
    destructive: bool = False


def _check_stalled(target: Target) -> None:
    steering.check_retry(target.tx, target.thread_id)
    thread = threads.get(target.tx, target.thread_id)
    if not (thread.fault_cause or thread.finished):
        raise Conflict(f"{target.name} has met no fault.")


def _restart(start: Literal["spec", "generate"]) -> OnCallAction:
    return OnCallAction(
        f"Restart from {start}",
        partial(consequences.of_restart, start=start),
        lambda ctx, intent, actor, reason: steering.restart_task(ctx, intent.on, actor, reason, start),
        lambda target: steering.check_restart(target.ctx, target.tx, target.task, start),
        destructive=True,
    )


ACTIONS: dict[ActionName, OnCallAction] = {
    "retry": OnCallAction(
        "Retry",
        consequences.of_retry,
        lambda ctx, intent, actor, reason: steering.retry_task(ctx, intent.on, actor, reason),
        _check_stalled,
    ),
    "retry_cause": OnCallAction(
        "Retry all",
        consequences.of_group_retry,
        lambda ctx, intent, actor, reason: steering.retry_cause(
            ctx, str(intent.cause), actor, reason, intent.on or None
        ),
        aim="cause",
    ),
    "restart_code": _restart("generate"),
    "restart_spec": _restart("spec"),
    "rollback": OnCallAction(
        "Roll back",
        consequences.of_rollback,
        lambda ctx, intent, actor, reason: controlling.roll_back(ctx, intent.on, actor, reason),
        consequences.check_rollback,
        destructive=True,
    ),
    "cancel_task": OnCallAction(
        "Cancel the task",
        consequences.of_task_cancel,
        lambda ctx, intent, actor, reason: steering.cancel_task(ctx, intent.on, actor, reason),
        consequences.check_task_cancel,
        destructive=True,
    ),
    "pause": OnCallAction(
        "Pause",
        consequences.of_pause,
        lambda ctx, intent, actor, reason: steering.pause_run(ctx, intent.on, actor, reason),
        consequences.check_pause,
        aim="run",
    ),
    "resume": OnCallAction(
        "Resume",
        consequences.of_resume,
        lambda ctx, intent, actor, reason: steering.resume_run(ctx, intent.on, actor, reason),
        consequences.check_resume,
        aim="run",
    ),
    "cancel_run": OnCallAction(
        "Cancel the run",
        partial(consequences.of_run_cancel, take_back=False),
        lambda ctx, intent, actor, reason: steering.cancel_run(ctx, intent.on, actor, reason),
        lambda target: steering.check_unfinished(target.run),
        aim="run",
        destructive=True,
    ),
    "take_back": OnCallAction(
        "Take all traffic back",
        partial(consequences.of_run_cancel, take_back=True),
        lambda ctx, intent, actor, reason: steering.cancel_run(ctx, intent.on, actor, reason, take_back=True),
        consequences.check_take_back,
        aim="run",
        destructive=True,
    ),
    "freeze": OnCallAction(
        "Freeze all rollouts",
        consequences.of_freeze,
        lambda ctx, _, actor, reason: controlling.set_freeze(ctx, actor, reason, True),
        aim="all",
    ),
    "lift": OnCallAction(
        "Lift the freeze",
        consequences.of_lift,
        lambda ctx, _, actor, reason: controlling.set_freeze(ctx, actor, reason, False),
        aim="all",
    ),
}

_FOR_TASKS: tuple[ActionName, ...] = ("retry", "rollback", "restart_code", "restart_spec", "cancel_task")
_FOR_RUNS: tuple[ActionName, ...] = ("retry", "pause", "resume", "rollback", "take_back", "cancel_run")


def offered(ctx: AppContext, thread_id: str) -> list[ActionName]:
    """The actions that apply to a task or a run as it stands."""
    found = []
    with ctx.db.read() as tx:
        target = Target.find(ctx, tx, thread_id)
        for name in _FOR_TASKS if target.named_task else _FOR_RUNS:
            check = ACTIONS[name].check
            assert check, "each action on a task or a run has one"
            try:
                check(target)
            except Conflict:
                continue
            found.append(name)
    return found
