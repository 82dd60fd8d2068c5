"""SQL as sqlglot reads it. What it cannot read still runs; search only knows less about it."""

import logging
import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from likewise.verifier.kinds.database.definitions import Definition
from likewise.verifier.kinds.database.statements import bodies, rewritten, split, without_comments
from likewise.verifier.kinds.sql.script import with_placeholders

# It warns of each statement that it keeps as plain text.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

_ARGUMENT = "likewise_argument_"
_QUERY_START = re.compile(r"(?i)\b(?:with|select|perform|update|delete|insert)\b")


def parse(sql: str, engine: str) -> exp.Expr | None:
    """A placeholder becomes a column, which may stand wherever a value does. `argument_in` knows it again."""
    try:
        return sqlglot.parse_one(with_placeholders(sql, lambda key, _: f"{_ARGUMENT}{key}"), read=engine)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None


def argument_in(node: exp.Expr) -> str | int | None:
    if not isinstance(node, exp.Column) or not node.name.startswith(_ARGUMENT):
        return None
    key = node.name.removeprefix(_ARGUMENT)
    return int(key) if key.isdigit() else key


def written(tree: exp.Expr, engine: str) -> str:
    def placeholder(found: re.Match[str]) -> str:
        return f" ${int(found['key']) + 1}" if found["key"].isdigit() else f" :{found['key']}"

    return rewritten(tree.sql(engine, comments=False), rf"\b{_ARGUMENT}(?P<key>\w+)", placeholder)


def queries_in(definition: Definition) -> Iterator[str]:
    """The SQL statements inside a view, routine or trigger, without the procedural code around them."""
    for body in bodies(definition.text) or [definition.text]:
        for statement in split(without_comments(body)):
            if start := _QUERY_START.search(statement.text):
                sql = re.sub(r"(?i)\Aperform\b", "SELECT", statement.text[start.start() :])
                sql = re.split(r"(?i)\bloop\b|\bwith\s+(?:no\s+)?data\b", sql)[0]
                if not sql.lower().startswith("insert"):
                    sql = re.sub(r"(?i)\binto\s+(?:strict\s+)?[\w.]+(?:\s*,\s*[\w.]+)*", "", sql)
                yield _balanced(sql)


def _balanced(sql: str) -> str:
    """Up to the bracket that closes around it, as in `IF EXISTS (SELECT ...) THEN`."""
    depth = 0
    for bracket in re.finditer(r"'[^']*'|[()]", sql):
        depth += (bracket[0] == "(") - (bracket[0] == ")")
        if depth < 0:
            return sql[: bracket.start()]
    return sql


def bracketed(text: str) -> list[str]:
    """What stands between the commas of the first pair of brackets."""
    inside = _balanced(text.partition("(")[2])
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"""'[^']*'|"[^"]*"|[(\[,\])]""", inside):
        depth += (mark[0] in ("(", "[")) - (mark[0] in (")", "]"))
        if mark[0] == "," and depth == 0:
            parts.append(inside[start : mark.start()])
            start = mark.end()
    return [part.strip() for part in (*parts, inside[start:]) if part.strip()]


def parameters(definition: Definition) -> list[tuple[str, str]]:
    """The name, perhaps empty, and the type of each value that a routine takes."""
    found = []
    for part in bracketed(definition.text) if definition.sort in ("function", "procedure", "macro") else ():
        words = re.split(r"(?i)\s+default\s|:?=", part)[0].split()
        mode = words.pop(0).lower() if words[0].lower() in ("in", "out", "inout", "variadic") else "in"
        is_type = words[0].lower() in ("timestamp", "time", "double", "character") and len(words) > 1
        if (is_type and words[1].lower() in ("with", "without", "precision", "varying")) or len(words) == 1:
            words.insert(0, words[0] if definition.sort == "macro" else "")
        if mode != "out":
            found.append((words[0].strip('"').lower(), " ".join(words[1:])))
    return found
