"""One call to an OpenAI-compatible endpoint.

It is sent again at once only in another form that the endpoint asks for. Waiting is the worker's job, and is durable.
"""

import re
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import openai
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.ai import add_ai_message_chunks
from pydantic import SecretStr, ValidationError

from likewise.base.errors import Fault
from likewise.base.text import clean, shorten
from likewise.llm import wire
from likewise.llm.chat import Api, ModelReply, ModelRequest, ReplyLost, Usage
from likewise.llm.dialect import Dialect, adapted, first_dialect
from likewise.llm.endpoint import Endpoint
from likewise.llm.model_errors import IN_A_REPLY, ProviderError, provider_error, read_error
from likewise.llm.model_replies import BrokenOff, read_completion, read_response
from likewise.llm.provider_chat import ProviderChat, conversation, streamed_completion

if TYPE_CHECKING:
    from httpx2 import Request, Response

_STEP_HEADER = "X-Likewise-Step"
_PLAIN_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent", _STEP_HEADER)
_NEVER_SENT = ("ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError", "UnsupportedProtocol")
# What the libraries raise on a body that does not have the API's shape.
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_CODE_IN_TEXT = re.compile(r"(?:^|code=')(\w+)[:']")  # a failed response reaches us as a ValueError's text


@dataclass
class _Incoming:
    """What has come so far in answer to one request."""

    chunks: list[AIMessage] = field(default_factory=list)
    whole: Any = None  # a body that was no stream, whether or not one was asked for


class _EndpointRefusal(Exception):
    def __init__(self, error: ProviderError, *, begun: bool = False) -> None:
        self.error = error
        self.begun = begun


_received: ContextVar[_Incoming] = ContextVar("received")


def complete(
    endpoint: Endpoint, request: ModelRequest, output: wire.Output, learnt: dict[Endpoint, Dialect]
) -> ModelReply:
    """`learnt` has the form that each endpoint last took, and is brought up to date."""
    endpoint.check()
    tools = wire.functions(request.tools) if output == "tools" else []
    dialect = learnt.get(endpoint) or first_dialect(endpoint, _chat(endpoint, None).preferred_api(tools))
    refusals: dict[Dialect, _EndpointRefusal] = {}
    while dialect not in refusals:
        try:
            reply = _ask(endpoint, dialect, request, output, learnt)
        except _EndpointRefusal as refusal:
            refusals[dialect] = refusal
            if not refusal.begun:
                dialect = adapted(dialect, refusal.error, endpoint)
        else:
            learnt[endpoint] = dialect
            return reply
    found = read_error(refusals[dialect].error, endpoint, begun=refusals[dialect].begun)
    if isinstance(found, ModelReply):
        return found
    raise found


def _ask(
    endpoint: Endpoint, dialect: Dialect, request: ModelRequest, output: wire.Output, learnt: dict[Endpoint, Dialect]
) -> ModelReply:
    received = _Incoming()
    failure: Exception | None = None
    try:
        _send(endpoint, dialect, request, output, received)
    except openai.APIStatusError as error:
        body = error.body or error.message
        raise _EndpointRefusal(provider_error(error.status_code, body, error.response.headers)) from None
    except openai.APIConnectionError as error:
        raise _connection_fault(endpoint, error) from None
    except openai.APIError as error:
        raise _EndpointRefusal(provider_error(IN_A_REPLY, error.body, {}), begun=bool(received.chunks)) from None
    except _UNREADABLE as error:
        failure = error
    whole = received.whole
    if isinstance(whole, dict) and whole.get("error"):
        raise _EndpointRefusal(provider_error(IN_A_REPLY, whole, {}))
    if whole is not None and not (isinstance(whole, dict) and whole.keys() & {"choices", "output"}):
        said = shorten(endpoint.without_key(str(whole)), 200)
        raise _outage(f"{endpoint.host} sent no model's reply (check {endpoint.url_setting}): {said}", Fault)
    if dialect.api == "chat":
        # The stock reading of a whole completion drops the reasoning too, and fails on arguments that are no object.
        return _reply(whole or _streamed(endpoint, received, failure), request, output, endpoint.model)
    if whole and dialect.stream:
        learnt[endpoint] = replace(dialect, stream=False)
        raise _outage(f"{endpoint.host} does not stream its responses", ReplyLost)
    return _response(endpoint, received, failure, request, output)


def _send(
    endpoint: Endpoint, dialect: Dialect, request: ModelRequest, output: wire.Output, received: _Incoming
) -> None:
    options: dict[str, Any] = {"extra_headers": {_STEP_HEADER: urlencode(request.step._asdict())}}
    if dialect.api == "responses":
        # The conversation is ours to store, so the provider hands its reasoning over.
        options |= {"store": False, "max_tokens": request.reply_tokens}
        if dialect.encrypted_reasoning:
            options["include"] = ["reasoning.encrypted_content"]
    elif dialect.older_limit:
        options["extra_body"] = {"max_tokens": request.reply_tokens}
    else:
        options["max_completion_tokens"] = request.reply_tokens
    if dialect.api == "chat" and dialect.stream:
        options["stream_usage"] = dialect.stream_usage
    chat = _chat(endpoint, dialect.api)
    bound = chat.bind_tools(wire.functions(request.tools), **options) if output == "tools" else chat.bind(**options)
    messages = conversation(request, output, endpoint.model, dialect)
    token = _received.set(received)
    try:
        if dialect.stream:
            received.chunks.extend(bound.stream(messages))
        else:
            received.chunks.append(bound.invoke(messages, stream=False))
    finally:
        _received.reset(token)


@lru_cache(maxsize=32)
def _chat(endpoint: Endpoint, api: Api | None) -> ProviderChat:
    hooks: dict[str, list[Any]] = {"response": [_keep_whole_body]}
    if not endpoint.shared:
        hooks["request"] = [partial(_own_credentials_only, endpoint)]
    proxy = ProviderChat.model_fields["openai_proxy"].get_default(call_default_factory=True)
    return ProviderChat(
        model=endpoint.model,
        base_url=endpoint.url,
        api_key=SecretStr(endpoint.key or "none"),  # local servers need no key, but the client insists on one
        reasoning_effort=endpoint.effort,
        timeout=endpoint.timeout_s,
        max_retries=0,
        use_responses_api=None if api is None else api == "responses",
        http_client=openai.DefaultHttpxClient(event_hooks=hooks, proxy=proxy or None),
        openai_proxy=None,
    )


def _keep_whole_body(response: "Response") -> None:
    """The client finds nothing in a whole reply to a request for a stream, though that reply is paid for."""
    if not response.is_success or "event-stream" in response.headers.get("content-type", ""):
        return
    if response.read().lstrip().startswith((b"data:", b"event:", b":")):
        return
    received = _received.get()
    received.whole = response.text
    with suppress(ValueError, RecursionError):
        received.whole = response.json()


def _own_credentials_only(endpoint: Endpoint, request: "Request") -> None:
    """The client adds headers from the OPENAI_ variables, which are meant for the shared endpoint."""
    authorized = "authorization" in request.headers  # not after a redirect to another host
    allowed = [name.lower() for name in _PLAIN_HEADERS]
    for name in [name for name in request.headers if name not in allowed]:
        del request.headers[name]
    if authorized:
        request.headers["Authorization"] = f"Bearer {endpoint.key or 'none'}"


def _streamed(endpoint: Endpoint, received: _Incoming, failure: Exception | None) -> object:
    if failure is None:
        try:
            completion = streamed_completion(received.chunks)
        except _UNREADABLE as error:
            failure = error
        else:
            if completion["choices"][0]["finish_reason"] or completion["usage"]:
                return completion
    raise _cut_short(endpoint, failure)


def _reply(body: object, request: ModelRequest, output: wire.Output, model: str) -> ModelReply:
    try:
        return read_completion(body, request, output, model)
    except BrokenOff as reason:
        raise _outage(f"{model} broke off its reply ({reason})", ReplyLost) from None
    except ValueError:
        raise _outage(f"The reply of {model} is no chat completion", ReplyLost) from None


def _response(
    endpoint: Endpoint, received: _Incoming, failure: Exception | None, request: ModelRequest, output: wire.Output
) -> ModelReply:
    if isinstance(failure, ValidationError):  # the library takes only an object as a call's arguments
        return ModelReply(ended="malformed", usage=Usage(estimated=True))
    code = _CODE_IN_TEXT.search(str(failure))
    if isinstance(failure, ValueError) and code:
        error = provider_error(IN_A_REPLY, {"message": str(failure), "code": code[1]}, {})
        raise _EndpointRefusal(error, begun=any(chunk.content for chunk in received.chunks))
    if failure or not received.chunks:
        raise _cut_short(endpoint, failure)
    message = received.chunks[-1]
    pieces = [chunk for chunk in received.chunks if isinstance(chunk, AIMessageChunk)]
    if pieces:
        message = add_ai_message_chunks(*pieces)
    if message.response_metadata.get("status") not in ("completed", "incomplete"):
        raise _cut_short(endpoint, None)
    blocks = [block for block in message.content if isinstance(block, dict)]
    cut_by = (message.response_metadata.get("incomplete_details") or {}).get("reason")
    return read_response(blocks, cut_by, dict(message.usage_metadata or {}), request, output, endpoint.model)


def _connection_fault(endpoint: Endpoint, error: openai.APIConnectionError) -> Fault:
    cause: BaseException = error
    while isinstance(cause, openai.APIError) and cause.__cause__:
        cause = cause.__cause__
    kind = Fault if type(cause).__name__ in _NEVER_SENT else ReplyLost
    if isinstance(error, openai.APITimeoutError):
        return _outage(f"{endpoint.host} was silent for {endpoint.timeout_s:g} s (LIKEWISE_MODEL_TIMEOUT_S)", kind)
    return _outage(endpoint.without_key(f"The call to {endpoint.host} failed: {cause}"), kind)


def _cut_short(endpoint: Endpoint, failure: Exception | None) -> Fault:
    why = shorten(endpoint.without_key(str(failure or "it has no end")), 200)
    return _outage(f"The reply from {endpoint.host} could not be read: {why}", ReplyLost)


def _outage(what: str, kind: type[Fault]) -> Fault:
    return kind("provider_outage", f"{clean(what).rstrip('.')}. The call is tried again later.", passing=True)
