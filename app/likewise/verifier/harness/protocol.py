"""The harness protocol, for one process: cases out, answers in."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice

from likewise.base.json_text import MAX_LINE_BYTES, Json, NotJson, dump_json, dump_string, parse_json
from likewise.base.text import clean, shorten
from likewise.base.values import JsonText
from likewise.compare.answers import fault_text

MAX_BATCH_BYTES = 512 * 2**20
MAX_STRAY_LINES = 1000
_EXIT_GRACE_S = 5  # the time that a harness gets to exit after its last answer
# Only for a line that the parser has refused, to say which case gets the fault. It cannot make a case pass.
_ID_OF_BROKEN_LINE = re.compile(r'\A\{"id": ?"([^"\\]+)"|, ?"id": ?"([^"\\]+)"\}\Z')


class Flooded(Exception):
    """The harness has passed a limit on its output. The message is a clause that says which."""


def request_lines(task: str, ids: Sequence[str], inputs: Mapping[str, JsonText]) -> Iterator[bytes]:
    middle = f',"task":{dump_string(task)},"input":'
    rest = iter(ids)
    while some := list(islice(rest, 500)):
        lines = "".join(f'{{"id":{dump_string(case_id)}{middle}{inputs[case_id]}}}\n' for case_id in some)
        # ASCII reads the same in every locale, and leaves nothing that a language takes for the end of a line.
        if not lines.isascii():
            lines = re.sub(r"[^\x00-\x7f]", _escape, lines)
        yield lines.encode()


def _escape(found: re.Match[str]) -> str:
    units = found[0].encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"\\u{units[at : at + 4]}" for at in range(0, len(units), 4))


class Listener:
    """Reads one process's stdout. Each answer is passed on as a JSON object; `read_reply` checks its fields."""

    def __init__(
        self,
        ids: Sequence[str],
        timeout_s: float,
        on_answer: Callable[[str, JsonText], None],
        on_files: Callable[[str, Json], None],
    ) -> None:
        self._asked = dict.fromkeys(ids, False)  # whether answered
        self._timeout_s = timeout_s
        self._on_answer = on_answer
        self._on_files = on_files
        self._unfinished = bytearray()
        self._bytes = 0
        self.answered = 0
        self.repeated: set[str] = set()
        self.strays = 0
        self.first_stray = ""

    def unanswered(self) -> list[str]:
        return [case_id for case_id, answered in self._asked.items() if not answered]

    def take(self, data: bytes) -> float | None:
        """The seconds that the harness has from now, or None to keep its deadline: only a new answer extends it."""
        self._bytes += len(data)
        if self._bytes > MAX_BATCH_BYTES:
            raise Flooded(f"printed more than {MAX_BATCH_BYTES // 2**20} MB")
        before = self.answered
        whole, newline, rest = data.rpartition(b"\n")
        first_line_bytes = data.find(b"\n") if newline else len(data)
        if len(self._unfinished) + first_line_bytes > MAX_LINE_BYTES:
            raise Flooded(f"printed a line of more than {MAX_LINE_BYTES // 2**20} MB")
        if newline:
            self._read_lines(bytes(self._unfinished) + whole)
            self._unfinished.clear()
        self._unfinished += rest
        if self.answered == before:
            return None
        if self.answered < len(self._asked):
            return self._timeout_s
        return min(self._timeout_s, _EXIT_GRACE_S)

    def finish(self) -> None:
        """A harness that ends well may leave out the last newline."""
        self._read_lines(bytes(self._unfinished))

    def _read_lines(self, data: bytes) -> None:
        text = data.decode(errors="surrogateescape")
        for line in filter(None, map(str.strip, text.split("\n"))):
            self._read_line(line)

    def _read_line(self, line: str) -> None:
        try:
            if clean(line) != line:
                raise NotJson("it is not UTF-8")
            fields = parse_json(line.removeprefix("\ufeff"))
        except NotJson as error:
            self._refuse(line, error)
            return
        if not isinstance(fields, dict) or not isinstance(fields.get("id"), (str, Decimal)):
            self._count_stray(line)
            return
        case_id = str(fields.pop("id"))
        if "files" not in fields:
            self._accept(case_id, _as_printed(line, case_id) or dump_json(fields), line)
            return
        files = fields.pop("files")
        if self._accept(case_id, dump_json(fields), line) and files is not None:
            self._on_files(case_id, files)

    def _refuse(self, line: str, error: NotJson) -> None:
        named = _ID_OF_BROKEN_LINE.search(line)
        if named:
            self._accept(named[1] or named[2], fault_text(f"The answer cannot be used: {error}."), line)
        else:
            self._count_stray(line)

    def _accept(self, case_id: str, text: JsonText, line: str) -> bool:
        """False unless this is the first answer to a case that was asked."""
        if case_id not in self._asked:
            self._count_stray(line)
            return False
        if self._asked[case_id]:
            self.repeated.add(case_id)
            return False
        self._asked[case_id] = True
        self.answered += 1
        self._on_answer(case_id, text)
        return True

    def _count_stray(self, line: str) -> None:
        self.strays += 1
        self.first_stray = self.first_stray or clean(shorten(line, 300))
        if self.strays > MAX_STRAY_LINES:
            raise Flooded(f"printed more than {MAX_STRAY_LINES:,} lines that answer no case")


def _as_printed(line: str, case_id: str) -> JsonText | None:
    """A line that has been parsed, with its leading id cut off. None unless it has the usual layout.

    Writing every answer out again would cost more than running a quick harness does (benchmarks/verify_cases.py).
    """
    head, _, rest = line.partition('",')
    rest = rest.removeprefix(" ")
    starts_with_id = case_id.isascii() and head in ('{"id":"' + case_id, '{"id": "' + case_id)
    if starts_with_id and rest.startswith(('"output"', '"error"')) and '"files"' not in rest:
        return "{" + rest
    return None
