"""`likewise status`, `show` and `acknowledge`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.base.errors import BadInput
from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.client import Client, find_task, kind_of, open_client, segment
from likewise.cli.output import AsJson, one_line, say

if TYPE_CHECKING:
    from likewise.cli.api_replies import ReplyModel

app = typer.Typer()

_RUNS_LISTED = 20


@app.command()
def status(
    run: Annotated[str | None, typer.Argument(help="A run's id. Without one, the latest runs are listed.")] = None,
    stale: Annotated[
        str | None, typer.Option(metavar="REF", help="List the run's tasks whose old code has changed by REF.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="With --stale: exit 1 if anything is stale.")] = False,
    as_json: AsJson = False,
) -> None:
    """List runs, or the tasks of one run."""
    if stale and not run:
        raise BadInput("--stale needs a run: likewise status RUN --stale REF.")
    if check and not stale:
        raise BadInput("--check needs a commit to check against: likewise status RUN --stale REF --check.")
    with open_client() as client:
        if run is None:
            _list_runs(client, as_json)
        elif stale:
            if _list_stale(client, run, stale, as_json) and check:
                raise typer.Exit(1)
        else:
            _list_tasks(client, run, as_json)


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
        if kind == "task":
            name = find_task(client, name)
        path = f"/v1/{kind}s/{segment(name)}"
        if follow:
            _follow(client, path, as_json)
        elif replay:
            _save_replay(client, path, replay, as_json)
        elif brief:
            _show_brief(client, path, as_json)
        else:
            _show_one(client, kind, path, as_json)


@app.command()
def acknowledge(
    name: Annotated[str, typer.Argument(metavar="ID", help="A run, for all its tasks, or one task.")],
    digest: Annotated[str, typer.Option(help="The drift's digest, as `status RUN` or `show REVIEW` prints it.")],
    reason: Annotated[str, typer.Option(help="Why the work can go on without the change.")] = "",
    as_json: AsJson = False,
) -> None:
    """Acknowledge that the old code has changed since the run started, and let the work go on without that change."""
    from likewise.operations.browsing import TaskDetail
    from likewise.runs.drift.drift import Drift

    if kind_of(name) not in (None, "run", "task"):
        raise BadInput("Name a run or a task. `likewise show REVIEW` prints the whole command.")
    with open_client() as client:
        run, task = name, None
        if kind_of(name) != "run":
            task = find_task(client, name)
            run = client.read(TaskDetail, f"/v1/tasks/{segment(task)}").run
        body = {"digest": digest, "task": task, "reason": reason}
        drift = client.submit(Drift, f"/v1/runs/{segment(run)}/acknowledge", body)
    if as_json:
        output.print_reply(drift)
    else:
        say(f"Acknowledged for {counted(drift.total, 'task')}. A further change will need another acknowledgement.")


def _print(reply: "ReplyModel", screen: Callable[["ReplyModel"], None], as_json: bool) -> None:
    if as_json:
        output.print_reply(reply)
    else:
        screen(reply)


def _list_runs(client: Client, as_json: bool) -> None:
    from likewise.base.paging import MAX_LIMIT, Page
    from likewise.cli.status_screen import print_runs
    from likewise.operations.browsing import RunView

    limit = MAX_LIMIT if as_json else _RUNS_LISTED
    _print(client.read(Page[RunView], "/v1/runs", limit=limit), print_runs, as_json)


def _list_stale(client: Client, run: str, ref: str, as_json: bool) -> bool:
    """Whether there is any."""
    from likewise.base.paging import Page
    from likewise.cli.status_screen import print_stale
    from likewise.runs.staleness import StaleTask

    page = client.read(Page[StaleTask], f"/v1/runs/{segment(run)}/stale", ref=ref)
    if as_json:
        output.print_reply(page)
    else:
        print_stale(page.items, run, ref)
    return bool(page.items)


def _list_tasks(client: Client, run: str, as_json: bool) -> None:
    from likewise.cli.status_screen import print_run
    from likewise.operations.browsing import RunView, TaskView

    path = f"/v1/runs/{segment(run)}"
    view = client.read(RunView, path)  # first, as it looks for drift
    tasks = list(client.items(TaskView, f"{path}/tasks"))
    if as_json:
        output.print_items(tasks)
    else:
        print_run(view, tasks)


def _show_one(client: Client, kind: str, path: str, as_json: bool) -> None:
    from likewise.cli.review_screen import print_review, print_trial
    from likewise.cli.status_screen import print_run, print_task
    from likewise.operations.browsing import RunView, TaskDetail, TaskView
    from likewise.reviews.review_page import ReviewPage
    from likewise.reviews.trials.trial import Trial

    if kind == "task":
        _print(client.read(TaskDetail, path), print_task, as_json)
    elif kind == "review":
        _print(client.read(ReviewPage, path), print_review, as_json)
    elif kind == "trial":
        _print(client.read(Trial, path), print_trial, as_json)
    elif as_json:
        output.print_reply(client.read(RunView, path))
    else:
        print_run(client.read(RunView, path), list(client.items(TaskView, f"{path}/tasks")))


def _show_brief(client: Client, path: str, as_json: bool) -> None:
    from likewise.web.api.task_routes import BriefText

    brief = client.read(BriefText, f"{path}/brief")
    if as_json:
        output.print_reply(brief)
    else:
        output.verbatim(brief.text.rstrip("\n"))


def _follow(client: Client, path: str, as_json: bool) -> None:
    """With --json, one event a line."""
    from likewise.base.json_text import dump_json
    from likewise.cli.api_replies import as_sent
    from likewise.operations.browsing import EventView, TaskDetail

    after = None
    while True:
        ended = client.read(TaskDetail, path).status in ("done", "cancelled", "paused")
        for event in client.items(EventView, f"{path}/events", after=after):
            after = event.id
            if as_json:
                print(dump_json(as_sent(event)), flush=True)
            else:
                output.verbatim((f"{output.clock(event.at)}  {event.kind:<14} ", "dim"), one_line(event.message, 400))
        if ended:
            return
        time.sleep(0.5)


def _save_replay(client: Client, path: str, file: Path, as_json: bool) -> None:
    content = client.send("GET", f"{path}/replay").content
    try:
        with file.open("xb") as saved:
            saved.write(content)
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}. Name a new file.") from None
    if as_json:
        output.print_json({"file": str(file)})
    else:
        say(f"Saved. To play it again, set LIKEWISE_REPLAY={file}")
