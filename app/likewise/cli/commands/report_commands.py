"""A run's figures, and the audit record."""

import sys
from datetime import UTC
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.base.errors import BadInput, NotFound
from likewise.cli import output
from likewise.cli.client import Client, open_client, segment

if TYPE_CHECKING:
    from likewise.operations.report import Figures

app = typer.Typer()

AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")]

_LONGEST_BAR = 30


@app.command()
def report(
    run: Annotated[str | None, typer.Argument(help="A run's id. The newest run if left out.")] = None,
    as_json: output.AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show a run's figures: attempts, risk, waiting, cost and claims."""
    from likewise.base.spreadsheet import csv_line
    from likewise.operations.report import Figures, flatten

    _one_format(as_json, as_csv)
    with open_client() as client:
        figures = client.read(Figures, f"/v1/runs/{segment(run or _newest_run(client))}/report")
    if as_json:
        output.print_reply(figures)
    elif as_csv:
        sys.stdout.writelines(map(csv_line, [("figure", "value"), *flatten(figures.model_dump(mode="json"))]))
    else:
        _show(figures)


@app.command()
def audit(
    run: Annotated[str | None, typer.Option("--run", metavar="RUN", help="Only this run's entries.")] = None,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help="Only this task's entries, by its id or name.")
    ] = None,
    as_json: output.AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show or export who decided what, on which digest, and when it took effect."""
    from likewise.operations.audit_record import AuditView

    _one_format(as_json, as_csv)
    with open_client() as client:
        if as_csv:
            exported = client.send("GET", "/v1/audit", query={"run": run, "task": task, "format": "csv"}).content
            # A file gets every byte. A terminal gets no control character.
            if sys.stdout.isatty():
                output.verbatim(exported.decode("utf-8-sig"))
            else:
                sys.stdout.buffer.write(exported)
            return
        entries = list(client.items(AuditView, "/v1/audit", run=run, task=task))
    if as_json:
        output.print_items(entries)
    elif not entries:
        output.say("The audit record is empty.")
    else:
        rows = []
        for entry in entries:
            when = f"{entry.at.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
            subject = entry.review or entry.task or entry.run
            what = entry.action
            if kind := entry.detail.get("kind"):
                what += f" ({kind})"
            rows.append((when, entry.actor, what, entry.task_name or "", subject, output.one_line(entry.reason)))
        output.table(("when (UTC)", "who", "what", "task", "on", "reason"), rows)


def _one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise BadInput("Choose one of --json and --csv.")


def _newest_run(client: Client) -> str:
    from likewise.base.paging import Page
    from likewise.operations.browsing import RunView

    runs = client.read(Page[RunView], "/v1/runs", limit=1).items
    if runs:
        return runs[0].id
    raise NotFound("There is no run yet. Start one with `likewise run`.")


def _show(figures: "Figures") -> None:
    from likewise.operations.report import attempt_rows, cost, percent, summarise

    output.say(("Report on ", "bold"), (figures.run, "bold"))
    for line in summarise(figures):
        output.say(line, indent=2)
    if rows := attempt_rows(figures):
        output.heading("Attempts until a pass")
        most = max(tasks for _, tasks, _ in rows)
        bars = []
        for label, tasks, passed in rows:
            length = max(1, tasks * _LONGEST_BAR // most)
            bars.append((label, tasks, ("█" * length, "cyan" if passed else "red")))
        output.table(("attempts", "tasks", ""), bars, indent=2)
    output.heading("Risk")
    tiers = [
        (output.coloured(tier), each.tasks, percent(each.share), each.rejections, each.rollbacks)
        for tier, each in figures.tiers.items()
    ]
    output.table(("tier", "tasks", "share", "rejections", "rollbacks"), tiers, indent=2)
    if figures.spend.calls:
        output.heading("Model use")
        stages = []
        for stage, spend in {**figures.spend_by_stage, "all": figures.spend}.items():
            counts = (spend.calls, spend.input_tokens, spend.cached_tokens, spend.output_tokens)
            stages.append((stage, *(f"{count:,}" for count in counts), cost(spend)))
        output.table(("stage", "calls", "tokens in", "cached", "tokens out", "cost"), stages, indent=2)
