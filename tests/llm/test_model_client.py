import pytest

from likewise.base.errors import BadInput, Fault
from likewise.base.settings import Settings
from likewise.base.toml_files import parse_toml
from likewise.llm.chat import Exchange, ModelReply, ModelRequest, Overflow, Signature, Step, ToolCall
from likewise.llm.model import check_model_settings, open_model
from likewise.project.config import Config
from tests.support.benches import fee_files
from tests.support.model_server import Answer, ModelServer, call, calls, failure, finish, in_turn

TOOLS = [Signature("finish", "End.", {"type": "object", "properties": {}})]


def ask(server, role="coder", exchanges=(), **changes):
    model = open_model(Settings(**server.settings | changes))
    return model.complete(ModelRequest(Step("税 tax", role, 1, 1), "Rules", TOOLS, "Go", list(exchanges), 500))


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


def test_a_silent_provider_times_out():
    fault = fault_of(finish().after(30), model_timeout_s=0.5)
    assert fault.passing
    assert "LIKEWISE_MODEL_TIMEOUT_S" in str(fault)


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
        (calls(("finish", "[1]")), "complete"),
    ],
)
def test_a_flawed_reply_is_returned_for_repair(answer, ended):
    with ModelServer(in_turn(answer)) as server:
        assert ask(server).ended == ended


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}, (9, 2, 4, False)),
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 5}, (9, 2, 5, False)),
        (None, (0, 0, 0, True)),
    ],
)
def test_usage_is_read_in_each_provider_s_form(usage, expected):
    with ModelServer(in_turn(calls(call("finish"), usage=usage))) as server:
        assert tuple(ask(server).usage.model_dump().values()) == expected


def test_each_role_has_its_own_model_and_none_leaves_chat_completions():
    with ModelServer(in_turn(finish())) as server:
        for role in ("spec", "planner", "coder", "judge"):
            ask(server, role, spec_model="gpt-5-pro", judge_model="strict")
    assert [asked.body["model"] for asked in server.requests] == ["gpt-5-pro", "gpt-5-pro", "scripted", "strict"]
    assert server.requests[0].task == "税 tax"
    assert set(server.requests[0].body) == {"model", "messages", "tools", "max_tokens", "stream"}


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
