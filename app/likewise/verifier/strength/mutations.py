"""The small faults that can be put into a source file: a token changed, or something deleted."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from itertools import permutations
from keyword import iskeyword
from typing import NamedTuple

from likewise.verifier.kinds.sql.mutants import housekeeping, slips
from likewise.verifier.source.source_file import Source, SourceToken
from likewise.verifier.strength.deletions import deletions

_LONGEST_LINE = 2000  # a longer one is minified or data


def _both_ways(*pairs: str) -> dict[str, list[str]]:
    halves = [pair.split() for pair in pairs]
    return {one: [other] for first, second in halves for one, other in ((first, second), (second, first))}


# An ordering has its boundary moved, then its sense reversed.
_ORDERINGS = {"<": ["<=", ">="], "<=": ["<", ">"], ">": [">=", "<="], ">=": [">", "<"]}
_ANYWHERE = {
    **_ORDERINGS,
    **_both_ways("== !=", "=== !==", "+ -", "* /", "+= -=", "*= /=", "++ --", "&& ||", "and or", "true false"),
    **{"%": ["*"], "**": ["*"], "!": [""], "not": [""], "<>": ["="], "??": ["&&"]},
}
_BY_LANGUAGE = {
    "perl": {
        **_both_ways("eq ne", "=~ !~", "if unless", "next last", "lc uc"),
        **{"lt": ["le", "ge"], "le": ["lt", "gt"], "gt": ["ge", "le"], "ge": ["gt", "lt"], "//": ["&&"]},
    },
    "python": {**_both_ways("break continue"), "//": ["*"]},
    "sql": {**_both_ways("asc desc"), "=": ["<>"], "||": [], "distinct": [""], "left": ["inner"]},
}
_CALLS = {
    **_both_ways("min max", "floor ceil", "least greatest", "any all", "some every", "lower upper"),
    **{"abs": ["-"], "avg": ["sum"], "sum": ["max"]},
}
_NEEDS_LEFT_OPERAND = ("*", "**", "/", "%", "+")
_BEFORE_OPERAND = re.compile(r"(?i)[(\[{,;.]|select|distinct|return|import|function|yield")
_NUMBER = re.compile(r"(0|[1-9][\d_]{0,30})?(\.\d{0,30})?([A-Za-z]?)")
_QUOTED = re.compile(r"""([A-Za-z]{0,2})(['"`])((?:(?!\2).)*)\2""")
_PLUMBING = re.compile(
    r"\s*(?:(?:use (?!constant)|no |package |require |import |#\s*include)|from \S+ import |1;\s*$|['\"]use strict"
    r"|our [$@](?:VERSION|EXPORT|ISA)|__\w+__ *=|if __name__|(?:const|let|var) [^=]+= *require\(|export .* from )"
)
_LOGGING = re.compile(r"\s*(?:warn|(?:Carp::)?carp|print STDERR|console\.\w+|(?:log|logger|logging)\.\w+)\b")
# A whole statement that substitutes, which `!~` would do just the same.
_SUBSTITUTION = re.compile(r"\s*(?:\([^()]*\)|[$\w{}\[\]>-]+)\s*(?==~\s*(?:s|tr|y)[^\w\s])")
_REFUSAL = re.compile(r"(?i)\b(?:die|croak|confess|raise|throw|assert|fail|refuse|reject)\b|error\(")
_BRANCH = re.compile(
    r"(?i)if|elsif|elif|unless|while|until|for|foreach|case|when|switch|where|having|join|die|raise|throw"
)


class Mutation(NamedTuple):
    path: str
    line: int
    start: int
    before: str
    after: str
    column: int = 0  # of `before` in its line, counted from 1


def mutations(source: Source) -> list[Mutation]:
    skipped = _plumbing(source)
    spans: list[tuple[int, int, str]] = [*deletions(source)]
    if source.language == "sql":
        spans += slips(source)
    replaced = [
        _at(source, start, source.text[start:end], stand_in)
        for start, end, stand_in in spans
        if source.line_at(start) not in skipped
    ]
    return list(dict.fromkeys([*_changed_tokens(source, skipped), *replaced]))


def _changed_tokens(source: Source, skipped: set[int]) -> list[Mutation]:
    found = []
    for index, token in enumerate(source.tokens):
        if token.line not in skipped and "\n" not in token.text:
            for after in _replacements(source, index):
                found.append(_at(source, token.start, token.text, after))
    return found + list(_negated_conditions(source, skipped | {mutation.line for mutation in found}))


def _at(source: Source, start: int, before: str, after: str) -> Mutation:
    return Mutation(source.path, source.line_at(start), start, before, after, source.column_at(start) + 1)


def logic_lines(source: Source) -> set[int]:
    """Lines that compare, calculate, branch or hold a constant."""
    skipped = _plumbing(source)
    branches = {
        token.line
        for index, token in enumerate(source.tokens)
        if token.kind == "word" and _BRANCH.fullmatch(token.text) and not _closes_block(source, index)
    }
    return (branches - skipped) | {mutation.line for mutation in _changed_tokens(source, skipped)}


def _closes_block(source: Source, index: int) -> bool:
    """The second word of `END IF`, `END CASE` or `End While`."""
    return _text_at(source, index - 1).lower() == "end" and source.tokens[index - 1].line == source.tokens[index].line


def quoted_text(token: SourceToken) -> str | None:
    """What stands between the quotes of a plain string on one line."""
    match = _QUOTED.fullmatch(token.text) if token.kind == "string" else None
    return match[3] if match else None


def _plumbing(source: Source) -> set[int]:
    """Imports and logging. No answer depends on them, so their mutants would only be noise."""
    lines = {
        number
        for number, line in enumerate(source.code_lines, 1)
        if len(line) > _LONGEST_LINE or _PLUMBING.match(line) or _LOGGING.match(line)
    }
    if source.language == "sql":
        lines |= housekeeping(source)
    return lines


def _replacements(source: Source, index: int) -> list[str]:
    token = source.tokens[index]
    if token.kind == "number":
        # Perl has no `true`: a sub returns 1, and 2 would be just as true.
        is_truth = source.language == "perl" and token.text == "1" and _text_at(source, index - 1) in ("return", "?")
        return ["0"] if is_truth else _other_numbers(token.text)
    if token.kind == "string":
        return _other_strings(source, index)
    if token.kind not in ("operator", "word"):
        return []
    word = token.text.lower()
    previous, following = _text_at(source, index - 1), _text_at(source, index + 1)
    if word in _CALLS and following.startswith("(") and previous not in ("def", "sub", "function"):
        options = [] if word == "abs" and previous == "." else _CALLS[word]
    else:
        options = _BY_LANGUAGE.get(source.language, {}).get(word, _ANYWHERE.get(word, []))
    if not options or _changes_nothing(word, previous, following) or _only_substitutes(source, token):
        return []
    if word in _ORDERINGS and _is_clamp(source, token):
        options = options[1:]
    return [_in_case_of(token.text, option) for option in options]


def _text_at(source: Source, index: int) -> str:
    return source.tokens[index].text if 0 <= index < len(source.tokens) else ""


def _changes_nothing(word: str, previous: str, following: str) -> bool:
    """`COUNT(*)` and `*args` are no arithmetic, and `$n + 0` only makes a number."""
    if word in _NEEDS_LEFT_OPERAND and _BEFORE_OPERAND.fullmatch(previous):
        return True
    if word in ("+", "-"):
        return following == "0"
    return word in ("*", "/") and following in ("1", "1.0")


def _only_substitutes(source: Source, token: SourceToken) -> bool:
    line = source.code_lines[token.line - 1]
    subject = _SUBSTITUTION.match(line)
    return bool(subject and subject.end() == source.column_at(token.start) and line.rstrip().endswith(";"))


def _is_clamp(source: Source, token: SourceToken) -> bool:
    """In `x = cap if x > cap`, `>=` gives the same answers, so no case could ever kill that mutant."""
    line, column = source.code_lines[token.line - 1], source.column_at(token.start)
    operand = r"(?:->|[\w$.{}\[\]'\"])+"
    left = re.search(operand + "$", line[max(column - 80, 0) : column].rstrip())
    right = re.match(operand, line[column + len(token.text) :].lstrip())
    if not left or not right:
        return False
    nearby = "".join("".join(source.code_lines[token.line - 1 : token.line + 1]).lower().split()) + ";"
    test = f"{left[0]}{token.text}{right[0]}".lower()
    for one, other in permutations((left[0].lower(), right[0].lower())):
        for form in (f"{one}={other}", f"?{one}:{other}", f"then{one}else{other}", f"{one}if{test}else{other}"):
            if form in nearby and nearby.partition(form)[2][:1] not in "0123456789.+-*/":
                return True
    return False


def _in_case_of(model: str, word: str) -> str:
    return word.upper() if model.isupper() else word.capitalize() if model.istitle() else word


def _other_numbers(text: str) -> list[str]:
    """One more and one less, in the last digit written."""
    if re.fullmatch(r"0[xX][\da-fA-F]{1,16}", text):
        return [hex(int(text, 16) + 1)]
    match = _NUMBER.fullmatch(text)
    if not match or not (match[1] or len(match[2] or "") > 1):
        return []
    whole, fraction, suffix = match[1] or "0", match[2] or "", match[3]
    value, step = Decimal(whole.replace("_", "") + fraction), Decimal(1).scaleb(-len(fraction[1:]))
    point = "." if fraction == "." else ""
    return [f"{other:f}{point}{suffix}" for other in (value + step, value - step) if other >= 0]


def _other_strings(source: Source, index: int) -> list[str]:
    token = source.tokens[index]
    text = quoted_text(token)
    if text is None or (source.language == "sql" and not token.text.endswith("'")):
        return []
    if index >= 2 and source.tokens[index - 2].kind == "attribute":
        return []
    if source.language == "python" and _is_key_read(source, index):
        return []
    # Errors are compared by kind, so the wording of a message is not behaviour.
    if " " in text and _REFUSAL.search(" ".join(source.code_lines[max(token.line - 2, 0) : token.line])):
        return []
    opening, closing = token.text[: -len(text) - 1], token.text[-1]
    return [opening + other + closing for other in _other_dates(text) or _other_numbers(text) or ["X" + text]]


def _is_key_read(source: Source, index: int) -> bool:
    """With another key, `order["qty"]` only raises, which any case notices."""
    subject, opening, _, closing, following = (_text_at(source, index + step) for step in range(-2, 3))
    is_subscript = subject in (")", "]") or (subject.isidentifier() and not iskeyword(subject))
    return is_subscript and (opening, closing) == ("[", "]") and following != "="


def _other_dates(text: str) -> list[str]:
    if not re.match(r"\d{4}-\d\d-\d\d", text):
        return []
    try:
        return [f"{date.fromisoformat(text[:10]) + timedelta(days)}{text[10:]}" for days in (1, -1)]
    except (ValueError, OverflowError):
        return []


def _negated_conditions(source: Source, skipped: set[int]) -> Iterator[Mutation]:
    """`if (member)` has no operator to change, so it is negated whole."""
    for index, token in enumerate(source.tokens):
        if token.kind != "word" or token.line in skipped or token.text.lower() not in ("if", "elif", "elsif", "when"):
            continue
        if _closes_block(source, index):
            continue
        if source.language in ("python", "sql"):
            yield _at(source, token.start, token.text, f"{token.text} not")
        elif _text_at(source, index + 1) == "(" and (bracket := source.tokens[index + 1]).line == token.line:
            yield _at(source, bracket.start, "(", "(!")
