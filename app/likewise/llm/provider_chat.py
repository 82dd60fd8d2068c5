"""langchain-openai's chat model, taught the fields that providers add to OpenAI's own.

Three private methods are used. tests/llm/test_provider_chat.py shows what the stock class does without each.
"""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI

from likewise.llm import wire
from likewise.llm.chat import Api, ModelReply, ModelRequest
from likewise.llm.deltas import Fields, join_deltas, reasoning_fields
from likewise.llm.dialect import Dialect
from likewise.llm.model_replies import opaque_parts

_KEPT = "provider_fields"
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


class ProviderChat(ChatOpenAI):
    def preferred_api(self, tools: list[Fields]) -> Api:
        return "responses" if self._use_responses_api({"tools": tools}) else "chat"

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> Fields:
        """Put back the reasoning that the stock conversion drops."""
        payload = super()._get_request_payload(input_, stop=stop, **kwargs)
        for message, sent in zip(self._convert_input(input_).to_messages(), payload.get("messages", []), strict=False):
            kept = message.additional_kwargs.get(_KEPT, {})
            sent.update(kept.get("message", {}))
            for call, fields in zip(sent.get("tool_calls", []), kept.get("calls", []), strict=False):
                call.update(fields)
        for item in payload.get("input", []):
            # Without an id, as when nothing is stored, only plain text fits the API's types. vLLM holds to them.
            if item.get("role") == "assistant":
                item["content"] = "".join(part.get("text", "") for part in item["content"])
        return payload

    def _convert_chunk_to_generation_chunk(
        self, chunk: Fields, default_chunk_class: type, base_generation_info: Fields | None
    ) -> ChatGenerationChunk | None:
        """Keep what the stock conversion drops (reasoning, refusals), fails on (Gemini's calls) or adds up (usage)."""
        kept: Fields = {"usage": chunk.pop("usage", None), "delta": {}}
        for choice in (chunk.get("choices") or [])[:1]:
            delta = choice.get("delta") or {}
            kept["delta"] = reasoning_fields(delta) | {name: delta.get(name) for name in ("tool_calls", "refusal")}
            choice["delta"] = {"role": "assistant", "content": delta.get("content")}
        generation = super()._convert_chunk_to_generation_chunk(chunk, default_chunk_class, base_generation_info)
        if generation:
            generation.message.additional_kwargs[_KEPT] = [kept]
        return generation


def streamed_completion(chunks: Sequence[AIMessage]) -> Fields:
    """The chat completion that the chunks add up to."""
    kept = [one for chunk in chunks for one in chunk.additional_kwargs.get(_KEPT, [])]
    message = join_deltas(one["delta"] for one in kept) | {"content": "".join(chunk.text for chunk in chunks)}
    reason = next(filter(None, (chunk.response_metadata.get("finish_reason") for chunk in reversed(chunks))), None)
    usage = next(filter(None, (one["usage"] for one in reversed(kept))), None)
    return {"choices": [{"message": message, "finish_reason": reason}], "usage": usage}


def conversation(request: ModelRequest, output: wire.Output, model: str, dialect: Dialect) -> list[BaseMessage]:
    messages = convert_to_messages(wire.messages(request, output))
    said = [message for message in messages if isinstance(message, AIMessage)]
    for message, exchange in zip(said, request.exchanges, strict=True):
        if not message.tool_calls:
            continue
        if dialect.api == "chat":
            message.additional_kwargs[_KEPT] = _chat_fields(exchange.reply, model, dialect)
        else:
            message.content = list(_response_blocks(message, exchange.reply, model))
    return messages


def _chat_fields(reply: ModelReply, model: str, dialect: Dialect) -> Fields:
    kept: Fields = opaque_parts(reply, model, "chat") or {"message": {}, "calls": [{}]}
    if reply.reasoning is not None:
        kept["message"]["reasoning_content"] = reply.reasoning
    if dialect.sign_calls:
        kept["calls"][0] = _NO_SIGNATURE | kept["calls"][0]
    return kept


def _response_blocks(message: AIMessage, reply: ModelReply, model: str) -> list[Fields]:
    blocks: list[Fields] | None = opaque_parts(reply, model, "responses")
    if blocks is None:
        return [{"type": "text", "text": reply.text}] if reply.text else []
    places = [block for block in blocks if block["type"] == "function_call"]
    for block, call in zip(places, message.tool_calls, strict=True):
        block.update(call_id=call["id"], name=call["name"], arguments=wire.arguments_text(call["args"]))
    return blocks
