"""Commands for getting started: `likewise demo` and `init`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from likewise.cli import output
from likewise.cli.commands import cases_commands
from likewise.cli.commands.verify_command import EXIT_CODES

app = typer.Typer()
app.add_typer(cases_commands.app, name="cases")

_INTERRUPTED = 130


@app.command()
def demo(
    review: Annotated[bool, typer.Option("--review", help="Be approver and on-call yourself, in the browser.")] = False,
) -> None:
    """Play a whole migration on the bundled example. It needs no API key, and works in a scratch folder."""
    from likewise.cli.story.acts import play

    try:
        play(review=review)
    except KeyboardInterrupt:
        output.say("\nStopped, along with every process that the demo started.", err=True)
        raise typer.Exit(_INTERRUPTED) from None


class Kind(StrEnum):
    call = "call"
    command = "command"
    http = "http"
    sql = "sql"
    page = "page"


@app.command()
def init(
    path: Annotated[Path, typer.Argument(help="The folder to write into.")] = Path(),
    source: Annotated[
        str | None, typer.Option(metavar="FILE", help="The old code, as FILE or FILE:FUNCTION. Default: detected.")
    ] = None,
    old: Annotated[
        str | None, typer.Option(help="The old code's language, its file, or with --kind the command that starts it.")
    ] = None,
    new: Annotated[
        str | None, typer.Option(help="The same for the new code. Default: python, or sql for sql, in port/.")
    ] = None,
    kind: Annotated[Kind | None, typer.Option(help="How the old code is run. Default: detected.")] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Let a model propose the config and first cases.")] = False,
) -> None:
    """Find the old code, run it, and write a config and first cases. No file is overwritten.

    Exits 2 if you must choose among several candidates, and 4 if the old code gave no answer.
    """
    from likewise.base.settings import load_settings
    from likewise.cli import init_screen
    from likewise.onboarding.initializing import InitOptions, initialize

    options = InitOptions(path, source, old, new, kind.value if kind else None, draft)
    done = initialize(options, load_settings(), output.say, partial(init_screen.ask, options))
    init_screen.show(done, path)
    if done.outcome.problem:
        raise typer.Exit(EXIT_CODES["fault"])
