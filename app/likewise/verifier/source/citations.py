"""Find a spec's quotes in the old code, and the logic that no claim cites."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice

from likewise.infra.git.tree import Tree
from likewise.project.plan import Span, TaskPlan
from likewise.spec.claims import Citation, Spec
from likewise.verifier.source.source_file import Source, read_source
from likewise.verifier.strength.mutations import logic_lines

MIN_QUOTE_CHARS = 6  # of code, spaces aside
_MOST_PLACES = 5  # a short quote that stands in more places than this points at none of them
_SHORT_CHARS = 40
_PATTERN_SIGNS = 5  # different ones, brackets aside, by which a regular expression with no word in it counts as code
_PIECE = re.compile(r"\w+|[^\w\s]+")
_ONE_TOKEN = re.compile(r"\w\w|\d\.|\.\d|[<>=!]=")


def ground(spec: Spec, base: Tree, encoding: str | None = None) -> Spec:
    """The spec with each citation's lines and blob as found in `base`, whatever it said before."""
    finder = _QuoteFinder(base, encoding)
    claims = [claim.model_copy(update={"citations": finder.place(claim.citations)}) for claim in spec.claims]
    questions = [each.model_copy(update={"citations": finder.place(each.citations)}) for each in spec.questions]
    return spec.model_copy(update={"claims": claims, "questions": questions})


def uncited(spec: Spec, task: TaskPlan, base: Tree, encoding: str | None = None) -> list[Span]:
    """The task's lines with logic that no claim of a grounded spec cites."""
    citations = [citation for claim in spec.claims for citation in claim.citations]
    spans: list[Span] = []
    for path in task.source:
        source = read_source(base, path, encoding)
        cited = {line for citation in citations if citation.path == path for line in citation.lines}
        for line in sorted(logic_lines(source) - cited):
            if not in_task(task, path, line):
                continue
            first = line
            if spans and spans[-1].path == path:
                between = source.code_lines[spans[-1].last : line - 1]
                if not any(map(str.strip, between)):
                    first = spans.pop().first
            spans.append(Span(path=path, first=first, last=line))
    return spans


def in_task(task: TaskPlan, path: str, line: int) -> bool:
    if not task.lines:
        return path in task.source
    return any(span.path == path and span.first <= line <= span.last for span in task.lines)


class _QuoteFinder:
    def __init__(self, base: Tree, encoding: str | None) -> None:
        self._base = base
        self._encoding = encoding
        self._files: dict[str, list[_Squeezed]] = {}

    def place(self, citations: list[Citation]) -> list[Citation]:
        """A quote that stands in several places is taken nearest to one that stands in a single place."""
        paths = [citation.path.removeprefix("./") for citation in citations]
        places = [self._places(path, citation.quote) for path, citation in zip(paths, citations, strict=True)]
        anchors = {path: found[0][0] for path, found in zip(paths, places, strict=True) if len(found) == 1}
        placed = []
        for citation, path, found in zip(citations, paths, places, strict=True):
            if not found:
                placed.append(Citation(path=citation.path, quote=citation.quote))
                continue
            _, first, last = min((abs(first - anchors.get(path, 0)), first, last) for first, last in found)
            blob = self._base.files()[path].blob
            placed.append(Citation(path=path, quote=citation.quote, first=first, last=last, blob=blob))
        return placed

    def _places(self, path: str, quote: str) -> list[tuple[int, int]]:
        wanted = "".join(quote.split())
        if path not in self._base.files() or len(wanted) < MIN_QUOTE_CHARS:
            return []
        if path not in self._files:
            # A quote may keep the comments between its lines, or leave them out.
            source = read_source(self._base, path, self._encoding)
            self._files[path] = [_Squeezed(source, source.text), _Squeezed(source, source.code)]
        for squeezed in self._files[path]:
            if found := list(islice(squeezed.find(wanted), 1000)):
                if len(found) > _MOST_PLACES and len(wanted) < _SHORT_CHARS:
                    return []
                return found
        return []


class _Squeezed:
    """A file without its whitespace, and the way back to its lines."""

    def __init__(self, source: Source, text: str) -> None:
        self._source = source
        runs = list(re.finditer(r"\S+", text))
        self._text = "".join(run[0] for run in runs)
        self._offsets = [run.start() for run in runs]
        self._starts = [0, *accumulate(len(run[0]) for run in runs)]

    def find(self, wanted: str) -> Iterator[tuple[int, int]]:
        source, at = self._source, self._text.find(wanted)
        while at >= 0:
            start, end = self._offset(at), self._offset(at + len(wanted) - 1) + 1
            code = source.code[start:end]
            if _says_something(code) and not self._cuts_token(start) and not self._cuts_token(end):
                first = start + len(code) - len(code.lstrip())
                yield source.line_at(first), source.line_at(start + len(code.rstrip()) - 1)
            at = self._text.find(wanted, at + len(wanted))

    def _offset(self, at: int) -> int:
        run = bisect_right(self._starts, at) - 1
        return self._offsets[run] + at - self._starts[run]

    def _cuts_token(self, offset: int) -> bool:
        """`qty > 1` is no quote of `qty > 10`."""
        pair = self._source.code[max(offset - 1, 0) : offset + 1]
        return pair.isascii() and bool(_ONE_TOKEN.fullmatch(pair))


def _says_something(code: str) -> bool:
    pieces = _PIECE.findall(code)
    words = sum(piece[0].isalnum() or piece[0] == "_" for piece in pieces)
    is_pattern = len(set("".join(pieces)) - set("(){}[];,")) >= _PATTERN_SIGNS and len("".join(pieces)) >= 12
    return (words >= 2 or (is_pattern and not words)) and sum(map(len, pieces)) >= MIN_QUOTE_CHARS
