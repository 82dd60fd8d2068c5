"""`likewise verify`: the working tree against the old code, with no database and no model."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from likewise.base.errors import Fault

app = typer.Typer()

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3, "fault": 4}


@app.command()
def verify(
    path: Annotated[Path, typer.Argument(help="The folder that holds likewise.toml, or that file.")] = Path(),
    task: Annotated[str | None, typer.Option(help="Verify only this task.")] = None,
    base: Annotated[str, typer.Option(help="The commit that holds the old code.")] = "HEAD",
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    write_cases: Annotated[
        bool, typer.Option("--write-cases", help="Append the generated cases to the cases file.")
    ] = False,
) -> None:
    """Compare the new code in the working tree with the old code, case by case.

    Exits 0 for pass, 1 for fail, 2 for a wrong call, config or cases file, 3 for inconclusive and 4 for fault.
    """
    from likewise.base.settings import load_settings
    from likewise.cli.verify_output import JsonOutput, Screen
    from likewise.compare.verdict import worst
    from likewise.verifier.working_tree import WorkingTree

    output = JsonOutput() if as_json else Screen()
    verdicts = []
    try:
        working = WorkingTree(path, base, load_settings())
        for plan in working.choose(task):
            with output.working_on(plan.name) as progress:
                findings = working.verify(plan, progress)
            written = working.write_cases(findings) if write_cases else None
            output.add(findings, written)
            verdicts.append(findings.evidence.verdict)
    except Fault as fault:
        print(f"likewise: {fault}", file=sys.stderr)
        verdicts.append("fault")
    output.finish(worst(verdicts))
    raise typer.Exit(EXIT_CODES[worst(verdicts)])
