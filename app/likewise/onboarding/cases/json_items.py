"""The items of a JSON document, one at a time."""

from collections.abc import Iterator
from typing import Any, TextIO

import ijson  # type: ignore[import-untyped]

from likewise.base.errors import BadInput
from likewise.base.json_text import MAX_LINE_BYTES, NotJson, parse_json
from likewise.onboarding.cases.saved_file import SavedFile
from likewise.onboarding.cases.tally import Tally


class _TooLong(Exception):
    pass


class _AsUtf8:
    """An item is built whole in memory, so only so much is read for one."""

    def __init__(self, text: TextIO, most: int) -> None:
        self._text = text
        self._most = most
        self.since_item = 0

    def read(self, size: int) -> bytes:
        if self.since_item > self._most:
            raise _TooLong
        data = self._text.read(size).encode()
        self.since_item += len(data)
        return data


def items(file: SavedFile, prefix: str, most_bytes: int = MAX_LINE_BYTES) -> Iterator[tuple[str, Any]]:
    """Each item of the array at `prefix`, with its place."""
    number = 0
    with file.text() as text:
        source = _AsUtf8(text, most_bytes)
        try:
            for number, item in enumerate(ijson.items(source, prefix), 1):
                source.since_item = 0
                yield f"item {number}", item
        except _TooLong:
            raise BadInput(
                f"{file}: item {number + 1} is longer than {most_bytes // 2**20} MB. Remove it, or make it shorter."
            ) from None
        except (ijson.JSONError, ArithmeticError) as error:
            problem = str(error).splitlines()[0].rstrip(".")
            raise BadInput(
                f"{file} is not valid JSON after item {number} ({problem}). Correct it, or export it again."
            ) from None


def json_lines(file: SavedFile, tally: Tally) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        try:
            yield f"line {number}", parse_json(line)
        except NotJson:
            tally.leave_out("lines that are not JSON", f"line {number}")
