"""What the cases showed, in the words that every event, commit and page uses."""

from likewise.base.text import counted, shorten
from likewise.base.values import JsonText
from likewise.compare.evidence import ChangeEffect, Evidence, Pin

_LONGEST_VALUE = 200


def agreement(evidence: Evidence, noun: str = "case") -> str:
    """For a pass. A waived case differs, so it is never counted as agreeing."""
    counts = evidence.counts
    oracle = "the old code"
    if evidence.changes:
        oracle += " as changed on purpose"
    text = f"All {counted(counts.total, noun)} agree with {oracle}."
    if counts.waived:
        agreeing = f"{counts.total - counts.waived:,} of {counted(counts.total, noun)} agree with {oracle}."
        text = f"{agreeing} A person waived the difference in {counts.waived:,}."
    return " ".join([text, *(f"The change `{each.name}` {alters(each)}." for each in evidence.changes)])


def alters(effect: ChangeEffect) -> str:
    return f"alters {effect.altered:,} of {counted(effect.total, 'case')}"


def pinned_values(pin: Pin) -> str:
    """Such as "c40 at total: 3080 became 3000"."""
    place = f" at {pin.path}" if pin.path else ""
    return f"{pin.case}{place}: {_value(pin.old)} became {_value(pin.new)}"


def _value(text: JsonText | None) -> str:
    return shorten(text or "(absent)", _LONGEST_VALUE)
