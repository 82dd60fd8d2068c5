"""`likewise status` and `show`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from likewise.base.errors import BadInput
from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.client import Client, Document, find_task, kind_of, open_client, segment
from likewise.cli.output import AsJson, coloured, one_line, say
from likewise.cli.review_screen import print_review, print_trial

app = typer.Typer()

_RUNS_LISTED = 20


@app.command()
def status(
    run: Annotated[str | None, typer.Argument(help="A run's id. Without one, the latest runs are listed.")] = None,
    stale: Annotated[
        str | None, typer.Option(metavar="REF", help="List the run's tasks whose old code has changed by REF.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List runs, or the tasks of one run."""
    if stale and not run:
        raise BadInput("--stale needs a run: likewise status RUN --stale REF.")
    with open_client() as client:
        if run is None:
            page = client.get("/v1/runs", limit=1000 if as_json else _RUNS_LISTED)
        elif stale:
            page = client.get(f"/v1/runs/{segment(run)}/stale", ref=stale)
        else:
            page = {"items": list(client.items(f"/v1/runs/{segment(run)}/tasks")), "next": None}
        if as_json:
            output.print_json(page)
        elif run is None:
            _print_runs(page)
        elif stale:
            _print_stale(page["items"], run, stale)
        else:
            _print_run(client.get(f"/v1/runs/{segment(run)}"), page["items"])


@app.command()
def show(
    name: Annotated[
        str, typer.Argument(metavar="ID", help="The id of a run, task, review or trial, or a task's name.")
    ],
    brief: Annotated[bool, typer.Option("--brief", help="Print a task's handover brief.")] = False,
    follow: Annotated[bool, typer.Option("--follow", help="Print a task's events until it ends or pauses.")] = False,
    replay: Annotated[Path | None, typer.Option(help="Save a run's model replies in this new file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a run, a task, a review or a trial."""
    kind = kind_of(name) or "task"
    for flag, given, fits in (("--brief", brief, "task"), ("--follow", follow, "task"), ("--replay", replay, "run")):
        if given and kind != fits:
            raise BadInput(f"{flag} needs a {fits}'s id. `likewise status` leads to them.")
    if brief and follow:
        raise BadInput("Give --brief or --follow, not both.")
    with open_client() as client:
        path = f"/v1/{kind}s/{segment(find_task(client, name) if kind == 'task' else name)}"
        if follow:
            _follow(client, path, as_json)
            return
        document = _save_replay(client, path, replay) if replay else client.get(f"{path}/brief" if brief else path)
        if as_json:
            output.print_json(document)
        elif replay:
            say(f"Saved. To play it again, set LIKEWISE_REPLAY={replay}")
        elif brief:
            output.verbatim(document["text"].rstrip("\n"))
        elif kind == "run":
            _print_run(document, list(client.items(f"{path}/tasks")))
        else:
            {"task": _print_task, "review": print_review, "trial": print_trial}[kind](document)


def task_counts(run: Document) -> str:
    return (
        ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in run["tasks"].items() if count) or "none yet"
    )


def _print_runs(page: Document) -> None:
    if not page["items"]:
        say("There is no run yet. `likewise run` starts one.")
        return
    rows = [
        (
            run["id"],
            coloured(run["status"]),
            f"{run['tasks']['done']:,} of {sum(run['tasks'].values()):,}",
            run["open_reviews"] or "",
            output.age(run["created_at"]),
            one_line(run["goal"], 70),
        )
        for run in page["items"]
    ]
    output.table(("Run", "Status", "Done", "Reviews", "Age", "Goal"), rows)
    older = "--json lists older runs too. " if page["next"] else ""
    say("\n", (f"{older}For a run's tasks: likewise status {page['items'][0]['id']}", "dim"))


def _print_run(run: Document, tasks: list[Document]) -> None:
    say((run["id"], "bold"), "  ", coloured(run["status"]))
    behalf = f" for {run['on_behalf_of']}" if run["on_behalf_of"] else ""
    output.facts(
        [
            ("Goal", run["goal"]),
            ("From", f"{run['repo']} at {run['base_commit'][:10]}"),
            ("Branch", run["branch"]),
            ("Started", f"{output.age(run['created_at'])} ago by {run['started_by']}{behalf}"),
            ("Builds on", run["builds_on"]),
            ("Model", "Its replies are replayed from a file." if run["replayed"] else None),
            ("Paused", run["held"]),
            ("Tasks", task_counts(run)),
        ],
        indent=2,
    )
    if tasks:
        say()
        rows = [
            (
                task["id"],
                task["name"],
                coloured(task["status"]),
                coloured(task["tier"] or ""),
                task["attempts"],
                _at(task),
            )
            for task in tasks
        ]
        output.table(("Task", "Name", "Status", "Risk", "Attempts", "At"), rows)
    if run["open_reviews"]:
        say("\n", (f"{counted(run['open_reviews'], 'open review')}: likewise reviews --run {run['id']}", "dim"))


def _at(task: Document) -> str:
    if task["status"] in ("done", "cancelled"):
        return ""
    waits = f"after {', '.join(task['after'])}" if task["status"] == "waiting" and task["after"] else ""
    return one_line(task["review"] or task["fault"] or waits or task["node"] or "", 80)


def _print_stale(tasks: list[Document], run: str, ref: str) -> None:
    if not tasks:
        say(f"Nothing that this run rests on has changed by {ref}.")
        return
    rows = [(task["name"], ", ".join(task["changed"]), ", ".join(task["claims"])) for task in tasks]
    output.table(("Task", "Changed", "Claims whose code is gone"), rows)
    say("\n", (f"To redo only these: likewise run --builds-on {run} --ref {ref}", "dim"))


def _print_task(task: Document) -> None:
    say((task["name"], "bold"), f"  {task['id']}  ", coloured(task["status"]))
    spend = task["spend"]
    cost = "" if spend["usd"] is None else f", ${spend['usd']:,.2f}"
    replayed = f" ({spend['replayed_calls']:,} replayed)" if spend["replayed_calls"] else ""
    output.facts(
        [
            ("Goal", task["goal"]),
            ("Run", task["run"]),
            ("Source", one_line(", ".join(task["source"]), 400)),
            ("Writes", one_line(", ".join(task["write"]), 400)),
            ("After", ", ".join(task["after"])),
            ("Owner", task["owner"]),
            ("Node", task["node"]),
            ("Risk", task["tier"] and coloured(task["tier"])),
            ("Replans", task["replans"] or None),
            ("Reuses", task["reused_from"]),
            ("Model", f"{counted(spend['calls'], 'call')}{replayed}, {spend['tokens']:,} tokens{cost}"),
            ("Fault", task["fault"]),
        ],
        indent=2,
    )
    if task["patches"]:
        say()
        rows = [
            (
                each["number"],
                each["spec_version"],
                coloured(each["verdict"] or ""),
                (each["commit"] or "")[:10],
                one_line(each["problem"] or each["summary"]),
            )
            for each in task["patches"]
        ]
        output.table(("Attempt", "Spec", "Verdict", "Landed", "Summary"), rows)
    if task["review"]:
        say("\n", (f"It waits for a person: likewise show {task['review']}", "dim"))


def _follow(client: Client, path: str, as_json: bool) -> None:
    """With --json, one event a line."""
    from likewise.base.exact_json import dump_exact

    after = None
    while True:
        ended = client.get(path)["status"] in ("done", "cancelled", "paused")
        for event in client.items(f"{path}/events", after=after):
            after = event["id"]
            if as_json:
                print(dump_exact(event), flush=True)
            else:
                output.verbatim(
                    (f"{output.clock(event['at'])}  {event['kind']:<14} ", "dim"), one_line(event["message"], 400)
                )
        if ended:
            return
        time.sleep(0.5)


def _save_replay(client: Client, path: str, file: Path) -> Document:
    content = client.send("GET", f"{path}/replay").content
    try:
        with file.open("xb") as saved:
            saved.write(content)
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}. Name a new file.") from None
    return {"file": str(file)}
