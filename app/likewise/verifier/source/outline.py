"""Where a file's expressions and statements begin and end, told from its brackets alone."""

import re
from collections.abc import Iterator
from functools import cached_property

from likewise.verifier.source.source_file import Source

_REACH = 1000  # characters looked at on either side of a place
_OUTER_LINES = 60
_OPENERS, _CLOSERS = "([{", ")]}"
_SQL_BRACKETS = re.compile(r"(?i)[()]|\bcase\b|\bend\b(?!\s+(?:if|loop|while|repeat)\b)(?:\s+case\b)?")
_CARRIES_ON = tuple("+-*/%=&|?:,.<>")
_NO_SEMICOLONS = ("javascript", "typescript", "jsx", "tsx")
_CONTROL = re.compile(r"\b(?:if|while|for|foreach)\s*$")


class Outline:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.language = source.language

    @cached_property
    def text(self) -> str:
        """The code with each string and pattern filled with quote marks, so that nothing in one reads as code."""
        parts, done = [], 0
        for token in self._source.tokens:
            if token.kind in ("string", "pattern"):
                parts += [self._source.code[done : token.start], '"' * len(token.text)]
                done = token.end
        return "".join(parts) + self._source.code[done:]

    def written(self, start: int, end: int) -> str:
        return self._source.code[start:end]

    @cached_property
    def partner(self) -> dict[int, int]:
        """From each bracket to the other of its pair. In SQL, CASE and END are brackets too."""
        pairs: dict[int, int] = {}
        opened: list[int] = []
        brackets = re.compile(r"[][(){}]")
        if self.language == "sql":
            brackets = _SQL_BRACKETS
        for bracket in brackets.finditer(self.text):
            if bracket[0] in _OPENERS or bracket[0].lower() == "case":
                opened.append(bracket.start())
            elif opened:
                first, last = opened.pop(), bracket.end() - 1
                pairs[first], pairs[last] = last, first
        return pairs

    @cached_property
    def range_ands(self) -> set[int]:
        """Each AND of a BETWEEN, which joins no predicates."""
        if self.language != "sql":
            return set()
        return {found.start(1) for found in re.finditer(r"(?is)\bbetween\b.*?\b(and)\b", self.text)}

    @cached_property
    def _line_ends(self) -> set[int]:
        """The line ends that end a statement."""
        ends = set()
        opened = ["{"]
        for found in re.finditer(r"[][(){}\n]", self.text):
            if found[0] in _OPENERS:
                opened.append(found[0])
            elif found[0] in _CLOSERS:
                opened[1:] = opened[1:-1]
            elif self._ends_statement(found.start(), opened):
                ends.add(found.start())
        return ends

    def _ends_statement(self, at: int, opened: list[str]) -> bool:
        last = self.text[max(at - 200, 0) : at].rstrip()
        if self.language == "python":
            return len(opened) == 1 and not last.endswith("\\")
        if opened[-1] != "{":
            return False
        if last.endswith((";", "{", "}")):
            return True
        is_open = last.endswith(_CARRIES_ON) and not last.endswith(("++", "--"))
        goes_on = self.text[at : at + 200].lstrip().startswith(_CARRIES_ON)
        return self.language in _NO_SEMICOLONS and not is_open and not goes_on

    def after(self, start: int, boundary: re.Pattern[str]) -> tuple[int, int]:
        """The expression from `start` to the first boundary outside its own brackets. Empty if none is in reach."""
        at = start
        while at < min(start + _REACH, len(self.text)):
            if self.partner.get(at, at) > at:
                at = self.partner[at]
            elif self._stops(at, boundary):
                return self._trimmed(start, at)
            at += 1
        if at == len(self.text):
            return self._trimmed(start, at)
        return start, start

    def before(self, end: int, boundary: re.Pattern[str]) -> tuple[int, int]:
        """The same, backwards from `end`."""
        for at in self._backwards(end):
            found = boundary.match(self.text, at)
            if found and at not in self.range_ands:
                return self._trimmed(found.end(), end)
            if at in self.partner or at in self._line_ends:
                return self._trimmed(at + 1, end)
        return end, end

    def _backwards(self, end: int) -> Iterator[int]:
        """Each place before `end` that is in no brackets of its own, nearest first."""
        at = end - 1
        while at >= max(end - _REACH, 0):
            opening = self.partner.get(at, at)
            if opening < at and not _CONTROL.search(self.text[max(opening - 10, 0) : opening]):
                at = opening
            else:
                yield at
            at -= 1

    def _stops(self, at: int, boundary: re.Pattern[str]) -> bool:
        if at in self.range_ands:
            return False
        return at in self.partner or at in self._line_ends or bool(boundary.match(self.text, at))

    def _trimmed(self, start: int, end: int) -> tuple[int, int]:
        text = self.text[start:end]
        first = end - len(text.lstrip())
        return first, first + len(text.strip())

    def statements(self) -> Iterator[tuple[int, int]]:
        """Each that starts a line, with its semicolon."""
        semicolon = re.compile(";")
        for line_end in sorted({-1, *self._line_ends}):
            start, end = self.after(line_end + 1, semicolon)
            if start < end:
                yield start, end + self.text.startswith(";", end)

    def outer_lines(self, at: int) -> Iterator[str]:
        """The lines above `at` that are indented less, back to the top level. They run before it does."""
        number, indent = self._source.line_at(at), self._source.column_at(at)
        for line in reversed(self._source.code_lines[max(number - _OUTER_LINES, 0) : number - 1]):
            depth = len(line) - len(line.lstrip())
            if line.strip() and depth < indent:
                yield line
                if not depth:
                    return
                indent = depth + 1
