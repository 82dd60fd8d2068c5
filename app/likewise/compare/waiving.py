"""Turn a person's wish to accept a difference into a waiver that holds for those very values."""

import re
from collections.abc import Mapping, Sequence

from likewise.base.errors import BadInput
from likewise.base.json_text import Json, dump_json, parse_json
from likewise.base.text import first_few, shorten
from likewise.base.values import JsonText
from likewise.compare.comparison import compare_replies, waived_by_case
from likewise.compare.differences import ABSENT, Absent, Difference
from likewise.compare.evidence import AnswerPair, Mismatch, Pin, Waiver
from likewise.compare.rules import Scope, covers, parse_path, show_path

OpenDifferences = Mapping[str, Sequence[Difference]]  # by case
_POSITION = re.compile(r"0|[1-9][0-9]{0,8}")


def open_differences(answers: Mapping[str, AnswerPair], scope: Scope, waivers: Sequence[Waiver]) -> OpenDifferences:
    waived = waived_by_case(waivers)
    return {case: compare_replies(*pair, scope, waived.get(case, ()), most=None)[1] for case, pair in answers.items()}


def listed_differences(mismatches: Sequence[Mismatch]) -> OpenDifferences:
    """For an attempt that 0.1.0 verified, of which nothing more is stored."""

    def value(text: JsonText | None) -> "Json | Absent":
        return ABSENT if text is None else parse_json(text)

    found: dict[str, list[Difference]] = {}
    for each in mismatches:
        steps = [step or "" for step in parse_path(each.path)]
        path = tuple(int(step) if _POSITION.fullmatch(step) else step for step in steps)
        found.setdefault(each.id, []).append(Difference(path, value(each.old), value(each.new)))
    return found


def pinned(waiver: Waiver, found: OpenDifferences) -> Waiver:
    """Raises BadInput for a waiver that would not take effect."""
    if waiver.group:
        pins = _of_groups(waiver.paths, {case: each for case, each in found.items() if not _is_fault(each)})
    else:
        for case_id in waiver.cases:
            _check_waivable(case_id, found.get(case_id))
        pins = _of_cases(waiver.paths, {case_id: found[case_id] for case_id in waiver.cases})
    return waiver.model_copy(update={"cases": list(dict.fromkeys(pin.case for pin in pins)), "pins": pins})


def _is_fault(differences: Sequence[Difference]) -> bool:
    return any(not each.path and isinstance(each.new, dict) and list(each.new) == ["fault"] for each in differences)


def _check_waivable(case_id: str, differences: Sequence[Difference] | None) -> None:
    if not differences:
        raise BadInput(
            f"Case `{case_id}` agrees or is waived already, so a waiver would do nothing. "
            "To ask for other behaviour than the old code's, declare a [[change]]."
        )
    if _is_fault(differences):
        cure = "Give guidance, or hand in a fix."
        if case_id.startswith("trial-"):
            cure = "If the trial was mistyped, whoever ran it can withdraw it. Otherwise the code has to be fixed."
        raise BadInput(
            f"The new code gave no answer to case `{case_id}`: it crashed, hung or broke the protocol. "
            f"No waiver covers that. {cure}"
        )


def _of_cases(paths: Sequence[str], found: OpenDifferences) -> list[Pin]:
    patterns = [parse_path(path) for path in paths]
    pins = []
    for case_id, differences in found.items():
        covered = [each for each in differences if any(covers(pattern, each.path) for pattern in patterns)]
        if not covered:
            raise BadInput(
                f"Case `{case_id}` does not differ at {_places(paths)}, so that waiver would do nothing. "
                f"It differs at {_places([show_path(each.path) for each in differences])}."
            )
        pins += [_pin(case_id, each) for each in covered]
    return pins


def _of_groups(paths: Sequence[str], found: OpenDifferences) -> list[Pin]:
    groups: dict[str, list[Pin]] = {}
    for case_id, differences in found.items():
        for each in differences:
            groups.setdefault(show_path(each.path, general=True), []).append(_pin(case_id, each))
    for path in paths:
        if path not in groups:
            others = f"The groups are at {_places(list(groups))}."
            if not groups:
                others = "No case has a difference that can be waived."
            raise BadInput(f"There is no group of differences at {_places([path])}. {others}")
    return [pin for path in dict.fromkeys(paths) for pin in groups[path]]


def _pin(case_id: str, difference: Difference) -> Pin:
    old, new = (None if value is ABSENT else dump_json(value) for value in (difference.old, difference.new))
    return Pin(case=case_id, path=show_path(difference.path), old=old, new=new)


def _places(paths: Sequence[str]) -> str:
    return first_few([f"`{shorten(path, 200)}`" if path else "'' (the whole answer)" for path in paths])
