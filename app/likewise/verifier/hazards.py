"""Signs in lines of code that they change a schema, delete or write data, grant access or handle money.

An unmistakable statement is high risk. A name is only a guess, and is medium.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from likewise.base.values import Tier
from likewise.verifier.risk import Concern

_NAME = r"""[\w."`\[\]{}$%]+"""
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|_")


class _Sign(NamedTuple):
    tier: Tier
    what: str
    pattern: re.Pattern[str]


def _sign(tier: Tier, what: str, *patterns: str) -> _Sign:
    return _Sign(tier, what, re.compile(rf"\b(?:{'|'.join(patterns)})", re.IGNORECASE))


# Lower-case SQL must go on like SQL, so that the label "Delete from cart" is not taken for a statement.
_STATEMENTS = (
    _sign(
        "high",
        "changes a schema",
        rf"alter\s+table\s+(?:if\s+exists\s+|only\s+)?{_NAME}\s+(?:add|drop|alter|rename|modify|change|set)\b",
        r"(?-i:ALTER\s+TABLE|DROP\s+(?:TABLE|COLUMN|SCHEMA|DATABASE))\b(?!\s+(?:if\s+exists\s+)?(?:#|te?mp))",
        rf"drop\s+(?:table|schema|database)\s+(?!(?:if\s+exists\s+)?te?mp)(?:if\s+exists\b|{_NAME}\s*(?:;|cascade\b))",
        r"op\.(?:add|drop|alter|rename|create)_(?:column|table)\(",
        r"migrations\.(?:Add|Remove|Alter|Rename|Delete|Create)(?:Field|Model)\(",
        r"schema\.(?:alter|drop|rename)Table\w*\(",
    ),
    _sign(
        "high",
        "deletes data",
        r"(?-i:DELETE\s+FROM|TRUNCATE\s+TABLE)\b(?!\s+(?:#|te?mp))",
        rf"(?:delete\s+from|truncate\s+table)\s+(?!te?mp){_NAME}(?:\s+(?:as\s+)?\w+)?\s*(?:;|(?:where|using)\b)",
        r"execute\(\s*[\"']delete\s+from\b",
    ),
    _sign(
        "high",
        "grants or revokes access",
        r"(?:grant|revoke)\s+(?:all|select|insert|update|delete|execute|usage)\b[\w\s,]{0,60}?\bon\s+"
        rf"(?:\w+\s+){{0,4}}{_NAME}\s+(?:to|from)\b",
    ),
    _sign(
        "medium",
        "may change a schema",
        r"create\s+(?:unique\s+)?(?:table|index|schema|trigger)\b",
        r"(?:alter|drop)\s+(?:table|view|index|column)\b",
    ),
    _sign(
        "medium",
        "may delete data",
        r"(?:delete\s+from|rm\s+-[rf]+)\b",
        r"(?:delete\w*|destroy\w*|purge\w*|unlink\w*|rmtree|rmdir|rmSync|os\.remove)\(",
        r"unlink\s+[$@]",
        r"method\W{1,5}delete\b",
    ),
    _sign(
        "medium",
        "may write data",
        r"(?:insert\s+(?:or\s+\w+\s+)?into|merge\s+into|replace\s+into)\b",
        rf"update\s+{_NAME}\s+(?:\w+\s+)?set\b",
        r"(?:save|commit|upsert|executemany|bulk_create|(?:insert|update)_?(?:one|many)|to_sql|to_csv)\(",
        r"(?:write_text|write_bytes|writeFile\w*|post|put|patch)\(",
        r"open\([^()\n]{1,80},\s*[\"'](?:[wa]b?\+?|>>?)[\"']",
        r"method\W{1,5}(?:post|put|patch)\b",
    ),
)
_NAMES = (
    _sign(
        "medium",
        "may decide permissions",
        r"(?:permissions?|privileges?|authori[sz]\w+|authenticat\w+|passwords?|acl|rbac|chmod|chown|superuser)\b",
        r"(?:is admin|has role|user roles?)\b",
    ),
    _sign(
        "medium",
        "may handle money",
        r"(?:prices?|pricing|(?:sub)?totals?|amounts?|cents|money|currency|invoices?|payments?|payouts?|refunds?)\b",
        r"(?:tax|taxes|vat|fees?|discounts?|salary|revenue|charges?|balance)\b",
    ),
)


def hazards(subject: str, code: Mapping[str, Mapping[int, str]]) -> Iterator[Concern]:
    """The first sign of each kind in `code`, which is lines without comments, by path and line number."""
    found: dict[str, Concern] = {}
    for path, lines in code.items():
        numbers, text = list(lines), "\n".join(lines.values())
        for signs, searched in ((_STATEMENTS, text), (_NAMES, _WORD_BREAK.sub(" ", text))):
            for tier, what, pattern in signs:
                if what not in found and (match := pattern.search(searched)):
                    line = numbers[searched.count("\n", 0, match.start())]
                    words = " ".join(match[0].replace("`", "").split())[:60]
                    found[what] = Concern(tier, f"{subject} {what}: `{words}` at {path}:{line}.")
    for certain, guess in (("changes a schema", "may change a schema"), ("deletes data", "may delete data")):
        if certain in found:
            found.pop(guess, None)
    yield from found.values()
