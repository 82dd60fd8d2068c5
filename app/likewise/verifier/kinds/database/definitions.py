"""The routines and views that a schema defines, known by name and text alone."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from likewise.verifier.kinds.database.statements import Statement, split, without_comments

NAME = r"""(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$]+)"""
QUALIFIED = rf"{NAME}(?:\.{NAME})*"
_DEFINES = re.compile(
    r"(?is)create\s+(?:or\s+replace\s+)?(?:(?:temp|temporary|materialized|recursive|constraint)\s+)?"
    rf"(function|procedure|macro|view|trigger)\s+(?:if\s+not\s+exists\s+)?({QUALIFIED})"
)
_TRIGGER_TABLE = re.compile(rf"(?is)\bon\s+({QUALIFIED})")
_HOLDS_ROWS = r"(?i)(?:create\s+(?:\w+\s+)?(?:table|index|trigger)|alter\s+table|insert|copy)\b"
_WRITES = re.compile(
    r"(?i)\b(?:insert|update|delete|merge|truncate|create|drop|alter|refresh|execute|call|commit|rollback|lock|copy"
    r"|set|set_config|nextval|setval|random\w*|gen_random_uuid|uuid\w*(?=\s*\())\b"
)


class Definition(NamedTuple):
    sort: str  # function, procedure, macro, view or trigger
    name: str  # as it is written
    text: str  # all after the name, without comments

    @property
    def key(self) -> str:
        """The word by which other SQL sets it off. A trigger's is its table."""
        table = _TRIGGER_TABLE.search(self.text)
        if self.sort == "trigger" and table:
            return bare(table[1])
        return bare(self.name)

    @property
    def gives_rows(self) -> bool:
        return self.sort == "view" or bool(re.search(r"(?i)\breturns\s+(?:setof|table)\b|\)\s*as\s+table\b", self.text))


def bare(name: str) -> str:
    """Without its schema and its quotes, in lower case."""
    return str(re.findall(NAME, name)[-1]).strip('"`[]').lower()


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def definitions_in(statements: Iterable[Statement]) -> list[Definition]:
    matches = filter(None, (_DEFINES.match(statement.text) for statement in statements))
    return [Definition(found[1].lower(), found[2], without_comments(found.string[found.end() :])) for found in matches]


def reached(texts: Iterable[str], definitions: list[Definition]) -> list[Definition]:
    """Those that the texts name, and those that these name in turn."""
    words, found = words_in(" ".join(texts)), list[Definition]()
    while more := [each for each in definitions if each.key in words and each not in found]:
        found += more
        words |= words_in(" ".join(each.text for each in more))
    return found


def without_definitions(schema: str, names: set[str]) -> str:
    """Less the routines and views of these names, and what cannot be created without them. Lines keep their numbers."""
    gone: set[str] = set()
    for statement in split(schema):
        defined = [each for each in definitions_in([statement]) if each.sort != "trigger"]
        is_named = any(each.key in names for each in defined)
        # The server looks into the body of a procedural routine only when it runs.
        may_depend = "plpgsql" not in words_in(statement.text) and not re.match(_HOLDS_ROWS, statement.text)
        if is_named or (may_depend and gone & words_in(statement.text)):
            gone.update(each.key for each in defined)
            schema = schema.replace(statement.text, "\n" * statement.text.count("\n"), 1)
    return schema


def only_reads(query: str, definitions: list[Definition]) -> bool:
    """False wherever there is doubt."""
    query = without_comments(query)
    if not re.match(r"(?i)[\s(]*(?:select|with|values|table|from)\b", query) or "into" in words_in(query):
        return False
    called = reached([query], [each for each in definitions if each.sort != "trigger"])
    return not any(_WRITES.search(text) for text in [query, *(each.text for each in called)])
