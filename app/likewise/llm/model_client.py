"""One call to an OpenAI-compatible endpoint. It never retries: waiting is the worker's job, and is durable."""

from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode, urlsplit

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field, SecretStr

from likewise.base.errors import Fault
from likewise.base.settings import Settings
from likewise.base.text import clean, shorten
from likewise.llm import wire
from likewise.llm.chat import Ending, ModelReply, ModelRequest, ToolCall, Usage
from likewise.llm.model_errors import read_error

_OPENAI = "https://api.openai.com/v1"
_ENDINGS: dict[str | None, Ending] = {"length": "truncated", "content_filter": "refused"}


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[dict[str, Any]] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: dict[str, Any] | None = None


class _Chat(ChatOpenAI):
    """Passes messages through as they are. The stock conversion drops `reasoning_content`, which DeepSeek wants
    back, and raises on tool arguments that are no object, which would lose a reply that is already paid for.
    """

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        return {**super()._get_request_payload(input_, stop=stop), **kwargs["payload"]}

    def _create_chat_result(
        self, response: dict[str, Any] | openai.BaseModel, generation_info: dict[str, Any] | None = None
    ) -> ChatResult:
        body = response.model_dump(warnings=False) if isinstance(response, openai.BaseModel) else response
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", additional_kwargs={"body": body}))])


@lru_cache(maxsize=16)
def _chat(model: str, url: str, key: str, timeout_s: float) -> _Chat:
    return _Chat(
        model=model,
        base_url=url,
        api_key=SecretStr(key),
        timeout=timeout_s,
        max_retries=0,
        use_responses_api=False,
        disable_streaming=True,
    )


def complete(settings: Settings, model: str, request: ModelRequest) -> ModelReply:
    url = settings.openai_base_url or _OPENAI
    key = ""
    if settings.openai_api_key:
        key = settings.openai_api_key.get_secret_value().strip()
    host = _host(url, key)
    try:
        # Local servers need no key, but the client insists on one.
        body = _send(_chat(model, url, key or "none", settings.model_timeout_s), host, request, settings.model_output)
    except openai.APIStatusError as error:
        said = _error_text(error.body or error.message)
        if len(key) > 7:  # a shorter one is a placeholder, and could match ordinary words
            said = said.replace(key, "***")
        found = read_error(error.status_code, said, error.response.headers)
        if isinstance(found, ModelReply):
            return found
        raise found from None
    except openai.APITimeoutError:
        raise _outage(f"{host} gave no reply in {settings.model_timeout_s:g} s (LIKEWISE_MODEL_TIMEOUT_S)") from None
    except (openai.APIError, ValueError) as error:
        raise _outage(f"The call to {host} failed: {error.__cause__ or error}") from None
    return _reply(body, request, settings.model_output, host)


def _error_text(body: object) -> str:
    """The message, then whatever else the provider said: some faults are known only by a code or a figure."""
    if not (isinstance(body, dict) and body.get("message")):
        return str(body)
    more = [f"{name}: {value}" for name, value in body.items() if value and name != "message"]
    return "; ".join([str(body["message"]), *more])


def _host(url: str, key: str) -> str:
    host = None
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.port != 0:
            host = parts.hostname
    if not host:
        raise Fault("provider_refused", "OPENAI_BASE_URL is no http(s) address. Correct it and run `likewise retry`.")
    if (not key and url == _OPENAI) or not (key.isascii() and key.isprintable()):
        raise Fault("provider_refused", "OPENAI_API_KEY is not set to a key. Set it and run `likewise retry`.")
    return host


def _send(chat: _Chat, host: str, request: ModelRequest, output: wire.Output) -> object:
    # As `extra_body` it is sent as it is. The client would otherwise walk all of it against its types, slowly.
    body: dict[str, Any] = {"messages": wire.messages(request, output)}
    payload = {"extra_body": body, "extra_headers": {"X-Likewise-Step": urlencode(request.step._asdict())}}
    if output == "tools":
        body["tools"] = wire.functions(request.tools)

    def post(limit: str) -> object:
        return chat.invoke([], payload=payload | {limit: request.reply_tokens}).additional_kwargs["body"]

    # Ollama and DeepSeek document only the older name. OpenAI's newer models refuse it, also behind a gateway.
    if not host.endswith((".openai.com", ".azure.com")):
        try:
            return post("max_tokens")
        except openai.BadRequestError as error:
            if "'max_completion_tokens' instead" not in str(error.body):
                raise
    return post("max_completion_tokens")


def _reply(body: object, request: ModelRequest, output: wire.Output, host: str) -> ModelReply:
    try:
        completion = _Completion.model_validate(body)
    except ValueError:
        raise _outage(f"{host} sent no chat completion (check OPENAI_BASE_URL): {shorten(str(body), 200)}") from None
    message, reason = completion.choices[0].message, completion.choices[0].finish_reason
    if reason in ("insufficient_system_resource", "error"):
        raise _outage(f"{host} broke off its reply ({reason})")
    text = _text_of(message)
    prefix = f"s{request.step.number:04}c"
    calls = [_call(raw, f"{prefix}{place:03}") for place, raw in enumerate(message.tool_calls or [], 1)]
    if not calls and output == "json":
        text, calls = wire.calls_in_text(clean(text), prefix)
    ended: Ending = "malformed"
    if message.refusal:
        ended = "refused"
    elif reason in _ENDINGS:
        ended = _ENDINGS[reason]
    elif calls:
        ended = "complete"
    return ModelReply(
        text=clean(text),
        calls=calls,
        ended=ended,
        reasoning=message.reasoning_content and clean(message.reasoning_content),
        usage=_usage(completion.usage or {}),
    )


def _text_of(message: _Message) -> str:
    content = message.content or message.refusal or ""
    if isinstance(content, str):
        return content
    return "".join(str(part.get("text", "")) for part in content)


def _call(raw: dict[str, Any], spare_id: str) -> ToolCall:
    function = raw.get("function")
    if not isinstance(function, dict):
        function = {}
    return wire.tool_call(str(raw.get("id") or spare_id), function.get("name"), function.get("arguments") or "")


def _usage(given: dict[str, Any]) -> Usage:
    def figure(value: object) -> int:
        return value if isinstance(value, int) and 0 < value < 2**31 else 0

    details = given.get("prompt_tokens_details")
    cached = details.get("cached_tokens") if isinstance(details, dict) else None
    prompt = figure(given.get("prompt_tokens"))
    return Usage(
        input_tokens=prompt,
        output_tokens=figure(given.get("completion_tokens")),
        cached_tokens=min(prompt, figure(cached or given.get("prompt_cache_hit_tokens"))),
        estimated=not prompt,
    )


def _outage(what: str) -> Fault:
    return Fault("provider_outage", f"{clean(what).rstrip('.')}. The call is tried again later.", passing=True)
