"""The rows of a CSV file, as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from likewise.base.errors import BadInput
from likewise.base.json_text import MAX_LINE_BYTES, Json
from likewise.base.text import first_few
from likewise.onboarding.cases.columns import Column, settle_columns
from likewise.onboarding.cases.saved_file import SavedFile
from likewise.onboarding.cases.tally import Tally

_DELIMITERS = ",;\t|"
_ROWS_LOOKED_AT = 50
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*$', re.I | re.M)
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_TOTAL = re.compile(r"(?:Grand )?Totals?:?|TOTAL:?|Summe|Gesamt|合计|总计|合計")

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    padded: bool  # a space follows each delimiter
    header_line: int
    header: list[str]


def csv_rows(
    file: SavedFile, tally: Tally, *, decimal: str | None, text_columns: Collection[str] | None
) -> Iterator[tuple[str, dict[str, Json]]]:
    """A column has one type, which all its cells decide. `text_columns` are never numbers; None means all."""
    csv.field_size_limit(MAX_LINE_BYTES)
    file = file.in_its_code_page()
    if not file.encoding.startswith("utf"):
        tally.notes.append(f"Read as {file.encoding}. If letters came out wrong, save the file as UTF-8.")
    layout = _layout(file)
    columns = {place: Column(name) for place, name in enumerate(layout.header) if name}
    if text_columns is not None:
        typed = {place: column for place, column in columns.items() if column.name not in text_columns}
        for line, cells in _body(file, layout, Tally()):
            for place, column in typed.items():
                column.see(cells[place], line)
        tally.notes += settle_columns(list(columns.values()), str(file), layout.delimiter, decimal)
    for line, cells in _body(file, layout, tally):
        yield f"line {line}", {column.name: column.value(cells[place]) for place, column in columns.items()}


def _body(file: SavedFile, layout: _Layout, tally: Tally) -> Iterator[Row]:
    width = len(layout.header)
    rows = ((line, cells) for line, cells in _rows(file, layout) if line > layout.header_line and _filled(cells))
    for (line, cells), (following, _) in pairwise(chain(rows, [(0, [])])):
        if _filled(cells[width:]):
            raise BadInput(f"{file}, line {line}: there are more cells than columns. Put quotes around the long cell.")
        cells += [""] * (width - len(cells))
        if [cell.strip() for cell in cells[:width]] == layout.header:
            tally.leave_out("repeats of the header", f"line {line}")
        elif not following and _TOTAL.fullmatch(cells[0].strip()):
            tally.leave_out("rows of totals", f"line {line}")
        else:
            yield line, cells


def _rows(file: SavedFile, layout: _Layout) -> Iterator[Row]:
    """A quote left open would swallow the rows below, and the blank one added here."""
    reader = csv.reader(chain(file.lines(), ["\n"]), delimiter=layout.delimiter, skipinitialspace=layout.padded)
    line = 1
    previous: Row | None = None
    try:
        for cells in reader:
            if previous:
                yield previous
            previous, line = (line, cells), reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{file}, line {line}: {error}. Save the table as CSV again.") from None
    if previous and previous[1]:
        raise BadInput(f"{file}, line {previous[0]}: a quote opens here and is never closed. Close it, or remove it.")


def _filled(cells: Iterable[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _layout(file: SavedFile) -> _Layout:
    start = file.start()
    if "\x00" in start:
        raise BadInput(f"{file} is not text. Name a HAR file, an access log, a CSV file or a JSON array.")
    delimiters = _DELIMITERS
    if hint := _SEPARATOR_HINT.match(start):
        delimiters, start = hint[1], start[hint.end(1) :].lstrip('"')
    delimiter = max(delimiters, key=lambda each: _fit(_first_rows(start, each)))
    rows = _first_rows(start, delimiter)
    if not rows:
        raise BadInput(f"{file} is empty, so it has no cases.")
    line, cells = _header(rows)
    header = [cell.strip() for cell in cells]
    while not header[-1]:
        header.pop()
    _check_header(file, line, header, [row for number, row in rows if number > line])
    padded = f"{delimiter} " in start.split("\n")[line - 1]
    return _Layout(delimiter, padded, line, header)


def _first_rows(start: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(start), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    rows, line = [], 1
    for cells in islice(reader, _ROWS_LOOKED_AT):
        if _filled(cells):
            rows.append((line, cells))
        line = reader.line_num + 1
    return rows


def _header(rows: list[Row]) -> Row:
    """The first row that is as full as the usual row. Whatever is above is a title."""
    counts = Counter(_filled(cells) for _, cells in rows)
    usual = max(counts, key=lambda count: (counts[count] * (count > 1), count))
    return next(row for row in rows if _filled(row[1]) >= usual)


def _fit(rows: list[Row]) -> tuple[bool, float, int]:
    """Decimal commas split rows evenly too, but not into a header of names."""
    if not rows:
        return False, 0, 0
    line, header = _header(rows)
    below = [cells for number, cells in rows if number >= line]
    is_named = len(header) > 1 and not any(re.search(r"[;\t]|^[\d\s]+$", cell) for cell in header)
    return is_named, sum(len(cells) == len(header) for cells in below) / len(below), len(header)


def _check_header(file: SavedFile, line: int, header: list[str], below: list[list[str]]) -> None:
    if any(_NUMBER.fullmatch(name) for name in header):
        raise BadInput(f"{file}, line {line}: this is data, and no row above names the columns. Add a header row.")
    repeated = [name for name, count in Counter(header).items() if name and count > 1]
    if repeated:
        raise BadInput(f"{file}, line {line}: two columns are named {first_few(repeated)}. Give each its own name.")
    for place, name in enumerate(header):
        if not name and any(_filled(cells[place : place + 1]) for cells in below):
            raise BadInput(f"{file}, line {line}: column {place + 1} has no name. Name it, or delete it.")
