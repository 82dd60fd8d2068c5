"""Read a provider's error for its cause."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from likewise.base.errors import Fault
from likewise.base.text import clean, shorten
from likewise.llm.chat import ModelReply, Overflow

_LONGEST_WAIT_S = 6 * 3600
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|context (window|size|length)|"
    r"(prompt|input) is too long|input tokens exceed|maximum model length|request too large|ContextWindowExceeded",
    re.IGNORECASE,
)
_NAMED_WINDOW = re.compile(r"(?:maximum context length is|maximum model length of|n_ctx['\"]?:) (\d{3,8})")
_NO_QUOTA = re.compile(r"insufficient[_ ](quota|balance|credit)|billing_hard_limit|exceeded your current quota", re.I)
_FILTERED = re.compile(r"content_filter|content_policy|invalid_prompt|Content Exists Risk", re.IGNORECASE)
_UNPARSED = re.compile(r"tool_use_failed|(failed to parse|error parsing) (input|tool call)", re.IGNORECASE)
_CURES = {
    401: "Check OPENAI_API_KEY",
    403: "Check that OPENAI_API_KEY may use this model",
    404: "Check the model's name and OPENAI_BASE_URL, which mostly ends in /v1",
}


def read_error(status: int, body: str, headers: Mapping[str, str]) -> Fault | Overflow | ModelReply:
    """`body` has the error's message, code and type. A ModelReply stands for a reply that was withheld."""
    said = shorten(clean(" ".join(body.split())), 500)
    if status == 402 or _NO_QUOTA.search(body):
        return _refused(f"The model provider's quota is used up (HTTP {status}: {said}). Top it up")
    if status in _CURES:
        return _refused(f"The model provider refused the call (HTTP {status}: {said}). {_CURES[status]}")
    if status == 413 or _OVERFLOW.search(body):
        named = _NAMED_WINDOW.search(body)
        if named:
            return Overflow(said, int(named[1]))
        return Overflow(said)
    if _FILTERED.search(body):
        return ModelReply(text=said, ended="refused")
    if _UNPARSED.search(body):
        return ModelReply(ended="malformed")
    if (status in (408, 409, 425, 429) or status >= 500) and "--jinja" not in body:
        what = "is limiting the rate of calls" if status == 429 else "failed"
        message = f"The model provider {what} (HTTP {status}: {said}). The call is tried again later."
        return Fault("provider_outage", message, passing=True, retry_after_s=retry_after(headers))
    cure = "Check the model settings"
    if re.search("max_(completion_)?tokens", body):
        cure = "Lower LIKEWISE_REPLY_TOKENS"
    elif "tool" in body.lower():
        cure = "Turn tool calls on at the server, or set LIKEWISE_MODEL_OUTPUT=json"
    return _refused(f"The model provider refused the call (HTTP {status}: {said}). {cure}")


def retry_after(headers: Mapping[str, str]) -> float | None:
    given = headers.get("retry-after", "")
    try:
        seconds = float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(given)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError):
            return None
    if not math.isfinite(seconds):
        return None
    return min(max(seconds, 0), _LONGEST_WAIT_S)


def _refused(message: str) -> Fault:
    return Fault("provider_refused", f"{message}, restart the workers if a setting changed, and run `likewise retry`.")
