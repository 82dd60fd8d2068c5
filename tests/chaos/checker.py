"""Hold what Likewise recorded against what people, the model, the hooks and git saw."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from likewise.threads.routing import MAX_CRASHES
from tests.chaos.world import APPROVALS, DOOMED
from tests.rollouts.line import invariants

_AUDITED_AS = {"approve": "review.approved", "reject": "review.rejected"}
_WAKING_S = 10


@dataclass(frozen=True)
class Record:
    audit: list
    acknowledged: set
    server_errors: list
    repo: object
    line_log: list  # as tests/rollouts/line/invariants.py reads it
    hook_calls: list
    percents: dict  # by task name, as the flag system has them at the end
    released: dict  # the commit of each rollout
    model_calls: list
    stored_at: dict  # when the reply to each step was stored
    freezes: list
    stale_writes: list
    commits: dict  # the message of each commit on the run's branch
    tasks: list
    stalls: dict  # by task name
    leases_lost: Counter  # by task id

    def entries(self, *actions):
        return [entry for entry in self.audit if entry.action in actions]


def violations(record):
    checks = (_decisions, _applications, _rollouts, _purchases, _stale_writes, _commits, _endings, _release_line)
    return [*record.server_errors, *(violation for check in checks for violation in check(record))]


def late_calls(record):
    """Model calls that a worker had set out to make when it was frozen. No lease can hold those back."""
    return [
        call
        for call in _repeated_calls(record)
        for freeze in record.freezes
        if freeze.worker == call.worker and freeze.start < record.stored_at[call.step]
        if freeze.end <= call.at < freeze.end + _WAKING_S
    ]


def _repeated_calls(record):
    return [call for call in record.model_calls if call.at > record.stored_at.get(call.step, call.at)]


def _decisions(record):
    audited = Counter((entry.review_id, entry.actor, entry.action) for entry in record.entries(*_AUDITED_AS.values()))
    for said in record.acknowledged:
        if (said.review, said.actor, _AUDITED_AS[said.action]) not in audited:
            yield f"lost decision: {said}"
    yield from (f"decision recorded twice: {decision}" for decision, times in audited.items() if times > 1)


def _applications(record):
    closed, applied = defaultdict(list), defaultdict(list)
    for entry in record.entries(*_AUDITED_AS.values()):
        if entry.detail["status"] != "open":
            closed[entry.review_id].append(entry.detail["status"])
    for entry in record.entries("review.applied"):
        applied[entry.review_id].append(entry.detail["status"])
    parked = {task.id for task in record.tasks if _parked_by_crashes(record, task)}
    waiting = {entry.review_id for entry in record.audit if entry.thread_id in parked}
    for review in closed.keys() | applied.keys():
        if len(closed[review]) != 1 or (
            applied[review] != closed[review] and (applied[review] or review not in waiting)
        ):
            yield f"not applied exactly once: {review} was closed as {closed[review]}, applied as {applied[review]}"


def _rollouts(record):
    reviews = {entry.detail["commit"]: entry.review_id for entry in record.entries("task.landed")}
    approvals = record.entries("review.approved")
    rejected = {entry.review_id for entry in record.entries("review.rejected")}
    for call in record.hook_calls:
        if call.hook == "set" and call.percent != "0":
            review = reviews.get(record.released.get(call.release))
            given = {e.actor for e in approvals if e.review_id == review and e.at.timestamp() < call.at}
            if len(given) < APPROVALS or review in rejected:
                yield f"rolled out without its approvals: {call}"


def _release_line(record):
    found = invariants.violations(record.line_log, record.repo, reviewed=True)
    return [f"release line, invariant {each}" for each in found]


def _purchases(record):
    excused = late_calls(record)
    return [f"stored reply bought again: {call}" for call in _repeated_calls(record) if call not in excused]


def _stale_writes(record):
    return [f"stale write: {write}" for write in record.stale_writes]


def _commits(record):
    found = Counter(
        (commit, *re.findall(r"^Likewise-Attempt: (.*)", message, re.M)) for commit, message in record.commits.items()
    )
    landed = Counter(
        (entry.detail["commit"], f"{entry.detail['attempt']} of {entry.thread_id}")
        for entry in record.entries("task.landed")
    )
    patches = Counter(patch for _, *names in found for patch in names)
    odd = [*(found - landed), *(landed - found), *(patch for patch, times in patches.items() if times > 1)]
    return [f"not one commit for each landed patch: {each}" for each in odd]


def _endings(record):
    for task in record.tasks:
        stall, percent = record.stalls.get(task.name), record.percents[task.name]
        ending = stall.cause if stall else task.status
        behind_a_stall = ending == "dependency" and stall.blocked_by in {each.task for each in record.stalls.values()}
        if ending != DOOMED.get(task.name, "done") and not (_parked_by_crashes(record, task) or behind_a_stall):
            yield f"wrong ending: {task.name} is {ending}. {stall.detail if stall else ''}"
        elif (ending == "done" and percent != 100) or (task.name in DOOMED and percent):
            yield f"wrong traffic: {task.name} is {ending} at {percent}%"


def _parked_by_crashes(record, task):
    """Random kills may hit one step so often that it is rightly parked."""
    stall = record.stalls.get(task.name)
    return bool(stall) and stall.cause == "crash_loop" and record.leases_lost[task.id] >= MAX_CRASHES
