"""The harness's end of the protocol, for the programs that ship. It runs in the sandbox, so it imports little."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, BinaryIO

Answer = dict[str, Any]


class CannotRun(Exception):
    """The message becomes the case's fault."""


def private_streams() -> tuple[BinaryIO, BinaryIO]:
    """The cases and the answers, on descriptors that no child inherits. What is printed from now on is a log."""
    cases, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return cases, answers


def serve(answer: Callable[[Any], Answer]) -> None:
    """Answer each case before the next is read. Numbers are `int` and `Decimal`."""
    cases, answers = private_streams()
    sys.set_int_max_str_digits(0)
    for line in cases:
        case = json.loads(line, parse_float=Decimal)
        try:
            text = exact_json({"id": case["id"], **answer(case["input"])})
        except CannotRun as why:
            text = json.dumps({"id": case["id"], "fault": str(why)})
        except Exception as error:
            text = json.dumps({"id": case["id"], "fault": f"{type(error).__name__}: {error}"})
        answers.write(text.encode() + b"\n")
        answers.flush()


def exact_json(value: Any) -> str:
    """ASCII, with every digit of a `Decimal`."""
    try:
        return json.dumps(value, allow_nan=False)
    except TypeError:
        return "".join(_pieces(value))


def _pieces(value: Any) -> Iterator[str]:
    if isinstance(value, Decimal) and value.is_finite():
        yield str(value)
    elif isinstance(value, dict):
        yield "{"
        for at, (key, item) in enumerate(value.items()):
            yield f"{',' * bool(at)}{json.dumps(str(key))}:"
            yield from _pieces(item)
        yield "}"
    elif isinstance(value, list | tuple):
        yield "["
        for at, item in enumerate(value):
            yield "," * bool(at)
            yield from _pieces(item)
        yield "]"
    else:
        yield json.dumps(value, allow_nan=False)
