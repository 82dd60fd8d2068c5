"""A brief as Markdown: whole, for whoever takes a task over, and in parts, for prompts."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from likewise.base.text import shorten
from likewise.project.plan import TaskPlan
from likewise.spec.brief import Brief, Setback
from likewise.spec.claims import Citation, Claim

_FROM_PEOPLE = ("guidance", "rejection", "restart")


def render_brief(brief: Brief) -> str:
    verified = {standing.claim for standing in brief.standings if "verified" in standing.statuses}
    proven = [claim for claim in brief.spec.claims if claim.id in verified]
    pending = [claim for claim in brief.spec.claims if claim.id not in verified]
    changed = ""
    if brief.attempt:
        changed = f"Attempt {brief.attempt} changed: {', '.join(brief.files) or 'nothing'}"
    run_goal = brief.goal if brief.goal != brief.task.goal else ""
    none_earlier = "Only the last, below." if brief.setbacks else "None."
    sections = {
        "Goal": _joined([run_goal, task(brief.task)]),
        "Notes": notes(brief.notes),
        "Finished dependencies": conclusions(brief),
        "Verified": _joined(map(_claim, proven)) or "No claim is verified yet.",
        "In progress": _joined([brief.spec.summary, *map(_claim, pending), _questions(brief), changed]) or "Nothing.",
        "Decisions": _joined([answers(brief), rulings(brief)]) or "None.",
        "Rejected approaches": earlier_setbacks(brief) or none_earlier,
        "Risks": _joined(f"- {risk}" for risk in brief.risks) or "None assessed yet.",
        "Evidence": _joined([_evidence(brief), last_setback(brief)]),
        "Next step": _next_step(brief),
    }
    parts = [f"## {title}\n\n{text}" for title, text in sections.items() if text]
    return "\n\n".join([f"# Task {brief.task.name}", *parts]) + "\n"


def task(plan: TaskPlan, known_goal: str = "", sizes: Mapping[str, int] | None = None) -> str:
    """`sizes` has the number of lines of source files."""
    sized = {path: f"{path} ({size} lines)" for path, size in (sizes or {}).items()}
    lines = ", ".join(f"{span.path}:{span.first}-{span.last}" for span in plan.lines)
    facts = {
        "Task": plan.name,
        "Its goal": plan.goal if plan.goal != known_goal else "",
        "Old code": ", ".join(sized.get(path, path) for path in plan.source),
        "Its part of the old code": lines,
        "Paths that may be written": ", ".join(plan.write),
        "Further context": ", ".join(plan.read),
        "State that it reads": ", ".join(plan.reads_state),
        "State that it writes": ", ".join(plan.writes_state),
        "Notes": plan.notes,
    }
    return _joined(f"- {label}: {fact}" for label, fact in facts.items() if fact)


def notes(texts: Mapping[str, str]) -> str:
    return "\n\n".join(f"From {path}:\n{text.strip()}" for path, text in sorted(texts.items()))


def answers(brief: Brief) -> str:
    return _joined(f"- {one.question}\n  Answer ({one.by}, in task {one.task}): {one.answer}" for one in brief.answers)


def rulings(brief: Brief) -> str:
    verbs = {"confirm": "confirmed", "correct": "corrected", "drop": "dropped"}
    ruled = [f"- {one.by or 'A person'} {verbs[one.action]} claim {one.claim}: {one.text}" for one in brief.rulings]
    # A waiver may name held-out cases, so only their number is given.
    waived = [
        f"- {one.by or 'A person'} accepted a difference at {', '.join(path or 'any path' for path in one.paths)} "
        f"in {len(one.cases)} of the cases: {one.reason}"
        for one in brief.waivers
    ]
    changed = [
        f"- The change `{one.name}` is intended: {one.why}\n"
        f"  The old code counts as patched so, and the new code must do the same:\n{_indented(one.diff)}"
        for one in brief.changes
    ]
    return _joined([*ruled, *waived, *changed])


def _indented(diff: str) -> str:
    return textwrap.indent(diff.rstrip("\n"), "    ", lambda _: True)


def conclusions(brief: Brief) -> str:
    lines = []
    for done in brief.conclusions:
        lines.append(f"Task {done.task}, now in {', '.join(done.files) or 'no new file'}. {done.spec.summary}".strip())
        lines += [f"- {claim.text}{'' if claim.observed else ' (inferred)'}" for claim in done.spec.claims]
    return _joined(lines)


def spec(brief: Brief) -> str:
    """For a prompt, which has the old code with its line numbers, and so needs no quote that was found in it."""
    claims = [_claim(claim, shown=brief.task.source) for claim in brief.spec.claims]
    in_force = {change.name for change in brief.changes}
    drafts = [
        f"- Drafted change [{one.name}], not approved: {one.why}\n{_indented(one.diff)}"
        for one in brief.spec.drafts
        if one.name not in in_force
    ]
    return _joined([brief.spec.summary, *claims, _questions(brief), *drafts])


def earlier_setbacks(brief: Brief) -> str:
    """What people said stays whole; old mismatches do not, since the last failure has the current ones."""
    lines = []
    for setback in brief.setbacks[:-1]:
        text = setback.text
        if setback.kind not in _FROM_PEOPLE:
            text = shorten(text, 400)
        lines.append(f"- {_setback(setback, text)}".replace("\n", "\n  "))
    return _joined(lines)


def last_setback(brief: Brief) -> str:
    return _joined(_setback(last, last.text) for last in brief.setbacks[-1:])


def _setback(setback: Setback, text: str) -> str:
    when = f" after attempt {setback.attempt}" if setback.attempt else ""
    approach = f" The approach was: {shorten(setback.approach, 600)}" if setback.approach else ""
    return f"{setback.kind.capitalize()}{when}.{approach}\n{text}"


def _claim(claim: Claim, shown: Sequence[str] = ()) -> str:
    head = f"- [{claim.id}]"
    if claim.kind != "logic":
        head += f" ({claim.kind})"
    if claim.kept_bug:
        head += " (a bug kept on purpose)"
    head += f" {claim.text}"
    parts = {"Given": claim.given, "When": claim.when, "Then": claim.then}
    pointed_to = [one for one in claim.citations if one.path in shown and one.first is not None]
    if pointed_to and len(shown) == 1:
        head += f" (lines {','.join(map(_span, pointed_to))})"
    elif pointed_to:
        head += f" ({_places(pointed_to)})"
    quoted = [one for one in claim.citations if one not in pointed_to]
    quotes = [f"  {_places([one]) or f'{one.path}, not found'}: {' '.join(one.quote.split())}" for one in quoted]
    return _joined([head, *(f"  {word}: {part}" for word, part in parts.items() if part), *quotes])


def _questions(brief: Brief) -> str:
    answered = {answer.question for answer in brief.answers}
    return _joined(
        f"- Open question [{one.id}]: {one.text}" for one in brief.spec.questions if one.text not in answered
    )


def _places(citations: list[Citation]) -> str:
    """Such as `old/fee.py:3,7-9`."""
    spans: dict[str, list[str]] = {}
    for one in citations:
        if one.first is not None:
            spans.setdefault(one.path, []).append(_span(one))
    return ", ".join(f"{path}:{','.join(found)}" for path, found in spans.items())


def _span(citation: Citation) -> str:
    if citation.last == citation.first:
        return str(citation.first)
    return f"{citation.first}-{citation.last}"


def _evidence(brief: Brief) -> str:
    if brief.verdict is None:
        return "Nothing has been verified yet."
    counts = brief.counts.model_dump().items() if brief.counts else ()
    figures = ", ".join(f"{kind.replace('_', ' ')} {count}" for kind, count in counts if count)
    text = f"Attempt {brief.attempt}: {brief.verdict}."
    if figures:
        text += f" Cases: {figures}."
    return text


def _next_step(brief: Brief) -> str:
    if brief.next_step:
        return brief.next_step
    start = "Deal with the setback above, changing only what it calls for." if brief.setbacks else "Write the new code."
    return (
        f"{start} It must answer every input as the old code does, unless a decision above says otherwise. "
        f"Change only {', '.join(brief.task.write)}. The new code will run without the old, on cases that you have "
        "not seen."
    )


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(line for line in lines if line)
