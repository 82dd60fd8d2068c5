"""`likewise run`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.base.errors import BadInput
from likewise.base.text import first_few
from likewise.cli import output
from likewise.cli.client import local_account

if TYPE_CHECKING:
    from likewise.access.people import Caller
    from likewise.base.settings import Settings
    from likewise.infra.app_context import AppContext
    from likewise.runs.starting import StartRequest

app = typer.Typer()


@app.command()
def run(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="The folder that holds likewise.toml, or a config file.")] = Path(),
    ref: Annotated[str, typer.Option(help="The commit to start from.")] = "HEAD",
    builds_on: Annotated[
        str | None, typer.Option(metavar="RUN", help="Reuse this run's answers, and its tasks that are unchanged.")
    ] = None,
    again: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Replace this run with one from its branch's new head. Redoes what is stale."),
    ] = None,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only print a rough range for the cost.")] = False,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="How many tasks to work on at once.")] = 4,
    as_json: output.AsJson = False,
) -> None:
    """Start a run and work on it. Exits 0 when it is done, 5 when only reviews remain, and 1 otherwise."""
    from likewise import wiring
    from likewise.base.logs import configure_logging
    from likewise.base.settings import load_settings
    from likewise.cli.run_output import print_estimate, report_ending
    from likewise.operations.going_again import give_way, request_again
    from likewise.runs.starting import StartRequest, prepare, start_run

    settings = load_settings()
    configure_logging(settings)
    if again:
        if builds_on or path != Path():
            raise BadInput("--again takes the repository and the config from its run. Leave out PATH and --builds-on.")
        with wiring.connect(settings) as ctx:
            request = request_again(ctx, again)
        source = context.get_parameter_source("ref")
        if source and source.name == "COMMANDLINE":
            request = request.model_copy(update={"ref": ref})
    else:
        repo, config = _locate_config(path)
        request = StartRequest(repo=str(repo), ref=ref, config=config, builds_on=builds_on)
        if ref == "HEAD":
            _warn_of_uncommitted(repo, config)
    if estimate:
        print_estimate(settings, prepare(settings, request), as_json)
        return
    with wiring.connect(settings) as ctx:
        caller = _caller(ctx)
        started = start_run(ctx, _on_behalf_of(caller, request), local_account(), any_repo=True)
        _introduce(settings, started.id, started.project.config.goal, as_json)
        if again and (said := give_way(ctx, again, started.id, caller.name)):
            output.say(said, err=as_json)
        interrupted = _work(ctx, started.id, concurrency, as_json)
        raise typer.Exit(report_ending(ctx, started.id, caller, interrupted=interrupted, as_json=as_json))


def _locate_config(path: Path) -> tuple[Path, str]:
    """The repository, and the config's path in it."""
    from likewise.infra.git.clones import locate
    from likewise.project.config import CONFIG_NAME

    if not path.exists() and ":/" in str(path):  # not repeated, as a URL may hold a token
        raise BadInput("`likewise run` takes a folder. Clone the repository, or send its URL to POST /v1/runs.")
    if not path.exists():
        raise BadInput(f"There is no {path}. Name the folder that holds {CONFIG_NAME}, or that file.")
    if path.is_dir():
        path = path / CONFIG_NAME
    repo, folder = locate(path.parent)
    if not folder:
        return repo, path.name
    return repo, f"{folder}/{path.name}"


def _warn_of_uncommitted(repo: Path, config: str) -> None:
    from likewise.infra.git.clones import uncommitted

    changed = uncommitted((repo / config).parent)
    if changed:
        shown = first_few(changed)
        output.say(("A run starts from HEAD, so uncommitted changes are left out: ", "yellow"), shown, err=True)


def _caller(ctx: "AppContext") -> "Caller":
    """Who the commands that follow this run will act as."""
    from likewise.access.people import ROLES, Caller, Unauthenticated
    from likewise.access.tokens import authenticate

    if token := ctx.settings.token:
        with suppress(Unauthenticated):  # it may be for another server
            return authenticate(ctx, token.get_secret_value().strip())
    return Caller(name=local_account(), roles=list(ROLES))


def _on_behalf_of(caller: "Caller", request: "StartRequest") -> "StartRequest":
    """Record the token's holder on the run too, so that they cannot approve it under that name."""
    if caller.name == local_account():
        return request
    return request.model_copy(update={"on_behalf_of": caller.name})


def _introduce(settings: "Settings", run_id: str, goal: str, err: bool) -> None:
    output.say((run_id, "bold"), "  ", output.one_line(goal), err=err)
    if settings.replay:
        output.say((f"The model's replies are replayed from {settings.replay}. No model is called.", "yellow"), err=err)
    if settings.url and not settings.database_url:
        output.say(
            (f"This run is in the embedded database of {settings.home}, whatever LIKEWISE_URL says.", "dim"), err=err
        )


def _work(ctx: "AppContext", run_id: str, concurrency: int, err: bool) -> bool:
    """Work until nothing in the run will move without a person. True if a signal ended it first."""
    from likewise import wiring
    from likewise.cli.run_output import ProgressDisplay

    signals: list[int] = []

    def stop(number: int, _: object) -> None:
        if signals:
            raise KeyboardInterrupt
        signals.append(number)

    earlier_handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    progress = ProgressDisplay(ctx, run_id, err=err)
    try:
        with suppress(KeyboardInterrupt), wiring.running_worker(ctx, concurrency) as worker:
            progress.follow(until=lambda: bool(signals) or worker.is_idle(run_id))
            if signals:
                output.say("\nStopping once the running steps end. Press Ctrl-C again to stop at once.", err=True)
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
    progress.catch_up()
    return bool(signals)
