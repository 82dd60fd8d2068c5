"""Run the project's own checks on the new side."""

import contextlib
from collections.abc import Iterator

from likewise.base.text import shorten
from likewise.base.values import Value, digest
from likewise.compare.evidence import CheckResult
from likewise.compare.feedback import without_digits
from likewise.infra.git.tree import Tree
from likewise.infra.sandbox.interface import Finished, Workspace
from likewise.project.config import Check
from likewise.verifier.harness.disk import UnreadableFile, read_inside, recall, store
from likewise.verifier.harness.setup import prepared
from likewise.verifier.junit import MAX_REPORT_BYTES, Report, parse_report, regressions
from likewise.verifier.oracle import Oracle

MIN_CHECK_TIMEOUT_S = 900
_MAX_OUTPUT = 8000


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
            junit = check.junit.replace("{task}", name) if check.junit else None
            stale = junit is not None and not _clear(workspace, junit)
            finished = oracle.sandbox.run(oracle.launch(check.run, workspace), timeout_s=_timeout_s(oracle))
            if not junit:
                yield finished, None
                continue
            try:
                if stale:
                    raise UnreadableFile("it was there before the check, and could not be removed")
                yield finished, parse_report(read_inside(workspace.folder, junit, MAX_REPORT_BYTES))
            except UnreadableFile as why:
                yield finished, f"The JUnit report {junit} cannot be read: {why}."


def _clear(workspace: Workspace, name: str) -> bool:
    """Remove a report that is there before the check runs, since the patch may have forged it. False on failure."""
    file = workspace.folder / name
    with contextlib.suppress(OSError, RuntimeError):
        if file.parent.resolve().is_relative_to(workspace.folder.resolve()):
            file.unlink(missing_ok=True)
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
