"""`likewise cases import` and `likewise cases record`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likewise.cli import output

if TYPE_CHECKING:
    from likewise.onboarding.cases.intake import Added

app = typer.Typer(help="Add cases from traffic, tables or a test suite.", no_args_is_help=True)

Task = Annotated[str | None, typer.Option(help="The task that the cases are for, if there are several.")]
Limit = Annotated[int, typer.Option(min=1, max=1_000_000, help="Of more inputs, keep a varied sample of this many.")]
NoMask = Annotated[bool, typer.Option("--no-mask", help="Keep credentials and personal data as they are.")]


class DecimalMark(StrEnum):
    point = "."
    comma = ","


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="A HAR file, an access log, CSV or a JSON array. It may be gzipped.")],
    task: Task = None,
    limit: Limit = 1000,
    no_mask: NoMask = False,
    host: Annotated[str | None, typer.Option(help="HAR: take the requests to this host.")] = None,
    decimal: Annotated[DecimalMark | None, typer.Option(help="CSV: the mark before fractions, if in doubt.")] = None,
) -> None:
    """Append a file's requests, rows or items to the cases."""
    from likewise.onboarding.cases.importing import Reading, import_cases
    from likewise.onboarding.local_project import local_project

    project = local_project(Path())
    _show(import_cases(project, project.task(task), file, Reading(host, decimal), limit, _key(no_mask)))


@app.command(context_settings={"allow_interspersed_args": False})
def record(
    command: Annotated[list[str], typer.Argument(help="After `--`, such as: pytest tests/, or: npm test")],
    task: Task = None,
    limit: Limit = 1000,
    no_mask: NoMask = False,
) -> None:
    """Run a Python or JavaScript test suite or script, and append the calls that it makes to the old code."""
    from likewise.onboarding.cases.recording import record_cases
    from likewise.onboarding.local_project import local_project

    project = local_project(Path())
    tasks = project.tasks if task is None else [project.task(task)]
    for added in record_cases(project, tasks, command, limit, _key(no_mask)):
        _show(added)


def _key(no_mask: bool) -> bytes | None:
    from likewise.base.settings import load_settings
    from likewise.onboarding.cases.intake import masking_key

    if no_mask:
        return None
    return masking_key(load_settings())


def _show(added: "Added") -> None:
    from likewise.base.text import counted, first_few

    output.say(f"Added {counted(added.count, 'case')} to {added.file}, which now has {added.total:,}.")
    for note in added.tally.notes:
        output.say(note)
    if added.masked:
        names = first_few([name for name, _ in added.masked.most_common()], 12)
        output.say(f"Masked {counted(added.masked.total(), 'value')}: {names}. --no-mask keeps them.")
        output.say("Masking goes by names and forms, and can miss some. Read the cases before you commit them.")
    if added.tally.left_out:
        output.say("Left out:")
    for reason, count in added.tally.left_out.most_common():
        place = added.tally.first_place[reason]
        output.say(f"{count:,} {reason}", f" (first: {place})" if place else "", indent=2)
