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
_LINGER_S = 5  # to exit, after the last answer
_USUAL_LINE = re.compile(r'\{"id": ?"([ !#-\[\]-~]*)", ?(?="output"|"error")')
_OUTER_ID = re.compile(r'\A\{"id": ?"([^"\\]+)"|, ?"id": ?"([^"\\]+)"\}\Z')


class Flooded(Exception):
    """The harness has passed a limit on its output. The message is a clause that says which."""


def request_lines(task: str, ids: Sequence[str], inputs: Mapping[str, JsonText]) -> Iterator[bytes]:
    middle = f',"task":{dump_string(task)},"input":'
    rest = iter(ids)
    while some := list(islice(rest, 500)):
        lines = "".join(f'{{"id":{dump_string(case_id)}{middle}{inputs[case_id]}}}\n' for case_id in some)
        # ASCII reads the same in every locale, and leaves nothing that a language takes for the end of a line.
        yield (lines if lines.isascii() else re.sub(r"[^\x00-\x7f]", _escape, lines)).encode()


def _escape(found: re.Match[str]) -> str:
    units = found[0].encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"\\u{units[at : at + 4]}" for at in range(0, len(units), 4))


class Listener:
    """Reads one process's stdout. An answer's text is passed on unchecked; `read_reply` checks it."""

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
        """Only a new answer buys more time."""
        self._bytes += len(data)
        if self._bytes > MAX_BATCH_BYTES:
            raise Flooded(f"printed more than {MAX_BATCH_BYTES // 2**20} MB")
        before = self.answered
        whole, newline, rest = data.rpartition(b"\n")
        if len(self._unfinished) + (data.find(b"\n") if newline else len(data)) > MAX_LINE_BYTES:
            raise Flooded(f"printed a line of more than {MAX_LINE_BYTES // 2**20} MB")
        if newline:
            self._read_lines(bytes(self._unfinished) + whole)
            self._unfinished.clear()
        self._unfinished += rest
        if self.answered == before:
            return None
        return self._timeout_s if self.answered < len(self._asked) else min(self._timeout_s, _LINGER_S)

    def finish(self) -> None:
        """A harness that ends well may leave out the last newline."""
        self._read_lines(bytes(self._unfinished))

    def _read_lines(self, data: bytes) -> None:
        text = data.decode(errors="surrogateescape")
        sound = text.isascii() or clean(text) == text
        for line in filter(None, map(str.strip, text.split("\n"))):
            usual = _USUAL_LINE.match(line)
            if usual and sound and '"files"' not in line:
                self._accept(usual[1], "{" + line[usual.end() :], line)
            else:
                self._read_unusual(line)

    def _read_unusual(self, line: str) -> None:
        try:
            if clean(line) != line:
                raise NotJson("it is not UTF-8")
            fields = parse_json(line.removeprefix("\ufeff"))
        except NotJson as error:
            named = _OUTER_ID.search(line)
            self._accept(
                named[1] or named[2] if named else None, fault_text(f"The answer cannot be used: {error}."), line
            )
            return
        case_id = fields.pop("id", None) if isinstance(fields, dict) else None
        if not isinstance(fields, dict) or not isinstance(case_id, (str, Decimal)):
            self._accept(None, "", line)
            return
        files = fields.pop("files", None)
        if self._accept(str(case_id), dump_json(fields), line) and files is not None:
            self._on_files(str(case_id), files)

    def _accept(self, case_id: str | None, text: JsonText, line: str) -> bool:
        answered = None if case_id is None else self._asked.get(case_id)
        if case_id is not None and answered is False:
            self._asked[case_id] = True
            self.answered += 1
            self._on_answer(case_id, text)
            return True
        if case_id is not None and answered:
            self.repeated.add(case_id)
        else:
            self.strays += 1
            self.first_stray = self.first_stray or clean(shorten(line, 300))
            if self.strays > MAX_STRAY_LINES:
                raise Flooded(f"printed more than {MAX_STRAY_LINES:,} lines that answer no case")
        return False
