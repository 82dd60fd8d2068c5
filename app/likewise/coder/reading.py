"""The tools that only look: list, search, read, and running the code on an input."""

import json
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Annotated, Any

import regex
from pydantic import BeforeValidator, Field

from likewise.base.errors import BadInput
from likewise.base.json_text import canonical_json
from likewise.base.rewriting import split_lines
from likewise.base.text import clean, shorten
from likewise.base.values import JsonText
from likewise.coder.agent_context import AgentContext
from likewise.coder.files import Files
from likewise.coder.tool import Arguments, Tool, ToolRefused, tool
from likewise.compare.answers import read_reply
from likewise.compare.evidence import Case
from likewise.llm.chat import count_tokens

MAX_LISTED = 1000
MAX_HITS = 200
MAX_ASKED = 50
MAX_COMPARED = 10
_SEARCH_S = 20
_HEADER_TOKENS = 150
DIFFER = "DIFFER on input"
_NO_EXPERIMENTS = "Not run: the harness reaches the network and is not marked disposable, so only its cases may run."


def _input_text(value: object) -> str:
    if isinstance(value, str):
        return clean(value)
    return json.dumps(value)


InputText = Annotated[str, BeforeValidator(_input_text)]


class List(Arguments):
    """List the project's files."""

    pattern: str = Field(default="", description="A folder or a glob, as in .gitignore")


class SearchArguments(Arguments):
    """Find the lines that match a regular expression, with their paths and line numbers."""

    pattern: str = Field(min_length=1, max_length=2000)
    path: str = Field(default="", description="A file, folder or glob to search in")


class Read(Arguments):
    """Read a file, or a range of its lines. A long range comes one page at a time."""

    path: str
    first: int = 1
    last: int | None = None
    old: bool = Field(default=False, description="As it was before the migration")


def _inputs(most: int) -> Any:
    return Field(min_length=1, max_length=most, description=f"Up to {most}, each a JSON document, as text")


class AskOld(Arguments):
    """Run the old code on inputs shaped like those of the examples, and get its real answers."""

    inputs: list[InputText] = _inputs(MAX_ASKED)


class Compare(Arguments):
    """Run the old and the new code on inputs shaped like those of the examples, and see whether they agree."""

    inputs: list[InputText] = _inputs(MAX_COMPARED)


def numbered(lines: list[str], first: int) -> str:
    return "\n".join(f"{number}|{line}" for number, line in enumerate(lines, first))


def reading_tools(files: Files, old: Files, page_tokens: Callable[[], int]) -> list[Tool]:
    return [
        tool("list", List, lambda asked: _list(files, asked)),
        tool("search", SearchArguments, lambda asked: _search(files, asked)),
        tool("read", Read, lambda asked: _read(old if asked.old else files, asked, page_tokens())),
    ]


def ask_old_tool(ctx: AgentContext, files: Files) -> Tool:
    def ask(asked: AskOld) -> str:
        if not ctx.project.config.verify.may_experiment:
            return _NO_EXPERIMENTS
        answers = ctx.ask_old(valid_inputs(files, asked.inputs))
        return "\n".join(f"Input {place} -> {answer}" for place, answer in enumerate(answers, 1))

    return tool("ask_old", AskOld, ask)


def compare_tool(ctx: AgentContext, files: Files) -> Tool:
    def compare(asked: Compare) -> str:
        if not ctx.project.config.verify.may_experiment:
            return _NO_EXPERIMENTS
        tree, lines, answered = files.tree(), [], []
        for place, valid in enumerate(valid_inputs(files, asked.inputs), 1):
            tried = ctx.compare(tree, Case(id="compare", input=valid))
            if tried.differences:
                lines.append(f"{DIFFER} {place}: old {tried.old}, new {tried.new}")
            elif read_reply(tried.old).kind == "error":  # the input may only have had the wrong shape
                lines.append(f"Both refuse input {place}: {shorten(tried.old, 200)}")
            else:
                answered.append(str(place))
        if answered:
            lines.append(f"Inputs that agree: {', '.join(answered)}")
        return "\n".join(lines)

    return tool("compare", Compare, compare)


def valid_inputs(files: Files, inputs: list[str]) -> list[JsonText]:
    valid = []
    for place, text in enumerate(inputs, 1):
        try:
            valid.append(canonical_json(files.unmasked(text)))
        except BadInput as error:
            raise ToolRefused(f"Input {place}: {error}") from None
    return valid


def _under(files: Files, pattern: str) -> list[str]:
    if files.has(pattern):
        return [pattern]
    if pattern.strip() in ("", ".", "./", "/"):
        return files.paths()
    try:
        return files.paths([pattern])
    except ValueError:
        raise ToolRefused(f"{pattern!r} is no glob.") from None


def _list(files: Files, asked: List) -> str:
    paths = _under(files, asked.pattern)
    lines = [f"Files: {len(paths)}", *paths[:MAX_LISTED]]
    if len(paths) > MAX_LISTED:
        lines.append(f"[{len(paths) - MAX_LISTED} more; give a narrower pattern]")
    return "\n".join(lines)


def _search(files: Files, asked: SearchArguments) -> str:
    try:
        pattern = regex.compile(asked.pattern, regex.MULTILINE)
        hits = list(islice(_hits(files, pattern, _under(files, asked.path)), MAX_HITS + 1))
    except (regex.error, RecursionError, OverflowError) as error:
        raise ToolRefused(
            f"That is no regular expression: {error}. Put a backslash before signs such as ( and $."
        ) from None
    except TimeoutError:
        raise ToolRefused("The search took too long. Give a simpler pattern or a narrower path.") from None
    count = f"more than {MAX_HITS}; narrow the search" if len(hits) > MAX_HITS else len(hits)
    return "\n".join([f"Matching lines: {count}", *hits[:MAX_HITS]])


def _hits(files: Files, pattern: regex.Pattern[str], paths: list[str]) -> Iterator[str]:
    deadline = time.monotonic() + _SEARCH_S

    def found(text: str) -> bool:
        return pattern.search(text, timeout=max(deadline - time.monotonic(), 0.001)) is not None

    for path, raw in files.unmasked_texts(paths):
        # Hits count only in the masked text, or a search could spell out a secret letter by letter.
        if found(raw):
            lines = enumerate(split_lines(files.text(path)), 1)
            yield from (f"{path}:{number}|{shorten(line, 300)}" for number, line in lines if found(line))


def _read(files: Files, asked: Read, page_tokens: int) -> str:
    lines = split_lines(files.text(asked.path))
    first, last = max(asked.first, 1), min(asked.last or len(lines), len(lines))
    if not lines:
        return f"{asked.path} is empty."
    if first > last:
        raise ToolRefused(f"{asked.path} has lines 1 to {len(lines)}.")
    end, room = first, page_tokens - _HEADER_TOKENS - count_tokens(lines[first - 1])
    while end < last:
        room -= count_tokens(f"{end + 1}|{lines[end]}\n")
        if room <= 0:
            break
        end += 1
    more = f"; the page is full, so go on with first={end + 1}" if end < last else ""
    return f"{asked.path}, lines {first}-{end} of {len(lines)}{more}\n{numbered(lines[first - 1 : end], first)}"
