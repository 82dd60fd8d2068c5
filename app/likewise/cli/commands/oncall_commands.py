"""Commands for on-call engineers."""

import shlex
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.base.errors import BadInput
from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.client import Client, open_client, segment

if TYPE_CHECKING:
    from likewise.operations.stall_causes import Stall, StallGroup, StallPage

app = typer.Typer()

_SHOWN = 5  # of each cause, until one cause is asked for
_PAGE = 100

Reason = Annotated[str, typer.Option(help="Why, for the audit record.", show_default=False)]
InRun = Annotated[str | None, typer.Option("--run", metavar="RUN", help="Only in this run.")]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id.")]


class Start(StrEnum):
    spec = "spec"
    generate = "generate"


@app.command()
def stalled(
    run: InRun = None,
    cause: Annotated[str | None, typer.Option(help="List the threads with this cause, each with its command.")] = None,
    after: Annotated[str | None, typer.Option(help="Go on from the page before.")] = None,
    as_json: output.AsJson = False,
) -> None:
    """Show what is stuck, why, and the command that is safe to run."""
    from likewise.operations.stall_causes import StallPage

    if as_json:
        limit = 1000
    elif cause or after:
        limit = _PAGE
    else:
        limit = 1  # only the groups are needed
    command = "likewise stalled"
    if run:
        command += f" --run {run}"
    if cause:
        command += f" --cause {cause}"
    with open_client() as client:
        page = client.read(StallPage, "/v1/stalled", run=run, cause=cause, after=after, limit=limit)
        if as_json:
            output.print_reply(page)
        elif not page.groups and cause:
            output.say(f"Nothing is stalled by {cause}.")
        elif not page.groups:
            output.say("Nothing is stalled.")
        elif cause or after:
            _show_page(page, command)
        else:
            _show_overview(client, page.groups, run, command)


@app.command()
def retry(
    reason: Reason,
    thread: Annotated[str | None, typer.Argument(metavar="[ID]", help="A task's id, or a run's.")] = None,
    cause: Annotated[str | None, typer.Option(help="Retry every thread that is stalled by this cause.")] = None,
    run: InRun = None,
    as_json: output.AsJson = False,
) -> None:
    """Run a step that met a fault again. This spends none of the task's retries."""
    if thread and not cause and not run:
        _order(_kind(thread), thread, "retry", {"reason": reason}, "Retrying", as_json)
    elif cause and not thread:
        _retry_all(cause, run, reason, as_json)
    else:
        raise BadInput("Name either one task or run, or --cause with an optional --run. `likewise stalled` has both.")


@app.command()
def cancel(
    thread: Annotated[str, typer.Argument(metavar="ID", help="A task's id, or a run's.")],
    reason: Reason,
    take_back: Annotated[
        bool, typer.Option("--take-back", help="For a run: also roll back and revert the tasks that are done and live.")
    ] = False,
    as_json: output.AsJson = False,
) -> None:
    """Cancel a task and those that wait for it, or a run's unfinished tasks. Traffic and commits are taken back."""
    if _kind(thread) == "runs":
        _cancel_run(thread, reason, take_back, as_json)
    else:
        _order("tasks", thread, "cancel", {"reason": reason}, "Cancelling", as_json)


@app.command()
def restart(
    task: Annotated[str, typer.Argument(help="A task's id.")],
    start: Annotated[Start, typer.Option("--from", help="Where to start again.", show_default=False)],
    reason: Annotated[str, typer.Option(help="Why. The model reads this too.", show_default=False)],
    as_json: output.AsJson = False,
) -> None:
    """Start a task again from its spec, or from generating code."""
    _order("tasks", task, "restart", {"reason": reason, "from": start.value}, "Restarting", as_json)


@app.command()
def pause(run: RunId, reason: Reason, as_json: output.AsJson = False) -> None:
    """Pause a run: each task stops after its current step. Rollbacks still happen."""
    _order("runs", run, "pause", {"reason": reason}, "Paused", as_json)


@app.command()
def resume(run: RunId, reason: Reason, as_json: output.AsJson = False) -> None:
    """Go on with a run that a person or the breaker paused."""
    _order("runs", run, "resume", {"reason": reason}, "Resumed", as_json)


def _kind(thread: str) -> str:
    if thread.startswith("run_"):
        return "runs"
    return "tasks"


def _order(kind: str, thread: str, action: str, body: dict[str, str], verb: str, as_json: bool) -> None:
    """Send an order to one run or task. `verb` opens the line that confirms it."""
    from likewise.operations.browsing import RunView, TaskView

    _check_reason(body["reason"])
    path = f"/v1/{kind}/{segment(thread)}/{action}"
    with open_client() as client:
        reply: RunView | TaskView
        if kind == "runs":
            reply = client.submit(RunView, path, body)
            name = reply.id
        else:
            reply = client.submit(TaskView, path, body)
            name = reply.name
        if as_json:
            output.print_reply(reply)
        else:
            output.say(f"{verb} ", (name, "bold"), ".")
        if action != "pause":
            client.say_if_no_worker()


def _cancel_run(run: str, reason: str, take_back: bool, as_json: bool) -> None:
    from likewise.operations.browsing import CancelledRun

    _check_reason(reason)
    body: dict[str, object] = {"reason": reason}
    if take_back:  # an older server refuses a field that it does not know
        body["take_back"] = True
    with open_client() as client:
        reply = client.submit(CancelledRun, f"/v1/runs/{segment(run)}/cancel", body)
        if as_json:
            output.print_reply(reply)
        else:
            output.say("Cancelling ", (reply.id, "bold"), ".")
        if reply.still_live and not as_json:
            output.say(f"Done, and still live: {', '.join(task.name for task in reply.still_live)}.")
            output.say("To take their traffic back and revert them:")
            command = shlex.join(["likewise", "cancel", reply.id, "--take-back", "--reason", reason])
            output.verbatim("  $ ", (command, "bold"))
        client.say_if_no_worker()


def _retry_all(cause: str, run: str | None, reason: str, as_json: bool) -> None:
    from likewise.web.api.oncall_routes import Retried

    _check_reason(reason)
    with open_client() as client:
        reply = client.submit(Retried, "/v1/stalled/retry", {"reason": reason, "cause": cause, "run": run})
        if as_json:
            output.print_reply(reply)
        else:
            output.say(f"Retrying {counted(reply.retried, 'thread')}.")
        if reply.retried:
            client.say_if_no_worker()


def _check_reason(reason: str) -> None:
    if not reason.strip():
        raise BadInput("--reason is empty. Say why, for the audit record.")


def _show_heading(group: "StallGroup", *, first: bool) -> None:
    count = counted(group.count, "thread")
    if group.more:
        count = f"over {count}"
    facts = f"{count}, oldest {output.age(group.since)}, for {group.owner}"
    style = "bold red" if group.owner == "oncall" else "bold yellow"
    if not first:
        output.say()
    output.say((group.cause, style), "  ", (facts, "dim"))
    output.say(f"{group.summary}. {group.advice}", indent=2)


def _show_overview(client: Client, groups: list["StallGroup"], run: str | None, command: str) -> None:
    """The first few threads of each cause."""
    from likewise.operations.stall_causes import StallPage

    for place, group in enumerate(groups):
        _show_heading(group, first=place == 0)
        page = client.read(StallPage, "/v1/stalled", run=run, cause=group.cause, limit=_SHOWN)
        rows = [(_id(stall), output.one_line(stall.name or "", 30), _gist(stall.detail)) for stall in page.items]
        output.table(("", "", ""), rows, indent=2)
        if page.next:
            output.verbatim((f"  and more: {command} --cause {group.cause}", "dim"))
        output.verbatim("  $ ", (group.next_action, "bold"))


def _show_page(page: "StallPage", command: str) -> None:
    for place, group in enumerate(page.groups):
        _show_heading(group, first=place == 0)
        _show_each([stall for stall in page.items if stall.cause == group.cause])
    if page.next:
        output.verbatim(f"\nMore: {command} --after {page.next}")


def _show_each(stalls: list["Stall"]) -> None:
    for stall in stalls:
        facts = f"{_id(stall)}, {output.age(stall.since)}, for {stall.owner}"
        output.say("\n", (stall.name or "the run itself", "bold"), "  ", (facts, "dim"), indent=2)
        output.say(stall.detail.strip(), indent=4)
        output.verbatim("    $ ", (stall.next_action, "bold"))


def _gist(detail: str) -> str:
    """The first and the last line, because a traceback names its error in the last."""
    first, *rest = detail.strip().splitlines() or [""]
    if not rest:
        return output.one_line(first, 200)
    return f"{output.one_line(first, 100)} … {output.one_line(rest[-1], 100)}"


def _id(stall: "Stall") -> str:
    return stall.task or stall.run
