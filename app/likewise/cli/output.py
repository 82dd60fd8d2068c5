"""Terminal output. Users' text is only ever text here: no markup is read, and no control character gets through."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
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
    return line if len(line) <= limit else line[: limit - 1] + "…"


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

    return Text.assemble(*((safe(p[0]), p[1]) if isinstance(p, tuple) else safe(p) for p in pieces))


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

    cells = [
        [text(cell if isinstance(cell, tuple) else "" if cell is None else str(cell)) for cell in row] for row in rows
    ]
    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(columns))
    for place, name in enumerate(columns):
        narrow = all(row[place].cell_len <= 20 for row in cells)
        grid.add_column(text(name), overflow="fold", no_wrap=narrow)
    for row in cells:
        grid.add_row(*row)
    _show(grid, err=err, indent=indent)


def facts(pairs: Iterable[tuple[str, object]], *, err: bool = False, indent: int = 0) -> None:
    """Names beside values. Those with no value are left out."""
    table(
        ("", ""), [((name, "dim"), value) for name, value in pairs if value not in (None, "")], err=err, indent=indent
    )


def print_json(value: object) -> None:
    from likewise.base.exact_json import dump_exact

    print(dump_exact(value, indent=2), flush=True)


def age(moment: str | datetime) -> str:
    """How long ago, such as `5 min`."""
    then = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    seconds = max(0, (datetime.now(UTC) - then).total_seconds())
    for unit, size, start in (("d", 86_400, 2), ("h", 3600, 2), ("min", 60, 1)):
        if seconds >= size * start:
            return f"{int(seconds // size)} {unit}"
    return f"{int(seconds)} s"


def clock(moment: str) -> str:
    """The local time of day."""
    return f"{datetime.fromisoformat(moment).astimezone():%H:%M:%S}"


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
