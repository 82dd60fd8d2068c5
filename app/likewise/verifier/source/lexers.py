"""Choose a Pygments lexer by a file's name and content."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from pygments.lexer import Lexer, RegexLexer, bygroups, inherit
from pygments.lexers import get_lexer_by_name, guess_lexer, guess_lexer_for_filename
from pygments.lexers.perl import PerlLexer
from pygments.token import Comment, Name, Number, Operator, Punctuation, String, Whitespace
from pygments.util import ClassNotFound

_SAMPLE_CHARS = 8000
_PROSE = (".md", ".markdown", ".rst", ".txt", ".adoc", ".pod")
# Suffixes that Pygments does not know, or would give to a template dialect on seeing `{{` or `${`.
_BY_SUFFIX = {
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".html", ".htm", ".vue", ".svelte"), "html"),
    **dict.fromkeys((".sql", ".pks", ".pkb", ".prc", ".hql", ".ddl"), "sql"),
    ".py": "python",
    ".java": "java",
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".php": "php",
}
_PERL_SUFFIXES = (".pl", ".pm", ".t", ".cgi", ".psgi", "")
_PERL_CODE = re.compile(r"\A#!.*perl|^\s*(?:use strict|package [\w:]+;|sub \w+|=head1)|\b(?:my|our) \(?[$@%]", re.M)
_THEN_DIVISION = r"(\s*)(//?=?|%=?(?=[\s\d$(]))"
_groups: Callable[..., Any] = bygroups


class _Perl(PerlLexer):
    """The stock lexer reads `$a / 2 + $b / 3` as a pattern, and the keys in `$h{q}` and `y => 1` as quotes."""

    tokens = {
        "root": [
            (r"([$@]\w+(?:::\w+)*)" + _THEN_DIVISION, _groups(Name.Variable, Whitespace, Operator)),
            (r"(\d[\d_]*(?:\.\d+)?)" + _THEN_DIVISION, _groups(Number, Whitespace, Operator)),
            (r"([)\]])" + _THEN_DIVISION, _groups(Punctuation, Whitespace, Operator)),
            (
                rf"(\{{)(\s*\$?[A-Za-z_]\w*\s*)(\}})(?:{_THEN_DIVISION})?",
                _groups(Punctuation, Name, Punctuation, Whitespace, Operator),
            ),
            (r"(?<=['\"}\]])(\})" + _THEN_DIVISION, _groups(Punctuation, Whitespace, Operator)),
            (r"[A-Za-z_]\w*(?=\s*=>)|(?<=->)[A-Za-z_]\w*", Name),
            (r"[$@%]\$*\w+(?:::\w+)*", Name.Variable),
            inherit,
        ]
    }


class _Prose(RegexLexer):
    """A document is one long comment: it says what the code should do, not what it does."""

    name = "Prose"
    tokens = {"root": [(r"[\s\S]+", Comment)]}


class _Unknown(RegexLexer):
    """What most languages share. Whatever might be a comment is taken for one."""

    name = "Unknown"
    tokens = {
        "root": [
            (r"/\*[\s\S]*?\*/|(?:#|//|--).*|^[ \t]*(?:[*;'!%]|(?i:rem)\b).*", Comment),
            (r"\n|[^\S\n]+", Whitespace),
            (r"\"[^\"\n]*\"|'[^'\n]*'", String),
            (r"\d+(?:\.\d+)?\b", Number),
            (r"\w+", Name),
            (r"[-+*/%<>=!&|]", Operator),
            (r".", Punctuation),
        ]
    }


def choose_lexer(path: str, text: str) -> Lexer:
    name = PurePosixPath(path).name
    suffix, sample = PurePosixPath(name).suffix.lower(), text[:_SAMPLE_CHARS]
    if suffix in _PROSE:
        return _Prose()
    if suffix in _PERL_SUFFIXES and _PERL_CODE.search(text):
        return _Perl()
    if known := _BY_SUFFIX.get(suffix):
        if known == "sql" and re.search(r"(?m)^\s*#\s", text):  # only MySQL starts a comment with #
            known = "mysql"
        return get_lexer_by_name(known)
    try:
        by_content = not suffix and text.startswith("#!")
        lexer = guess_lexer(sample) if by_content else guess_lexer_for_filename(name.lower(), sample)
    except ClassNotFound:
        return _Unknown()
    if lexer.name == "Perl" or (suffix in (".pl", ".pm") and not re.search(r":-|\bproctype\b", text)):
        return _Perl()
    if lexer.name == "Text only":
        return _Unknown()
    return lexer
