"""The file that holds a retired task's cases, each with the answer that the old code gave.

It is a cases file whose lines also have `output` or `error`, as a harness would answer.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from likewise.base.errors import BadInput
from likewise.base.json_text import Json, dump_json, parse_json
from likewise.base.text import decode_file
from likewise.base.values import JsonText
from likewise.compare.answers import read_reply
from likewise.compare.evidence import Case
from likewise.project.plan import evidence_folder
from likewise.verifier.harness.cases import numbered_lines, parse_cases

_ANSWER_KEYS = ("output", "error", "order")


@dataclass(frozen=True)
class FrozenAnswer:
    case: Case
    answer: JsonText
    waived: bool = False  # the answer is the new code's, which a person accepted in place of the old one


def frozen_path(config_name: str, task: str) -> str:
    return f"{evidence_folder(config_name)}/{task}/frozen.jsonl"


def kept_source_folder(config_name: str, task: str) -> str:
    """For a copy of old source that the new side's harness reads. It is never run."""
    return f"{evidence_folder(config_name)}/{task}/old/"


def dump_frozen(answers: Iterable[FrozenAnswer]) -> bytes:
    lines = []
    for each in answers:
        fields: dict[str, Json] = {"id": each.case.id, "input": parse_json(each.case.input)}
        fields |= _answer_fields(parse_json(each.answer))
        if each.case.origin != "file":
            fields["origin"] = each.case.origin
        if each.waived:
            fields["waived"] = True
        lines.append(dump_json(fields, spaced=True) + "\n")
    return "".join(lines).encode()


def parse_frozen(data: bytes, name: str) -> list[FrozenAnswer]:
    cases = parse_cases(data, name)
    answers = []
    for case, (number, line) in zip(cases, numbered_lines(decode_file(data, name)), strict=True):
        fields = parse_json(line)
        answer = dump_json(_answer_fields(fields))
        reply = read_reply(answer)
        if reply.kind == "fault":
            raise BadInput(f"{name}, line {number}: {reply.value} Give it the expected `output`, or an `error`.")
        answers.append(FrozenAnswer(case, answer, waived=isinstance(fields, dict) and fields.get("waived") is True))
    return answers


def _answer_fields(line: Json) -> dict[str, Json]:
    if not isinstance(line, dict):
        return {}
    return {key: line[key] for key in _ANSWER_KEYS if key in line}
