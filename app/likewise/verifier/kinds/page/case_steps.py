"""The form of a `page` case."""

from collections.abc import Mapping
from typing import Any

from likewise.verifier.kinds.http.case_requests import check_keys
from likewise.verifier.kinds.serving import CannotRun

MAX_WAIT_MS = 3_600_000
_WHICH = {"role": str, "nth": int}
_ACTIONS: dict[str, dict[str, type]] = {
    "click": {"click": str, **_WHICH},
    "double_click": {"double_click": str, **_WHICH},
    "hover": {"hover": str, **_WHICH},
    "type": {"type": str, "in": str, **_WHICH},
    "choose": {"choose": str, "in": str, **_WHICH},
    "press": {"press": str, "in": str, **_WHICH},
    "go": {"go": str},
    "wait_ms": {"wait_ms": int},
    "api": {"api": str, "path": str, "status": int},
}
_WORDS = {"go": ("back", "forward", "reload"), "api": ("hold", "release", "fail")}
_ANSWER = {"status": int, "headers": dict, "json": object, "body": str, "hold": bool, "fail": bool}


def outline_of_case() -> dict[str, Any]:
    """As a JSON Schema."""
    step: dict[str, Any] = {
        key: {"type": "integer" if kind is int else "string"}
        for keys in _ACTIONS.values()
        for key, kind in keys.items()
    }
    step |= {key: {"enum": list(words)} for key, words in _WORDS.items()}
    answer = {"properties": {"status": {"type": "integer"}, "json": {"title": "JSON body"}}, "required": []}
    parts = {
        "open": {"title": "Address to open", "type": "string"},
        "steps": {"items": {"title": "Step", "properties": step, "required": []}},
        "api": {
            "title": "Answers to its requests",
            "type": "object",
            "additionalProperties": {"title": "Answer", **answer},
        },
        "regions": {"items": {"title": "Region", "type": "string"}},
    }
    return {"properties": parts, "required": []}


def action_of(step: Mapping[str, Any]) -> str:
    return next((action for action in _ACTIONS if action in step), "")


def is_observed(step: Mapping[str, Any]) -> bool:
    """Whether the page is read after it. Holding or failing the next answer does nothing to the page yet."""
    return step.get("api") not in ("hold", "fail")


def check_case(case: Any) -> None:
    """Raises CannotRun, saying what is wrong."""
    check_keys(case, {"open": str, "steps": list, "api": dict, "regions": list, "tables": dict}, "A `page` input")
    if not all(isinstance(name, str) and name for name in case.get("regions", [])):
        raise CannotRun('`regions` must be a list of names, such as ["Orders"].')
    for position, step in enumerate(case.get("steps", [])):
        _check_step(step, f"`steps.{position}`")
    for request, answers in case.get("api", {}).items():
        for answer in listed(answers) or [None]:
            check_keys(answer, _ANSWER, f"The answer to `{request}` in `api`")
            _check_status(answer, f"The answer to `{request}` in `api`")


def listed(answers: Any) -> list[Any]:
    if isinstance(answers, list):
        return answers
    return [answers]


def _check_step(step: Any, what: str) -> None:
    if not isinstance(step, dict) or not action_of(step):
        raise CannotRun(f"{what} must be an object with one of the keys {', '.join(_ACTIONS)}.")
    action = action_of(step)
    check_keys(step, _ACTIONS[action], what)
    _check_status(step, what)
    if action in _WORDS and step[action] not in _WORDS[action]:
        raise CannotRun(f"{what} has a `{action}` that is none of {', '.join(_WORDS[action])}.")
    if action == "choose" and "in" not in step:
        raise CannotRun(f"{what} needs `in`, the label of the list to choose in.")
    if not 0 <= step.get("wait_ms", 0) <= MAX_WAIT_MS or step.get("nth", 0) < 0:
        raise CannotRun(f"{what} has a number out of range: `nth` starts at 0, and `wait_ms` ends at an hour.")


def _check_status(answer: Mapping[str, Any], what: str) -> None:
    if not 200 <= answer.get("status", 200) <= 599:
        raise CannotRun(f"{what} has a `status` that is not between 200 and 599.")
