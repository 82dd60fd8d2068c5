"""Read a reply of either API, and keep the reasoning that it carries."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from likewise.base.text import clean
from likewise.llm import wire
from likewise.llm.chat import Api, Ending, ModelReply, ModelRequest, OpaqueReasoning, ToolCall, Usage
from likewise.llm.deltas import Fields, reasoning_fields

_ENDINGS: dict[str | None, Ending] = {
    "length": "truncated",
    "max_output_tokens": "truncated",
    "content_filter": "refused",
}
_BROKEN_OFF = ("insufficient_system_resource", "error")


class BrokenOff(ValueError):
    """The provider says that it did not finish."""


class _Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    content: str | list[Fields] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[Fields] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Fields | None = None


def read_completion(body: object, request: ModelRequest, output: wire.Output, model: str) -> ModelReply:
    """Raises ValueError if `body` is no chat completion."""
    completion = _Completion.model_validate(body)
    message, reason = completion.choices[0].message, completion.choices[0].finish_reason
    if reason in _BROKEN_OFF:
        raise BrokenOff(reason)
    listed = message.tool_calls or []
    calls = [_call(raw.get("id"), raw.get("function"), request, place) for place, raw in enumerate(listed, 1)]
    own, of_calls = reasoning_fields(message.model_extra or {}), [reasoning_fields(raw) for raw in listed]
    opaque = None
    if own or any(of_calls):
        opaque = _opaque(model, "chat", {"message": own, "calls": of_calls})
    if message.refusal:
        reason = "content_filter"
    reply = ModelReply(
        text=clean(_text(message.content or message.refusal or "")),
        calls=calls,
        reasoning=message.reasoning_content and clean(message.reasoning_content),
        opaque=opaque,
        usage=_completion_usage(completion.usage or {}),
    )
    return _ended(reply, reason, request, output)


def read_response(
    blocks: list[Fields], cut_by: str | None, usage: Fields, request: ModelRequest, output: wire.Output, model: str
) -> ModelReply:
    """`blocks` and `usage` are the content and the usage metadata that langchain-openai makes of a response."""
    listed = [block for block in blocks if block["type"] == "function_call"]
    calls = [_call(block.get("call_id"), block, request, place) for place, block in enumerate(listed, 1)]
    refusal = "".join(block["refusal"] for block in blocks if block["type"] == "refusal")
    if refusal:
        cut_by = "content_filter"
    # Each piece of reasoning must go back before the item that it led to, so the place of every call is kept.
    kept = [{"type": "function_call"} if block in listed else block for block in blocks]
    opaque = None
    if any(block["type"] == "reasoning" or block.get("phase") for block in blocks):
        opaque = _opaque(model, "responses", kept)
    details = usage.get("input_token_details", {})

    def detail(name: str) -> int:
        return sum(count for key, count in details.items() if key.endswith(name))  # a service tier adds a prefix

    figures = (usage.get(name) for name in ("input_tokens", "output_tokens", "total_tokens"))
    reply = ModelReply(
        text=clean(_text([block for block in blocks if block["type"] == "text"]) or refusal),
        calls=calls,
        opaque=opaque,
        usage=_usage(*figures, cached=detail("cache_read"), cache_write=detail("cache_creation")),
    )
    return _ended(reply, cut_by, request, output)


def opaque_parts(reply: ModelReply, model: str, api: Api) -> Any:
    """None if the reply has none that `model` could use."""
    if reply.opaque is None or (reply.opaque.model, reply.opaque.api) != (model, api):
        return None
    return json.loads(reply.opaque.parts, parse_constant=lambda _: None)


def _opaque(model: str, api: Api, parts: object) -> OpaqueReasoning:
    return OpaqueReasoning(model=model, api=api, parts=clean(json.dumps(parts, ensure_ascii=False)))


def _ended(reply: ModelReply, reason: str | None, request: ModelRequest, output: wire.Output) -> ModelReply:
    text, calls = reply.text, reply.calls
    if not calls and output == "json":
        text, calls = wire.calls_in_text(text, f"s{request.step.number:04}c")
    ended = _ENDINGS.get(reason, "complete" if calls else "malformed")
    return reply.model_copy(update={"text": clean(text), "calls": calls, "ended": ended})


def _text(content: str | list[Fields]) -> str:
    if isinstance(content, str):
        return content
    return "".join(str(part.get("text", "")) for part in content)


def _call(call_id: object, function: object, request: ModelRequest, place: int) -> ToolCall:
    named = _fields(function)
    spare_id = f"s{request.step.number:04}c{place:03}"
    return wire.tool_call(str(call_id or spare_id), named.get("name"), named.get("arguments") or "")


def _completion_usage(given: Fields) -> Usage:
    # The same figures under the names of OpenAI, DeepSeek, and the gateways in front of Anthropic.
    flat = given | {name: count for name, count in _fields(given.get("prompt_tokens_details")).items() if count}
    return _usage(
        *(given.get(name) for name in ("prompt_tokens", "completion_tokens", "total_tokens")),
        cached=flat.get("cached_tokens") or flat.get("prompt_cache_hit_tokens"),
        cache_write=flat.get("cache_write_tokens") or flat.get("cache_creation_input_tokens"),
    )


def _usage(*figures: object, cached: object, cache_write: object) -> Usage:
    prompt, written, total = map(_figure, figures)
    read = min(prompt, _figure(cached))
    return Usage(
        input_tokens=prompt,
        output_tokens=max(written, total - prompt),  # Gemini and xAI count thinking only in the total
        cached_tokens=read,
        cache_write_tokens=min(prompt - read, _figure(cache_write)),
        estimated=not prompt,
    )


def _figure(value: object) -> int:
    return value if isinstance(value, int) and 0 < value < 2**31 else 0


def _fields(value: object) -> Fields:
    return value if isinstance(value, dict) else {}
