"""Lists, code and differences, as every section prints them."""

from collections.abc import Iterable

from likewise.cli import output
from likewise.cli.output import heading, one_line, verbatim
from likewise.compare.evidence import Mismatch
from likewise.project.plan import Span

MOST_LISTED = 20
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def print_list(title: str, items: Iterable[str], limit: int = MOST_LISTED) -> None:
    lines = list(items)
    if not lines:
        return
    if len(lines) > limit:
        lines[limit:] = [f"and {len(lines) - limit} more; --json has them all"]
    heading(title)
    output.table(("", ""), [(("•", "dim"), line) for line in lines], indent=2)


def place_of(code: Span) -> str:
    if code.last == code.first:
        return f"{code.path}:{code.first}"
    return f"{code.path}:{code.first}-{code.last}"


def print_lines(lines: list[str], indent: int) -> None:
    verbatim("\n".join(" " * indent + line for line in lines))


def print_diff(diff: str) -> None:
    lines = [line.removesuffix("\r") for line in diff.rstrip("\n").split("\n") if not line.startswith("index ")]
    pieces: list[output.Piece] = []
    for line in lines:
        style = _DIFF_STYLES.get(line[:1], "")
        if line.startswith("diff "):
            style = "bold"
        pieces += [(f"  {line}", style), "\n"]
    verbatim(*pieces[:-1])


def difference_text(mismatch: Mismatch, old: str = "old", new: str = "new") -> str:
    return f"at {mismatch.path or 'the whole answer'}: {old} {_value(mismatch.old)}, {new} {_value(mismatch.new)}"


def _value(text: str | None) -> str:
    if text is None:
        return "absent"
    return one_line(text)
