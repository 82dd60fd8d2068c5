"""Commands for getting started: `likewise demo` and `init`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.base.errors import BadInput
from likewise.cli import output
from likewise.cli.commands import cases_commands

if TYPE_CHECKING:
    from likewise.project.starters.starter import Starter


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


class LanguageName(StrEnum):
    python = "python"
    javascript = "javascript"
    perl = "perl"
    sql = "sql"


@app.command()
def init(
    path: Annotated[Path, typer.Argument(help="The folder to write into.")] = Path(),
    source: Annotated[
        str | None, typer.Option(metavar="FILE", help="The old code. Default: the largest source file, or a sample.")
    ] = None,
    old: Annotated[LanguageName | None, typer.Option(help="The old code's language. Default: detected.")] = None,
    new: Annotated[
        LanguageName | None, typer.Option(help="The new code's language. Default: python, or sql for sql.")
    ] = None,
) -> None:
    """Write a config, a cases file and two working harnesses. No file is overwritten."""
    from likewise.project.config import CONFIG_NAME
    from likewise.project.starters.detection import choose_starter

    if (path / CONFIG_NAME).exists():
        raise BadInput(f"{path / CONFIG_NAME} is already there, so nothing was written. Edit it, or remove it first.")
    try:
        starter = choose_starter(path, source, old, new)
        # The config comes last, so that an attempt that failed halfway can be repeated.
        files = sorted(starter.files().items(), key=lambda file: (file[0] == CONFIG_NAME, file[0]))
        written = {name: _create(path / name, text) for name, text in files}
    except OSError as error:
        raise BadInput(
            f"Cannot use {error.filename}: {error.strerror}. Correct that, or give another folder."
        ) from None
    for name, is_new in written.items():
        if is_new:
            typer.echo(f"wrote  {name}")
        else:
            typer.echo(f"kept   {name} (it was already there; check that it fits)")
    typer.echo("\n" + _next_steps(starter, path))


def _create(path: Path, text: str) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True


def _next_steps(starter: "Starter", folder: Path) -> str:
    from likewise.project.starters.starter import CASES, SCHEMA

    in_git = any((each / ".git").exists() for each in (folder.resolve(), *folder.resolve().parents))
    commit = 'git add -A && git commit -m "Set up Likewise"'
    if not in_git:
        commit = f"git init && {commit}"
    if starter.own_source:
        opening = f"The old code is {starter.source} ({starter.old.title}); --source chooses another file."
        steps = []
        if starter.old.name == "sql":
            steps.append(f"Declare the tables that the query reads in {SCHEMA}.")
        steps += [
            f"Put real inputs in {CASES}. The one there is a guess. The old code supplies the answers.",
            f"Commit: {commit}",
            f"Write {starter.port} and check it with `likewise verify`, or let a model write it: `likewise run`.",
        ]
    else:
        opening = f"No old code was found, so {starter.source} and {starter.port} are a sample and its port."
        steps = [
            f"Commit: {commit}",
            f"Run `likewise verify`. Then change a number in {starter.port}, and run it again.",
            "For your own code, change `source` in likewise.toml, CODE in both harnesses, and the cases.",
        ]
    where = "" if folder.resolve() == Path.cwd() else f", in {folder}"
    numbered = [f"  {number}. {step}" for number, step in enumerate(steps, 1)]
    return "\n".join([opening, f"Next{where}:", *numbered, "`likewise doctor` says whether anything is missing."])
