"""A loop's instructions and its opening message, assembled from the brief within a number of tokens."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from likewise.base.globs import escape, matches
from likewise.base.rewriting import split_lines
from likewise.base.text import shorten
from likewise.coder.agent_context import AgentContext
from likewise.coder.files import Files
from likewise.coder.reading import numbered
from likewise.coder.tool import ToolRefused
from likewise.coder.window import cut, shares
from likewise.llm.chat import count_tokens
from likewise.project.sides import SideTable, side_words
from likewise.spec import brief_text
from likewise.spec.brief import Brief
from likewise.verifier.kinds.table import harness_for

_PROMPTS = Environment(
    loader=PackageLoader("likewise.coder", "prompts"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_EXAMPLES = 3  # enough to show the shape of an input; `ask_old` and `check` give more
_MOST_FILES = 40
_TITLE_TOKENS = 25
_BACKGROUND_SHARE = 0.15


@dataclass(frozen=True)
class PromptSection:
    """Vital ones share the room first. Background is cut to a small share, and a file is shown whole or not at all."""

    name: str  # for `recall`
    title: str
    text: str
    need: Literal["vital", "background", "file"] = "vital"


def render(template: str, **values: object) -> str:
    return _PROMPTS.get_template(f"{template}.md.j2").render(values).strip()


def notes(ctx: AgentContext, brief: Brief, *, own: bool) -> str:
    """The notes that only this task has, or else those of the whole run, which alone may go in the instructions."""
    patterns = [pattern for pattern in ctx.project.config.notes if "{task}" in pattern]
    patterns = [pattern.replace("{task}", escape(brief.task.name)) for pattern in patterns]
    return brief_text.notes({path: text for path, text in brief.notes.items() if matches(patterns, path) == own})


def assemble(sections: Sequence[PromptSection], tokens: int, scrub: Callable[[str], str]) -> str:
    candidates = [one for one in sections if one.text and (one.need != "file" or count_tokens(one.text) < tokens)]
    texts = {section: scrub(section.text) for section in candidates}
    cap = {"vital": tokens, "background": int(tokens * _BACKGROUND_SHARE)}
    wanted = {s: min(count_tokens(text), cap[s.need]) for s, text in texts.items() if s.need != "file"}
    tokens -= _TITLE_TOKENS * len(wanted)
    given = zip(wanted, shares(list(wanted.values()), tokens), strict=True)
    shown = {section: cut(texts[section], share, section.name) for section, share in given}
    tokens -= sum(map(count_tokens, shown.values()))
    for section, text in texts.items():
        if section.need != "file":
            continue
        size = count_tokens(section.title + text) + _TITLE_TOKENS
        if size <= tokens:
            shown[section] = text
            tokens -= size
    return "\n\n".join(f"# {section.title}\n{shown[section]}" for section in texts if section in shown)


def background(ctx: AgentContext, brief: Brief, old: Files) -> list[PromptSection]:
    """What every role is told first, from the most widely shared to the task's own."""
    sizes = {path: len(split_lines(text)) for path, text in _texts(old, brief.task.source[:_MOST_FILES])}
    verify = ctx.project.config.verify
    task = [
        brief_text.task(brief.task, known_goal=brief.goal, sizes=sizes),
        f"- Harness for the old code: {harness_for(verify.old, brief.task.name).describe()}",
        f"- Harness for the new code: {harness_for(verify.new, brief.task.name).describe()}",
    ]
    return [
        PromptSection("decisions", "Settled by people for the whole run", brief_text.answers(brief)),
        PromptSection(
            "dependencies", "What finished dependencies established", brief_text.conclusions(brief), "background"
        ),
        PromptSection("task", "This task", "\n".join(task)),
        PromptSection("task-notes", "Notes on this task", notes(ctx, brief, own=True)),
        PromptSection("spec", f"Spec, version {brief.spec_version}", brief_text.spec(brief)),
        PromptSection("rulings", "Settled by people for this task", brief_text.rulings(brief)),
    ]


def old_code(brief: Brief, old: Files) -> list[PromptSection]:
    sections = []
    for path, text in _texts(old, brief.task.source[:_MOST_FILES]):
        lines = split_lines(text)
        spans = [(span.first, span.last) for span in brief.task.lines if span.path == path]
        if not brief.task.lines:
            spans = [(1, len(lines))]
        for first, last in spans:
            title = f"Old code: {path}, lines {first}-{min(last, len(lines))} of {len(lines)}"
            sections.append(PromptSection(path, title, numbered(lines[first - 1 : last], first), "file"))
    return sections


def named_by(brief: Brief, side: str | SideTable) -> list[str]:
    return side_words(side, brief.task.name)


def context_paths(brief: Brief, files: Files) -> list[str]:
    """The task's `read` files."""
    if not brief.task.read:
        return []
    return [path for path in files.paths(brief.task.read) if path not in brief.task.source]


def related_files(
    brief: Brief, files: Files, sides: Sequence[str | SideTable], more: Sequence[str] = ()
) -> list[PromptSection]:
    """The files that `sides` name, and the paths in `more`. Nothing refers to their lines by number."""
    wanted = [*(path for side in sides for path in named_by(brief, side)), *more]
    paths = [path for path in dict.fromkeys(wanted) if files.has(path) and path not in brief.notes]
    paths = [path for path in paths if path in more or path not in brief.task.source]
    return [
        PromptSection(path, f"File: {path}", _fenced(text), "file") for path, text in _texts(files, paths[:_MOST_FILES])
    ]


def examples(ctx: AgentContext) -> PromptSection:
    shown = [f"{shorten(case.input, 1500)} -> {shorten(old, 1500)}" for case, old in ctx.examples(_EXAMPLES)]
    return PromptSection("examples", "Examples: an input, and the old code's answer", "\n".join(shown), "background")


def setbacks(brief: Brief) -> list[PromptSection]:
    return [
        PromptSection("history", "Earlier setbacks", brief_text.earlier_setbacks(brief)),
        PromptSection("failure", "Why this came back to you", brief_text.last_setback(brief)),
    ]


def _fenced(text: str) -> str:
    """So that a file's comments and headings are not taken for the prompt's own."""
    fence = "```"
    while fence in text:
        fence *= 2
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _texts(files: Files, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    for path in paths:
        try:
            yield path, files.text(path)
        except ToolRefused:  # a link, a binary file or a cases file
            continue
