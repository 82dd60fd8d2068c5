"""Read a task's cases file, as people save it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import get_args

from likewise.base.errors import BadInput
from likewise.base.json_text import MAX_LINE_BYTES, Json, NotJson, check_json, dump_json, dump_string, parse_json
from likewise.base.text import check_size, clean, decode_file, unicode_encoding
from likewise.base.values import JsonText
from likewise.compare.evidence import Case, CaseOrigin
from likewise.infra.git.tree import Tree
from likewise.project.plan import TaskPlan

MAX_CASES = 1_000_000
MAX_FILE_BYTES = 256 * 2**20
MAX_ID_LENGTH = 200
# A line of this layout keeps its input as it was typed. That text decides which cases are held out, so writing it
# out again would change them. The input itself still goes through the JSON parser.
_USUAL_LINE = re.compile(r'\{"id": ?"([ !#-\[\]-~]{1,200})", ?"input": ?(.+)\}')
_CURE = 'Each line must be one object, such as {"id": "c1", "input": {"amount": 5}}.'


@dataclass
class CaseSet:
    """Cases in order, kept lean because there may be a million."""

    inputs: dict[str, JsonText] = field(default_factory=dict)  # by id
    origins: dict[str, CaseOrigin] = field(default_factory=dict)  # where it is not "file"

    def __iter__(self) -> Iterator[Case]:
        return map(self.case, self.inputs)

    def case(self, case_id: str) -> Case:
        return Case(id=case_id, input=self.inputs[case_id], origin=self.origins.get(case_id, "file"))

    def plus(self, extra: Iterable[Case]) -> "CaseSet":
        """With further cases at the end. None replaces another: one whose id is taken gets a longer id."""
        joined = CaseSet(dict(self.inputs), dict(self.origins))
        for case in extra:
            case_id = case.id
            while joined.inputs.get(case_id, case.input) != case.input:
                case_id += "+"
            if case_id not in joined.inputs:
                joined.inputs[case_id] = case.input
                joined.origins[case_id] = case.origin
        return joined


def check_cases(base: Tree, tasks: Sequence[TaskPlan]) -> None:
    """Raise BadInput unless every task's cases can be read."""
    check_case_sizes(base, tasks)
    sharing: dict[str, list[TaskPlan]] = {}
    for task in tasks:
        sharing.setdefault(task.cases, []).append(task)
    for users in sharing.values():
        whole = _whole_file(base, users[0])
        for task in users:
            _require_ids(whole.inputs, task)


def check_case_sizes(base: Tree, tasks: Sequence[TaskPlan]) -> None:
    """Raise BadInput for a file that is too large to read."""
    for name, size in base.sizes(task.cases for task in tasks).items():
        check_size(name, size, MAX_FILE_BYTES, "Split its cases among several tasks.")


def read_cases(base: Tree, task: TaskPlan) -> Iterator[Case]:
    return iter(load_cases(base, task))


def load_cases(base: Tree, task: TaskPlan) -> CaseSet:
    whole = _whole_file(base, task)
    if task.case_ids is None:
        return whole
    _require_ids(whole.inputs, task)
    wanted = set(task.case_ids)
    return CaseSet({case_id: text for case_id, text in whole.inputs.items() if case_id in wanted}, whole.origins)


def _require_ids(inputs: Mapping[str, JsonText], task: TaskPlan) -> None:
    for case_id in task.case_ids or ():
        if case_id not in inputs:
            raise BadInput(f"{task.cases} has no case {case_id!r}, which task `{task.name}` names. Plan the run again.")


def _whole_file(base: Tree, task: TaskPlan) -> CaseSet:
    if task.cases not in base.files():
        raise BadInput(
            f"Task `{task.name}` has no cases: {task.cases} is not there, or git ignores it. "
            "Add the file, or correct `verify.cases`. A run also needs it committed."
        )
    return parse_cases(base.read(task.cases), task.cases)


def parse_cases(data: bytes, name: str) -> CaseSet:
    cases = CaseSet()
    for number, line in numbered_lines(decode_file(data, name)):
        try:
            case_id, given, origin = _read_line(line)
        except NotJson as error:
            raise BadInput(f"{name}, line {number}: {error}. {_CURE}") from None
        if case_id in cases.inputs:
            raise BadInput(f"{name}, line {number}: the id {case_id!r} is used twice. Give each case its own.")
        if len(cases.inputs) == MAX_CASES:
            raise BadInput(f"{name} has more than {MAX_CASES:,} cases. Split them among several tasks.")
        cases.inputs[case_id] = given
        if origin != "file":
            cases.origins[case_id] = origin
    return cases


def append_cases(file: Path, cases: Sequence[Case]) -> int:
    """Add the cases that the file lacks, in its own encoding and line ending."""
    try:
        data = file.read_bytes()
        known = parse_cases(data, str(file)).inputs
        encoding = unicode_encoding(data)
        text = data.decode(encoding)
        ending = "\r\n" if "\r\n" in text else "\n"
        lines = [
            f'{{"id": {dump_string(case.id)}, "input": {case.input}, "origin": "{case.origin}"}}{ending}'
            for case in cases
            if case.id not in known
        ]
        if lines:
            added = "".join(lines)
            if text.removeprefix("\ufeff") and not text.endswith("\n"):
                added = ending + added
            with file.open("ab") as out:
                out.write(added.encode(encoding))
    except OSError as error:
        raise BadInput(f"The cases cannot be added to {file}: {error.strerror}. Check the file and its disk.") from None
    return len(lines)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers. Files joined by `cat` have byte order marks inside."""
    number, start = 0, 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        number += 1
        line = text[start:end].strip(" \t\n\ufeff\x1a")
        if line:
            yield number, line
        start = end


def _read_line(line: str) -> tuple[str, JsonText, CaseOrigin]:
    if len(line) > MAX_LINE_BYTES:
        raise NotJson(f"it is longer than {MAX_LINE_BYTES // 2**20} MB")
    if usual := _USUAL_LINE.fullmatch(line):
        try:
            check_json(usual[2])
            return usual[1], usual[2], "file"
        except NotJson:
            pass  # further keys, or a mistake that the whole line explains better
    return _parse_line(line)


def _parse_line(line: str) -> tuple[str, JsonText, CaseOrigin]:
    fields = parse_json(line)
    if not isinstance(fields, dict):
        raise NotJson("it is not an object")
    if "input" not in fields:
        raise NotJson("it has no `input`")
    origin: CaseOrigin = next((known for known in get_args(CaseOrigin) if known == fields.get("origin")), "file")
    return _read_id(fields.get("id")), dump_json(fields["input"]), origin


def _read_id(value: Json) -> str:
    if isinstance(value, Decimal):
        value = str(value)
    if not isinstance(value, str) or not value:
        raise NotJson("it has no `id`, or one that is not text")
    if len(value) > MAX_ID_LENGTH or clean(value) != value:
        raise NotJson(f"its `id` is longer than {MAX_ID_LENGTH} characters, or holds NUL or half a surrogate pair")
    return value
