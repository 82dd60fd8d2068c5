"""The result of `likewise verify` as JUnit XML, for a CI system to show. Each task is one test."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from likewise.base.errors import BadInput
from likewise.base.text import shorten
from likewise.compare.evidence import Evidence

# An inconclusive task must not show as skipped, which most systems count as green.
_ELEMENTS = {"fail": "failure", "inconclusive": "failure", "fault": "error"}
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MOST_MISMATCHES = 20
_LONGEST_VALUE = 1000


class JunitReport:
    def __init__(self) -> None:
        self._suite = Element("testsuite", name="likewise")

    def add(self, task: str, evidence: Evidence, seconds: float) -> None:
        test = SubElement(self._suite, "testcase", classname="likewise", name=_text(task), time=f"{seconds:.3f}")
        if evidence.verdict in _ELEMENTS:
            message = _text(" ".join(evidence.reasons))
            problem = SubElement(test, _ELEMENTS[evidence.verdict], type=evidence.verdict, message=message)
            problem.text = _text(_details(evidence))
        counts = ", ".join(f"{kind} {count}" for kind, count in evidence.counts if count)
        SubElement(test, "system-out").text = _text("\n".join([f"Cases: {counts or 'none'}", *evidence.warnings]))

    def add_error(self, error: BaseException) -> None:
        """What kept the remaining tasks from being verified."""
        self.add("likewise verify", Evidence(verdict="fault", reasons=[str(error) or type(error).__name__]), 0)

    def write(self, file: Path) -> None:
        for attribute, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
            self._suite.set(attribute, str(len(self._suite.findall(path))))
        root = Element("testsuites", self._suite.attrib)
        root.append(self._suite)
        indent(root)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")
        except OSError as error:
            raise BadInput(f"The report cannot be written to {file}: {error.strerror}. Name another file.") from None


def _details(evidence: Evidence) -> str:
    parts = []
    for each in evidence.mismatches[:_MOST_MISMATCHES]:
        values = {"input": each.input, "old": each.old or "(absent)", "new": each.new or "(absent)"}
        lines = [f"  {label:<6}{shorten(value, _LONGEST_VALUE)}" for label, value in values.items()]
        parts.append("\n".join([f"{each.id}, at {each.path or 'the whole answer'}", *lines]))
    parts += [check.output for check in evidence.checks if not check.passed]
    return "\n\n".join(filter(None, [*parts, evidence.log]))


def _text(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text)
