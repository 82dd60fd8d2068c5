"""What people decided, in the words that the terminal and the console share."""

from collections.abc import Sequence

from likewise.base.text import counted, shorten
from likewise.compare.evidence import Waiver
from likewise.reviews.review import Decision

_RULED = {"confirm": "Confirmed", "correct": "Corrected", "drop": "Dropped"}


def decision_text(decision: Decision) -> str:
    """What follows the person's name."""
    if decision.action == "approve":
        return "approved"
    if decision.action == "reject":
        return "rejected the spec" if decision.target == "spec" else "rejected it"
    return "answered"


def supplied(decision: Decision) -> list[str]:
    """All that came with a decision, but for its reason."""
    reply = decision.reply
    if reply is None:
        return []
    lines = [f"Answer to `{name}`: {answer}" for name, answer in reply.answers.items()]
    lines += [f"{_RULED.get(each.action, each.action)} `{each.claim}`: {each.text}" for each in reply.rulings]
    lines += [f"Waived a difference in {counted(len(each.cases), 'case')}: {each.reason}" for each in reply.waivers]
    if reply.guidance and reply.guidance != decision.reason.strip():
        lines.append(f"Guidance: {reply.guidance}")
    lines += [f"Added the input `{shorten(given, 200)}`" for given in reply.cases]
    lines += [f"The input `{name}` can occur" for name in reply.can_occur]
    lines += [f"The input `{name}` cannot occur" for name in reply.cannot_occur]
    if reply.budget:
        lines.append("Raised the budget")
    return lines


def waived_cases(waivers: Sequence[Waiver]) -> set[str]:
    return {case for waiver in waivers for case in waiver.cases}
