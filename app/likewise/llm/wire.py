"""A request as Chat Completions messages, with native tool calls or with plain JSON in the text."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from likewise.base.text import clean
from likewise.llm.chat import Exchange, ModelReply, ModelRequest, Signature, ToolCall, count_tokens

Output = Literal["tools", "json"]
Message = dict[str, Any]

_MESSAGE_TOKENS = 12  # what a chat template adds to each message
_TEMPLATE_TOKENS = 300  # and to the whole request, with its own words on how to call tools
_OPENING_BRACE = re.compile(r'\{\s*"')
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_MAX_TRIES = 50
_JSON_RULES = """
# How to reply
Reply with one JSON object and nothing else. It lists one or more tool calls, which run in order:
{"calls": [{"tool": "search", "arguments": {"pattern": "total"}}]}

The tools, each with the JSON Schema of its arguments:
"""


def messages(request: ModelRequest, output: Output) -> list[Message]:
    system = request.system
    if output == "json":
        system += _JSON_RULES + "".join(
            f"- {tool.name}: {tool.about} {_compact(tool.parameters)}\n" for tool in request.tools
        )
    turns = _native_turn if output == "tools" else _plain_turn
    return [
        {"role": "system", "content": system},
        {"role": "user", "content": request.opening},
        *(message for exchange in request.exchanges for message in turns(exchange)),
    ]


def functions(tools: list[Signature]) -> list[dict[str, Any]]:
    return [
        {"type": "function", "function": {"name": tool.name, "description": tool.about, "parameters": tool.parameters}}
        for tool in tools
    ]


def prompt_tokens(request: ModelRequest, output: Output) -> int:
    """The likely size of the prompt, for fitting it into the window."""
    shown = sum(count_tokens(text) + _MESSAGE_TOKENS for text in _texts(request, output))
    # Encrypted reasoning is far longer than the tokens that it stands for.
    replies = [exchange.reply for exchange in request.exchanges]
    opaque = sum(min(count_tokens(one.opaque.parts), one.usage.output_tokens) for one in replies if one.opaque)
    return _TEMPLATE_TOKENS + shown + opaque


def most_prompt_tokens(request: ModelRequest, output: Output) -> int:
    """A bound on the size of the prompt, for budgets: no token is shorter than a byte."""
    opaque = [exchange.reply.opaque.parts for exchange in request.exchanges if exchange.reply.opaque]
    sizes = (len(text.encode(errors="replace")) for text in [*_texts(request, output), *opaque])
    return _TEMPLATE_TOKENS + sum(size + _MESSAGE_TOKENS for size in sizes)


def reply_tokens(reply: ModelReply) -> int:
    texts = [reply.text, reply.reasoning or "", *(call.arguments for call in reply.calls)]
    if reply.opaque:
        texts.append(reply.opaque.parts)
    return count_tokens("".join(texts))


def parse_arguments(text: str) -> dict[str, Any]:
    """Raises ValueError. Models often leave raw line ends inside strings, which is allowed here."""
    try:
        arguments = json.loads(text.strip() or "{}", strict=False)
    except RecursionError:
        raise ValueError("they are nested too deeply") from None
    if not isinstance(arguments, dict):
        raise ValueError("they must be one object")
    return arguments


def arguments_text(arguments: dict[str, Any]) -> str:
    """As langchain-openai writes them."""
    return json.dumps(arguments, ensure_ascii=False)


def calls_in_text(text: str, id_prefix: str) -> tuple[str, list[ToolCall]]:
    """Split a plain reply into its prose and its calls, wherever fences or chatter put the JSON."""
    text = _THINKING.sub("", text)
    for tries, brace in enumerate(_OPENING_BRACE.finditer(text)):
        try:
            found, _ = json.JSONDecoder(strict=False).raw_decode(text, brace.start())
        except (ValueError, RecursionError):
            found = {}
        listed = found.get("calls", [found])
        if isinstance(listed, list) and listed and all(isinstance(call, dict) and "tool" in call for call in listed):
            prose = text[: brace.start()].rstrip().removesuffix("```json").removesuffix("```").strip()
            return prose, [_plain_call(call, f"{id_prefix}{place}") for place, call in enumerate(listed, 1)]
        # One call picked out of a broken list would run without the calls around it.
        if tries >= _MAX_TRIES or text.startswith('calls"', brace.end()):
            break
    return text, []


def tool_call(call_id: str, tool: object, arguments: object) -> ToolCall:
    """A call that is safe to store and to send back, whatever the model put in it."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(
        id=clean(call_id), tool=re.sub(r"[^a-zA-Z0-9_-]", "_", str(tool))[:64] or "_", arguments=clean(text)
    )


def _plain_call(call: dict[str, Any], call_id: str) -> ToolCall:
    arguments = call.get("arguments", {key: value for key, value in call.items() if key != "tool"})
    return tool_call(call_id, call["tool"], arguments)


def _texts(request: ModelRequest, output: Output) -> Iterator[str]:
    if output == "tools":
        yield json.dumps(functions(request.tools), ensure_ascii=False)
    for message in messages(request, output):
        yield (message["content"] or "") + message.get("reasoning_content", "")
        yield from (call["function"]["name"] + call["function"]["arguments"] for call in message.get("tool_calls", []))


def _native_turn(exchange: Exchange) -> list[Message]:
    reply = exchange.reply
    if not reply.calls:
        return _plain_turn(exchange)
    said: Message = {"role": "assistant", "content": reply.text or None}
    said["tool_calls"] = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.tool, "arguments": arguments_text(_valid_arguments(call))},
        }
        for call in reply.calls
    ]
    if reply.reasoning is not None:
        said["reasoning_content"] = reply.reasoning
    # The note is added to the last result, since some chat templates refuse a user's message after a tool's.
    results = [*exchange.results[:-1], f"{exchange.results[-1]}\n\n{exchange.note}".rstrip("\n")]
    pairs = zip(reply.calls, results, strict=True)
    return [said, *({"role": "tool", "tool_call_id": call.id, "content": result} for call, result in pairs)]


def _plain_turn(exchange: Exchange) -> list[Message]:
    reply = exchange.reply
    calls = [{"tool": call.tool, "arguments": _valid_arguments(call)} for call in reply.calls]
    said = reply.text
    if calls:
        said += "\n" + _compact({"calls": calls})
    pairs = zip(reply.calls, exchange.results, strict=True)
    results_text = [*(f"Result of {call.tool}:\n{result}" for call, result in pairs), exchange.note]
    return [
        {"role": "assistant", "content": said.strip() or "(nothing)"},
        {"role": "user", "content": "\n\n".join(results_text).strip()},
    ]


def _valid_arguments(call: ToolCall) -> dict[str, Any]:
    # Servers parse the history again, and would refuse every later request over one broken call.
    try:
        arguments = parse_arguments(call.arguments)
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return {}
    return arguments


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
