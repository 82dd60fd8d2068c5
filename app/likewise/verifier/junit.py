"""What a JUnit report says, and what it must still say after a change."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from likewise.base.text import clean, first_few
from likewise.base.values import Value
from likewise.verifier.harness.disk import UnreadableFile

MAX_REPORT_BYTES = 64 * 2**20
# As a child element, or as the `status` that CTest and GoogleTest write.
_FAILED = {"failure", "error", "fail"}
_SKIPPED = {"skipped", "notrun", "disabled"}
# Runners report a file that could not be loaded as one failed test, which rightly vanishes once it loads.
_LOAD_FAILURE = re.compile(r"^::|::TestMain$|_FailedTest|failed to run|\[\w+ failed\]|\.(?:[cm]?[jt]sx?|py|rb|t)$")


class Report(Value):
    """Tests by `class::name`. A name may repeat."""

    passed: list[str] = []
    failed: list[str] = []
    skipped: list[str] = []


def parse_report(data: bytes) -> Report:
    try:
        parser = ElementTree.XMLParser(target=_NoDoctype())
        parser.feed(data)
        root = parser.close()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UnreadableFile(f"it is not XML ({clean(str(error))})") from None
    found: dict[str, list[str]] = {"passed": [], "failed": [], "skipped": []}
    # gotestsum reports a package that does not build as a test called TestMain, and names it only on the suite.
    for suite in root.iter("testsuite"):
        for element in suite.findall("testcase[@name='TestMain'][@classname='']"):
            element.set("classname", suite.get("name", ""))
    for element in root.iter("testcase"):
        marks = {child.tag for child in element} | {element.get("status", "")}
        if marks & _FAILED:
            outcome = "failed"
        elif marks & _SKIPPED:
            outcome = "skipped"
        else:
            outcome = "passed"
        found[outcome].append(f"{element.get('classname', '')}::{element.get('name', '')}")
    return Report(**found)


def merged(reports: Sequence[Report]) -> Report:
    return Report(
        passed=[name for report in reports for name in report.passed],
        failed=[name for report in reports for name in report.failed],
        skipped=[name for report in reports for name in report.skipped],
    )


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str, system: str) -> None:
        raise ValueError("a report may not declare a document type")


def regressions(base: Report, now: Report) -> list[str]:
    return list(_regressions(base, now))


def _regressions(base: Report, now: Report) -> Iterator[str]:
    ran = [*now.passed, *now.failed]
    if now.failed:
        yield _listed("These tests fail", now.failed)
    newly_skipped = Counter(now.skipped) - Counter(base.skipped)
    if newly_skipped:
        yield _listed("These tests are newly skipped", list(newly_skipped))
    expected = [*base.passed, *(name for name in base.failed if not _LOAD_FAILURE.search(name))]
    vanished = list(Counter(expected) - Counter(ran) - newly_skipped)
    # pytest names a module that it could not load, and gotestsum a package; once it loads, some test of it must run.
    modules = [name[2:] for name in base.failed if re.fullmatch(r"::[\w.]+", name)]
    packages = [name.removesuffix("::TestMain") for name in base.failed if name.endswith("::TestMain")]
    modules += [package.rpartition("/")[2] for package in packages]
    vanished += [module for module in modules if not any(module in name for name in [*ran, *now.skipped])]
    if vanished:
        yield _listed("These tests are on the base commit, and have vanished", vanished)
    elif not ran and not newly_skipped:
        yield "No test ran."


def _listed(what: str, names: list[str]) -> str:
    short = [name.removeprefix("::")[:200] for name in sorted(names)]
    return f"{what}: {first_few(short, 10)}."
