"""Sentences for a reader who knows the business and not the code."""

import re
from dataclasses import dataclass
from typing import Literal

from likewise.base.text import counted, first_few
from likewise.reviews.policy import MissingRequirement

# A message names the setting behind it in brackets, for whoever keeps the config. An approver does not.
_SETTING = re.compile(r" \(`(?:min_killed|network|disposable|verify\.inputs)\b[^`]*`\)")


@dataclass(frozen=True)
class Line:
    text: str
    section: str = ""  # the id of the part of the page that has the details
    tone: Literal["", "good", "warn", "bad"] = ""


def plain(message: str) -> str:
    return _SETTING.sub("", message)


def requirement_line(missing: MissingRequirement) -> Line:
    match missing.code:
        case "role":
            return Line("You may read this review. Deciding it takes the approver role.")
        case "own_work":
            return Line(
                "Someone else must approve this, because it is your own work: you started the run, "
                "it was started for you, or you handed in the code."
            )
        case "questions":
            return Line(f"Answer {counted(len(missing.items), 'question')}.", "open-points")
        case "drift":
            return Line("The old code has changed since this work began. Read how, and acknowledge it.", "drift")
        case "inferred_claims":
            return Line(f"Confirm, correct or drop each inferred claim: {first_few(missing.items)}.", "open-points")
        case "trial_differs":
            return Line(missing.message, "trials", "bad")
        case "trial" | "trial_running":
            return Line(missing.message, "trials")
    return Line(missing.message)
