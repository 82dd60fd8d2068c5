"""`likewise cases import`: tell what a file is, and make its records inputs of the old side."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from likewise.base.errors import BadInput
from likewise.base.json_text import NotJson, parse_json
from likewise.onboarding.cases.called import called_code
from likewise.onboarding.cases.csv_rows import csv_rows
from likewise.onboarding.cases.intake import Added, Intake
from likewise.onboarding.cases.json_items import items, json_lines
from likewise.onboarding.cases.saved_file import SavedFile, saved_file
from likewise.onboarding.cases.shapes import as_input
from likewise.onboarding.cases.tally import Unusable
from likewise.onboarding.cases.traffic import REQUEST_LINE, har_requests, log_requests
from likewise.onboarding.local_project import GUESSED, LocalProject
from likewise.project.plan import TaskPlan

_HAR = re.compile(r'\{\s*"log"\s*:\s*\{')


@dataclass(frozen=True)
class Reading:
    """What a file may leave open."""

    host: str | None = None
    decimal: str | None = None


def import_cases(
    project: LocalProject, task: TaskPlan, path: Path, reading: Reading, limit: int, key: bytes | None
) -> Added:
    file = saved_file(path)
    intake = Intake(project.folder, task.cases, limit)
    called = called_code(project, task)
    columns: list[str] = []
    for place, record in _records(file, intake, project.kind, reading):
        if isinstance(record, dict) and not columns:
            columns = list(record)
        try:
            document = as_input(record, project.kind)
            intake.offer(called.addressed(document) if called else document, place)
        except Unusable as reason:
            intake.tally.leave_out(str(reason), place)
    if not intake.offered:
        why = "; ".join(f"{count:,} {reason}" for reason, count in intake.tally.left_out.items())
        raise BadInput(f"{file} gives no case. It has {why or 'no records'}. Check that it is the right file.")
    if called:
        intake.tally.notes += called.doubts(columns)
        return intake.finish("import", key, called.parameters)
    # A command's arguments lose their column's names, which tell what to mask.
    names = columns if project.kind == "command" else []
    return intake.finish("import", key, {"": names})


def _records(file: SavedFile, intake: Intake, kind: str | None, reading: Reading) -> Iterator[tuple[str, Any]]:
    start = file.start().lstrip()
    if _HAR.match(start):
        _require_requests(file, kind)
        return har_requests(file, intake.tally, reading.host)
    if start.startswith(("[", "{")) and _is_json_lines(start):
        return json_lines(file, intake.tally)
    if REQUEST_LINE.search(start) and not re.match(r'\[\s*["\[{]', start):
        _require_requests(file, kind)
        return log_requests(file, intake.tally)
    if start.startswith("["):
        return items(file, "item")
    if wrapper := re.match(r'\{\s*"([^".\\]+)"\s*:\s*\[', start):
        intake.tally.notes.append(f"Took the array `{wrapper[1]}`.")
        return items(file, f"{wrapper[1]}.item")
    if start.startswith("{"):
        raise BadInput(f"{file} is one JSON object. Make it an array with an item for each case.")
    if start.startswith(("```", "//", "/*")) or {".json", ".har", ".log"}.intersection(file.path.suffixes):
        raise BadInput(
            f"{file} is no HAR file, access log, CSV file or JSON array: it starts with {start[:30]!r}. "
            "Remove what does not belong to the data."
        )
    return csv_rows(file, intake.tally, decimal=reading.decimal, text_columns=_text_columns(intake, kind))


def _is_json_lines(start: str) -> bool:
    first, _, rest = start.partition("\n")
    try:
        value = parse_json(first)
    except NotJson:
        return False
    if rest.strip():
        return True
    return isinstance(value, dict) and not (len(value) == 1 and isinstance(next(iter(value.values())), list))


def _require_requests(file: SavedFile, kind: str | None) -> None:
    if kind not in (None, "http", "page"):
        raise BadInput(
            f"{file} holds HTTP requests, and `verify.old` is of the kind `{kind}`. "
            "Import a CSV file or a JSON array, or use the kind `http`."
        )


def _text_columns(intake: Intake, kind: str | None) -> Collection[str] | None:
    """A column of digits is text where the cases so far have that field as text. None: every column."""
    if kind == "command":
        return None
    texts, others = {"path", "url", "query"} if kind in ("http", "page") else set(), set[str]()
    real = (text for case_id, text in intake.known.items() if not case_id.startswith(GUESSED))
    for document in map(parse_json, islice(real, 1000)):
        if isinstance(document, dict) and kind == "sql":
            document = document.get("args")
        if isinstance(document, dict):
            texts |= {name for name, value in document.items() if isinstance(value, str)}
            others |= {name for name, value in document.items() if not isinstance(value, str | None)}
    return texts - others
