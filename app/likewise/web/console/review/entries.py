"""What a person entered on the review page. Errors name the page's boxes, and not the API's fields."""

import json

from likewise.base.errors import BadInput
from likewise.base.json_text import canonical_json
from likewise.base.text import counted
from likewise.base.values import JsonText
from likewise.compare.evidence import Waiver
from likewise.reviews.replies import is_blank
from likewise.reviews.review import ReviewAnswer
from likewise.spec.claims import Ruling
from likewise.web.console.review.limits import read_limit
from likewise.web.console.visits import Visit

# By a field's name, or by what stands before the colon in it.
_LABELS = {
    "reason": "Reason",
    "guidance": "Guidance for the model",
    "waiver_reason": "Why the ticked differences are acceptable",
    "cases": "More inputs",
    "option": "Chosen answer",
    "answer": "Answer",
    "ruling": "Ruling",
    "correction": "Correction",
    "occurs": "Whether it can occur",
    "budget": "New limit",
}


def read_reply(visit: Visit) -> ReviewAnswer:
    chosen, written, occurs = _named(visit, "option"), _named(visit, "answer"), _named(visit, "occurs")
    guidance = visit.typed("guidance")
    try:
        budget = {name: read_limit(name, text) for name, text in _named(visit, "budget").items()}
        return ReviewAnswer.model_validate(
            {
                "answers": {id: ": ".join(filter(None, [chosen.get(id), written.get(id)])) for id in chosen | written},
                "rulings": _rulings(visit),
                "waivers": _waivers(visit),
                "guidance": "" if is_blank(guidance) else guidance,
                "cases": _cases(visit),
                "can_occur": [id for id, said in occurs.items() if said == "can"],
                "cannot_occur": [id for id, said in occurs.items() if said == "cannot"],
                "budget": budget or None,
            }
        )
    except (ValueError, TypeError, RecursionError):
        raise BadInput("The form is damaged. Reload the page and send it again.") from None


def in_words(reply: ReviewAnswer) -> str:
    """All in it but confirmations, such as "guidance for the model and 2 ticked differences"."""
    corrections = [ruling for ruling in reply.rulings if ruling.action != "confirm"]
    counts = {
        "answer": len(reply.answers),
        "corrected or dropped claim": len(corrections),
        "ticked difference": len(reply.waivers),
        "further input": len(reply.cases),
        "input ruling": len(reply.can_occur + reply.cannot_occur),
    }
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    if reply.guidance:
        parts.insert(0, "guidance for the model")
    if reply.budget:
        parts.append("a new budget")
    return " and ".join(parts)


def typed_text(visit: Visit) -> list[tuple[str, str]]:
    """Labels and texts, to give back where the page no longer has their boxes."""
    found = []
    for name in visit.form:
        box, _, about = name.partition(":")
        if box in _LABELS and visit.typed(name):
            found.append((f"{_LABELS[box]}: {about}".removesuffix(": "), visit.typed(name)))
    return found


def _named(visit: Visit, prefix: str) -> dict[str, str]:
    names = [name for name in visit.form if name.startswith(f"{prefix}:") and visit.typed(name)]
    return {name.partition(":")[2]: visit.typed(name) for name in names}


def _rulings(visit: Visit) -> list[Ruling]:
    """A correction's box shows only while "Correct" is chosen, so choosing something else takes its text back."""
    rulings = []
    for claim, action in _named(visit, "ruling").items():
        text = ""
        if action == "correct":
            text = visit.typed(f"correction:{claim}")
            if is_blank(text):
                raise BadInput(f"You chose to correct the claim `{claim}`. Write what it should say, or choose Leave.")
        rulings.append(Ruling.model_validate({"claim": claim, "action": action, "text": text}))
    return rulings


def _waivers(visit: Visit) -> list[Waiver]:
    reason = visit.typed("waiver_reason")
    groups = [json.loads(path) for path in dict.fromkeys(visit.form.getlist("waive_group"))]
    waivers = [Waiver(cases=[], group=True, paths=[path], reason=reason) for path in groups]
    for case, path, group in map(json.loads, dict.fromkeys(visit.form.getlist("waive"))):
        if group not in groups:
            waivers.append(Waiver(cases=[case], paths=[path], reason=reason))
    if waivers and is_blank(reason):
        raise BadInput(f"Fill in “{_LABELS['waiver_reason']}”. It stays on record beside the code.")
    if reason and not waivers:
        raise BadInput("You wrote why differences are acceptable, but none is ticked. Tick them, or clear that box.")
    return waivers


def _cases(visit: Visit) -> list[JsonText]:
    cases = []
    for number, line in enumerate(visit.form.get("cases", "").split("\n"), 1):
        if line.strip():
            try:
                cases.append(canonical_json(line))
            except BadInput as error:
                raise BadInput(f"Line {number} of “{_LABELS['cases']}”: {error}") from None
    return cases
