"""`likewise retire`: delete the old code, and keep its answers as a regression suite."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from likewise.base.text import counted, first_few
from likewise.cli.commands.verify_command import EXIT_CODES
from likewise.cli.output import safe

if TYPE_CHECKING:
    from likewise.compare.evidence import Verdict
    from likewise.verifier.retirement.retiring import Retired

app = typer.Typer()

_MOST_REFERENCES = 50


@app.command()
def retire(
    path: Annotated[Path, typer.Argument(help="The folder that holds likewise.toml, or that file.")] = Path(),
    base: Annotated[str, typer.Option(help="The commit that holds the old code.")] = "HEAD",
) -> None:
    """Freeze the old code's answers in the repository and delete its source, for you to commit.

    Changes nothing unless every task passes `likewise verify`, and then exits as that would.
    """
    from likewise.base.errors import BadInput
    from likewise.base.settings import load_settings
    from likewise.cli.verify_output import Screen
    from likewise.compare.verdict import worst
    from likewise.verifier.retirement.retired_tree import is_retired
    from likewise.verifier.retirement.retiring import Retirement
    from likewise.verifier.working_tree import WorkingTree

    settings, screen = load_settings(), Screen()
    if is_retired(path):
        raise BadInput("The old code is retired already. `likewise verify` uses its frozen answers.")
    working = WorkingTree(path, base, settings)
    retirement = Retirement(working, settings)
    verdicts: list[Verdict] = []
    for task in retirement.tasks:
        with screen.working_on(task.name) as progress:
            findings = working.verify(task, progress)
            verdicts.append(findings.evidence.verdict)
            if worst(verdicts) == "pass":
                retirement.freeze(findings)
        screen.add(findings, None)
    screen.finish(worst(verdicts))
    if worst(verdicts) != "pass":
        _refuse(worst(verdicts), "The old code can go only once every task passes.")
    afterwards = retirement.afterwards()
    for task in afterwards.choose(None):
        findings = afterwards.verify(task)
        if findings.evidence.verdict != "pass":
            screen.add(findings, None)
            cure = "Remove what still needs it from the new code, its harness, `setup` and `checks`."
            _refuse(findings.evidence.verdict, f"Task `{task.name}` passes only while the old code is there. {cure}")
    print("\n".join(map(safe, _summary(retirement.carry_out()))))


def _refuse(verdict: "Verdict", why: str) -> NoReturn:
    print(f"likewise: Nothing was changed. {safe(why)}", file=sys.stderr)
    raise typer.Exit(EXIT_CODES[verdict])


def _summary(retired: "Retired") -> list[str]:
    lines = ["", *(f"Froze {counted(count, 'answer')} in {path}" for path, count in retired.answers.items())]
    if retired.deleted:
        lines.append(f"Deleted {counted(len(retired.deleted), 'file')}: {first_few(retired.deleted, 20)}")
    else:
        lines.append("No file was deleted: the old code was rewritten in place, or is gone already.")
    if retired.references:
        lines += ["", "These lines still refer to the old code. Change or delete them before you commit:"]
        lines += [f"  {each.path}:{each.line}  {each.text}" for each in retired.references[:_MOST_REFERENCES]]
        if further := retired.references[_MOST_REFERENCES:]:
            lines.append(f"  Further lines are in {first_few(sorted({each.path for each in further}), 1000)}.")
    return [*lines, "", "Review the change and commit it. `likewise verify` now uses the frozen answers."]
