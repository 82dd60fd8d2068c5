"""One harness line without its id: an output, an error or a fault."""

from typing import Literal, NamedTuple

from likewise.base.json_text import Json, NotJson, dump_json, dump_string, parse_json
from likewise.base.text import clean, shorten
from likewise.base.values import JsonText
from likewise.compare.rules import Scope, spelled_number
from likewise.compare.ties import is_order

# How much an answer shows about the code. "empty" holds only nulls, blank text and ignored values; "zero" may also
# hold 0 and false; "full" holds something else.
Substance = Literal["fault", "error", "empty", "zero", "full"]


class HarnessAnswer(NamedTuple):
    kind: Literal["output", "error", "fault"]
    value: Json  # the output, the error's kind, or what went wrong
    order: Json = None  # which of an output's rows are tied: see `ties`


def fault_text(message: str) -> JsonText:
    return f'{{"fault":{dump_string(clean(shorten(message, 2000)))}}}'


def read_reply(text: JsonText) -> HarnessAnswer:
    """Whatever does not follow the protocol is a fault, so that it can never match."""
    try:
        line = parse_json(text)
    except NotJson as problem:
        return _unusable(str(problem))
    if not isinstance(line, dict):
        return _unusable("it is not an object")
    if len(line) == 1 and "output" in line:
        return HarnessAnswer("output", line["output"])
    if line.keys() == {"output", "order"} and is_order(line["order"]):
        return HarnessAnswer("output", line["output"], line["order"])
    fault = line.get("fault")
    if isinstance(fault, str):
        return HarnessAnswer("fault", fault)
    if fault is not None:
        return HarnessAnswer("fault", text)
    if unknown := line.keys() - {"output", "error", "fault", "task"}:
        return _unusable(f"`{min(unknown)}` would not be compared, and belongs inside `output`")
    error = line.get("error")
    if error is None:
        if "output" not in line:
            return _unusable("it has no output, error or fault")
        return HarnessAnswer("output", line["output"])
    if line.get("output") is not None:
        return _unusable("it has both an output and an error")
    if not isinstance(error, dict) or not isinstance(error.get("kind"), str):
        return _unusable('an error must be {"kind": "...", "message": "..."}')
    return HarnessAnswer("error", error["kind"])


def _unusable(why: str) -> HarnessAnswer:
    return HarnessAnswer("fault", f"The answer cannot be used: {why}.")


def presentable(text: JsonText, reply: HarnessAnswer | None = None) -> JsonText:
    """`text`, unless it breaks the protocol; then a fault that says how."""
    reply = reply or read_reply(text)
    if reply.kind == "fault":
        return fault_text(str(reply.value))
    return text


def abridged(text: JsonText, limit: int) -> JsonText:
    """A long answer cut for showing. It is still an answer, with the start and the end of its content as text."""
    if len(text) <= limit:
        return text
    reply = read_reply(text)
    if reply.kind == "fault":
        return presentable(text, reply)
    if reply.kind == "output":
        return dump_json({"output": shorten(dump_json(reply.value), limit)})
    return dump_json({"error": {"kind": shorten(str(reply.value), 200), "message": shorten(text, limit)}})


def substance(reply: HarnessAnswer, scope: Scope) -> Substance:
    if reply.kind == "output":
        return _substance_of(reply.value, scope)
    return reply.kind


def is_labelled_nothing(reply: HarnessAnswer, code: str) -> bool:
    """Whether an output holds only 0 and null beside texts that `code` spells out, as `["refunds", 0, null]` does."""
    values, leaves = [reply.value], []
    while values:
        value = values.pop()
        if isinstance(value, dict):
            values += value.values()
        elif isinstance(value, list):
            values += value
        else:
            leaves.append(value)
    labels = [leaf for leaf in leaves if isinstance(leaf, str) and (f"'{leaf}'" in code or f'"{leaf}"' in code)]
    others = [leaf for leaf in leaves if leaf not in labels]
    return reply.kind == "output" and bool(labels and others) and not any(others)


def _substance_of(value: Json, scope: Scope) -> Substance:
    if scope.ignore or value is None:
        return "empty"
    if isinstance(value, str):
        if not value.strip():
            return "empty"
        return "zero" if spelled_number(value) == 0 else "full"
    if not isinstance(value, (list, dict)):
        return "full" if value else "zero"
    found: Substance = "empty"
    for below, item in scope.children(value):
        of_item = _substance_of(item, below)
        if of_item == "full":
            return of_item
        if of_item == "zero":
            found = of_item
    return found
