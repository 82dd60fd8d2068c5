"""Read a provider's error for its cause. Status, `Retry-After` and codes are asked before the wording is."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from likewise.base.errors import Fault
from likewise.base.text import clean, shorten
from likewise.llm.chat import ModelReply, Overflow, ReplyLost, Usage
from likewise.llm.endpoint import Endpoint

IN_A_REPLY = 200  # the status of an error that came inside a reply, and names none of its own
_LONGEST_WAIT_S = 6 * 3600
_NAMED_WINDOW = re.compile(
    r"(?:maximum context length is |maximum model length of |n_ctx['\"]?: |number of tokens allowed \(?"
    r"|input length should be \[1, ?|tokens > )(\d{3,8})"
)
_RETRY_DELAY = re.compile(r"(?:retryDelay\W{1,12}|Please retry in )(\d{1,9}(?:\.\d+)?)s")  # Gemini sends no header

Cause = Literal[
    "wait", "cut_off", "quota", "key", "access", "address", "overflow", "filtered", "unparsed",
    "short_limit", "long_limit", "api", "effort", "tools", "request",
]  # fmt: skip


@dataclass(frozen=True)
class ProviderError:
    status: int
    text: str  # the message, then whatever else the provider said
    codes: frozenset[str]
    retry_after_s: float | None


@dataclass(frozen=True)
class _ErrorSign:
    """An error has this cause if it shows all that is given here."""

    cause: Cause
    statuses: Collection[int] = ()
    codes: Collection[str] = ()
    words: str = ""
    names_a_wait: bool = False

    def shown_by(self, error: ProviderError) -> bool:
        return (
            (not self.statuses or error.status in self.statuses)
            and (not self.codes or not error.codes.isdisjoint(self.codes))
            and (not self.names_a_wait or error.retry_after_s is not None)
            and re.search(self.words, error.text, re.IGNORECASE) is not None
        )


_SERVER = range(500, 600)
_UNPARSED = r"tool_use_failed|(failed to parse|error parsing) (input|tool call)"
# The first that fits decides.
_SIGNS = (
    _ErrorSign("key", [401]),
    _ErrorSign("overflow", [413]),
    _ErrorSign("cut_off", [408, 504, 524]),
    _ErrorSign("wait", [402, 429, *_SERVER], names_a_wait=True),
    # DashScope's limit for one minute has the code of OpenAI's empty account. Only its link tells them apart.
    _ErrorSign("wait", [429], words=r"error-code#token-limit"),
    _ErrorSign("quota", [402]),
    _ErrorSign("quota", codes=["insufficient_quota", "billing_hard_limit_reached", "budget_exceeded", "Arrearage"]),
    _ErrorSign("quota", [429], codes=["exceeded_current_quota_error", "1113"]),  # Moonshot, Z.ai
    _ErrorSign("overflow", codes=["context_length_exceeded", "exceed_context_size_error"]),
    _ErrorSign("filtered", codes=["content_filter", "content_policy_violation", "data_inspection_failed"]),
    _ErrorSign("unparsed", codes=["tool_use_failed"]),
    _ErrorSign("key", codes=["invalid_api_key"]),
    _ErrorSign("access", [403]),
    _ErrorSign("address", [404, 405]),
    # One request that is larger than a whole minute's allowance can never be waited out.
    _ErrorSign("overflow", [429], words=r"request too large"),
    # llama.cpp and Ollama answer 500 to faults of the request.
    _ErrorSign("tools", [500], words=r"--jinja"),
    _ErrorSign("unparsed", [500], words=_UNPARSED),
    _ErrorSign("overflow", [500], words=r"exceeds the available context size|context size has been exceeded"),
    _ErrorSign("wait", [409, 425, 429, *_SERVER]),
    _ErrorSign("wait", codes=["rate_limit_exceeded", "server_error", "overloaded_error"]),
    _ErrorSign("quota", words=r"insufficient[_ ](quota|balance|credit)|credit balance is too low|billing_hard_limit"),
    _ErrorSign("key", words=r"API_KEY_INVALID|API key not valid|pass a valid API key"),
    _ErrorSign(
        "overflow",
        words=r"context_length_exceeded|exceed_context_size|context (window|size|length|limit)|ContextWindowExceeded|"
        r"(prompt|input) is too long|input tokens exceed|maximum model length|request too large|"
        r"exceeds the maximum number of tokens allowed|range of input length|exceeded model token limit",
    ),
    _ErrorSign("filtered", words=r"content_filter|content_policy|invalid_prompt|Content Exists Risk"),
    _ErrorSign("unparsed", words=_UNPARSED),
    _ErrorSign("short_limit", words=r"higher max_(completion_|output_)?tokens"),
    _ErrorSign("wait", [IN_A_REPLY]),
    _ErrorSign("api", words=r"v1/responses|Responses API"),
    _ErrorSign("long_limit", words=r"max_(completion_|output_)?tokens"),
    _ErrorSign("effort", words=r"reasoning[._ ]effort"),
    _ErrorSign("tools", words=r"tool"),
)
_CURES: dict[Cause, str] = {
    "key": "Check {key}",
    "access": "Check that {key} may use this model",
    "address": "Check the model's name and {url}, which mostly ends in /v1",
    "short_limit": "Raise LIKEWISE_REPLY_TOKENS or lower LIKEWISE_REASONING_EFFORT",
    "long_limit": "Lower LIKEWISE_REPLY_TOKENS",
    "api": "Check LIKEWISE_MODEL_API, and that {url} passes the Responses API on",
    "effort": "Change or unset LIKEWISE_REASONING_EFFORT, or the role's own",
    "tools": "Turn tool calls on at the server, or set LIKEWISE_MODEL_OUTPUT=json",
    "request": "Check the model settings",
}


def provider_error(status: int, body: object, headers: Mapping[str, str]) -> ProviderError:
    """`body` is an error object, perhaps under the key `error` and, from Gemini, in a list; or any text."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict) and body.get("error"):
        body = body["error"]
    fields = body if isinstance(body, dict) else {"message": body}
    more = [f"{name}: {value}" for name, value in fields.items() if value and name != "message"]
    text = "; ".join([str(fields.get("message") or "no message"), *more])
    codes = {str(fields.get(name)) for name in ("code", "type", "status")}
    metadata = fields.get("metadata")
    if isinstance(metadata, dict):
        codes.add(str(metadata.get("error_type")))
    if status == IN_A_REPLY and re.fullmatch(r"[45][0-9][0-9]", str(fields.get("code"))):
        status = int(str(fields["code"]))
    wait_s = retry_after(headers)
    delay = _RETRY_DELAY.search(text)
    if wait_s is None and delay:
        wait_s = min(float(delay[1]), _LONGEST_WAIT_S)
    return ProviderError(status, text, frozenset(codes), wait_s)


def read_error(error: ProviderError, endpoint: Endpoint, *, begun: bool = False) -> Fault | Overflow | ModelReply:
    """A ModelReply stands for a reply that was withheld. `begun`: a part of the reply came before the error."""
    cause: Cause = next((sign.cause for sign in _SIGNS if sign.shown_by(error)), "request")
    said = shorten(clean(" ".join(endpoint.without_key(error.text).split())), 500)
    if cause == "overflow":
        named = _NAMED_WINDOW.search(error.text)
        return Overflow(said, int(named[1]) if named else None)
    if cause == "filtered":
        return ModelReply(text=said, ended="refused", usage=Usage(estimated=True))
    if cause == "unparsed":
        return ModelReply(ended="malformed", usage=Usage(estimated=True))
    kind = ReplyLost if begun or cause in ("cut_off", "short_limit") else Fault
    quoted = f"(HTTP {error.status}: {said})"
    if cause in ("wait", "cut_off"):
        what = "is limiting the rate of calls" if error.status in (402, 429) else "failed"
        message = f"The model provider {what} {quoted}. The call is tried again later."
        return kind("provider_outage", message, passing=True, retry_after_s=error.retry_after_s)
    if cause == "quota":
        message = f"The model provider's quota is used up {quoted}. Top it up"
    else:
        cure = _CURES[cause].format(key=endpoint.key_setting, url=endpoint.url_setting)
        message = f"The model provider refused the call {quoted}. {cure}"
    return kind("provider_refused", f"{message}, restart the workers if a setting changed, and run `likewise retry`.")


def retry_after(headers: Mapping[str, str]) -> float | None:
    given = headers.get("retry-after", "")
    try:
        seconds = float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(given)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError, OverflowError):
            return None
    if not math.isfinite(seconds):
        return None
    return min(max(seconds, 0), _LONGEST_WAIT_S)
