"""Run the project's own checks on the new side."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from likewise.base.globs import escape, matching
from likewise.base.text import clean, shorten
from likewise.base.values import Value, digest
from likewise.compare.evidence import CheckResult
from likewise.compare.feedback import without_digits
from likewise.infra.git.tree import Tree
from likewise.infra.sandbox.interface import Finished
from likewise.project.config import Check
from likewise.verifier.harness.disk import UnreadableFile, read_inside, recall, store
from likewise.verifier.harness.setup import prepared
from likewise.verifier.junit import MAX_REPORT_BYTES, Report, merged, parse_report, regressions
from likewise.verifier.oracle import Oracle

MIN_CHECK_TIMEOUT_S = 900
_MAX_OUTPUT = 8000
_WILDCARD = re.compile(r"[*?]")


class _BaseReports(Value):
    reports: list[Report]  # one for each check


def run_checks(oracle: Oracle, tree: Tree) -> list[CheckResult]:
    """`tree` is the new side's view, with no cases file, so the output is safe to show to a coder."""
    checks = oracle.project.config.checks
    if not checks:
        return []
    before = [Report()] * len(checks)
    if any(check.junit for check in checks):
        before = _base_reports(oracle)
    outcomes = list(_run_all(oracle, tree, "checks"))
    return [_result(oracle, *each) for each in zip(checks, outcomes, before, strict=True)]


def _timeout_s(oracle: Oracle) -> float:
    return max(MIN_CHECK_TIMEOUT_S, oracle.project.config.verify.timeout_s)


def _run_all(oracle: Oracle, tree: Tree, purpose: str) -> Iterator[tuple[Finished, Report | str | None]]:
    """How each check ended, and its report or why there is none."""
    name = oracle.task.name
    with prepared(oracle.project, tree, oracle.sandbox, oracle.settings, purpose, task=name) as workspace:
        for check in oracle.project.config.checks:
            stale = check.junit is not None and not _clear(workspace.folder, check.junit, name)
            finished = oracle.sandbox.run(oracle.launch(check.run, workspace), timeout_s=_timeout_s(oracle))
            if not check.junit:
                yield finished, None
                continue
            try:
                if stale:
                    raise UnreadableFile("it was there before the check, and could not be removed")
                yield finished, _read_reports(workspace.folder, check.junit, name)
            except UnreadableFile as why:
                yield finished, f"The JUnit report {check.junit.replace('{task}', name)} cannot be read: {why}."


def _report_files(folder: Path, junit: str, task: str) -> list[str]:
    """The file that `junit` names, or those that it matches. The search follows no link."""
    if not _WILDCARD.search(junit):
        return [junit.replace("{task}", task)]
    paths = (os.path.relpath(Path(parent, name), folder) for parent, _, names in os.walk(folder) for name in names)
    return matching(["/" + junit.replace("{task}", escape(task))], paths)


def _read_reports(folder: Path, junit: str, task: str) -> Report:
    names = _report_files(folder, junit, task)
    if not names:
        raise UnreadableFile("no file matches it")
    reports = []
    for name in names:
        try:
            reports.append(parse_report(read_inside(folder, name, MAX_REPORT_BYTES)))
        except UnreadableFile as why:
            if _WILDCARD.search(junit):
                raise UnreadableFile(f"it matches {clean(name)}, and {why}") from None
            raise
    return merged(reports)


def _clear(folder: Path, junit: str, task: str) -> bool:
    """Remove reports that are there before the check runs, since the patch may have forged them. False on failure."""
    with contextlib.suppress(OSError, RuntimeError):
        for name in _report_files(folder, junit, task):
            if not (folder / name).parent.resolve().is_relative_to(folder.resolve()):
                return False
            (folder / name).unlink(missing_ok=True)
        return True
    return False


def _base_reports(oracle: Oracle) -> list[Report]:
    key = digest(oracle.surroundings, oracle.project.config.checks, oracle.project.hidden)
    path = oracle.settings.cache / "baselines" / f"{key}.checks.json"
    if found := recall(path, _BaseReports):
        return found.reports
    outcomes = list(_run_all(oracle, oracle.base.without_matching(oracle.project.hidden), "base-checks"))
    reports = [report if isinstance(report, Report) else Report() for _, report in outcomes]
    # A run that was cut short is not cached: it would record that the base has no tests.
    if all(finished.exit_code is not None and 0 <= finished.exit_code < 128 for finished, _ in outcomes):
        store(path, _BaseReports(reports=reports).model_dump_json().encode())
    return reports


def _result(oracle: Oracle, check: Check, outcome: tuple[Finished, Report | str | None], base: Report) -> CheckResult:
    finished, report = outcome
    problems = []
    if isinstance(report, Report):
        problems = regressions(base, report)
    elif report:
        problems = [report]
    if finished.exit_code is None:
        problems.append(f"It was killed after {_timeout_s(oracle):g} s, or for its output.")
    elif finished.exit_code:
        problems.append(f"It exited with code {finished.exit_code}.")
    if not problems:
        return CheckResult(run=check.run, passed=True, output=shorten(finished.output.strip(), _MAX_OUTPUT // 8))
    output = "\n".join([shorten(finished.output.strip(), _MAX_OUTPUT), *problems]).strip()
    return CheckResult(
        run=check.run, passed=False, output=output, signature=digest(problems, without_digits(output))[:16]
    )
