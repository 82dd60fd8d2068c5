"""`likewise verify`: the working tree against the old code, with no database and no model."""

import sys
import time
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
    junit: Annotated[Path | None, typer.Option(help="Also write the result to this file, as JUnit XML.")] = None,
) -> None:
    """Compare the new code in the working tree with the old code, case by case.

    Exits 0 for pass, 1 for fail, 2 for a wrong call, config or cases file, 3 for inconclusive and 4 for fault.
    """
    from likewise.base.settings import load_settings
    from likewise.cli.junit_report import JunitReport
    from likewise.cli.verify_output import JsonOutput, Screen
    from likewise.compare.verdict import worst
    from likewise.verifier.retirement.retired_tree import RetiredTree, is_retired
    from likewise.verifier.snapshot import take_snapshot
    from likewise.verifier.working_tree import WorkingTree

    output = JsonOutput() if as_json else Screen()
    verdicts = []
    report = JunitReport()
    try:
        settings = load_settings()
        working: WorkingTree | RetiredTree
        if is_retired(path):
            working = RetiredTree(take_snapshot(path, "HEAD", settings), settings)
        else:
            working = WorkingTree(path, base, settings)
        for plan in working.choose(task):
            began = time.monotonic()
            with output.working_on(plan.name) as progress:
                findings = working.verify(plan, progress)
            written = working.write_cases(findings) if write_cases else None
            output.add(findings, written)
            report.add(plan.name, findings.evidence, time.monotonic() - began)
            verdicts.append(findings.evidence.verdict)
    except BaseException as error:  # an interrupted report must not look complete
        report.add_error(error)
        if not isinstance(error, Fault):
            raise
        print(f"likewise: {error}", file=sys.stderr)
        verdicts.append("fault")
    finally:
        if junit:
            report.write(junit)
    output.finish(worst(verdicts))
    raise typer.Exit(EXIT_CODES[worst(verdicts)])
