"""`plan.table`: a task a row, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from likewise.base.errors import BadInput
from likewise.base.text import clean, decode_file
from likewise.base.values import TIERS
from likewise.project.config import MAX_TASKS, TaskEntry

MAX_TABLE_BYTES = 16 * 2**20
_COLUMNS = ("name", "goal", "after", "owner", "risk", "notes", "skip")
_SPACES = str.maketrans("\u00a0\u202f", "  ")  # no-break spaces, which come along when text is pasted into a cell
_YES = {"1", "x", "y", "yes", "true", "skip", "是"}
_NO = {"", "0", "n", "no", "false", "否"}

Row = tuple[int, dict[str, str]]


def parse_task_table(data: bytes, name: str) -> tuple[list[TaskEntry], set[str]]:
    """The table's tasks, and the names of those marked `skip`."""
    rows = _rows(decode_file(data, name), name)
    entries = [_entry(cells, f"{name}, line {line}") for line, cells in rows]
    return entries, {cells["name"] for _, cells in rows if cells["skip"].lower() in _YES}


def _rows(text: str, name: str) -> list[Row]:
    delimiter, place, header = _header(text, name)
    blank = dict.fromkeys(_COLUMNS, "")
    rows: list[Row] = []
    for line, cells in islice(_lines(text, name, delimiter), place + 1, None):
        if any(cells[len(header) :]):
            raise BadInput(f"{name}, line {line}: there are more cells than columns. Put quotes around the long cell.")
        if any(cells):
            rows.append((line, blank | dict(zip(header, cells, strict=False))))
        if len(rows) > MAX_TASKS:
            raise BadInput(f"{name} has too many rows: a run holds {MAX_TASKS:,} tasks. Split it into several runs.")
    return rows


def _header(text: str, name: str) -> tuple[str, int, list[str]]:
    """The delimiter that shows the most known columns, and the row that has them. Whatever is above is a title."""
    found = [
        (delimiter, place, header)
        for delimiter in ",;\t|"
        for place, (_, cells) in enumerate(islice(_lines(text, name, delimiter, whole=False), 50))
        if "name" in (header := [cell.lower() for cell in cells])
    ]
    if not found:
        raise BadInput(
            f"{name} has no header row with a `name` column. Add one; it may also have {', '.join(_COLUMNS[1:])}."
        )
    return max(found, key=lambda each: len(set(each[2]).intersection(_COLUMNS)))


def _lines(text: str, name: str, delimiter: str, *, whole: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line. A quote left open would swallow the rows below, and the blank one added here."""
    reader = csv.reader(io.StringIO(f"{text}\n\n"), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    cells: list[str] = []
    line = following = 1
    try:
        for cells in reader:
            line, following = following, reader.line_num + 1
            yield line, [clean(cell).translate(_SPACES).strip() for cell in cells]
    except csv.Error as error:
        raise BadInput(f"{name}, line {following}: {error}. Save the table as CSV again.") from None
    if cells and whole:
        raise BadInput(f"{name}, line {line}: a quote opens here and is never closed. Close it, or remove it.")


def _entry(cells: dict[str, str], where: str) -> TaskEntry:
    if not cells["name"]:
        raise BadInput(f"{where}: the `name` cell is empty. Name the task, or delete the row.")
    if cells["skip"].lower() not in _YES | _NO:
        raise BadInput(f"{where}: `skip` is {cells['skip']!r:.80}. Write yes or no, or leave it empty.")
    risk = next((tier for tier in TIERS if tier == cells["risk"].lower()), None)
    if cells["risk"] and risk is None:
        raise BadInput(f"{where}: `risk` is {cells['risk']!r:.80}. Write low, medium or high, or leave it empty.")
    return TaskEntry(
        name=cells["name"],
        goal=cells["goal"] or None,
        after=[part.strip() for part in re.split("[,;\n\uff0c\u3001]", cells["after"]) if part.strip()],
        owner=cells["owner"] or None,
        risk=risk,
        notes=cells["notes"],
    )
