"""Compare the old and the new answer to one case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from likewise.base.json_text import Json, canonical_json, dump_json, excerpt, parse_json
from likewise.base.text import shorten
from likewise.base.values import JsonText
from likewise.compare.answers import HarnessAnswer, presentable, read_reply, substance
from likewise.compare.differences import ABSENT, Absent, Difference, differences, identical
from likewise.compare.evidence import Mismatch, Waiver
from likewise.compare.rules import Scope, covers, parse_path, scope_of, show_path
from likewise.compare.ties import untied
from likewise.project.verify_config import Rule

__all__ = ["Comparison", "Kind", "Outcome", "as_mismatch", "canonical_json", "compare_answers", "compare_replies"]

MAX_DIFFERENCES = 20  # listed for one case
MAX_SHOWN_VALUE = 2000

Kind = Literal["exact", "tolerated", "waived", "empty", "both_error", "unstable", "mismatch"]
Outcome = tuple[Kind, Sequence[Difference]]


@dataclass(frozen=True)
class Comparison:
    kind: Kind
    differences: list[Mismatch]  # empty unless the kind is mismatch


def compare_answers(
    case_id: str, old: JsonText, new: JsonText, rules: Sequence[Rule], waivers: Sequence[Waiver] = ()
) -> Comparison:
    waived = [path for waiver in waivers if case_id in waiver.cases for path in waiver.paths]
    kind, found = compare_replies(old, new, scope_of(rules), waived)
    return Comparison(kind, [as_mismatch(case_id, difference) for difference in found])


def compare_replies(old: JsonText, new: JsonText, scope: Scope, waived: Sequence[str] = ()) -> Outcome:
    before, after = read_reply(old), read_reply(new)
    if before.kind == after.kind == "output":
        if identical(before.value, after.value):
            return _agreed("exact", before, scope)
        if before.order:
            if identical(before.value, untied(before.value, after.value, before.order, scope_of([]))):
                return _agreed("exact", before, scope)
            after = after._replace(value=untied(before.value, after.value, before.order, scope))
        return _outputs(before, after, scope, waived)
    if before.kind == after.kind == "error" and before.value == after.value:
        return "both_error", ()
    if "" in waived and "fault" not in (before.kind, after.kind):
        return "waived", ()
    return "mismatch", [Difference((), parse_json(presentable(old, before)), parse_json(presentable(new, after)))]


def _agreed(kind: Kind, reply: HarnessAnswer, scope: Scope) -> Outcome:
    if substance(reply, scope) == "empty":
        return "empty", ()
    return kind, ()


def _outputs(before: HarnessAnswer, after: HarnessAnswer, scope: Scope, waived: Sequence[str]) -> Outcome:
    found: Iterable[Difference] = differences(before.value, after.value, scope)
    if waived:
        patterns = [parse_path(path) for path in waived]
        found = (each for each in found if not any(covers(pattern, each.path) for pattern in patterns))
    remaining = list(islice(found, MAX_DIFFERENCES))
    if remaining:
        return "mismatch", remaining
    if waived and any(differences(before.value, after.value, scope)):
        return "waived", ()
    return _agreed("tolerated", before, scope)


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
