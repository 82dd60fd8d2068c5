from dataclasses import replace

import pytest
from pydantic import SecretStr

from likewise.base.errors import BadInput, Fault
from likewise.base.settings import Settings
from likewise.base.toml_files import parse_toml
from likewise.llm.chat import Exchange, ModelReply, Overflow, ReplyLost, ToolCall
from likewise.llm.model import check_model_settings, open_model
from likewise.project.config import Config
from tests.llm.asking import ask, request
from tests.support.benches import fee_files
from tests.support.model_server import Answer, ModelServer, call, calls, chunk, failure, finish, in_turn

either_api = pytest.mark.parametrize("api", ["chat", "responses"])
streamed_or_not = pytest.mark.parametrize("stream", [True, False])


def fault_of(answer, **changes):
    with ModelServer(in_turn(answer)) as server, pytest.raises(Fault) as raised:
        ask(server, **changes)
    assert len(server.requests) == 1
    return raised.value


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (failure(429, "Rate limit reached", headers={"Retry-After": "900"}), 900),
        (failure(429, "Rate limit reached", headers={"retry-after-ms": "1500"}), 1.5),
        (failure(429, "Slow down", headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0),
        (failure(429, "Slow down", headers={"Retry-After": "nan"}), None),
        (failure(500, "Oops"), None),
        (Answer(status=502, body="<html>Bad gateway</html>"), None),
        (Answer(hang_up=True), None),
        (Answer(body="<html>Sign in to the proxy</html>"), None),
        (Answer(body={"choices": []}), None),
        (Answer(text="Half", finish_reason="insufficient_system_resource"), None),
    ],
)
def test_an_outage_is_a_passing_fault_and_is_not_retried_by_the_client(answer, wait):
    fault = fault_of(answer)
    assert (fault.cause, fault.passing, fault.retry_after_s) == ("provider_outage", True, wait)


@either_api
@pytest.mark.parametrize("answer", [finish().after(30), calls(call("finish"), pause_s=30)])
def test_a_provider_that_is_or_falls_silent_times_out(api, answer):
    fault = fault_of(answer, model_api=api, model_timeout_s=0.5)
    assert (type(fault), fault.passing) == (ReplyLost, True)
    assert "LIKEWISE_MODEL_TIMEOUT_S" in str(fault)


def test_a_reply_may_take_longer_than_the_timeout_while_it_keeps_coming():
    with ModelServer(in_turn(calls(*[call("list")] * 15, pause_s=0.1))) as server:
        assert len(ask(server, model_timeout_s=2).calls) == 15


WHOLE_CALL = chunk(tool_calls=[{"index": 0, "id": "1", "function": {"name": "delete", "arguments": "{}"}}])


@pytest.mark.parametrize(
    ("answer", "api", "lost"),
    [
        (Answer(events=(WHOLE_CALL,)), "chat", True),
        (Answer(events=(WHOLE_CALL, "{oops")), "chat", True),
        (Answer(events=(WHOLE_CALL, {"error": {"code": 502, "message": "Provider disconnected"}})), "chat", True),
        (Answer(events=({"type": "response.created", "response": {"id": "1"}},)), "responses", True),
        (Answer(events=()), "responses", True),
        (Answer(hang_up=True), "chat", True),
        (Answer(status=524, body="<html>A timeout occurred</html>"), "chat", True),
        (failure(429, "Slow down"), "chat", False),
        (Answer(body="<html>Sign in to the proxy</html>"), "responses", False),
    ],
)
def test_no_part_of_a_broken_reply_is_used_and_it_is_lost_only_if_it_may_be_billed(answer, api, lost):
    fault = fault_of(answer, model_api=api)
    assert (fault.cause, isinstance(fault, ReplyLost)) == ("provider_outage", lost)


def test_a_call_that_never_connected_is_not_lost():
    with ModelServer(in_turn(finish())) as server:
        pass
    with pytest.raises(Fault) as raised:
        ask(server)
    assert (type(raised.value), raised.value.passing) == (Fault, True)


@pytest.mark.parametrize(
    ("answer", "cure"),
    [
        (failure(401, "Incorrect API key provided: key-for-tests"), "OPENAI_API_KEY"),
        (failure(429, "Check your plan", code="insufficient_quota"), "quota is used up"),
        (failure(402, "Insufficient Balance"), "quota is used up"),
        (failure(404, "No such model"), "model's name"),
        (failure(400, '"auto" tool choice requires --enable-auto-tool-choice'), "LIKEWISE_MODEL_OUTPUT=json"),
        (failure(500, "tools param requires --jinja flag"), "LIKEWISE_MODEL_OUTPUT=json"),
        (failure(400, "Invalid max_tokens value, the valid range is [1, 8192]"), "LIKEWISE_REPLY_TOKENS"),
    ],
)
def test_a_refusal_stalls_with_its_cure_and_never_shows_the_key(answer, cure):
    fault = fault_of(answer)
    assert (fault.cause, fault.passing) == ("provider_refused", False)
    assert cure in str(fault)
    assert "key-for-tests" not in str(fault)


@pytest.mark.parametrize(
    ("answer", "window"),
    [
        (failure(400, "Too much", code="context_length_exceeded"), None),
        (failure(400, "Too much", kind="exceed_context_size_error"), None),
        (failure(400, "This model's maximum context length is 8192 tokens. However, you requested 9000"), 8192),
        (Answer(status=413, body="Payload too big"), None),
    ],
)
def test_an_overflow_is_known_by_code_type_or_message(answer, window):
    with ModelServer(in_turn(answer)) as server, pytest.raises(Overflow) as raised:
        ask(server)
    assert raised.value.window == window


@pytest.mark.parametrize(
    ("answer", "ended"),
    [
        (calls(("finish", '{"summ'), finish_reason="length"), "truncated"),
        (Answer(message={"refusal": "No."}), "refused"),
        (Answer(finish_reason="content_filter"), "refused"),
        (failure(400, "The response was filtered", code="content_filter"), "refused"),
        (Answer(text="I am done."), "malformed"),
    ],
)
@either_api
@streamed_or_not
def test_a_flawed_reply_is_returned_for_repair(answer, ended, api, stream):
    with ModelServer(in_turn(answer)) as server:
        assert ask(server, model_api=api, model_stream=stream).ended == ended


@pytest.mark.parametrize(("api", "ended"), [("chat", "complete"), ("responses", "malformed")])
@streamed_or_not
def test_arguments_that_are_no_object_are_the_model_s_to_repair(api, ended, stream):
    with ModelServer(in_turn(calls(("finish", "[1]")))) as server:
        assert ask(server, model_api=api, model_stream=stream).ended == ended


@either_api
def test_broken_arguments_are_never_completed_by_guessing(api):
    with ModelServer(in_turn(calls(("write", '{"content": "half')))) as server:
        assert ask(server, model_api=api).calls[0].arguments == '{"content": "half'


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (
            {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}},
            (9, 2, 4, False, 0),
        ),
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 5}, (9, 2, 5, False, 0)),
        ({"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 5120}, (100, 5020, 0, False, 0)),
        ({"prompt_tokens": 9, "prompt_tokens_details": {"cache_write_tokens": 7}}, (9, 0, 0, False, 7)),
        ({"prompt_tokens": 9, "cache_creation_input_tokens": 7}, (9, 0, 0, False, 7)),
        (None, (0, 0, 0, True, 0)),
    ],
)
def test_usage_is_read_in_each_provider_s_form(usage, expected):
    with ModelServer(in_turn(calls(call("finish"), usage=usage))) as server:
        assert tuple(ask(server).usage.model_dump().values()) == expected


@streamed_or_not
def test_a_response_s_usage_has_its_cache_reads_and_writes(stream):
    details = {"cached_tokens": 4, "cache_write_tokens": 3}
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": details}
    with ModelServer(in_turn(calls(call("finish"), usage=usage))) as server:
        found = ask(server, model_api="responses", model_stream=stream).usage
    assert tuple(found.model_dump().values()) == (9, 2, 4, False, 3)


def test_each_role_has_its_own_model_and_the_library_chooses_its_api():
    with ModelServer(in_turn(finish())) as server:
        for role in ("spec", "planner", "coder", "judge"):
            ask(server, role, spec_model="gpt-6.2-sol", judge_model="strict")
    assert [(asked.body["model"], asked.path) for asked in server.requests] == [
        *[("gpt-6.2-sol", "/v1/responses")] * 2,
        ("scripted", "/v1/chat/completions"),
        ("strict", "/v1/chat/completions"),
    ]
    assert server.requests[0].task == "税 tax"
    assert set(server.requests[2].body) == {"model", "messages", "tools", "max_tokens", "stream", "stream_options"}


def test_a_role_s_endpoint_gets_its_own_key_and_effort_and_no_other_s(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "shared-from-env")
    monkeypatch.setenv("OPENAI_ORG_ID", "shared-org")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Gateway-Key: shared-gateway")
    with ModelServer(in_turn(finish())) as shared, ModelServer(in_turn(finish())) as other:
        own = {"judge_base_url": other.url, "judge_api_key": SecretStr("judges-key"), "judge_model_api": "responses"}
        efforts = {"reasoning_effort": "low", "judge_reasoning_effort": "high"}
        for role in ("spec", "coder", "judge"):
            ask(shared, role, **own, **efforts, coder_base_url=other.url)
    [spec], [coder, judge] = shared.requests, other.requests
    keys = [asked.headers["Authorization"] for asked in (spec, coder, judge)]
    assert keys == ["Bearer key-for-tests", "Bearer none", "Bearer judges-key"]
    assert spec.headers["Gateway-Key"] == "shared-gateway"
    assert "shared" not in f"{coder.headers}{judge.headers}"
    assert (coder.body["reasoning_effort"], judge.body["reasoning"]) == ("low", {"effort": "high"})


def test_a_refused_key_is_named_by_its_own_setting_and_never_shown():
    with ModelServer(in_turn(failure(401, "Wrong key: judges-key"))) as server, pytest.raises(Fault) as raised:
        ask(server, "judge", judge_api_key=SecretStr("judges-key"))
    assert "Check LIKEWISE_JUDGE_API_KEY" in str(raised.value)
    assert "judges-key" not in str(raised.value)


USE_RESPONSES = failure(
    400,
    "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
)


@pytest.mark.parametrize(
    ("model", "refuses", "refusal"),
    [
        ("gpt-5.6", lambda asked: "messages" in asked.body, USE_RESPONSES),
        ("codex", lambda asked: "input" in asked.body, Answer(status=404, body="404 page not found")),
        ("codex", lambda asked: "include" in asked.body, failure(400, "Encrypted content is not supported with this")),
        ("o3", lambda asked: asked.body["stream"], failure(400, "Your organization must be verified to stream this")),
        ("m", lambda asked: "stream_options" in asked.body, failure(422, "Extra inputs: body.stream_options")),
        ("m", lambda asked: "max_tokens" in asked.body, failure(400, "Use 'max_completion_tokens' instead.")),
    ],
)
def test_an_endpoint_that_asks_for_another_form_of_request_gets_it_from_then_on(model, refuses, refusal):
    with ModelServer(lambda asked: refusal if refuses(asked) else finish()) as server:
        live = open_model(Settings(**server.settings | {"model": model}))
        assert [live.complete(request()).ended for _ in range(2)] == ["complete"] * 2
    assert [bool(refuses(asked)) for asked in server.requests] == [True, False, False]


def test_an_api_that_is_set_is_never_left():
    assert "LIKEWISE_MODEL_API" in str(fault_of(USE_RESPONSES, model_api="chat"))


def test_a_gateway_that_hides_the_api_its_model_needs_stalls_with_the_reason():
    with ModelServer(in_turn(USE_RESPONSES, failure(404, "No route"))) as server, pytest.raises(Fault) as raised:
        ask(server)
    assert (len(server.requests), "passes the Responses API on" in str(raised.value)) == (2, True)


def test_a_whole_reply_to_a_request_for_a_stream_is_not_bought_twice():
    with ModelServer(in_turn(replace(finish(), whole=True))) as server:
        assert (ask(server).ended, len(server.requests)) == ("complete", 1)


def test_responses_that_never_stream_are_asked_for_whole_after_the_first():
    with ModelServer(in_turn(replace(finish(), whole=True))) as server:
        live = open_model(Settings(**server.settings, model_api="responses"))
        with pytest.raises(ReplyLost):
            live.complete(request())
        assert live.complete(request()).ended == "complete"


def test_json_output_needs_neither_tool_calls_nor_a_schema():
    earlier = Exchange(ModelReply(calls=[ToolCall(id="1", tool="list", arguments="{}")]), ["Files: 0"])
    with ModelServer(in_turn(finish(summary="Done"))) as server:
        reply = ask(server, exchanges=[earlier], model_output="json")
    [asked] = server.requests
    assert [(one.tool, one.arguments) for one in reply.calls] == [("finish", '{"summary": "Done"}')]
    assert not asked.body.keys() & {"tools", "tool_choice", "response_format"}
    assert [message["role"] for message in asked.body["messages"]] == ["system", "user", "assistant", "user"]


def test_a_gateway_that_wants_the_newer_limit_gets_it():
    refusal = failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    with ModelServer(lambda asked: refusal if "max_tokens" in asked.body else finish()) as server:
        assert ask(server).ended == "complete"
    assert server.requests[-1].body["max_completion_tokens"] == 500


def test_reasoning_goes_back_and_broken_arguments_do_not():
    with ModelServer(in_turn(calls(("finish", '{"a": '), message={"reasoning_content": "Hmm"}))) as server:
        ask(server, exchanges=[Exchange(ask(server), ["Wrong arguments."])])
    said = server.requests[1].body["messages"][2]
    assert (said["reasoning_content"], said["tool_calls"][0]["function"]["arguments"]) == ("Hmm", "{}")


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({}, "LIKEWISE_MODEL"),
        ({"model": "m"}, "m has no price"),
        ({"model": "m", "prices": ["m=cheap"]}, "LIKEWISE_PRICES"),
        ({"replay": "absent.toml"}, "LIKEWISE_REPLAY"),
    ],
)
def test_unusable_settings_are_refused_before_any_work(changes, named):
    config = parse_toml(fee_files(sections="[limits]\nrun_usd = 5.0")["likewise.toml"].encode(), "config", Config)
    check_model_settings(Settings(model="m", prices=["m=1/2"]), config)
    with pytest.raises(BadInput, match=named):
        check_model_settings(Settings(**changes), config)
