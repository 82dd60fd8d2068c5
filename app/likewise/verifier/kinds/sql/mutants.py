"""The mistakes that are made in SQL and in no other language."""

import re
from collections.abc import Iterator

from likewise.verifier.source.outline import Outline
from likewise.verifier.source.source_file import Source

_SLIPS = [
    (re.compile(pattern, re.IGNORECASE), after)
    for pattern, after in (
        (r"\b(?:left|right|full)\s+outer\s+join\b|\b(?:right|full)\s+join\b", "JOIN"),
        (r"\bunion\s+all\b", "UNION"),
        (r"\bunion\b(?!\s+all\b)", "UNION ALL"),
        (r"\bcount\s*\(\s*[\w.]*[a-z_][\w.]*\s*\)", "COUNT(*)"),
        (r"\bis\s+null\b", "IS NOT NULL"),
        (r"\bis\s+distinct\s+from\b", "<>"),
        (r"\bis\s+not\s+distinct\s+from\b", "="),
        (r"\bnulls\s+first\b", "NULLS LAST"),
        (r"\bnulls\s+last\b", "NULLS FIRST"),
        (r"\b(?:dense_)?rank(?=\s*\(\s*\))", "ROW_NUMBER"),
        (r"\brow_number(?=\s*\(\s*\))", "RANK"),
        (r"\blag(?=\s*\()", "LEAD"),
        (r"\blead(?=\s*\()", "LAG"),
        (r"\bpartition\s+by\s+[\w.]+(?=\s+order\b|\s*\))", ""),
        (r"\blimit\s+\d+\b(?!\s*(?:offset|,))", ""),
    )
]
_OPERAND = r"""(?:date\s+)?(?:[\w.:$]+|"+)"""  # an outline has quote marks in place of a string
_BETWEEN = re.compile(
    rf"(?i)(?:\b(?:where|and|or|on|when|having|if)\s+|\()(([\w.]+)\s+between\s+({_OPERAND})\s+and\s+({_OPERAND}))"
    r"(?=\s*(?:[);]|\Z)|\s+[a-z])"
)
# Storage, ownership and a dump's settings: no answer depends on them.
_HOUSEKEEPING = re.compile(
    r"(?im)^(?:set\s+(?:\w+_timeout|client_\w+|default_\w+|standard_conforming_strings|check_function_bodies|row_security)\b[^;]*;"
    r"|select\s+pg_catalog\.set[^;]*;|(?:grant|revoke|comment\s+on)\s[^;]*;"
    r"|create\s+(?:index|sequence|extension)\s[^;]*;|alter\s[^;]*\sowner\s+to\s[^;]*;)"
)


def slips(source: Source) -> Iterator[tuple[int, int, str]]:
    """Where each starts and ends, and what takes its place."""
    text = Outline(source).text
    for pattern, after in _SLIPS:
        yield from ((*found.span(), after) for found in pattern.finditer(text))
    for found in _BETWEEN.finditer(text):
        subject, low, high = (source.text[slice(*found.span(at))] for at in (2, 3, 4))
        yield *found.span(1), f"({subject} >= {low} AND {subject} < {high})"
        yield *found.span(1), f"({subject} > {low} AND {subject} <= {high})"


def housekeeping(source: Source) -> set[int]:
    """Lines."""
    spans = (found.span() for found in _HOUSEKEEPING.finditer(source.code))
    return {line for start, end in spans for line in range(source.line_at(start), source.line_at(end - 1) + 1)}
