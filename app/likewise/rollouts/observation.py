"""What an application reports about live requests, and what a batch of that comes to."""

from collections import Counter
from collections.abc import Callable, Iterable

from likewise.base.values import JsonText, Value
from likewise.compare.answers import read_reply
from likewise.compare.comparison import Waived, as_mismatch, compare_replies
from likewise.compare.rules import Scope
from likewise.rollouts.flags import Variant
from likewise.rollouts.health import MAX_INPUT_LENGTH, Failure, Tally
from likewise.rollouts.sequential import bucket_of

_DIFFERENCES_KEPT = 3


class Observation(Value):
    variant: Variant
    error: bool = False  # this and the duration are the new code's, unless the variant is old
    duration_ms: float | None = None
    task: str | None = None
    input: JsonText | None = None
    old: JsonText | None = None  # both or neither
    new: JsonText | None = None


Terms = Callable[[Observation], tuple[Scope, Waived]]  # the rules and the waivers that apply


def summarise(batch: Iterable[Observation], terms: Terms) -> tuple[Tally, list[Failure]]:
    counts, timings, old_timings = Counter[str](), Counter[int](), Counter[int]()
    failures = []
    for seen in batch:
        is_old = seen.variant == "old"
        counted, failure = _of_the_new_code(seen, terms)
        if is_old:  # a difference still counts if the new code ran beside it
            counted = [name for name in counted if name == "mismatches"]
            counted.append("old_samples")
            if seen.error:
                counted.append("old_errors")
        counts.update(counted)
        if failure and (failure.kind == "mismatch" or not is_old):
            failures.append(failure)
        if seen.duration_ms is not None and not seen.error:
            bucket = bucket_of(seen.duration_ms)
            if is_old:
                old_timings[bucket] += 1
            else:
                timings[bucket] += 1
    return Tally(**counts, timings=timings, old_timings=old_timings), failures


def is_checkable_difference(seen: Observation, terms: Terms) -> bool:
    """Whether the sides differ, on an input that can be run again."""
    failure = _of_the_new_code(seen, terms)[1]
    return failure is not None and failure.kind == "mismatch" and failure.input is not None


def _of_the_new_code(seen: Observation, terms: Terms) -> tuple[list[str], Failure | None]:
    """The counts that one request adds to."""
    given = seen.input if seen.input and len(seen.input) <= MAX_INPUT_LENGTH else None
    # Where a side could not be run at all, there is nothing to compare.
    faults = [read_reply(side).kind == "fault" for side in (seen.old, seen.new) if side is not None]
    if seen.old is not None and seen.new is not None and not any(faults):
        kind, found = compare_replies(seen.old, seen.new, *terms(seen))
        if kind == "mismatch":
            differences = [as_mismatch("live", each) for each in found[:_DIFFERENCES_KEPT]]
            failure = Failure(kind="mismatch", task=seen.task, input=given, differences=differences)
            return ["samples", "mismatches"] + ["errors"] * seen.error, failure
        if kind == "both_error" or (kind == "empty" and not seen.error):
            return [], None  # the same error on both sides, or two empty answers, says nothing about the new code
    if seen.error or (faults and faults[-1]):
        return ["samples", "errors"], Failure(kind="error", task=seen.task, input=given)
    if any(faults):
        return [], None
    return ["samples"], None
