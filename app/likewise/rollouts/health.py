"""What live traffic has shown at one step, and how to read it from the user's commands."""

import math
from collections import Counter
from decimal import Decimal
from typing import Literal

from likewise.base.json_text import Json, NotJson, dump_json, parse_json
from likewise.base.text import clean, shorten
from likewise.base.values import JsonText, Value
from likewise.compare.evidence import Mismatch

MAX_COUNT = 10**12
MAX_FAILURES = 20  # of each kind, kept for one rollout
MAX_INPUT_LENGTH = 256 * 2**10
_COUNTS = ("samples", "errors", "mismatches", "old_samples", "old_errors")


class Tally(Value):
    samples: int = 0  # runs of the new code
    errors: int = 0
    mismatches: int = 0
    old_samples: int = 0
    old_errors: int = 0
    timings: dict[int, int] = {}  # see sequential.bucket_of
    old_timings: dict[int, int] = {}
    unreadable: str | None = None  # why the latest reading cannot be relied on, which holds the step

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            **{name: getattr(self, name) + getattr(other, name) for name in _COUNTS},
            timings=Counter(self.timings) + Counter(other.timings),
            old_timings=Counter(self.old_timings) + Counter(other.old_timings),
        )


class Failure(Value):
    """A live request on which the new code differed or raised."""

    kind: Literal["mismatch", "error"]
    task: str | None = None  # as the sender named it
    input: JsonText | None = None  # None: not sent, too long, or not to be kept
    differences: list[Mismatch] = []

    def without_data(self) -> "Failure":
        return Failure(kind=self.kind, task=self.task)


Reading = tuple[Tally, list[Failure]]


class HookError(Exception):
    """A hook or a health source failed, or gave nonsense. The message is a sentence."""


def storable_input(value: Json) -> JsonText | None:
    text = dump_json(value, sort_keys=True)
    if len(text) <= MAX_INPUT_LENGTH:
        return text
    return None


def read_percent(output: str) -> int:
    """What `get` printed last. A fraction is rounded up, so that 0.4 never confirms a rollback."""
    try:
        percent = float(_last_line(output).removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent <= 100:
        raise HookError(f"`get` printed {_quoted(output)}. It must print one number from 0 to 100.")
    return math.ceil(round(percent, 6))


def read_health(output: str) -> Reading:
    """What `health` printed: one JSON object, alone or as the last line."""
    report = _object(output) or _object(_last_line(output)) or {}
    counts = {name: _count(report.get(name, Decimal(0))) for name in _COUNTS}
    tally = _valid_tally(report, counts)
    if counts["mismatches"]:  # a mismatch counts, whatever else is wrong with the report
        tally = tally or Tally(mismatches=math.ceil(counts["mismatches"]))
        return tally, _failures(report, "mismatch")
    if tally and tally.errors:
        return tally, _failures(report, "error")
    if tally:
        return tally, []
    raise HookError(
        f'`health` printed {_quoted(output)}. It must print {{"samples": n, "errors": n, "mismatches": n}}, '
        "with no more errors than samples."
    )


def _valid_tally(report: dict[str, Json], counts: dict[str, Decimal | None]) -> Tally | None:
    # Beside a key that we do not know, a missing `mismatches` may be a misspelt one.
    needed = ["samples", "errors"]
    if report.keys() - {*_COUNTS, "inputs", "task"}:
        needed.append("mismatches")
    known = {name: count for name, count in counts.items() if count is not None}
    if len(known) < len(counts) or any(name not in report for name in needed):
        return None
    if known["errors"] > known["samples"] or known["old_errors"] > known["old_samples"]:
        return None
    # A metrics system may extrapolate counts to fractions. They are rounded against the new code.
    samples, old_samples = math.floor(known["samples"]), math.floor(known["old_samples"])
    return Tally(
        samples=samples,
        errors=min(math.ceil(known["errors"]), samples),
        mismatches=math.ceil(known["mismatches"]),
        old_samples=old_samples,
        old_errors=math.floor(known["old_errors"]),
    )


def _failures(report: dict[str, Json], kind: Literal["mismatch", "error"]) -> list[Failure]:
    inputs, named = report.get("inputs"), report.get("task")
    task = clean(shorten(named, 200)) if isinstance(named, str) else None
    if not isinstance(inputs, list) or not inputs:
        return [Failure(kind=kind, task=task)]
    return [Failure(kind=kind, task=task, input=storable_input(each)) for each in inputs[:MAX_FAILURES]]


def _count(value: Json) -> Decimal | None:
    if isinstance(value, Decimal) and 0 <= value <= MAX_COUNT:
        return value
    return None


def _object(text: str) -> dict[str, Json] | None:
    try:
        value = parse_json(text.lstrip("\ufeff"))
    except NotJson:
        return None
    if isinstance(value, dict):
        return value
    return None


def _last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].strip().lstrip("\ufeff")


def _quoted(output: str) -> str:
    if output.strip():
        return repr(shorten(output.strip(), 200))
    return "nothing"
