"""The form of request that an endpoint takes, learnt from what it refuses."""

import re
from dataclasses import dataclass, replace

from likewise.llm.chat import Api
from likewise.llm.endpoint import Endpoint
from likewise.llm.model_errors import ProviderError

_WANTS_RESPONSES = re.compile(r"v1/responses|Responses API|not a chat model", re.IGNORECASE)
_NO_STREAM = re.compile(r"\bstream(ing)?\b", re.IGNORECASE)
_NO_ROUTE = (404, 405, 501)
_BAD_REQUEST = (400, 422)


@dataclass(frozen=True)
class Dialect:
    api: Api
    stream: bool
    older_limit: bool  # `max_tokens` in place of `max_completion_tokens`
    stream_usage: bool = True
    encrypted_reasoning: bool = True  # a model that does not reason refuses to be asked for it
    # Gemini wants a signature on each turn's first call, and takes a placeholder for a turn that was stored without.
    sign_calls: bool = False


def first_dialect(endpoint: Endpoint, preferred: Api) -> Dialect:
    api = preferred if endpoint.api == "auto" else endpoint.api
    # Ollama and DeepSeek document only the older name. OpenAI's newer models refuse it, also behind a gateway.
    older_limit = not endpoint.host.endswith((".openai.com", ".azure.com"))
    return Dialect(api, endpoint.stream, older_limit)


def adapted(dialect: Dialect, error: ProviderError, endpoint: Endpoint) -> Dialect:
    """What to try after `error`. It is `dialect` itself if the error is not about the form of the request."""
    if endpoint.api == "auto":
        if dialect.api == "chat" and error.status in (*_BAD_REQUEST, 404) and _WANTS_RESPONSES.search(error.text):
            return replace(dialect, api="responses")
        if dialect.api == "responses" and error.status in _NO_ROUTE:
            return replace(dialect, api="chat")
    if error.status not in (*_BAD_REQUEST, 501):
        return dialect
    if "'max_completion_tokens' instead" in error.text:
        return replace(dialect, older_limit=False)
    if "missing a thought_signature" in error.text:
        return replace(dialect, sign_calls=True)
    if "Encrypted content is not supported" in error.text:
        return replace(dialect, encrypted_reasoning=False)
    if "stream_options" in error.text:
        return replace(dialect, stream_usage=False)
    if _NO_STREAM.search(error.text):
        return replace(dialect, stream=False)
    return dialect
