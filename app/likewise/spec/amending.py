"""Apply a model's changes to a spec, leaving what people have settled as they left it."""

import re
from collections.abc import Collection, Sequence

from likewise.spec.claims import Answer, Claim, Question, Ruling, Spec

_BUG_OPTIONS = ["Keep it", "Fix it"]
_KEEP = re.compile(r"keep( it| this| that)?( as( it)? is)?")


def amend(
    spec: Spec, claims: Sequence[Claim], questions: Sequence[Question], drop: Collection[str], rulings: Sequence[Ruling]
) -> tuple[Spec, list[str]]:
    """The new spec, and the ids of the claims whose change a ruling stopped."""
    ruled = {ruling.claim for ruling in rulings}
    kept = {claim.id: claim for claim in spec.claims if claim.id not in drop or claim.id in ruled}
    asked = {question.id: question for question in spec.questions if question.id not in drop}
    merged = Spec(
        summary=spec.summary,
        claims=list((kept | {claim.id: claim for claim in claims}).values()),
        questions=list((asked | {question.id: question for question in questions}).values()),
        drafts=[draft for draft in spec.drafts if draft.name not in drop],
    )
    amended = respecting(merged, rulings)
    texts = {claim.id: claim.text for claim in amended.claims}
    stopped = [claim.id for claim in claims if texts.get(claim.id) != claim.text]
    return amended, stopped + [name for name in drop if name in ruled and name in texts]


def respecting(spec: Spec, rulings: Sequence[Ruling]) -> Spec:
    """Confirmed and corrected claims read as the person had them, and dropped ones stay out, under any id."""
    latest = {ruling.claim: ruling for ruling in rulings}
    dropped = {_normalized(ruling.text) for ruling in latest.values() if ruling.action == "drop"}
    claims = []
    for claim in spec.claims:
        ruling = latest.get(claim.id)
        if ruling is None and _normalized(claim.text) not in dropped:
            claims.append(claim)
        elif ruling and ruling.action != "drop":
            claims.append(claim.model_copy(update={"text": ruling.text or claim.text}))
    return spec.model_copy(update={"claims": claims})


def open_questions(questions: Sequence[Question], answers: Sequence[Answer]) -> tuple[list[Question], list[Answer]]:
    """The questions that the run has not answered, and its answers to the others."""
    found = [(question, answer_to(question.text, answers)) for question in questions]
    return [question for question, answer in found if answer is None], [answer for _, answer in found if answer]


def answer_to(question: str, answers: Sequence[Answer]) -> Answer | None:
    return next((answer for answer in reversed(answers) if _normalized(answer.question) == _normalized(question)), None)


def with_options(question: Question) -> Question:
    if question.suspected_bug and not question.options:
        return question.model_copy(update={"options": _BUG_OPTIONS})
    return question


def with_bugs_kept(spec: Spec, answers: Sequence[Answer]) -> Spec | None:
    """The spec with its questions settled, if each was answered "keep it" and a claim already states that code."""
    kept: set[str] = set()
    for question in spec.questions:
        answer = answer_to(question.text, answers)
        lines = [(citation.path, line) for citation in question.citations for line in citation.lines]
        stating = [claim.id for claim in spec.claims if any(claim.cites(*line) for line in lines)]
        if not (question.suspected_bug and stating and answer and _says_only_keep(question, answer.answer)):
            return None
        kept.update(stating)
    if not kept:
        return None
    claims = [claim.model_copy(update={"kept_bug": claim.kept_bug or claim.id in kept}) for claim in spec.claims]
    return Spec(summary=spec.summary, claims=claims, drafts=spec.drafts)


def bugs_to_fix(questions: Sequence[Question], answers: Sequence[Answer]) -> list[Question]:
    """The suspected bugs to which a person has said "fix"."""
    answered = [(question, answer_to(question.text, answers)) for question in questions if question.suspected_bug]
    return [question for question, answer in answered if answer and _normalized(answer.answer).startswith("fix")]


def _says_only_keep(question: Question, answer: str) -> bool:
    """Any further word of a person's may change the rule, and takes a model to read. An option's label does not."""
    if answer in question.options:
        answer = answer.rpartition(":")[2]
    return "?" not in answer and _KEEP.fullmatch(_normalized(answer).removesuffix(" !")) is not None


def _normalized(text: str) -> str:
    # Only case, spacing and punctuation may differ: "above 10" and "above 100" are two questions.
    return " ".join(re.findall(r"\w+|[-+*/<>=!%]", text.casefold()))
