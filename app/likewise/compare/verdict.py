"""From what was seen to one of four verdicts, with its reasons."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from likewise.base.json_text import dump_string, parse_json
from likewise.base.text import counted
from likewise.compare.evidence import CheckResult, Counts, MismatchGroup, Strength, Verdict

MIN_MUTANTS = 5  # fewer survivors than this may all be harmless changes
_RANKED: tuple[Verdict, ...] = ("pass", "inconclusive", "fail", "fault")


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=_RANKED.index, default="inconclusive")


def decide(
    counts: Counts,
    *,
    faults: Sequence[str] = (),
    failures: Sequence[str] = (),
    checks: Sequence[CheckResult] = (),
    strength: Strength | None = None,
    min_killed: float = 0,
    substantial: bool | None = None,
) -> tuple[Verdict, list[str]]:
    """`faults` are problems of setup or of the old side. `failures` are the new side's, other than mismatches.

    `substantial` says whether the sides agreed on real results, where more is known than the counts show.
    """
    if faults:
        return "fault", list(faults)
    failed = [*failures, *(f"The check `{check.run}` failed." for check in checks if not check.passed)]
    if counts.mismatch:
        failed.append(f"The new code differs from the old on {counts.mismatch:,} of {counted(counts.total, 'case')}.")
    if failed:
        return "fail", failed
    if substantial is None:
        substantial = bool(counts.exact + counts.tolerated)
    doubts = _doubts(counts, strength, substantial) + _too_few_killed(strength or Strength(), min_killed)
    if doubts:
        return "inconclusive", doubts
    return "pass", []


def _doubts(counts: Counts, strength: Strength | None, substantial: bool) -> list[str]:
    if not counts.total:
        return ['There is no case to compare. Add lines such as {"id": "c1", "input": ...} to the cases file.']
    doubts = []
    if counts.unstable:
        doubts.append(
            f"The old code disagrees with itself on {counts.unstable:,} of {counted(counts.total, 'case')}. "
            "Freeze its clock and randomness in the harness, or add a rule."
        )
    elif not substantial:
        what = "is waived, empty or an error" if counts.waived else "gives an error or nothing but empty values and 0"
        doubts.append(f"Every case {what}, so agreeing on them shows nothing. Add cases that give real results.")
    if strength and len(strength.mutants) >= MIN_MUTANTS and not strength.killed:
        doubts.append(
            f"The cases notice none of {len(strength.mutants)} deliberate faults in the old code. "
            "Check that the old harness runs the task's source, and add cases that reach its logic."
        )
    return doubts


def _too_few_killed(strength: Strength, min_killed: float) -> list[str]:
    total = len(strength.mutants)
    if not min_killed or (total and strength.killed / total >= min_killed):
        return []
    wanted = f"{100 * min_killed:g}%"
    if not total:
        return [
            f"The project asks that the cases notice {wanted} of planted faults (`min_killed`), but none was planted. "
            "Let faults be planted, or ask for 0."
        ]
    return [
        f"The cases notice {strength.killed} of {counted(total, 'planted fault')}, and the project asks for {wanted} "
        "(`min_killed`). Add cases that notice the others."
    ]


def suggest_rule(group: MismatchGroup, *, reordered: bool) -> str:
    """Advice for a path at which the old code differs from itself."""
    if not group.path and not reordered:
        return "The old code's whole answer changes from run to run. Freeze its clock and randomness in the harness."
    if reordered:
        cure = "unordered = true"
    elif _rounding_noise(group):
        cure = "rel = 1e-9"
    else:
        cure = "ignore = true"
    return (
        f"The old code differs from itself at `{group.path}` in {counted(group.count, 'case')}. "
        f"If that does not matter, add the rule {{ path = {dump_string(group.path)}, {cure} }}."
    )


def _rounding_noise(group: MismatchGroup) -> bool:
    pairs = [(parse_json(each.old or "null"), parse_json(each.new or "null")) for each in group.examples]
    return all(
        isinstance(old, Decimal)
        and isinstance(new, Decimal)
        and abs(float(old) - float(new)) <= 1e-12 * abs(float(old))
        and old != old.to_integral_value()
        for old, new in pairs
    )
