"""The file of an `sql` side: what it defines once, and what runs for each case."""

import re
from collections.abc import Callable, Mapping
from itertools import count, takewhile
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from likewise.verifier.kinds.database.definitions import bare, definitions_in
from likewise.verifier.kinds.database.engine import Arguments
from likewise.verifier.kinds.database.statements import Statement, rewritten, split
from likewise.verifier.kinds.serving import CannotRun

_RUNS = re.compile(
    r"(?i)\(|(?:select(?!\s+pg_catalog\.set)|with|values|table|from|call|do|insert|update|delete|merge|replace)\b"
)
_DEFINES = re.compile(r"(?i)(?:create(?!\s+(?:\w+\s+)?table\b)|drop\s+(?:function|procedure|view)|comment|grant)\b")
_PLACEHOLDER = (
    r"(?<![:\w\]])[:$](?P<name>[^\W\d]\w*)|(?<![\w$])[$?](?P<number>\d{1,9})|%\((?P<key>\w+)\)s"
    # Postgres also has `?` as an operator, and `%` is one everywhere. A placeholder has no operand after it.
    r"|(?:\?(?![|&]|\s*['\"])|(?<![\w)])%s\b)"
)


class Script(NamedTuple):
    definitions: list[Statement]
    body: list[Statement]
    routine: str | None = None  # called, or read if it is a view, in place of a body


def read_script(target: str, text: str, task: str, *, in_schema: bool) -> Script:
    """`target` is the file's path, and perhaps `:` and a routine. A file `in_schema` has been run already."""
    path, _, named = target.partition(":")
    statements = list(split(text))
    if not named and not in_schema and any(_RUNS.match(each.text) for each in statements):
        definitions = list(
            takewhile(lambda each: _DEFINES.match(each.text) and not placeholders(each.text), statements)
        )
        return Script(definitions, statements[len(definitions) :])
    callable_ones = [
        each.name
        for each in definitions_in(statements)
        if each.sort != "trigger" and not re.search(r"(?i)\breturns\s+trigger\b", each.text)
    ]
    wanted = [bare(named)] if named else [task.lower(), PurePosixPath(path).stem.lower()]
    chosen = [name for key in wanted for name in callable_ones if bare(name) == key and "." not in named]
    if named:
        chosen.append(named)
    elif len(callable_ones) == 1 or not in_schema:
        chosen += callable_ones[-1:]
    if not chosen:
        raise CannotRun(f'{path} has no query to run. Add one, or name a routine, as in `sql = "{path}:NAME"`.')
    return Script([] if in_schema else statements, [], chosen[0])


def with_placeholders(sql: str, replace: Callable[[str | int, re.Match[str]], str], positions: Any = None) -> str:
    """`replace` is told each one's name, or its position from 0. `positions` counts `?` on from earlier statements."""
    positions = positions or count()

    def each(found: re.Match[str]) -> str:
        if found["number"]:
            return replace(int(found["number"]) - 1, found)
        return replace(found["name"] or found["key"] or next(positions), found)

    return rewritten(sql, _PLACEHOLDER, each)


def placeholders(sql: str) -> list[str | int]:
    """In the order of their first use."""
    found: dict[str | int, str] = {}
    with_placeholders(sql, lambda key, _: found.setdefault(key, ""))
    return list(found)


def arguments_of(given: Any) -> Arguments:
    """As for `call`: `args` holds them, or the input is an object of named ones."""
    if given is None:
        return []
    if not isinstance(given, dict):
        raise CannotRun('The input of `sql` is an object, such as {"args": [1], "tables": {}}.')
    if "args" not in given:
        return given
    if unknown := sorted(given.keys() - {"args"}):
        raise CannotRun(f"Beside `args`, the input of `sql` may have `tables`, and this has `{unknown[0]}`.")
    if not isinstance(given["args"], list | dict):
        raise CannotRun("`args` must be a list, or an object of named values.")
    return given["args"]


def argument_key(key: str | int, keys: list[str | int], arguments: Arguments) -> str | int:
    """Where a placeholder's value is. A list fills names in the order of their first use."""
    if isinstance(arguments, Mapping):
        if isinstance(key, str) and key in arguments:
            return key
        if isinstance(key, int):
            raise CannotRun("The query's placeholders are numbered, so `args` must be a list.")
        raise CannotRun(f"The query needs the argument `{key}`, and the case's `args` do not have it.")
    at = key if isinstance(key, int) else keys.index(key)
    if not 0 <= at < len(arguments):
        raise CannotRun(f"The query needs argument {at + 1}, and the case's `args` have {len(arguments)}.")
    return at
