"""What a run's pull request says."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from likewise.base.text import counted
from likewise.compare.evidence import Evidence, Waiver
from likewise.compare.wording import alters, pinned_values
from likewise.pull_requests.markdown import Section, block, fitted, literal

# GitHub takes 65,536 characters, GitLab 1,048,576 and Gitea more. No host counts more than bytes.
_MAX_BYTES = 65_000
_LEAST_BYTES = 5000
_START, _END = "<!-- likewise -->", "<!-- /likewise -->"
_OURS = re.compile(f"^{_START}\r?$.*?^{_END}(?=\r?$)", re.MULTILINE | re.DOTALL)
_PINS_SHOWN = 5


@dataclass(frozen=True)
class TaskRecord:
    """A task, with its last landing. `evidence` is None if nothing of it is on the branch."""

    name: str
    status: str
    source: Sequence[str]
    files: Sequence[str] = ()
    commit: str = ""
    evidence: Evidence | None = None
    tier: str = ""
    mutants: tuple[int, int] = (0, 0)  # killed, of how many
    author: str | None = None  # who handed it in
    approvers: Sequence[str] = ()
    waivers: Sequence[Waiver] = ()
    added_cases: frozenset[str] = frozenset()  # they may come from live traffic, so their values are not shown


@dataclass(frozen=True)
class RunRecord:
    id: str
    goal: str
    status: str
    base_commit: str
    head: str
    replayed: bool
    tasks: Sequence[TaskRecord]
    drift: str = ""  # how the old code has changed since the run started, when that was last looked at
    pushed_by_people: Sequence[str] = ()  # heads of the branch that Likewise did not make
    release_approvers: Sequence[str] = ()  # of a run-wide release, or of what people pushed


def describe(run: RunRecord, earlier: str = "") -> str:
    """The whole description. What people wrote around Likewise's part of the `earlier` one stays."""
    found = _OURS.search(earlier)
    before, after = "", ""
    if found:
        before, after = earlier[: found.start()], earlier[found.end() :]
    elif earlier.strip():
        before = f"{earlier.rstrip()}\n\n"
    room = max(_MAX_BYTES - len(f"{before}{after}".encode(errors="replace")), _LEAST_BYTES)
    landed = [(task, task.evidence) for task in run.tasks if task.evidence]
    differences = [entry for task, evidence in landed for entry in _differences(task, evidence)]
    sections = [
        Section("Before you merge", list(_cautions(run))),
        Section("What changed", [_changed(task) for task, _ in landed]),
        Section("Evidence", [_evidence(task, evidence) for task, evidence in landed]),
        Section("Intended differences", differences or ["None was declared or waived."]),
        Section("Who approved", [*_run_approval(run), *(_approval(task) for task, _ in landed)]),
    ]
    text = fitted(_opening(run, [evidence for _, evidence in landed]), sections, room)
    return f"{before}{_START}\n\n{text}\n\n{_END}{after}"


def _opening(run: RunRecord, evidence: list[Evidence]) -> str:
    total = sum(each.counts.total for each in evidence)
    waived = sum(each.counts.waived for each in evidence)
    changes = {change.name for each in evidence for change in each.changes}
    done = sum(task.status == "done" for task in run.tasks)
    facts = [
        f"Likewise run `{run.id}` is **{run.status}**, with {done:,} of {counted(len(run.tasks), 'task')} done.",
        f"This describes `{run.head[:10]}`, which started from `{run.base_commit[:10]}`.",
    ]
    if evidence:
        facts.append(_agreement(total, waived, bool(changes)))
    return f"Goal: {literal(run.goal, 800)}\n\n{' '.join(facts)}"


def _agreement(total: int, waived: int, changed: bool) -> str:
    text = f"{total - waived:,} of {counted(total, 'case')} agree with the old code"
    if changed:
        text += " as changed on purpose"
    if waived:
        return f"{text}, and **{waived:,} differ** under a waiver."
    return f"{text}."


def _cautions(run: RunRecord) -> Iterator[str]:
    if run.status in ("running", "paused"):
        yield "The run has not ended, so more may land, and the tasks have had no final check together."
    if run.drift:
        yield f"**The old code has moved on.** {literal(run.drift, 1000)}"
    if run.pushed_by_people:
        commits = _names([commit[:10] for commit in run.pushed_by_people])
        yield f"People pushed to the branch, up to {commits}. That work is not described here: read it in the diff."
    if run.replayed:
        yield "The model's replies were replayed from a file."
    for task in run.tasks:
        if task.status == "done":
            continue
        state = f"{literal(task.name)} is {task.status.replace('_', ' ')}"
        if task.evidence:
            yield f"{state}. What it landed is on the branch, and may still change or be taken back."
        else:
            yield f"{state}, and none of its work is on the branch."


def _changed(task: TaskRecord) -> str:
    files = _names(task.files) or "no file"
    return f"{literal(task.name)}: {_names(task.source)} became {files}, in `{task.commit[:10]}`."


def _evidence(task: TaskRecord, evidence: Evidence) -> str:
    counts = evidence.counts
    facts = [_agreement(counts.total, counts.waived, bool(evidence.changes))]
    weaker = {
        "only within a rule's tolerance": counts.tolerated,
        "by being empty on both sides": counts.empty,
        "by failing on both sides": counts.both_error,
    }
    facts += [f"{count:,} agree {how}." for how, count in weaker.items() if count]
    killed, mutants = task.mutants
    if mutants:
        facts.append(f"The cases notice {killed:,} of {counted(mutants, 'deliberate fault')} in the old code.")
    else:
        facts.append("The strength of the cases was not measured.")
    if evidence.search and evidence.search.tried:
        facts.append(f"Search ran {counted(evidence.search.tried, 'made-up input')} on both sides.")
        if not evidence.search.complete:
            facts.append("It did not finish.")
    else:
        facts.append("No made-up inputs were tried.")
    if evidence.checks:
        facts.append(f"Checks passed: {sum(check.passed for check in evidence.checks)} of {len(evidence.checks)}.")
    if evidence.unusual:
        facts.append(f"**The sides differ on {counted(len(evidence.unusual), 'kind')} of unusual input.**")
    if not evidence.sandboxed:
        facts.append("It ran without a sandbox.")
    return f"{literal(task.name)}, {task.tier} risk: {' '.join(facts)}"


def _differences(task: TaskRecord, evidence: Evidence) -> Iterator[str]:
    for change in evidence.changes:
        origin = "It is declared in the config."
        if change.by:
            origin = f"The model drafted it, and {literal(change.by)} approved it."
        what = f"{literal(task.name)}: the change {literal(change.name)} {alters(change)}."
        yield f"{what} Why: {literal(change.why)} {origin}\n{block(change.diff, 'diff')}"
    if not evidence.counts.waived:
        return
    for waiver in task.waivers:
        where = _names([path or "the whole answer" for path in waiver.paths])
        lines = [
            f"{literal(task.name)}: {literal(waiver.by)} waived {counted(len(waiver.cases), 'case')} at {where}. "
            f"Why: {literal(waiver.reason)}"
        ]
        pins = [pin for pin in waiver.pins if pin.case not in task.added_cases][:_PINS_SHOWN]
        lines += [f"- {literal(pinned_values(pin))}" for pin in pins]
        if len(waiver.pins) > len(pins):
            lines.append(f"- {counted(len(waiver.pins) - len(pins), 'pair')} of values not shown here")
        if not waiver.pins:
            lines.append(f"- any value, in {_names(sorted(set(waiver.cases) - task.added_cases)) or 'added cases'}")
        yield "\n".join(lines)


def _run_approval(run: RunRecord) -> Iterator[str]:
    if run.release_approvers:
        yield f"The run's release: {_names(run.release_approvers, 20)}."


def _approval(task: TaskRecord) -> str:
    text = f"{literal(task.name)}: nobody, as the policy asks for no approval at {task.tier} risk."
    if task.approvers:
        text = f"{literal(task.name)}: {_names(task.approvers, 20)}."
    if task.author:
        text += f" {literal(task.author)} wrote the code."
    return text


def _names(names: Sequence[str], limit: int = 5) -> str:
    shown = ", ".join(literal(name, 200) for name in names[:limit])
    if len(names) > limit:
        return f"{shown} and {len(names) - limit:,} more"
    return shown
