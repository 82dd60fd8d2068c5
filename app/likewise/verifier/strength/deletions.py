"""What a port may leave out: a predicate, a statement or a call.

A mutant that only crashes is killed by any case and so shows little. Each deletion here leaves code that still runs:
no declaration, first assignment or `return` goes, and a call goes only if it gives back the kind of value it was given.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from likewise.verifier.source.outline import Outline
from likewise.verifier.source.source_file import Source

_LONGEST = 300  # characters of one deletion, which a person must be able to read


class Deletion(NamedTuple):
    start: int
    end: int
    stand_in: str


class _Syntax(NamedTuple):
    true: str
    false: str
    no_statement: str
    connective: re.Pattern[str]
    boundary: re.Pattern[str]  # what ends an operand of a connective, on either side


def _words(words: str) -> str:
    return rf"(?<![\w$@%.])(?<!->)(?:{words})\b"


_ASSIGNS = r"(?<![=!<>])=(?![=~>])"
_SYMBOLS = r"(?:&&|\|\|)(?!=)"
_C_BOUNDARY = rf"{_SYMBOLS}|[,;]|(?<!:):(?!:)|\?(?!\.)|=>|{_ASSIGNS}|"
_SQL_CLAUSES = (
    "and|or|where|having|on|when|then|else|end|if|elsif|while|loop|select|from|group|order|limit|offset|fetch|window"
    "|qualify|union|intersect|except|returning|as|join|inner|cross|natural|(?:left|right|full)(?! *\\()"
)
_BRACED = _Syntax("true", "false", ";", re.compile(_SYMBOLS), re.compile(_C_BOUNDARY + _words("return|else|throw")))
_WORDY = _BRACED._replace(
    connective=re.compile(f"{_SYMBOLS}|{_words('and|or')}"),
    boundary=re.compile(_C_BOUNDARY + _words("and|or|return|if|unless|while|until|for|foreach")),
)
_SYNTAXES = {
    **dict.fromkeys(("javascript", "typescript", "jsx", "tsx", "java"), _BRACED),
    "php": _WORDY,
    "perl": _WORDY._replace(true="1", false="0"),
    "python": _Syntax(
        "True",
        "False",
        "pass",
        re.compile(_words("and|or")),
        re.compile(rf"[,;:]|{_ASSIGNS}|" + _words("and|or|if|elif|else|while|for|return|assert|yield")),
    ),
    "sql": _Syntax(
        "1 = 1", "1 = 0", "", re.compile(_words("and|or"), re.I), re.compile(f"[,;]|:=|{_words(_SQL_CLAUSES)}", re.I)
    ),
}

_KEEPS_KIND = (
    "abs|round|floor|ceil|ceiling|trunc|int|intval|min|max|least|greatest|coalesce|ifnull|nvl|nullif|sorted|set|reversed"
    "|uniq|lc|uc|ucfirst|lower|upper|trim|ltrim|rtrim|strtolower|strtoupper|array_unique|array_reverse|array_filter"
)
_FUNCTION = re.compile(rf"(?<![\w$.>:])(?:Math\.|math\.|POSIX::|List::Util::)?(?:{_KEEPS_KIND})\s*\(", re.I)
_METHOD = re.compile(
    r"\.(?:[lr]?strip|trim\w*|lower|upper|casefold|title|capitalize|to(?:Lower|Upper)Case|normalize|replace(?:All)?"
    r"|remove(?:pre|suf)fix|pad(?:Start|End)|zfill|sort|sorted|toSorted|reverse|filter|distinct|slice|limit|abs"
    r"|quantize|setScale)\("
)
_PERL_OPERATOR = re.compile(r"(?<![\w$@%>{])(?:(?:sort|grep)\s*\{|(?:sort|reverse|uniq|lc|uc|abs|int)\s+(?=[$@a-z]))")
_BOUNDS = re.compile(r"(?i)(?:min|max|least|greatest)\s*\($")
_COMMA = re.compile(",")
_DEFINES = re.compile(r"\b(?:def|sub|function|new|int|long|double|void|String)\s+$")

_ASSIGNMENT = re.compile(rf"([$@%]?[\w$]+)((?:\.|->|\[|\{{)[^=\s]*)?\s*([-+*/%.|&^?]{{0,2}}){_ASSIGNS}")
_EFFECT = re.compile(
    r"(?:raise|throw|die|croak|push|unshift|delete|del|chomp|next|last|continue|break)\b|[\w$.>{}\[\]-]+(?:\+\+|--|\s*=~)"
)
_CALL = re.compile(r"(?:await )?(?!(?:if|for|while|switch|return|super|this|my|our|local)\s*\()[\w$.:>\[\]{}-]+\(")
_SQL_STATEMENT = re.compile(
    r"(?i)(?:\A|;|\b(?:begin|then|else|loop)\b)\s*((?:insert|update|delete|perform|call|raise|signal|set|[\w.]+\s*:=)[^;]*;)"
)


def deletions(source: Source) -> Iterator[Deletion]:
    syntax = _SYNTAXES.get(source.language)
    if syntax is None:
        return
    outline = Outline(source)
    for find in (_operands, _conditions, _statements, _calls):
        for deletion in find(outline, syntax):
            text = source.text[deletion.start : deletion.end]
            if 0 < len(text) <= _LONGEST and text.replace(" ", "") != deletion.stand_in.replace(" ", ""):
                yield deletion


def _operands(outline: Outline, syntax: _Syntax) -> Iterator[Deletion]:
    """Each side of an `and` or an `or` gives way to the value that leaves the other side to decide."""
    for connective in syntax.connective.finditer(outline.text):
        if connective.start() in outline.range_ands:
            continue
        neutral = syntax.false
        if connective[0].lower() in ("and", "&&"):
            neutral = syntax.true
        left = outline.before(connective.start(), syntax.boundary)
        right = outline.after(connective.end(), syntax.boundary)
        # Without its left side, `open(...) or die` would always die.
        if not _EFFECT.match(outline.text, right[0]):
            yield Deletion(*left, neutral)
        if outline.text[slice(*right)] != "0":  # `n or 0` is `n or False`
            yield Deletion(*right, neutral)


def _conditions(outline: Outline, syntax: _Syntax) -> Iterator[Deletion]:
    """A filter of one predicate lets everything through, and a branch on one is never taken."""
    keywords = re.compile(_words("if|elif|elsif|elseif"))
    if outline.language == "sql":
        keywords = re.compile(_words("where|having|if|elsif"), re.I)
    for keyword in keywords.finditer(outline.text):
        start, end = outline.after(keyword.end(), syntax.boundary)
        if outline.language not in ("python", "sql") and outline.text.startswith("(", start):
            start, end = outline.after(start + 1, syntax.boundary)
        following = outline.text[end : end + _LONGEST].lstrip()
        if syntax.connective.match(following) or following.startswith(",") or _is_choice(outline, following):
            continue
        in_comprehension = outline.language == "python" and not following.startswith(":")
        if in_comprehension or keyword[0].lower() in ("where", "having"):
            yield Deletion(start, end, syntax.true)
        elif outline.language != "sql" or following.lower().startswith("then"):
            yield Deletion(start, end, syntax.false)


def _is_choice(outline: Outline, following: str) -> bool:
    """`a if test else b` leaves nothing out, any more than `test ? a : b` does."""
    return outline.language == "python" and following.startswith("else")


def _statements(outline: Outline, syntax: _Syntax) -> Iterator[Deletion]:
    if outline.language == "sql":
        at = 0
        while statement := _SQL_STATEMENT.search(outline.text, at):
            yield Deletion(*statement.span(1), syntax.no_statement)
            at = statement.end() - 1
        return
    for start, end in outline.statements():
        text = outline.text[start:end].rstrip(";")
        if _advances_loop(outline, start, text):
            continue
        is_call = _CALL.match(text) and text.endswith(")")
        if is_call or _EFFECT.match(text) or _assigns_again(outline, start, text):
            yield Deletion(start, end, syntax.no_statement)


def _advances_loop(outline: Outline, start: int, statement: str) -> bool:
    """Without it, the `while` around it would only hang."""
    target = re.match(r"([$\w]+)\s*(?:\+\+|--|[-+*/]{0,2}=)", statement)
    if not target:
        return False
    tested = re.compile(rf"\b(?:while|until)\b.*(?<![\w$]){re.escape(target[1])}(?!\w)")
    return any(map(tested.search, outline.outer_lines(start)))


def _assigns_again(outline: Outline, start: int, statement: str) -> bool:
    """Whether the target has a value without this statement."""
    assignment = _ASSIGNMENT.match(statement)
    if not assignment:
        return False
    name, part, operator = assignment.groups()
    if operator or (part and name not in ("self", "this", "$this", "module", "exports")):
        return True
    target = rf"(?<![\w$.]){re.escape(name + (part or ''))}(?!\w)"
    if re.search(target, statement[assignment.end() :]):
        return True
    return any(re.search(rf"{target}\s*{_ASSIGNS}", line) for line in outline.outer_lines(start))


def _calls(outline: Outline, syntax: _Syntax) -> Iterator[Deletion]:
    """A function gives way to its argument, and a method to its receiver."""
    text = outline.text
    for call in _FUNCTION.finditer(text):
        closing = outline.partner.get(call.end() - 1)
        if closing is None or _DEFINES.search(text[max(call.start() - 12, 0) : call.start()]):
            continue
        start, end = _subject(outline, call, closing)
        if start < end:
            yield Deletion(call.start(), closing + 1, f"({outline.written(start, end)})")
    for call in _METHOD.finditer(text):
        closing = outline.partner.get(call.end() - 1)
        if closing is not None and not text.endswith(("Math", "Arrays", "Collections"), 0, call.start()):
            yield Deletion(call.start(), closing + 1, "")
    if outline.language == "perl":
        for call in _PERL_OPERATOR.finditer(text):
            yield Deletion(call.start(), outline.partner.get(call.end() - 1, call.end() - 1) + 1, "")


def _subject(outline: Outline, call: re.Match[str], closing: int) -> tuple[int, int]:
    """The argument that a call works on. Empty for a `min` or `max` of one list, which turns many values into one."""
    start, end = outline.after(call.end(), _COMMA)
    if not _BOUNDS.search(call[0]):
        return start, end
    others = outline.text[end:closing].strip()
    if not others or re.match(r",\s*\w+=", others):
        return start, start
    if outline.text[start:end].isdigit():
        return outline.after(outline.text.index(",", end) + 1, _COMMA)
    return start, end
