"""Check what a person supplies in place of a yes or a no."""

import difflib
from collections.abc import Collection, Sequence

from likewise.base.errors import BadInput
from likewise.base.text import shorten
from likewise.compare.evidence import Waiver
from likewise.reviews.review import NewBudget, Review, ReviewAnswer
from likewise.spec.claims import Claim, Ruling

_LIMITS = {
    "tokens": "the task's tokens",
    "usd": "the task's dollars",
    "run_tokens": "the run's tokens",
    "run_usd": "the run's dollars",
}


def is_blank(text: str) -> bool:
    """Dots count as blank, so that the `...` placeholder of a suggested command is not taken for a reason."""
    return not "".join(filter(str.isprintable, text)).strip(" .…\ufffd")


def parts_taken(review: Review, made_up: Collection[str]) -> list[str]:
    """The fields of a `ReviewAnswer` that this review's thread would act on. `made_up` are ids of inputs."""
    if review.subject.trouble == "canary_no_data":
        return []
    if review.task_id is None and not review.rules.takes_answer_for_run:
        return []
    parts = []
    if review.subject.questions:
        parts.append("answers")
    if review.task_id:
        parts += ["rulings", "waivers", "cases"]
    if made_up:
        parts += ["can_occur", "cannot_occur"]
    parts.append("guidance")
    if review.rules.takes_budget:
        parts.append("budget")
    return parts


def checked_reply(
    reply: ReviewAnswer,
    review: Review,
    person: str,
    *,
    claims: Sequence[Claim],
    case_ids: Collection[str],
    made_up: Collection[str],
    limits: NewBudget,
) -> ReviewAnswer:
    """The reply as it is to be stored, signed by `person`. `limits` are those in force."""
    guidance = reply.guidance.strip()
    if is_blank(reply.guidance):
        guidance = ""
    reply = reply.model_copy(update={"guidance": guidance})
    for name in [*reply.can_occur, *reply.cannot_occur]:
        _require("made-up input", name, made_up)
        if name in reply.can_occur and name in reply.cannot_occur:
            raise BadInput(f"`{name}` has two rulings. Say that it can occur, or that it cannot.")
    _check_parts(reply, review, made_up)
    for name, answer in reply.answers.items():
        _require("question", name, [question.id for question in review.subject.questions])
        if is_blank(answer):
            raise BadInput(f"The answer to `{name}` is blank. Write one, or leave the question out.")
    if len({ruling.claim for ruling in reply.rulings}) < len(reply.rulings):
        raise BadInput("A claim has two rulings. Give each claim one.")
    if reply.budget:
        _check_budget(reply.budget, limits)
    rulings = [_ruling(ruling, claims, person) for ruling in reply.rulings]
    waivers = [_waiver(waiver, case_ids, person) for waiver in reply.waivers]
    return reply.model_copy(update={"rulings": rulings, "waivers": waivers})


def gist(reply: ReviewAnswer) -> ReviewAnswer:
    """Without what `checked_reply` fills in, so that a resent reply equals the stored one."""
    rulings = []
    for ruling in reply.rulings:
        text = ruling.text.strip() if ruling.action == "correct" else ""
        rulings.append(Ruling(claim=ruling.claim, action=ruling.action, text=text))
    waivers = []
    for waiver in reply.waivers:
        cases = [] if waiver.group else list(dict.fromkeys(waiver.cases))
        waivers.append(waiver.model_copy(update={"cases": cases, "by": "", "pins": []}))
    return reply.model_copy(update={"rulings": rulings, "waivers": waivers, "guidance": reply.guidance.strip()})


def _check_parts(reply: ReviewAnswer, review: Review, made_up: Collection[str]) -> None:
    taken = parts_taken(review, made_up)
    if not taken:
        raise BadInput("This review takes no answer. Approve it, or reject it with a reason.")
    given = [name for name, value in reply if value]
    if refused := [name for name in given if name not in taken]:
        raise BadInput(f"This {review.kind} review takes no {' or '.join(refused)}. It takes {', '.join(taken)}.")
    if not given:
        raise BadInput(f"The answer is empty. Give at least one of: {', '.join(taken)}.")


def _ruling(ruling: Ruling, claims: Sequence[Claim], person: str) -> Ruling:
    texts = {claim.id: claim.text for claim in claims}
    _require("claim", ruling.claim, texts)
    text = ruling.text.strip()
    if ruling.action == "correct" and is_blank(text):
        raise BadInput(f"Correcting `{ruling.claim}` needs a `text`: what the claim should say.")
    if ruling.action != "correct" and text and text.split() != texts[ruling.claim].split():
        raise BadInput(f"To {ruling.action} `{ruling.claim}`, leave `text` out. To reword it, use `correct`.")
    if ruling.action != "correct":
        text = texts[ruling.claim]
    return ruling.model_copy(update={"text": text, "by": person})


def _waiver(waiver: Waiver, case_ids: Collection[str], person: str) -> Waiver:
    if bool(waiver.cases) == waiver.group or not waiver.paths:
        raise BadInput(
            'A waiver names its `cases`, or else sets `group`, and names its `paths`. The path "" is the whole answer.'
        )
    if is_blank(waiver.reason):
        raise BadInput("A waiver needs a `reason`: it stays on record beside the code.")
    for case_id in waiver.cases:
        _require("case", case_id, case_ids)
    return waiver.model_copy(update={"by": person})


def _check_budget(budget: NewBudget, limits: NewBudget) -> None:
    wanted = budget.model_dump(exclude_none=True)
    if not wanted:
        raise BadInput("The budget is empty. Give `tokens`, `usd`, `run_tokens` or `run_usd`.")
    for name, amount in wanted.items():
        limit = getattr(limits, name)
        if limit is None:
            raise BadInput(f"There is no `{name}` limit to raise. The review says which limit was reached.")
        if not amount > limit:
            raise BadInput(
                f"The new limit on {_LIMITS[name]} is a total, with what is spent already, "
                f"so it must be above the present {limit:,}."
            )


def _require(noun: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        nearest = difflib.get_close_matches(name[:200], list(known)[:5000], n=1, cutoff=0.5)
        cure = f"Did you mean `{nearest[0]}`?" if nearest else "Take its id from the review."
        raise BadInput(f"There is no {noun} `{shorten(name, 200)}` here. {cure}")
