"""A spec as the Markdown page that lands beside the new code."""

import re
from collections.abc import Collection, Sequence

from likewise.base.text import clean, counted
from likewise.compare.evidence import Evidence, Waiver
from likewise.compare.wording import agreement, pinned_values
from likewise.project.plan import TaskPlan
from likewise.spec.claims import Answer, Citation, Claim, ClaimStatuses, Spec

_MOST_PINS = 50
_MARKUP = re.compile(r"[\\`*\[\]<|~$]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)|^[#>+=-]|(?<=^\d)[.)](?= )")


def render_spec(
    task: TaskPlan,
    spec: Spec,
    version: int,
    claim_statuses: Sequence[ClaimStatuses],
    answers: Sequence[Answer],
    waivers: Sequence[Waiver],
    evidence: Evidence | None = None,
    unshown: Collection[str] = (),
) -> str:
    """Coders read this page, and so may anyone, so it has no value from the cases in `unshown`."""
    by_claim = {earned.claim: earned for earned in claim_statuses}
    answered = {answer.question for answer in answers}
    still_open = [question for question in spec.questions if not answered & {question.id, question.text}]
    blocks = [
        f"# {_text(task.name)}",
        _text(task.goal),
        f"Spec version {version}. Old code: {_names(task.source)}.",
        _text(spec.summary),
        *_evidence(evidence),
        *_section("Claims", [block for claim in spec.claims for block in _claim(claim, by_claim.get(claim.id))]),
        *_section("Decisions", [_list([_answer(answer) for answer in answers])]),
        *_section("Open questions", [_list([_text(question.text) for question in still_open])]),
        *_section("Accepted differences from the old code", [_list([_waiver(waiver, unshown) for waiver in waivers])]),
    ]
    return clean("\n\n".join(filter(None, blocks)) + "\n")


def _evidence(evidence: Evidence | None) -> list[str]:
    if evidence is None:
        return []
    changes = []
    for change in evidence.changes:
        fence = _backticks(change.diff, 3)
        approved = f"Drafted by a model, and approved by {_text(change.by)}." if change.by else ""
        changes += [f"### {_text(change.name)}", _text(change.why), approved, f"{fence}diff\n{change.diff}{fence}"]
    if changes:
        changes.insert(0, "The claims below quote the old code with these patches applied.")
    return [agreement(evidence), *_section("Intended changes", changes)]


def _claim(claim: Claim, earned: ClaimStatuses | None) -> list[str]:
    earned = earned or ClaimStatuses(claim=claim.id, statuses=[])
    facts = {
        "Given": _text(claim.given),
        "When": _text(claim.when),
        "Then": _text(claim.then),
        "Kept on purpose": "a fault of the old code" if claim.kept_bug else "",
        "Status": ", ".join(earned.statuses),
        "Cases": _names(earned.cases),
        "New code": _names(earned.migrated_to),
    }
    return [
        f"### {_text(claim.id)} ({claim.kind})",
        _text(claim.text),
        _list([f"{label}: {fact}" for label, fact in facts.items() if fact]),
        *map(_citation, claim.citations),
    ]


def _citation(citation: Citation) -> str:
    if citation.first is None:
        place = "not found in its code"
    else:
        lines = citation.lines
        place = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]} to {lines[-1]}"
        if citation.blob:
            place += f", blob {citation.blob[:12]}"
    fence = _backticks(citation.quote, 3)
    quote = citation.quote.replace("\r\n", "\n").strip("\n")
    return f"{_code(citation.path)}, {place}:\n\n{fence}\n{quote}\n{fence}"


def _answer(answer: Answer) -> str:
    return f"{_text(answer.question)}\n  Answer from {_text(answer.by)}: {_text(answer.answer)}"


def _waiver(waiver: Waiver, unshown: Collection[str]) -> str:
    paths = ", ".join(_code(path) if path else "the whole answer" for path in waiver.paths)
    by = f" Accepted by {_text(waiver.by)}." if waiver.by else ""
    lines = [f"Cases {_names(waiver.cases)}, at {paths}.{by} Reason: {_text(waiver.reason)}"]
    shown = [pin for pin in waiver.pins if pin.case not in unshown][:_MOST_PINS]
    lines += [f"  - {_code(pinned_values(pin))}" for pin in shown]
    if rest := len(waiver.pins) - len(shown):
        lines.append(f"  - The values of {counted(rest, 'difference')} are not shown here.")
    return "\n".join(lines)


def _section(title: str, blocks: list[str]) -> list[str]:
    if not any(blocks):
        return []
    return [f"## {title}", *blocks]


def _list(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _text(text: str) -> str:
    """One line in which nothing is a heading, a link or HTML, so that a claim cannot forge a status."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _names(names: Sequence[str]) -> str:
    return ", ".join(map(_code, names))


def _code(text: str) -> str:
    ticks, padding = _backticks(text, 1), " " * ("`" in text)
    return f"{ticks}{padding}{' '.join(text.split())}{padding}{ticks}"


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
