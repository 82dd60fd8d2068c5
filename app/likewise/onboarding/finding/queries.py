"""SQL queries, views and routines, and the files that make their tables."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from likewise.onboarding.finding.candidate import Candidate, prominence
from likewise.onboarding.survey import Survey
from likewise.project.sides import SideTable
from likewise.verifier.kinds.sql.first_cases import first_inputs

_NAME = r"""(?:[\w"]+\.)?+"?(\w++)"?+"""
_TABLE = re.compile(rf"(?im)^\s*create\s+(?:unlogged\s+)?table\s+(?:if\s+not\s+exists\s+)?{_NAME}")
_ROUTINE = re.compile(
    rf"(?im)^\s*create\s+(?:or\s+replace\s+)?(function|procedure|view)\s+(?:if\s+not\s+exists\s+)?{_NAME}"
    r"(?!\s*\(\)\s*returns\s+(?:event_)?trigger)"
)
_QUERY = re.compile(r"(?is)(?:\s|--[^\n]*\n|/\*.*?\*/)*+(?:with|select)\b")
_ENGINES = {
    "postgres": r"(?i)plpgsql|\$\w*\$|\b(?:big)?serial\b|\bjsonb\b|timestamptz|pg_catalog|\w::\w|date_trunc|\bilike\b",
    "duckdb": r"(?i)\bduckdb\b|\bhugeint\b|\bqualify\b|\bread_(?:csv|parquet)",
}
_GUESSES = 30


def engine_of(survey: Survey, paths: list[str]) -> str:
    text = "\n".join(map(survey.text, paths))
    return next((engine for engine in ("duckdb", "postgres") if re.search(_ENGINES[engine], text)), "sqlite")


def schema_files(survey: Survey, path: str | None) -> list[str]:
    """The files to load, in order. One that defines a table again is for another engine or version, and is skipped."""
    if path and _TABLE.search(survey.text(path)) and not re.search(r"(?i)migrat", path):
        return [path]
    chosen: list[str] = []
    tables: set[str] = set()
    for each in sorted(survey.in_language("SQL"), key=_load_order):
        text = survey.text(each)
        defined = {name.lower() for name in _TABLE.findall(text)}
        is_undoing = re.search(r"(?i)[._/]down\.|rollback|mysql|mssql|oracle", each)
        if (defined or re.search(r"(?im)^alter table", text)) and tables.isdisjoint(defined) and not is_undoing:
            chosen.append(each)
            tables |= defined
    if path is None:
        return chosen
    words = set(re.findall(r"\w+", survey.text(path).lower()))
    for each in survey.in_language("SQL"):
        is_needed = any(name.lower() in words for _, name in _ROUTINE.findall(survey.text(each)))
        if is_needed and each != path and each not in chosen and not _TABLE.search(survey.text(each)):
            chosen.append(each)
    return chosen


def _load_order(path: str) -> tuple[bool, str]:
    return "postgres" not in path.lower(), re.sub(r"\d+", lambda number: number[0].zfill(20), path)


def find_queries(survey: Survey, path: str, member: str) -> Iterator[Candidate]:
    if survey.language(path) != "SQL":
        return
    text = survey.text(path)
    routines = {name: f"a {kind.lower()}" for kind, name in _ROUTINE.findall(text)}
    if member:
        routines = {member: routines.get(member, "a routine")}
    elif not routines and _QUERY.match(text):
        routines = {"": "a query"}
    for name, what in routines.items():
        schema = schema_files(survey, path)
        engine = engine_of(survey, [path, *schema])
        side = {"sql": f"{path}:{name}".rstrip(":"), "database": {"engine": engine, "schema": schema}}
        weight = (10 if what == "a view" or name.startswith("_") else 15) + prominence(survey, path)
        guesses = partial(query_guesses, survey, side)
        yield Candidate("sql", path, f"{what} for {engine}", weight, side, [path], guesses, member=name)


def query_guesses(survey: Survey, side: dict[str, Any]) -> Iterator[list[Any]]:
    yield first_inputs(SideTable.model_validate(side), "main", survey.text, _GUESSES)
