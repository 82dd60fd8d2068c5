"""Drift in the terminal."""

import shlex

from likewise.base.text import first_few
from likewise.cli import output
from likewise.cli.output import say
from likewise.runs.drift.drift import Drift

_MOST_LISTED = 20


def print_drift(drift: Drift | None, run: str, task: str | None = None, *, err: bool = False) -> None:
    if drift is None:
        return
    output.heading("Drift", err=err)
    for text in filter(None, (drift.summary, drift.problem)):
        say((text, "yellow"), indent=2, err=err)
    if not drift.tasks:
        return
    listed = drift.tasks[:_MOST_LISTED]
    rows = [(each.name, first_few(each.files), each.acknowledged_by or "nobody") for each in listed]
    output.table(("Task", "Changed", "Acknowledged by"), rows, indent=2, err=err)
    commands = [
        "# To read the change, and to go again on the new head:",
        shlex.join(["git", "log", "-p", f"{drift.base_commit[:10]}..{(drift.head or '')[:10]}"]),
        f"likewise run --again {run}",
    ]
    if drift.unacknowledged:
        commands += ["# Or, to go on without the change:", acknowledge_command(drift, task or run)]
    for command in commands:
        output.verbatim("  ", (command, "dim" if command.startswith("#") else "bold"), err=err)


def acknowledge_command(drift: Drift, name: str) -> str:
    return f"likewise acknowledge {name} --digest {drift.digest}"
