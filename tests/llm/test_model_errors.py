"""Error bodies in the forms that providers document or that their users have reported."""

import pytest

from likewise.base.errors import Fault
from likewise.llm.chat import Overflow
from tests.llm.asking import ask
from tests.support.model_server import Answer, ModelServer, failure, in_turn

QUOTA = "You exceeded your current quota, please check your plan and billing details."
RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "26s"}
SOON = {"Retry-After": "7"}


def gemini(code, status, message, *details):
    return Answer(
        status=code, body=[{"error": {"code": code, "message": message, "status": status, "details": details}}]
    )


def in_a_200(code, message, **metadata):
    return Answer(body={"error": {"code": code, "message": message, "metadata": metadata}})


def in_a_stream(code, message):
    return Answer(events=({"error": {"code": code, "message": message}},))


def failed_response(code, message):
    response = {"id": "1", "status": "failed", "output": [], "error": {"code": code, "message": message}}
    return Answer(events=({"type": "response.failed", "response": response},))


def outcome(answer, **changes):
    with ModelServer(in_turn(answer)) as server:
        try:
            return ask(server, **changes).ended
        except Overflow as overflow:
            return f"overflow {overflow.window}"
        except Fault as fault:
            return f"wait {fault.retry_after_s}" if fault.passing else f"stall: {fault}"


DOCUMENTED = {
    "openai empty account": (failure(429, QUOTA, code="insufficient_quota"), "quota is used up"),
    "openai tokens a minute": (failure(429, "Rate limit reached on TPM", code="rate_limit_exceeded"), "wait None"),
    "openai request over the minute's limit": (
        failure(429, "Request too large on tokens per min: Limit 30000, Requested 50000", code="rate_limit_exceeded"),
        "overflow None",
    ),
    "openai limit spent on thinking": (
        failure(400, "Could not finish the message because max_tokens was reached. Try again with higher max_tokens."),
        "Raise LIKEWISE_REPLY_TOKENS",
    ),
    "openai effort": (failure(400, "Unsupported parameter: 'reasoning_effort'"), "LIKEWISE_REASONING_EFFORT"),
    "gemini rate": (gemini(429, "RESOURCE_EXHAUSTED", QUOTA, RETRY_INFO), "wait 26.0"),
    "gemini rate with no delay": (gemini(429, "RESOURCE_EXHAUSTED", QUOTA), "wait None"),
    "gemini overflow": (
        gemini(
            400, "INVALID_ARGUMENT", "The input token count (9999) exceeds the maximum number of tokens allowed (8192)."
        ),
        "overflow 8192",
    ),
    "gemini key": (gemini(400, "INVALID_ARGUMENT", "API key not valid."), "Check OPENAI_API_KEY"),
    "dashscope rate": (
        failure(
            429, f"{QUOTA} https://help.aliyun.com/zh/model-studio/error-code#token-limit", code="insufficient_quota"
        ),
        "wait None",
    ),
    "dashscope overflow": (failure(400, "Range of input length should be [1, 30720]"), "overflow 30720"),
    "dashscope arrears": (failure(400, "Access denied", code="Arrearage"), "quota is used up"),
    "dashscope filter": (failure(400, "Inappropriate content", code="data_inspection_failed"), "refused"),
    "openrouter calls in flight": (failure(402, "Insufficient credits", headers=SOON), "wait 7.0"),
    "openrouter no credit": (failure(402, "Insufficient credits"), "quota is used up"),
    "openrouter credit in a 200": (in_a_200(402, "Insufficient credits"), "quota is used up"),
    "openrouter rate in a 200": (in_a_200(429, "Rate limited"), "wait None"),
    "openrouter overflow in a 200": (in_a_200(400, "No", error_type="context_length_exceeded"), "overflow None"),
    "openrouter overflow in a stream": (in_a_stream(400, "The maximum context length is 4096 tokens"), "overflow 4096"),
    "openrouter outage in a stream": (in_a_stream("server_error", "Provider disconnected"), "wait None"),
    "anthropic overflow": (failure(400, "prompt is too long: 210000 tokens > 200000 maximum"), "overflow 200000"),
    "anthropic no credit": (failure(400, "Your credit balance is too low"), "quota is used up"),
    "anthropic overloaded": (failure(529, "Overloaded", kind="overloaded_error"), "wait None"),
    "litellm budget": (failure(422, "Budget has been exceeded", kind="budget_exceeded"), "quota is used up"),
    "groq call": (failure(400, "Failed to call a function", code="tool_use_failed"), "malformed"),
    "ollama call": (failure(500, "error parsing tool call: unexpected end"), "malformed"),
    "llama.cpp overflow": (failure(500, "the request exceeds the available context size"), "overflow None"),
}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_documented_error_is_read_for_its_cause(name):
    answer, expected = DOCUMENTED[name]
    assert expected in outcome(answer)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (failed_response("server_error", "Something went wrong"), "wait None"),
        (failed_response("context_length_exceeded", "Too much"), "overflow None"),
        (failed_response("insufficient_quota", QUOTA), "quota is used up"),
        (Answer(events=({"type": "error", "code": "insufficient_quota", "message": QUOTA},)), "quota is used up"),
    ],
)
def test_a_response_that_fails_midway_is_read_by_its_code(answer, expected):
    assert expected in outcome(answer, model_api="responses")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (failure(429, "Insufficient balance for this context window", headers=SOON), "wait 7.0"),
        (failure(429, "No", code="insufficient_quota", headers=SOON), "wait 7.0"),
        (failure(503, "The content_filter service is down; context length unknown"), "wait None"),
        (failure(401, "Insufficient credit, or the prompt is too long"), "Check OPENAI_API_KEY"),
        (failure(400, "Insufficient quota of tokens", code="context_length_exceeded"), "overflow None"),
    ],
)
def test_status_retry_after_and_codes_outrank_wording(answer, expected):
    assert expected in outcome(answer)
