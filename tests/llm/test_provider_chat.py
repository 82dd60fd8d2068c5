"""What goes over the wire: reasoning that comes back unchanged, and requests that fit OpenAI's own types."""

from collections.abc import Iterator

import pytest
from langchain_openai import ChatOpenAI
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

from likewise.llm.chat import Exchange, ModelReply, ToolCall
from likewise.llm.dialect import Dialect
from likewise.llm.provider_chat import conversation
from tests.llm.asking import ask, request
from tests.support.model_server import Answer, ModelServer, call, calls, chunk, failure, finish, in_turn

SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln\u0000"}}}
REASONING_ITEM = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA=="}
OF_0_1_0 = {"text": "", "calls": [{"id": "a", "tool": "list", "arguments": "{}"}], "reasoning": "Hm"}


def second_request(answer, later=None, **changes):
    """The reply passes through the form in which it is stored."""
    with ModelServer(in_turn(answer, finish())) as server:
        reply = ModelReply.model_validate_json(ask(server, **changes).model_dump_json())
        ask(server, exchanges=[Exchange(reply, ["Done."] * len(reply.calls))], **changes | (later or {}))
    return server.requests[1].body


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "DeepSeek thinks"},
        {"reasoning": "vLLM thinks"},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "b3Bh", "id": "a", "index": 0}]},
        {"thinking_blocks": [{"type": "thinking", "thinking": "Hm", "signature": "c2ln"}, {"data": "cmVk"}]},
    ],
)
def test_reasoning_goes_back_unchanged(fields, stream):
    answer = calls(call("list"), call("read"), message=fields, call_fields=SIGNED)
    said = second_request(answer, model_stream=stream)["messages"][2]
    assert {name: said[name] for name in fields} == fields
    assert [one.get("extra_content") for one in said["tool_calls"]] == [SIGNED["extra_content"], None]


@pytest.mark.parametrize("stream", [True, False])
def test_a_response_s_reasoning_goes_back_in_its_place_and_the_provider_stores_nothing(stream):
    answer = calls(call("list", pattern="税"), ("read", "{oops"), text="Looking.", items=(REASONING_ITEM,))
    body = second_request(answer, model_api="responses", model_stream=stream)
    assert body["input"][2:6] == [
        REASONING_ITEM,
        {"type": "message", "role": "assistant", "content": "Looking."},
        {"type": "function_call", "call_id": "call_1_0", "name": "list", "arguments": '{"pattern": "税"}'},
        {"type": "function_call", "call_id": "call_1_1", "name": "read", "arguments": "{}"},
    ]
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert body["max_output_tokens"] == 500


@pytest.mark.parametrize("later", [{"model": "another"}, {"model_api": "responses"}])
def test_opaque_reasoning_goes_to_no_other_model_or_api(later):
    assert "thought_signature" not in str(second_request(calls(call("list"), call_fields=SIGNED), later))


def test_reasoning_that_is_streamed_in_pieces_goes_back_in_whole_blocks():
    text = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    thinking = {"type": "thinking"}
    events = (
        chunk(
            reasoning_details=[text | {"text": "Let"}], thinking_blocks=[thinking | {"thinking": "A", "signature": ""}]
        ),
        chunk(reasoning_details=[text | {"text": " me"}], thinking_blocks=[thinking | {"thinking": "B"}]),
        chunk(reasoning_details=[text | {"signature": "s1"}], thinking_blocks=[thinking | {"signature": "s1"}]),
        chunk(thinking_blocks=[thinking | {"thinking": "C"}]),
        chunk(thinking_blocks=[thinking | {"thinking": "C", "signature": "s2"}]),
        chunk("tool_calls", tool_calls=[{"index": 0, "id": "a", "function": {"name": "list", "arguments": "{}"}}]),
    )
    said = second_request(Answer(events=events))["messages"][2]
    assert said["reasoning_details"] == [text | {"text": "Let me", "signature": "s1"}]
    assert [(one["thinking"], one["signature"]) for one in said["thinking_blocks"]] == [("AB", "s1"), ("C", "s2")]


@pytest.mark.parametrize("place", [{}, {"index": 0}])
def test_gemini_s_stream_gives_separate_calls_its_signature_and_its_usage_once(place):
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 30}}
    events = (
        chunk(tool_calls=[place | {"id": "a", "function": {"name": "read", "arguments": '{"path":'}}]) | usage,
        chunk(tool_calls=[place | {"function": {"arguments": '"x"}'}}]) | usage,
        chunk(tool_calls=[place | SIGNED]),
        chunk("stop", tool_calls=[place | {"id": "b", "function": {"name": "read", "arguments": "{}"}}]) | usage,
    )
    with ModelServer(in_turn(Answer(events=events))) as server:
        reply = ask(server)
    assert [(one.id, one.arguments) for one in reply.calls] == [("a", '{"path":"x"}'), ("b", "{}")]
    assert (reply.ended, reply.usage.input_tokens, reply.usage.output_tokens) == ("complete", 10, 20)
    assert second_request(Answer(events=events))["messages"][2]["tool_calls"][0].items() >= SIGNED.items()


def test_a_conversation_that_was_stored_without_signatures_goes_on_with_gemini():
    def gemini(asked):
        if "extra_content" in asked.messages[2]["tool_calls"][0]:
            return finish()
        return failure(400, "Function call is missing a thought_signature in functionCall parts.")

    with ModelServer(gemini) as server:
        assert ask(server, exchanges=[Exchange(ModelReply.model_validate(OF_0_1_0), ["Files: 0"])]).calls


def read_out(value):
    """Pydantic checks the members of an Iterable only as they are read."""
    if isinstance(value, dict):
        return {name: read_out(member) for name, member in value.items()}
    if isinstance(value, list | Iterator):
        return [read_out(member) for member in value]
    return value


@pytest.mark.parametrize(
    ("api", "params"), [("chat", CompletionCreateParamsStreaming), ("responses", ResponseCreateParamsStreaming)]
)
def test_requests_fit_the_openai_package_s_own_types(api, params):
    types = TypeAdapter(params)
    with ModelServer(in_turn(calls(call("list"), text="Looking.", items=(REASONING_ITEM,)))) as server:
        exchanges = [
            Exchange(ask(server, model_api=api), ["Files: 0"], "Steps left: 3."),
            Exchange(ModelReply(text="Hm", ended="malformed"), [], "Call a tool."),
            Exchange(ModelReply(calls=[ToolCall(id="a", tool="read", arguments="[")]), ["Wrong arguments."]),
        ]
        for output in ("tools", "json"):
            ask(server, exchanges=exchanges, model_api=api, model_output=output, reasoning_effort="high")
    for asked in server.requests:
        assert read_out(types.validate_python(asked.body)) == asked.body, "an unknown field would be dropped"


def test_the_stock_class_still_needs_each_override():
    with ModelServer(in_turn(calls(call("list"), message={"reasoning": "Vital"}, call_fields=SIGNED))) as server:
        stock = ChatOpenAI(model="scripted", base_url=server.url, api_key="none")
        bound = stock.bind_tools([{"name": "list", "parameters": {}}])
        read = repr([*bound.stream("Go"), bound.invoke("Go")])
        earlier = request(exchanges=[Exchange(ask(server), ["Files: 0"])])
        bound.invoke(conversation(earlier, "tools", "scripted", Dialect("chat", stream=False, older_limit=False)))
    for lost in ("Vital", "thought_signature"):
        assert lost not in read + str(server.requests[-1].body)
