"""A run's figures, and the audit record."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.base.errors import BadInput, NotFound
from likewise.cli import output
from likewise.cli.client import Client, open_client, segment

if TYPE_CHECKING:
    from likewise.operations.report import Figures

app = typer.Typer()

AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")]

_BAR = 30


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
        document = client.get(f"/v1/runs/{segment(run or _newest(client))}/report")
    figures = Figures.model_validate(document)
    if as_json:
        output.print_json(document)
    elif as_csv:
        sys.stdout.writelines(map(csv_line, [("figure", "value"), *flatten(figures.model_dump(mode="json"))]))
    else:
        _show(figures)


@app.command()
def audit(
    run: Annotated[str | None, typer.Option("--run", metavar="RUN", help="Only this run's entries.")] = None,
    as_json: output.AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show or export who decided what, on which digest, and when it took effect."""
    _one_format(as_json, as_csv)
    with open_client() as client:
        if as_csv:
            exported = client.send("GET", "/v1/audit", query={"run": run, "format": "csv"}).content
            # A file gets every byte. A terminal gets no control character.
            output.verbatim(exported.decode("utf-8-sig")) if sys.stdout.isatty() else sys.stdout.buffer.write(exported)
            return
        entries = list(client.items("/v1/audit", run=run))
    if as_json:
        output.print_json({"items": entries, "next": None})
    elif not entries:
        output.say("The audit record is empty.")
    else:
        rows = [
            (_utc(e["at"]), e["actor"], e["action"], e["review"] or e["task"] or e["run"], output.one_line(e["reason"]))
            for e in entries
        ]
        output.table(("when (UTC)", "who", "what", "on", "reason"), rows)


def _one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise BadInput("Choose one of --json and --csv.")


def _utc(moment: str) -> str:
    from datetime import UTC, datetime

    return f"{datetime.fromisoformat(moment).astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def _newest(client: Client) -> str:
    for run in client.get("/v1/runs", limit=1)["items"]:
        return str(run["id"])
    raise NotFound("There is no run yet. Start one with `likewise run`.")


def _show(figures: "Figures") -> None:
    from likewise.operations.report import dollars, percent, summarise

    output.say(("Report on ", "bold"), (figures.run, "bold"))
    for line in summarise(figures):
        output.say(line, indent=2)
    if spread := figures.attempts.tasks_by_attempts:
        output.heading("Attempts until a pass")
        bars = [(n, count, ("█" * max(1, count * _BAR // max(spread.values())), "cyan")) for n, count in spread.items()]
        output.table(("attempts", "tasks", ""), bars, indent=2)
    output.heading("Risk")
    tiers = [
        (output.coloured(tier), each.tasks, percent(each.share), each.rejections, each.rollbacks)
        for tier, each in figures.tiers.items()
    ]
    output.table(("tier", "tasks", "share", "rejections", "rollbacks"), tiers, indent=2)
    if figures.spend.calls:
        output.heading("Model use")
        stages = [
            (stage, *(f"{n:,}" for n in (s.calls, s.input_tokens, s.cached_tokens, s.output_tokens)), dollars(s.usd))
            for stage, s in {**figures.spend_by_stage, "all": figures.spend}.items()
        ]
        output.table(("stage", "calls", "tokens in", "cached", "tokens out", "cost"), stages, indent=2)
