"""A small sample and its port, for a folder with no old code."""

from pathlib import Path
from typing import Any

from likewise.onboarding.finding.candidate import Candidate

SUFFIXES = {"python": ".py", "javascript": ".mjs", "perl": ".pm", "sql": ".sql"}

_SCHEMA = "legacy/schema.sql"
_TABLE = """\
CREATE TABLE shipments (id INTEGER PRIMARY KEY, depot TEXT NOT NULL, status TEXT NOT NULL, grams INTEGER NOT NULL);
"""
_CALLS = ([40, False], [800, False], [800, True])
_SHIPMENTS = (
    [("north", "sent", 2500), ("north", "sent", 4000), ("south", "sent", 3100)],
    [("north", "sent", 300), ("south", "held", 5000), ("south", "sent", 2600)],
)


def sample_code(language: str) -> str:
    return Path(__file__).with_name(f"parcels{SUFFIXES[language]}.txt").read_text(encoding="utf-8")


def sample(language: str) -> tuple[Candidate, dict[str, str]]:
    """The old side, and its files."""
    path = f"legacy/parcels{SUFFIXES[language]}"
    files = {path: sample_code(language)}
    if language != "sql":
        calls = [{"args": args} for args in _CALLS]
        return Candidate("call", path, "a sample", 1, {"call": f"{path}:size_class"}, [path], lambda: [calls]), files
    side = {"sql": path, "database": {"engine": "sqlite", "schema": [_SCHEMA]}}
    tables = [{"tables": {"shipments": _rows(rows)}} for rows in _SHIPMENTS]
    return Candidate("sql", path, "a sample", 1, side, [path], lambda: [tables]), files | {_SCHEMA: _TABLE}


def _rows(rows: list[tuple[str, str, int]]) -> list[dict[str, Any]]:
    return [dict(zip(("id", "depot", "status", "grams"), (n, *row), strict=True)) for n, row in enumerate(rows, 1)]
