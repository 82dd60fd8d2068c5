"""What `likewise verify` prints, for a person or as JSON."""

import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal

from rich.console import Console
from rich.text import Text

from likewise.base.json_text import Json, dump_json, parse_json
from likewise.base.text import counted, shorten
from likewise.compare.evidence import (
    ChangeEffect,
    Counterexample,
    Evidence,
    Mismatch,
    MismatchGroup,
    Mutant,
    Search,
    Strength,
    Verdict,
    Waiver,
)
from likewise.compare.wording import alters, pinned_values
from likewise.verifier.oracle import Progress, silent
from likewise.verifier.working_tree import Findings

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "fault": "magenta"}
_KIND_NAMES = {"both_error": "same error", "mismatch": "different"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MAX_GROUPS = 8
_MAX_SURVIVORS = 20
_MAX_LOG_LINES = 20
_LONGEST_VALUE = 300
_PROGRESS_EVERY_S = 30
_WEAK_SHARE = 0.7  # of mutants killed


class JsonOutput:
    def __init__(self) -> None:
        self._tasks: list[Json] = []

    @contextmanager
    def working_on(self, name: str) -> Iterator[Progress]:
        yield silent

    def add(self, findings: Findings, written: int | None) -> None:
        evidence, strength = findings.evidence, findings.strength or Strength()
        search = evidence.search or Search()
        whole_inputs = {each.id: each.input for each in evidence.found}
        whole_inputs |= {case.id: case.input for case in strength.generated}
        self._tasks.append(
            {
                "name": findings.task.name,
                "verdict": evidence.verdict,
                "cases": {kind: Decimal(count) for kind, count in evidence.counts},
                "mutants": {"total": Decimal(len(strength.mutants)), "killed": Decimal(strength.killed)},
                "mismatches": [_as_json(mismatch, whole_inputs) for mismatch in evidence.mismatches],
                "survivors": [_mutant_as_json(each) for each in strength.survivors],
                "search": {"tried": Decimal(search.tried), "complete": search.complete},
                "unusual": [_unusual_as_json(each) for each in evidence.unusual],
                "unexercised": [_mutant_as_json(each) for each in evidence.unexercised],
                "changes": [_change_as_json(each) for each in evidence.changes],
                "reasons": [*evidence.reasons],
                "warnings": [*evidence.warnings],
            }
        )
        for log in filter(None, [evidence.log, *(check.output for check in evidence.checks if not check.passed)]):
            print(_plain(log), file=sys.stderr)

    def finish(self, verdict: Verdict) -> None:
        sys.stdout.buffer.write(dump_json({"verdict": verdict, "tasks": self._tasks}).encode() + b"\n")


def _mutant_as_json(mutant: Mutant) -> Json:
    place: dict[str, Json] = {"path": mutant.path, "line": Decimal(mutant.line), "column": Decimal(mutant.column)}
    return {**place, "before": mutant.before, "after": mutant.after}


def _change_as_json(change: ChangeEffect) -> Json:
    examples: list[Json] = [
        {"id": each.id, "input": parse_json(each.input), "before": parse_json(each.old), "after": parse_json(each.new)}
        for each in change.examples
    ]
    return {"name": change.name, "why": change.why, "altered": Decimal(change.altered), "examples": examples}


def _unusual_as_json(unusual: Counterexample) -> Json:
    answers = {"old": parse_json(unusual.old), "new": parse_json(unusual.new)}
    return {"input": parse_json(unusual.input), **answers, "why": unusual.why}


def _as_json(mismatch: Mismatch, whole_inputs: dict[str, str]) -> Json:
    found: dict[str, Json] = {"id": mismatch.id, "path": mismatch.path}
    found["input"] = parse_json(whole_inputs.get(mismatch.id, mismatch.input))
    for side, text in (("old", mismatch.old), ("new", mismatch.new)):
        if text is None:
            found[side] = None
            found["absent"] = side
        else:
            found[side] = parse_json(text)
    return found


def _plain(text: str) -> str:
    """Escape control characters, so that text from a harness or a file cannot control the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _progress_line(name: str, stage: str, done: int, total: int) -> str:
    return f"Verifying {name}. {stage}: {done:,} of {total:,}"


class _ProgressLog:
    """For a log, such as CI's: a line on stderr from time to time, and none if the work is quick."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._last = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self._last >= _PROGRESS_EVERY_S:
            self._last = time.monotonic()
            print(_progress_line(self._name, stage, done, total), file=sys.stderr, flush=True)


class Screen:
    def __init__(self) -> None:
        self._console = Console(highlight=False)
        self._verdicts = Counter[Verdict]()

    @contextmanager
    def working_on(self, name: str) -> Iterator[Progress]:
        if not self._console.is_terminal:
            yield _ProgressLog(name)
            return
        with self._console.status(Text(f"Verifying {name}")) as status:
            yield lambda stage, done, total: status.update(Text(_progress_line(name, stage, done, total)))

    def add(self, findings: Findings, written: int | None) -> None:
        evidence = findings.evidence
        if self._verdicts:
            self._console.print()
        self._verdicts[evidence.verdict] += 1
        colour = _COLOURS[evidence.verdict]
        self._line(0, (evidence.verdict.upper(), f"bold {colour}"), "  ", (findings.task.name, "bold"))
        for reason in evidence.reasons:
            self._line(2, (reason, colour), prose=True)
        self._counts(evidence)
        if findings.frozen:
            self._field("Old code", f"retired: only its frozen answers in {findings.task.cases} were compared")
        else:
            self._strength(findings)
            self._search(evidence)
        self._added(findings, written)
        self._checks(evidence)
        self._changes(evidence.changes)
        if evidence.counts.waived:
            self._waivers(findings.waivers)
        self._groups(evidence.groups, ("old", "new"), "differ")
        self._groups(evidence.unstable, ("first", "then"), "change between runs of the old code")
        self._unusual(evidence.unusual)
        if findings.strength:
            self._mutants("No case notices these changes to the old code", findings.strength.survivors)
        self._mutants("No input notices these changes to the new code", evidence.unexercised)
        self._claims(findings)
        if evidence.log:
            self._heading("Log")
            self._log(evidence.log)
        if evidence.warnings:
            self._console.print()
        for warning in evidence.warnings:
            self._line(2, ("Warning: ", "bold yellow"), warning, prose=True)

    def finish(self, verdict: Verdict) -> None:
        if self._verdicts.total() > 1:
            tally = ", ".join(f"{count:,} {each}" for each, count in self._verdicts.most_common())
            self._console.print()
            self._line(
                0, (verdict.upper(), f"bold {_COLOURS[verdict]}"), f"  {self._verdicts.total():,} tasks: {tally}"
            )

    def _line(self, indent: int, *parts: str | tuple[str, str], prose: bool = False) -> None:
        text = Text()
        for part in parts:
            if isinstance(part, str):
                text.append(_plain(part))
            else:
                text.append(_plain(part[0]), part[1])
        # Only prose on a terminal is wrapped. Other lines stay whole, for copying and for grep.
        lines = [text]
        if prose and self._console.is_terminal:
            lines = list(text.wrap(self._console, self._console.width - indent))
        for line in lines:
            line.rstrip()
            self._console.print(Text(" " * indent) + line, soft_wrap=True)

    def _field(self, label: str, *parts: str | tuple[str, str]) -> None:
        self._line(2, (f"{label:<9}", "dim"), *parts)

    def _heading(self, title: str) -> None:
        self._console.print()
        self._line(2, (title, "bold"))

    def _log(self, text: str) -> None:
        lines = text.strip().split("\n")
        if len(lines) > _MAX_LOG_LINES + 1:
            lines[5 : 5 - _MAX_LOG_LINES] = [f"[{len(lines) - _MAX_LOG_LINES} lines left out]"]
        for line in lines:
            self._line(4, (shorten(line, 400), "dim"))

    def _counts(self, evidence: Evidence) -> None:
        kinds = [(kind, count) for kind, count in evidence.counts if count and kind != "total"]
        if kinds:
            listed = ", ".join(f"{count:,} {_KIND_NAMES.get(kind, kind)}" for kind, count in kinds)
            self._field("Cases", f"{evidence.counts.total:,}: {listed}")

    def _strength(self, findings: Findings) -> None:
        strength = findings.strength
        if strength is None or not strength.mutants:
            if findings.evidence.verdict == "pass":
                self._field("Mutants", ("none, so the strength of these cases is not measured", "yellow"))
            return
        killed = f"{strength.killed:,} of {len(strength.mutants):,} killed"
        if strength.discarded:
            killed += f", {strength.discarded:,} more did not run"
        if strength.timed_out:
            killed += "; the time limit ended the measuring early"
        if findings.evidence.verdict == "pass" and strength.killed < _WEAK_SHARE * len(strength.mutants):
            self._field("Mutants", killed, (", so this pass is weak: the cases miss much of the old code", "yellow"))
        else:
            self._field("Mutants", killed)

    def _search(self, evidence: Evidence) -> None:
        search = evidence.search
        if search is None or not search.tried:
            if evidence.verdict == "pass":
                self._field("Search", ("no made-up input was tried, so only the cases were compared", "yellow"))
            return
        parts = []
        if evidence.found:
            parts.append(f"{sum(each.count for each in evidence.found):,} different")
        if evidence.unusual:
            parts.append(f"{sum(each.count for each in evidence.unusual):,} unusual and different")
        outcome = ", ".join(parts) or "no difference found"
        if not search.complete:
            outcome += "; not complete"
        self._field("Search", f"{counted(search.tried, 'made-up input')}: {outcome}")

    def _added(self, findings: Findings, written: int | None) -> None:
        generated = findings.strength.generated if findings.strength else []
        if written:
            self._field("Added", f"{counted(written, 'case')} to {findings.task.cases}; commit the file to keep them")
        elif generated and written is None:
            self._field("Added", f"{counted(len(generated), 'case')} to kill survivors; --write-cases keeps them")

    def _checks(self, evidence: Evidence) -> None:
        for check in evidence.checks:
            if check.passed:
                self._field("Check", ("passed", "green"), f"  {check.run}")
            else:
                self._field("Check", ("failed", "red"), f"  {check.run}")
                self._log(check.output)

    def _changes(self, changes: list[ChangeEffect]) -> None:
        for change in changes:
            self._heading(f"The intended change {change.name} {alters(change)}")
            self._line(4, (change.why, "dim"), prose=True)
            for example in change.examples[:3]:
                self._line(4, (example.id, "cyan"))
                for label, text in (("input", example.input), ("before", example.old), ("after", example.new)):
                    self._line(6, (f"{label:<7}", "dim"), shorten(text, _LONGEST_VALUE))

    def _waivers(self, waivers: list[Waiver]) -> None:
        for waiver in waivers:
            self._heading(f"Waived by {waiver.by}: {waiver.reason}")
            lines = [pinned_values(pin) for pin in waiver.pins] or [f"{case}: any value" for case in waiver.cases]
            self._log("\n".join(lines))

    def _groups(self, groups: list[MismatchGroup], sides: tuple[str, str], verb: str) -> None:
        examples_shown = 3 if len(groups) <= 2 else 1
        for group in groups[:_MAX_GROUPS]:
            self._heading(f"{group.path or 'The whole answer'}: {counted(group.count, 'case')}")
            for example in group.examples[:examples_shown]:
                place = f"  at {example.path}" if example.path != group.path else ""
                self._line(4, (example.id, "cyan"), place)
                self._input(example.input, example.change)
                for side, value, colour in zip(sides, (example.old, example.new), ("green", "red"), strict=True):
                    shown = (shorten(value, 300), colour) if value else "(absent)"
                    self._line(6, (f"{side:<6}", "dim"), shown)
        if len(groups) > _MAX_GROUPS:
            self._line(2, (f"Further paths {verb} too.", "dim"))

    def _input(self, text: str, change: str) -> None:
        """Cutting a long input could hide the very part that matters, which its change shows."""
        if len(text) <= _LONGEST_VALUE or not change:
            self._line(6, ("input ", "dim"), shorten(text, _LONGEST_VALUE))
        if change:
            self._line(6, ("like  ", "dim"), change)

    def _unusual(self, unusual: list[Counterexample]) -> None:
        if not unusual:
            return
        self._heading("The sides differ on unusual inputs, which fails nothing")
        for each in unusual[:_MAX_GROUPS]:
            self._line(4, (each.why, "cyan"), f"  {counted(each.count, 'input')}")
            self._input(each.input, each.as_change)
            self._line(6, ("old   ", "dim"), (shorten(each.old, _LONGEST_VALUE), "green"))
            self._line(6, ("new   ", "dim"), (shorten(each.new, _LONGEST_VALUE), "yellow"))
        if len(unusual) > _MAX_GROUPS:
            self._line(4, (f"{len(unusual) - _MAX_GROUPS:,} more are in --json.", "dim"))
        advice = "If one can occur, add it to the cases. If not, `verify.inputs` can rule it out."
        self._line(4, (advice, "dim"), prose=True)

    def _mutants(self, title: str, survivors: list[Mutant]) -> None:
        if not survivors:
            return
        self._heading(title)
        for mutant in survivors[:_MAX_SURVIVORS]:
            change = f"  `{shorten(mutant.before, 60)}` becomes `{shorten(mutant.after, 60)}`"
            self._line(4, (f"{mutant.path}:{mutant.line}:{mutant.column}", "cyan"), change)
            self._line(6, (mutant.code, "dim"))
        if len(survivors) > _MAX_SURVIVORS:
            self._line(4, (f"{len(survivors) - _MAX_SURVIVORS:,} more are in --json.", "dim"))

    def _claims(self, findings: Findings) -> None:
        if findings.standings:
            self._heading("Claims")
        for claim, progress in zip(findings.spec.claims, findings.standings, strict=True):
            colour = "green" if "verified" in progress.statuses else "yellow"
            self._line(4, (claim.id, "cyan"), "  ", (", ".join(progress.statuses), colour))
            self._line(6, (shorten(" ".join(claim.text.split()), 300), "dim"), prose=True)
        if findings.uncited:
            self._heading("Logic that no claim cites")
        lines: dict[str, list[str]] = {}
        for span in findings.uncited:
            lines.setdefault(span.path, []).append(f"{span.first}-{span.last}".removesuffix(f"-{span.first}"))
        for path, spans in lines.items():
            noun = "line" if len(spans) == 1 and spans[0].isdigit() else "lines"
            self._line(4, (path, "cyan"), f"  {noun} ", ", ".join(spans))
