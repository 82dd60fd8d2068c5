"""Terminal output. Markup in users' text is never interpreted, and control characters are escaped."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import Console, RenderableType
    from rich.text import Text

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Piece = str | tuple[str, str]  # text, or text and its style

# Controls but tab and newline, the marks that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDTH_OF_A_PIPE = 10_000  # so that nothing is wrapped for a program that reads it
_STYLES = {
    **dict.fromkeys(("done", "pass", "approved", "active", "verified"), "green"),
    **dict.fromkeys(("paused", "medium", "open", "partial", "inconclusive", "inferred"), "yellow"),
    **dict.fromkeys(("high", "fail", "fault", "rejected", "mismatch"), "red"),
    **dict.fromkeys(("running", "rolling_out"), "cyan"),
    **dict.fromkeys(("waiting", "cancelled", "void", "expired", "revoked"), "dim"),
}


def safe(text: object) -> str:
    """With each control character spelled out, as `\\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def one_line(text: object, limit: int = 200) -> str:
    line = safe(" ".join(str(text).split()))
    if len(line) <= limit:
        return line
    return line[: limit - 1] + "…"


def coloured(word: str) -> Piece:
    """A status, tier or verdict in its usual colour."""
    return word, _STYLES.get(word, "")


@cache
def console(*, err: bool = False) -> "Console":
    """One for each stream, so that what is printed goes above a live display."""
    from rich.console import Console

    made = Console(stderr=err, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _WIDTH_OF_A_PIPE
    return made


def text(*pieces: Piece) -> "Text":
    from rich.text import Text

    result = Text()
    for piece in pieces:
        if isinstance(piece, tuple):
            result.append(safe(piece[0]), piece[1])
        else:
            result.append(safe(piece))
    return result


def say(*pieces: Piece, err: bool = False, indent: int = 0) -> None:
    """Prose, wrapped at word ends."""
    _show(text(*pieces), err=err, indent=indent)


def verbatim(*pieces: Piece, err: bool = False) -> None:
    """Code or a command, which is never wrapped, so that it can be copied."""
    console(err=err).print(text(*pieces), soft_wrap=True)


def heading(title: str, *, err: bool = False) -> None:
    say("\n", (title, "bold"), err=err)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, err: bool = False, indent: int = 0) -> None:
    """A cell is a `Piece` or any value. Blank column names leave the header out. Ids are never broken."""
    from rich.table import Table

    cells = [[_cell(value) for value in row] for row in rows]
    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(columns))
    for place, name in enumerate(columns):
        narrow = all(row[place].cell_len <= 20 for row in cells)
        grid.add_column(text(name), overflow="fold", no_wrap=narrow)
    for row in cells:
        grid.add_row(*row)
    _show(grid, err=err, indent=indent)


def _cell(value: object) -> "Text":
    if isinstance(value, tuple):
        return text(value)
    if value is None:
        return text("")
    return text(str(value))


def facts(pairs: Iterable[tuple[str, object]], *, err: bool = False, indent: int = 0) -> None:
    """Names beside values. Those with no value are left out."""
    rows = [((name, "dim"), value) for name, value in pairs if value not in (None, "")]
    table(("", ""), rows, err=err, indent=indent)


def print_json(value: object) -> None:
    from likewise.base.json_text import dump_json

    print(dump_json(value, indent=2), flush=True)


def print_reply(reply: "BaseModel") -> None:
    """A reply of the API, exactly as the server sent it."""
    from likewise.cli.api_replies import as_sent

    print_json(as_sent(reply))


def print_items(items: "Iterable[BaseModel]") -> None:
    """The items of several replies, exactly as the server sent them, as one page."""
    from likewise.cli.api_replies import as_sent

    print_json({"items": [as_sent(item) for item in items], "next": None})


def age(moment: datetime) -> str:
    """How long ago, such as `5 min`."""
    seconds = max(0, (datetime.now(UTC) - moment).total_seconds())
    for unit, size, start in (("d", 86_400, 2), ("h", 3600, 2), ("min", 60, 1)):
        if seconds >= size * start:
            return f"{int(seconds // size)} {unit}"
    return f"{int(seconds)} s"


def clock(moment: datetime) -> str:
    """The local time of day."""
    return f"{moment.astimezone():%H:%M:%S}"


def _show(renderable: "RenderableType", *, err: bool, indent: int) -> None:
    """Line by line, without the spaces that Rich pads lines with."""
    from rich.text import Text

    screen = console(err=err)
    options = screen.options.update(width=max(20, screen.width - indent))
    lines = []
    for segments in screen.render_lines(renderable, options, pad=False):
        line = Text.assemble(" " * indent, *((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        lines.append(line)
    screen.print(Text("\n").join(lines), soft_wrap=True)
