"""Runs and tasks in the terminal."""

from likewise.base.paging import Page
from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.drift_screen import print_drift
from likewise.cli.output import coloured, one_line, say
from likewise.llm.budget import Spend
from likewise.operations.browsing import RunView, TaskDetail, TaskView
from likewise.operations.report import cost
from likewise.runs.staleness import StaleTask


def task_counts(run: RunView) -> str:
    counts = [f"{count:,} {status.replace('_', ' ')}" for status, count in run.tasks.items() if count]
    return ", ".join(counts) or "none yet"


def print_runs(page: Page[RunView]) -> None:
    if not page.items:
        say("There is no run yet. `likewise run` starts one.")
        return
    rows = [
        (
            run.id,
            coloured(run.status),
            f"{run.tasks['done']:,} of {sum(run.tasks.values()):,}",
            run.open_reviews or "",
            _drifted(run),
            output.age(run.created_at),
            one_line(run.goal, 70),
        )
        for run in page.items
    ]
    output.table(("Run", "Status", "Done", "Reviews", "Drift", "Age", "Goal"), rows)
    hint = f"For a run's tasks: likewise status {page.items[0].id}"
    if page.next:
        hint = f"--json lists older runs too. {hint}"
    say("\n", (hint, "dim"))


def _drifted(run: RunView) -> str:
    if run.drift and run.drift.total:
        return counted(run.drift.total, "task")
    return ""


def print_run(run: RunView, tasks: list[TaskView]) -> None:
    say((run.id, "bold"), "  ", coloured(run.status))
    started = f"{output.age(run.created_at)} ago by {run.started_by}"
    if run.on_behalf_of:
        started += f" for {run.on_behalf_of}"
    model = "Its replies are replayed from a file." if run.replayed else None
    output.facts(
        [
            ("Goal", run.goal),
            ("From", f"{run.repo} at {run.base_commit[:10]}"),
            ("Branch", run.branch),
            ("Started", started),
            ("Builds on", run.builds_on),
            ("Model", model),
            ("Paused", run.held),
            ("Tasks", task_counts(run)),
        ],
        indent=2,
    )
    if tasks:
        say()
        rows = [
            (task.id, task.name, coloured(task.status), coloured(task.tier or ""), task.attempts, _position(task))
            for task in tasks
        ]
        output.table(("Task", "Name", "Status", "Risk", "Attempts", "At"), rows)
    print_drift(run.drift, run.id)
    if run.open_reviews:
        say("\n", (f"{counted(run.open_reviews, 'open review')}: likewise reviews --run {run.id}", "dim"))


def _position(task: TaskView) -> str:
    """What an unfinished task waits for, or else the node that it is at."""
    if task.status in ("done", "cancelled"):
        return ""
    dependencies = ""
    if task.status == "waiting" and task.after:
        dependencies = f"after {', '.join(task.after)}"
    return one_line(task.review or task.fault or dependencies or task.node or "", 80)


def print_stale(tasks: list[StaleTask], run: str, ref: str) -> None:
    if not tasks:
        say(f"Nothing that this run rests on has changed by {ref}.")
        return
    rows = [(task.name, ", ".join(task.changed), ", ".join(task.claims)) for task in tasks]
    output.table(("Task", "Changed", "Claims whose code is gone"), rows)
    say("\n", (f"To redo only these: likewise run --again {run} --ref {ref}", "dim"))


def print_task(task: TaskDetail) -> None:
    say((task.name, "bold"), f"  {task.id}  ", coloured(task.status))
    output.facts(
        [
            ("Goal", task.goal),
            ("Run", task.run),
            ("Source", one_line(", ".join(task.source), 400)),
            ("Writes", one_line(", ".join(task.write), 400)),
            ("After", ", ".join(task.after)),
            ("Owner", task.owner),
            ("Node", task.node),
            ("Risk", task.tier and coloured(task.tier)),
            ("Replans", task.replans or None),
            ("Reuses", task.reused_from),
            ("Model", _model_use(task.spend)),
            ("Fault", task.fault),
            ("Drift", one_line(", ".join(task.drift), 400)),
        ],
        indent=2,
    )
    if task.patches:
        say()
        rows = [
            (
                attempt.number,
                attempt.spec_version,
                coloured(attempt.verdict or ""),
                (attempt.commit or "")[:10],
                one_line(attempt.problem or attempt.summary),
            )
            for attempt in task.patches
        ]
        output.table(("Attempt", "Spec", "Verdict", "Landed", "Summary"), rows)
    if task.review:
        say("\n", (f"It waits for a person: likewise show {task.review}", "dim"))


def _model_use(spend: Spend) -> str:
    text = counted(spend.calls, "call")
    if spend.replayed_calls:
        text += f" ({spend.replayed_calls:,} replayed)"
    text += f", {spend.tokens:,} tokens"
    if spend.usd is not None:
        text += f", {cost(spend)}"
    return text
