"""Compare the old and the new answer to one case."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from likewise.base.json_text import Json, canonical_json, dump_json, excerpt, parse_json
from likewise.base.text import shorten
from likewise.base.values import JsonText
from likewise.compare.answers import HarnessAnswer, presentable, read_reply, substance
from likewise.compare.differences import ABSENT, Absent, Difference, differences, identical
from likewise.compare.evidence import Mismatch, Pin, Waiver
from likewise.compare.rules import Scope, covers, parse_path, scope_of, show_path
from likewise.compare.ties import untied
from likewise.project.verify_config import Rule

__all__ = [
    "Comparison",
    "Kind",
    "Outcome",
    "Waived",
    "as_mismatch",
    "canonical_json",
    "compare_answers",
    "compare_replies",
    "waived_by_case",
]

MAX_DIFFERENCES = 20  # listed for one case
MAX_SHOWN_VALUE = 2000

Kind = Literal["exact", "tolerated", "waived", "empty", "both_error", "unstable", "mismatch"]
Outcome = tuple[Kind, Sequence[Difference]]
Waived = Sequence[Pin | str]  # for one case; a bare path accepts any value


@dataclass(frozen=True)
class Comparison:
    kind: Kind
    differences: list[Mismatch]  # empty unless the kind is mismatch


def compare_answers(
    case_id: str, old: JsonText, new: JsonText, rules: Sequence[Rule], waivers: Sequence[Waiver] = ()
) -> Comparison:
    kind, found = compare_replies(old, new, scope_of(rules), waived_by_case(waivers).get(case_id, ()))
    return Comparison(kind, [as_mismatch(case_id, difference) for difference in found])


def waived_by_case(waivers: Iterable[Waiver]) -> dict[str, list[Pin | str]]:
    waived: dict[str, list[Pin | str]] = {}
    for waiver in waivers:
        for pin in waiver.pins:
            waived.setdefault(pin.case, []).append(pin)
        if not waiver.pins:
            for case_id in waiver.cases:
                waived.setdefault(case_id, []).extend(waiver.paths)
    return waived


def compare_replies(
    old: JsonText, new: JsonText, scope: Scope, waived: Waived = (), *, most: int | None = MAX_DIFFERENCES
) -> Outcome:
    before, after = read_reply(old), read_reply(new)
    if before.kind == after.kind == "output":
        if identical(before.value, after.value):
            return _agreed("exact", before, scope)
        if before.order:
            if identical(before.value, untied(before.value, after.value, before.order, scope_of([]))):
                return _agreed("exact", before, scope)
            after = after._replace(value=untied(before.value, after.value, before.order, scope))
        return _outputs(before, after, scope, waived, most)
    if before.kind == after.kind == "error" and before.value == after.value:
        return "both_error", ()
    if "fault" not in (before.kind, after.kind) and _whole_answer_is_waived(old, new, scope, waived):
        return "waived", ()
    return "mismatch", [Difference((), parse_json(presentable(old, before)), parse_json(presentable(new, after)))]


def _whole_answer_is_waived(old: JsonText, new: JsonText, scope: Scope, waived: Waived) -> bool:
    def same(pinned: JsonText | None, answer: JsonText) -> bool:
        return compare_replies(pinned or "", answer, scope)[0] != "mismatch"

    pins = [each for each in waived if isinstance(each, Pin) and not each.path]
    return "" in waived or any(same(pin.old, old) and same(pin.new, new) for pin in pins)


def _agreed(kind: Kind, reply: HarnessAnswer, scope: Scope) -> Outcome:
    if substance(reply, scope) == "empty":
        return "empty", ()
    return kind, ()


def _outputs(before: HarnessAnswer, after: HarnessAnswer, scope: Scope, waived: Waived, most: int | None) -> Outcome:
    found = differences(before.value, after.value, scope)
    if waived:
        found = _unwaived(found, scope, waived)
    remaining = list(islice(found, most))
    if remaining:
        return "mismatch", remaining
    if waived and any(differences(before.value, after.value, scope)):
        return "waived", ()
    return _agreed("tolerated", before, scope)


def _unwaived(found: Iterable[Difference], scope: Scope, waived: Waived) -> Iterator[Difference]:
    patterns = [parse_path(each) for each in waived if isinstance(each, str)]
    pins: dict[str, list[Pin]] = {}
    for each in waived:
        if isinstance(each, Pin):
            pins.setdefault(each.path, []).append(each)
    for difference in found:
        is_pinned = any(_holds(pin, difference, scope) for pin in pins.get(show_path(difference.path), ()))
        if not is_pinned and not any(covers(pattern, difference.path) for pattern in patterns):
            yield difference


def _holds(pin: Pin, difference: Difference, scope: Scope) -> bool:
    """The rules hold for pinned values too, or an ignored timestamp inside one would undo the waiver."""
    for step in difference.path:
        scope = scope.child(None if scope.unordered and isinstance(step, int) else step)
    for pinned, value in ((pin.old, difference.old), (pin.new, difference.new)):
        if any(differences(ABSENT if pinned is None else parse_json(pinned), value, scope)):
            return False
    return True


def as_mismatch(case_id: str, difference: Difference, given: JsonText = "null", held_out: bool = False) -> Mismatch:
    return Mismatch(
        id=case_id,
        path=shorten(show_path(difference.path), MAX_SHOWN_VALUE),
        old=_shown(difference.old),
        new=_shown(difference.new),
        input=excerpt(given, MAX_SHOWN_VALUE),
        held_out=held_out,
    )


def _shown(value: "Json | Absent") -> JsonText | None:
    if value is ABSENT:
        return None
    return excerpt(dump_json(value), MAX_SHOWN_VALUE)
