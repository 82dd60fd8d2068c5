"""Commands for on-call engineers."""

from enum import StrEnum
from typing import Annotated

import typer

from likewise.base.errors import BadInput
from likewise.base.text import counted
from likewise.cli import output
from likewise.cli.client import Document, open_client, segment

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
    with open_client() as client:
        limit = 1000 if as_json else _PAGE if cause or after else 1
        page = client.get("/v1/stalled", run=run, cause=cause, after=after, limit=limit)
        in_run = f" --run {run}" if run else ""
        if as_json:
            output.print_json(page)
        elif not page["groups"]:
            output.say("Nothing is stalled" + (f" by {cause}." if cause else "."))
        elif cause or after:
            _show_page(page, f"likewise stalled{in_run}" + (f" --cause {cause}" if cause else ""))
        else:
            for place, group in enumerate(page["groups"]):
                _show_heading(group, first=place == 0)
                _show_group(group, client.get("/v1/stalled", run=run, cause=group["cause"], limit=_SHOWN), in_run)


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
        _order(_path(thread, "retry"), {"reason": reason}, "Retrying", as_json)
    elif cause and not thread:
        _order("/v1/stalled/retry", {"reason": reason, "cause": cause, "run": run}, "Retrying", as_json)
    else:
        raise BadInput("Name either one task or run, or --cause with an optional --run. `likewise stalled` has both.")


@app.command()
def cancel(
    thread: Annotated[str, typer.Argument(metavar="ID", help="A task's id, or a run's.")],
    reason: Reason,
    as_json: output.AsJson = False,
) -> None:
    """Cancel a task and those that wait for it, or a whole run. Commands end, and live traffic is taken back."""
    _order(_path(thread, "cancel"), {"reason": reason}, "Cancelling", as_json)


@app.command()
def restart(
    task: Annotated[str, typer.Argument(help="A task's id.")],
    start: Annotated[Start, typer.Option("--from", help="Where to start again.", show_default=False)],
    reason: Annotated[str, typer.Option(help="Why. The model reads this too.", show_default=False)],
    as_json: output.AsJson = False,
) -> None:
    """Start a task again from its spec, or from generating code."""
    _order(f"/v1/tasks/{segment(task)}/restart", {"reason": reason, "from": start.value}, "Restarting", as_json)


@app.command()
def pause(run: RunId, reason: Reason, as_json: output.AsJson = False) -> None:
    """Pause a run: each task stops after its current step. Rollbacks still happen."""
    _order(f"/v1/runs/{segment(run)}/pause", {"reason": reason}, "Paused", as_json, needs_worker=False)


@app.command()
def resume(run: RunId, reason: Reason, as_json: output.AsJson = False) -> None:
    """Go on with a run that a person or the breaker paused."""
    _order(f"/v1/runs/{segment(run)}/resume", {"reason": reason}, "Resumed", as_json)


def _path(thread: str, action: str) -> str:
    return f"/v1/{'runs' if thread.startswith('run_') else 'tasks'}/{segment(thread)}/{action}"


def _order(path: str, body: Document, done: str, as_json: bool, *, needs_worker: bool = True) -> None:
    if not body["reason"].strip():
        raise BadInput("--reason is empty. Say why, for the audit record.")
    with open_client() as client:
        answer = client.post(path, body)
        if as_json:
            output.print_json(answer)
        elif "retried" in answer:
            output.say(f"{done} {counted(answer['retried'], 'thread')}.")
        else:
            output.say(f"{done} ", (answer.get("name") or answer["id"], "bold"), ".")
        if needs_worker and answer.get("retried") != 0:
            client.say_if_no_worker()


def _show_heading(group: Document, *, first: bool) -> None:
    count = counted(group["count"], "thread")
    facts = f"{'over ' if group['more'] else ''}{count}, oldest {output.age(group['since'])}, for {group['owner']}"
    style = "bold red" if group["owner"] == "oncall" else "bold yellow"
    output.say("" if first else "\n", (group["cause"], style), "  ", (facts, "dim"))
    output.say(f"{group['summary']}. {group['advice']}", indent=2)


def _show_group(group: Document, page: Document, in_run: str) -> None:
    items = page["items"]
    rows = [(_id(item), output.one_line(item["name"] or "", 30), _gist(item["detail"])) for item in items]
    output.table(("", "", ""), rows, indent=2)
    if page["next"]:
        output.verbatim((f"  and more: likewise stalled{in_run} --cause {group['cause']}", "dim"))
    output.verbatim("  $ ", (group["next_action"], "bold"))


def _show_page(page: Document, command: str) -> None:
    for place, group in enumerate(page["groups"]):
        _show_heading(group, first=place == 0)
        _show_each([item for item in page["items"] if item["cause"] == group["cause"]])
    if page["next"]:
        output.verbatim(f"\nMore: {command} --after {page['next']}")


def _show_each(items: list[Document]) -> None:
    for item in items:
        facts = f"{_id(item)}, {output.age(item['since'])}, for {item['owner']}"
        output.say("\n", (item["name"] or "the run itself", "bold"), "  ", (facts, "dim"), indent=2)
        output.say(item["detail"].strip(), indent=4)
        output.verbatim("    $ ", (item["next_action"], "bold"))


def _gist(detail: str) -> str:
    """A traceback has its news in the last line."""
    first, *rest = detail.strip().splitlines() or [""]
    return " … ".join(output.one_line(line, 100 if rest else 200) for line in (first, *rest[-1:]))


def _id(item: Document) -> str:
    return str(item["task"] or item["run"])
