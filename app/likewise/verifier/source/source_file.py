"""A source file as whole tokens with their places, comments left out."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String, _TokenType

from likewise.base.text import decode_source
from likewise.infra.git.tree import Tree
from likewise.project.source_encoding import MAX_SOURCE_BYTES
from likewise.verifier.source.lexers import choose_lexer

Kind = Literal["comment", "number", "string", "pattern", "operator", "word", "attribute", "other"]

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_OPERATOR = re.compile(
    r"<=>|===|!==|->>?|=>|\*\*=?|//=?|<<=?|>>>?=?|&&=?|\|\|=?|\?\?=?|\+\+|--|<>|[=!]~|[-+*/%<>=!:.]=|\S"
)
# Blanked before lexing. Perl cannot be lexed for sure, and one misread quote would turn comments into code.
_NEVER_CODE = {
    "html": re.compile(r"<style\b.*?(?:</style>|\Z)", re.DOTALL | re.IGNORECASE),
    "perl": re.compile(r"^=[a-zA-Z].*?(?:^=cut\b[^\n]*|\Z)|^[ \t]*#[^\n]*", re.DOTALL | re.MULTILINE),
}


class SourceToken(NamedTuple):
    kind: Kind
    text: str
    start: int  # in Source.text
    line: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class Source:
    """`text` has LF line ends and no byte order mark, whatever the file has."""

    path: str
    data: bytes
    encoding: str | None = None  # as the config states it

    @cached_property
    def _stored(self) -> tuple[str, list[str], str]:
        """The byte order mark, the lines with their own endings, and the encoding."""
        if len(self.data) > MAX_SOURCE_BYTES:
            return "", [], "utf-8"
        text, encoding = decode_source(self.data, self.encoding)
        mark = "\ufeff" if text.startswith("\ufeff") else ""
        is_binary = text.count("\x00") * 100 > len(text)
        if is_binary:
            return mark, [], encoding
        return mark, _LINE.findall(text.removeprefix(mark)), encoding

    @cached_property
    def lines(self) -> list[str]:
        return [line.rstrip("\r\n") for line in self._stored[1]]

    @cached_property
    def text(self) -> str:
        return "".join(line + "\n" for line in self.lines)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def column_at(self, offset: int) -> int:
        return offset - self._line_starts[self.line_at(offset) - 1]

    @cached_property
    def language(self) -> str:
        name = choose_lexer(self.path, self.text).name.lower()
        if "sql" in name:
            return "sql"
        return name

    @cached_property
    def tokens(self) -> list[SourceToken]:
        return [
            SourceToken(kind, text, start, self.line_at(start)) for kind, text, start in _join_pieces(self._pieces())
        ]

    @cached_property
    def code(self) -> str:
        """`text` with each comment's characters turned into spaces."""
        parts, done = [], 0
        for token in self.tokens:
            gap = self.text[done : token.start]
            parts += [_blank(gap) if gap.strip() else gap, token.text]
            done = token.end
        return "".join(parts) + _blank(self.text[done:])

    @cached_property
    def code_lines(self) -> list[str]:
        return self.code.split("\n")[:-1]

    def edited(self, start: int, before: str, after: str) -> bytes:
        """The file's bytes with some text replaced. Encoding and line ends stay."""
        mark, lines, encoding = self._stored
        end = start + len(before)
        first, last = self.line_at(start) - 1, self.line_at(end) - 1
        line = lines[first][: self.column_at(start)] + after + lines[last][self.column_at(end) :]
        return "".join([mark, *lines[:first], line, *lines[last + 1 :]]).encode(encoding)

    def _pieces(self) -> Iterator[tuple[Kind, str]]:
        text = self.text
        if never_code := _NEVER_CODE.get(self.language):
            text = never_code.sub(lambda found: _blank(found[0]), text)
        last = ""
        for _, token_type, piece in choose_lexer(self.path, self.text).get_tokens_unprocessed(text):
            kind = _kind(token_type, self.language)
            # Python's lexer takes any long string that starts a line for a docstring, also an argument full of SQL.
            if token_type is String.Doc and last in ("(", "[", ",", "=", "+", "\\"):
                kind = "string"
            if kind != "comment" and not piece.isspace():
                last = piece.rstrip()[-1:] or last
            yield kind, piece


@lru_cache(maxsize=16)
def read_source(tree: Tree, path: str, encoding: str | None = None) -> Source:
    return _source(path, tree.read(path), encoding)


@lru_cache(maxsize=16)
def _source(path: str, data: bytes, encoding: str | None) -> Source:
    """The same file in another tree is not lexed again."""
    return Source(path, data, encoding)


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


@cache
def _kind(token_type: _TokenType, language: str) -> Kind:
    # Perl's lexer calls all that follows __END__ a preprocessor line.
    if _is_a(token_type, Comment.Preproc) and language != "perl":
        return "other"
    kinds: list[tuple[_TokenType, Kind]] = [
        (Comment, "comment"),
        (String.Doc, "comment"),
        (String.Regex, "pattern"),
        (String, "string"),
        (Number, "number"),
        (Operator.Word, "word"),
        (Operator, "operator"),
        (Name.Attribute, "attribute" if language == "html" else "word"),
        (Keyword, "word"),
        (Name, "word"),
        (Error, "other"),
    ]
    return next((kind for family, kind in kinds if _is_a(token_type, family)), "other")


def _is_a(token_type: _TokenType, family: _TokenType) -> bool:
    return token_type[: len(family)] == family


def _join_pieces(pieces: Iterator[tuple[Kind, str]]) -> Iterator[tuple[Kind, str, int]]:
    """Lexers give `>=`, `1.5` and `'a'` in pieces. Offsets are counted here, as some lexers report them wrongly."""
    held: Kind = "comment"
    parts: list[str] = []
    offset = start = 0
    for kind, piece in pieces:
        if held == "number" and piece == "." and "." not in "".join(parts):
            kind = "number"
        if kind != held or kind not in ("string", "number", "operator", "pattern"):
            if piece and parts:
                yield from _split(held, "".join(parts), start)
            if piece:
                held, parts, start = kind, [], offset
        parts.append(piece)
        offset += len(piece)
    yield from _split(held, "".join(parts), start)


def _split(kind: Kind, text: str, start: int) -> Iterator[tuple[Kind, str, int]]:
    if kind == "operator" and len(text) > 1 and not text[0].isalpha():
        for match in _OPERATOR.finditer(text):
            yield kind, match[0], start + match.start()
    elif kind != "comment" and (bare := text.strip()):
        yield kind, bare, start + len(text) - len(text.lstrip())
