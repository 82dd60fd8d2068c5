"""Why a thread is not moving, who can move it, and the command that is safe to run."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from likewise.base.values import Value

# Most urgent first, which is the order that they are shown in.
Cause = Literal[
    "rollback_failed",
    "no_worker",
    "lost_lease",
    "crash_loop",
    "unknown_graph_version",
    "internal_error",
    "provider_refused",
    "provider_outage",
    "replay_missing",
    "disk_fault",
    "git_fault",
    "hook_fault",
    "harness_fault",
    "run_paused",
    "frozen",
    "flag_in_use",
    "deploy_refused",
    "canary_no_data",
    "budget",
    "escalated",
    "review",
    "dependency",
]

MOST_COUNTED = 1000


class Stall(Value):
    task: str | None  # None: the run's own thread
    name: str | None
    run: str
    cause: Cause
    since: datetime
    owner: str
    detail: str
    next_action: str
    review: str | None = None
    blocked_by: str | None = None  # the stalled task that this one waits for, directly or not
    retry_at: datetime | None = None  # when Likewise will try again by itself


class StallGroup(Value):
    cause: Cause
    count: int
    more: bool  # counting stopped at `count`
    since: datetime
    owner: str
    summary: str
    advice: str  # what to put right before running the command
    next_action: str
    retryable: bool


class StallPage(Value):
    items: list[Stall]
    next: str | None
    groups: list[StallGroup]


@dataclass(frozen=True)
class Remedy:
    summary: str
    advice: str
    command: str  # for one thread
    for_all: str = ""  # for the group, where that differs
    owner: Literal["oncall", "approver"] = "oncall"
    button: Literal["retry", "rollback", "resume", "lift"] | None = None  # the console's action for one thread

    @property
    def retryable(self) -> bool:
        return self.button == "retry"


def _retry(summary: str, advice: str, reason: str) -> Remedy:
    return Remedy(
        summary,
        advice,
        f'likewise retry {{thread}} --reason "{reason}"',
        f'likewise retry --cause {{cause}}{{in_run}} --reason "{reason}"',
        button="retry",
    )


def _decide(summary: str, advice: str) -> Remedy:
    return Remedy(summary, advice, "likewise show {review}", "likewise reviews{in_run}", owner="approver")


REMEDIES: dict[Cause, Remedy] = {
    "rollback_failed": Remedy(
        "A rollback is not confirmed, so the new code may still have traffic",
        "Set the flag to 0 yourself now, then start a worker or repair the `set` or `get` hook. Likewise keeps trying.",
        'likewise rollback {thread} --reason "hook repaired"',
        "likewise stalled --cause rollback_failed{in_run}",
        button="rollback",
    ),
    "no_worker": Remedy("Work is due and no worker is alive", "Start a worker.", "likewise worker"),
    "lost_lease": Remedy(
        "A worker died or froze in the middle of a step",
        "Any live worker takes the thread over within seconds. If none does, start one.",
        "likewise worker",
    ),
    "crash_loop": _retry(
        "Workers keep dying at the same step",
        "Find what kills them, which is usually memory, and remove it.",
        "cause of the crashes removed",
    ),
    "unknown_graph_version": _retry(
        "A newer Likewise started this thread", "Upgrade every worker.", "workers upgraded"
    ),
    "internal_error": _retry(
        "Likewise itself raised an error",
        "Read the traceback in the worker's log, and report it. Trying again is safe.",
        "trying again after an internal error",
    ),
    "provider_refused": _retry(
        "The model provider refuses us: key, quota or model name",
        "Correct the key that the message names, the model or the quota. Restart the workers if a setting changed.",
        "provider settings corrected",
    ),
    "provider_outage": _retry(
        "The model provider is down or limits our rate",
        "Likewise backs off and tries again. Once the provider is back, a retry skips the wait.",
        "provider is back",
    ),
    "replay_missing": _retry(
        "The replay file lacks a reply",
        "Add the reply to LIKEWISE_REPLAY's file, or unset it, and restart the workers.",
        "replay file completed",
    ),
    "disk_fault": _retry(
        "A worker's disk is full or cannot be written",
        "Free space on that machine. `likewise prune` drops old caches.",
        "disk space freed",
    ),
    "git_fault": _retry(
        "The repository cannot be fetched from or pushed to",
        "Restore the workers' access to the repository and to the run's branch.",
        "repository reachable again",
    ),
    "hook_fault": _retry(
        "A rollout hook fails", "Repair the service or the credentials that the hook uses.", "hook repaired"
    ),
    "harness_fault": _retry(
        "Set-up or the old code cannot run",
        "Supply what it lacks on the workers. A mistake in the harness itself needs a commit and a new run.",
        "harness can run again",
    ),
    "run_paused": Remedy(
        "The run was paused, by a person or by the breaker",
        "Deal with the reason that is given.",
        'likewise resume {run} --reason "ready to go on"',
        "likewise stalled --cause run_paused{in_run}",
        button="resume",
    ),
    "frozen": Remedy(
        "Rollouts are frozen",
        "Agree with whoever froze them that they may go on.",
        'likewise freeze --lift --reason "safe to roll out again"',
        button="lift",
    ),
    "flag_in_use": Remedy(
        "Another rollout holds the same flag",
        "This one starts when that one is promoted, rolled back or cancelled.",
        "likewise show {thread}",
        "likewise stalled --cause flag_in_use{in_run}",
    ),
    "deploy_refused": Remedy(
        "No commit that holds this task may be deployed",
        "Do what the detail says. The rollout then goes on by itself.",
        "likewise live {run}",
        "likewise stalled --cause deploy_refused{in_run}",
    ),
    "canary_no_data": Remedy(
        "A canary was not judged in time",
        "Supply what the detail says it lacks, if anything. If a review is open, approving lets the canary go on, "
        "and rejecting rolls it back.",
        "likewise show {review}",
        "likewise stalled --cause canary_no_data{in_run}",
        button="rollback",
    ),
    "budget": _decide("A budget is reached", "Answer the review with a higher budget, or reject it to give up."),
    "escalated": _decide(
        "Likewise cannot go on alone", "Read what was tried, then give guidance, hand in a commit or reject."
    ),
    "review": _decide("Waiting for a review", "Read it, try it, and decide."),
    "dependency": Remedy(
        "Waiting for a task that is stalled",
        "Clear that task's stall, and these start by themselves.",
        "",  # the command of the task that it waits for
        "likewise stalled --cause dependency{in_run}",
    ),
}


def next_action(cause: Cause, *, thread: str, run: str, review: str | None = None) -> str:
    """Only our own ids go into a command, never a user's text."""
    return REMEDIES[cause].command.format(thread=thread, run=run, review=review or thread)


def group(oldest: Stall, counted: int, run_id: str | None, *, one_cure: bool = False) -> StallGroup:
    """The summary of one cause. `one_cure` means that the oldest stall's command clears them all."""
    remedy = REMEDIES[oldest.cause]
    in_run = f" --run {run_id}" if run_id else ""
    owner, command = oldest.owner, oldest.next_action
    if counted != 1 and not one_cure:
        command = remedy.for_all.format(cause=oldest.cause, in_run=in_run) or command
        if oldest.cause != "dependency":
            owner = remedy.owner
    return StallGroup(
        cause=oldest.cause,
        count=min(counted, MOST_COUNTED),
        more=counted > MOST_COUNTED,
        since=oldest.since,
        owner=owner,
        summary=remedy.summary,
        advice=remedy.advice,
        next_action=command,
        retryable=remedy.retryable,
    )
