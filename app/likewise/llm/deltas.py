"""Join the pieces of a streamed Chat Completions message into the message that the provider would have sent whole."""

import re
from collections.abc import Iterable
from typing import Any

Fields = dict[str, Any]

# Providers each have their own names, such as `reasoning_details`, `thinking_blocks` and `extra_content`.
_REASONING = re.compile(r"reason|think|thought|signature|encrypted|extra_content|provider_specific_fields")
_GROWING = ("text", "summary", "thinking")  # the fields of a block of reasoning that come a few words at a time


def reasoning_fields(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None and _REASONING.search(name)}


def join_deltas(deltas: Iterable[Fields]) -> Fields:
    message: Fields = {}
    calls: list[Fields] = []
    for delta in deltas:
        for piece in delta.get("tool_calls") or []:
            _add_to_call(calls, piece)
        for name, piece in delta.items():
            if name != "tool_calls" and piece is not None:
                message[name] = _joined(message.get(name), piece)
    return message | {"tool_calls": calls}


def _joined(so_far: Any, piece: Any) -> Any:
    if isinstance(so_far, str) and isinstance(piece, str):
        return so_far + piece
    if isinstance(so_far, dict) and isinstance(piece, dict):
        return so_far | {name: _joined(so_far.get(name), part) for name, part in piece.items() if part is not None}
    if isinstance(so_far, list) and isinstance(piece, list):
        if so_far and piece and _continues(so_far[-1], piece[0]):
            return [*so_far[:-1], _grown(so_far[-1], piece[0]), *piece[1:]]
        return so_far + piece
    return piece


def _continues(block: object, piece: object) -> bool:
    """A signature covers the whole text of its block, and closes it. Encrypted blocks come whole."""
    if not (isinstance(block, dict) and isinstance(piece, dict)):
        return False
    alike = all(block.get(name) == piece.get(name) for name in ("type", "index"))
    grows = any(isinstance(piece.get(name), str) for name in (*_GROWING, "signature"))
    return alike and grows and not block.get("signature")


def _grown(block: Fields, piece: Fields) -> Fields:
    grown = block | {name: value for name, value in piece.items() if value}
    for name in _GROWING:
        # Some gateways repeat the whole text beside its signature.
        repeated = piece.get("signature") and piece.get(name) == block.get(name)
        if piece.get(name) and not repeated:
            grown[name] = _joined(block.get(name), piece[name])
    return grown


def _add_to_call(calls: list[Fields], piece: Fields) -> None:
    function = piece.get("function") or {}
    call = _call_continued(calls, piece, named=bool(function.get("name")))
    if call is None:
        call = {"index": piece.get("index"), "id": piece.get("id"), "function": {"name": None, "arguments": ""}}
        calls.append(call)
    call["function"]["name"] = call["function"]["name"] or function.get("name")
    call["function"]["arguments"] = _joined(call["function"]["arguments"], function.get("arguments") or "")
    call.update(reasoning_fields(piece))


def _call_continued(calls: list[Fields], piece: Fields, *, named: bool) -> Fields | None:
    """Gemini gives no index, or the same one to every call, so another id or a second name also starts a call."""
    same_place = [call for call in calls if piece.get("index") in (None, call["index"])]
    if not same_place:
        return None
    last = same_place[-1]
    if named and last["function"]["name"]:
        if piece.get("id"):
            is_same = piece["id"] == last["id"]
        else:
            is_same = piece.get("index") is not None and piece["function"]["name"] == last["function"]["name"]
        if not is_same:
            return None
    return last
