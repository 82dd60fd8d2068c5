"""The items of a JSON document, one at a time."""

from collections.abc import Iterator
from typing import Any, TextIO

import ijson  # type: ignore[import-untyped]

from likewise.base.errors import BadInput
from likewise.base.json_text import NotJson, parse_json
from likewise.onboarding.cases.saved_file import SavedFile
from likewise.onboarding.cases.tally import Tally


class _AsUtf8:
    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode()


def items(file: SavedFile, prefix: str) -> Iterator[tuple[str, Any]]:
    """Each item of the array at `prefix`, with its place."""
    number = 0
    with file.text() as text:
        try:
            for number, item in enumerate(ijson.items(_AsUtf8(text), prefix), 1):
                yield f"item {number}", item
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
