"""What the demo prints. A line about a task is made from one of its events."""

import re
import textwrap

from likewise.cli import output
from likewise.operations.browsing import EventView

_LABEL_WIDTH = 11
_MOST_COLUMNS = 110
_STYLES = {
    "promoted": "green",
    "rolled_back": "red",
    "stalled": "red",
    "review_opened": "yellow",
    "run_finished": "green",
}
_TOLD_AS_THEY_ARE = ("verdict", "case_added", "retry", "replan", "risk", "regression", "fault", *_STYLES)
_LIVE_CASE = re.compile(r"^New case \S+: input (.+?)\. The old code answers", re.MULTILINE)


def prose(text: str, style: str = "") -> None:
    for part in _wrapped(text, 0):
        output.verbatim((part, style))


def line(label: str, text: str, style: str = "") -> None:
    """`label` is a task, or whoever else acts. Text wraps under itself."""
    for part in _wrapped(text, _LABEL_WIDTH + 2):
        output.verbatim("  ", (label.ljust(_LABEL_WIDTH), "bold"), (part, style))
        label = ""


def to_copy(text: str) -> None:
    output.verbatim(" " * (_LABEL_WIDTH + 2), (text, "cyan"))


def _wrapped(text: str, indent: int) -> list[str]:
    columns = max(30, min(output.console().width, _MOST_COLUMNS) - indent)
    return textwrap.wrap(text, columns, break_long_words=False, break_on_hyphens=False)


def tell(event: EventView, task: str) -> None:
    label = task
    for text, style in sentences(event):
        line(label, text, style)
        label = ""


def sentences(event: EventView) -> list[tuple[str, str]]:
    """Text and style. Most events are left out, to keep the story short; `likewise show` has them all."""
    kind, data = event.kind, event.data
    if kind == "attempt" and data["attempt"] > 1:
        return [(f'The coder: "{data["summary"]}"', "dim")]
    if kind == "replan" and (live := _LIVE_CASE.search(data["reason"])):
        return [(f"Now a permanent case: {live[1]}", "dim"), (event.message, "")]
    if kind == "risk" and data["tier"] != "low":
        return [(f"Risk is {data['tier']}. {' '.join(data['reasons'])}", "")]
    is_first = (kind == "spec" and data["version"] == 1) or (kind == "rollout_step" and data["step"] == 1)
    if is_first or kind in _TOLD_AS_THEY_ARE:
        return [(event.message, _STYLES.get(kind, ""))]
    return []
