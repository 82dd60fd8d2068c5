"""`likewise doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from likewise.cli import output
from likewise.cli.output import AsJson

app = typer.Typer()

_STYLES = {"ok": "green", "note": "yellow", "problem": "red"}


@app.command()
def doctor(
    path: Annotated[Path, typer.Argument(help="The folder that holds likewise.toml, or that file.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Check git, config, repository, sandbox, old code, database and model, and say how to get what is missing.

    It pushes a trial branch and deletes it, runs `setup` and one case, and sends each model two short requests.
    Exits 1 if there is a problem.
    """
    from likewise.cli.checkups import check_all

    checkups = check_all(path)
    healthy = all(checkup.state != "problem" for checkup in checkups)
    if as_json:
        output.print_json({"ok": healthy, "checks": [checkup._asdict() for checkup in checkups]})
    else:
        output.table(("", "", ""), [(name, (state, _STYLES[state]), detail) for name, state, detail in checkups])
    if not healthy:
        raise typer.Exit(1)
