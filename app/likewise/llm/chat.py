"""What passes between the agent loop and a model, whichever provider or replay file stands behind it."""

import string
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from likewise.base.errors import Fault
from likewise.base.values import JsonText, Value

Role = Literal["spec", "coder", "judge", "proposer", "planner"]
Ending = Literal["complete", "truncated", "refused", "malformed"]
Api = Literal["chat", "responses"]
ReplayLabel = Literal["recorded", "scripted"]

_DENSE = (string.digits + string.punctuation + "\n").encode()


class Step(NamedTuple):
    """The place of one model call in a run."""

    task: str
    role: Role
    round: int
    number: int


class ToolCall(Value):
    id: str
    tool: str
    arguments: str  # as the model wrote them, so perhaps no valid JSON


class Usage(Value):
    input_tokens: int = 0
    output_tokens: int = 0  # reasoning included
    cached_tokens: int = 0  # a part of input_tokens
    estimated: bool = False  # the provider gave no figures
    cache_write_tokens: int = 0  # another part of input_tokens


class OpaqueReasoning(Value):
    """What a reply carried for the model's own later use. It goes back unread, and to that model alone."""

    model: str
    api: Api
    parts: JsonText


class ModelReply(Value):
    text: str = ""
    calls: list[ToolCall] = []
    ended: Ending = "complete"
    reasoning: str | None = None  # `reasoning_content`, which some providers want back with the next request
    opaque: OpaqueReasoning | None = None
    usage: Usage = Usage()


class ToolResult(Value):
    text: str
    status: Literal["ok", "failed", "invalid"] = "ok"  # invalid: no such tool, or arguments of the wrong shape


@dataclass(frozen=True)
class Signature:
    """A tool, as the model is told of it."""

    name: str
    about: str
    parameters: dict[str, Any]  # JSON Schema


@dataclass(frozen=True)
class Exchange:
    """An earlier reply, and what the model is shown in return."""

    reply: ModelReply
    results: list[str]  # one for each call
    note: str = ""


@dataclass(frozen=True)
class ModelRequest:
    step: Step
    system: str
    tools: list[Signature]
    opening: str
    exchanges: list[Exchange]
    reply_tokens: int


class Overflow(Exception):
    """The provider found the request too long. `window` is the limit that it named, if it did."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


class ReplyLost(Fault):
    """The provider may have done the work, and may bill it, but no reply came."""


class Model(Protocol):
    @property
    def replayed(self) -> ReplayLabel | None: ...

    def name(self, role: Role) -> str: ...

    def can_answer(self, step: Step) -> bool:
        """False where a replay file has no reply."""
        ...

    def complete(self, request: ModelRequest) -> ModelReply:
        """Ask once. Raises Fault or Overflow."""
        ...


def count_tokens(text: str) -> int:
    """An estimate on the high side, with no vocabulary to download. Digits and signs split finer than words."""
    data = text.encode(errors="replace")
    dense = len(data) - len(data.translate(None, _DENSE))
    wide = len(data) - len(text)
    return (len(data) + 2 * dense + wide + 2) // 3
