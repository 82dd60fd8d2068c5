"""Replay files: stored replies, found by their place in the run and never by the prompt."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from likewise.base.errors import BadInput, Fault
from likewise.base.text import clean, shorten
from likewise.base.toml_files import parse_toml
from likewise.llm import wire
from likewise.llm.chat import Ending, ModelReply, ModelRequest, ReplayLabel, Role, Step, ToolCall, Usage
from likewise.project.config_fields import ConfigTable

MAX_REPLAY_BYTES = 256 * 2**20
_NOT_LITERAL = re.compile(r"'''|'\Z|[\x00-\x08\x0b-\x1f\x7f]")

Count = Annotated[int, Field(ge=1)]


class _Call(BaseModel):
    """The other keys are the tool's arguments, unless `arguments` has them as JSON text."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]

    tool: str
    arguments: str | None = None


class _Entry(ConfigTable):
    task: str
    role: Role
    round: Count | Literal["*"] = 1
    step: Count | None = None
    text: str = ""
    ended: Ending | None = None
    call: list[_Call] = []


class _File(ConfigTable):
    version: Literal[1]
    label: ReplayLabel
    about: str = ""
    reply: list[_Entry] = []


class Replay:
    def __init__(self, file: _File, name: str) -> None:
        self.replayed = file.label
        self._name = name
        self._loops: dict[tuple[str, Role, int | str], dict[int, _Entry]] = {}
        for entry in file.reply:
            loop = self._loops.setdefault((entry.task, entry.role, entry.round), {})
            step = entry.step or max(loop, default=0) + 1
            if loop.setdefault(step, entry) is not entry:
                place = f"task `{entry.task}`, role {entry.role}, round {entry.round}, step {step}"
                raise BadInput(f"{name} has two replies for {place}. Remove one.")

    @classmethod
    def load(cls, path: Path) -> "Replay":
        try:
            with path.open("rb") as file:
                data = file.read(MAX_REPLAY_BYTES + 1)
        except OSError as error:
            raise BadInput(f"LIKEWISE_REPLAY: {path} cannot be read ({error.strerror}). Name a replay file.") from None
        return cls(parse_toml(data, str(path), _File, limit=MAX_REPLAY_BYTES), path.name)

    def name(self, role: Role) -> str:
        return "replay"

    def can_answer(self, step: Step) -> bool:
        return self._find(step) is not None

    def _find(self, step: Step) -> _Entry | None:
        keys = [(name, step.role, which) for name in (step.task, "*") for which in (step.round, "*")]
        return next((self._loops[key] for key in keys if key in self._loops), {}).get(step.number)

    def complete(self, request: ModelRequest) -> ModelReply:
        number = request.step.number
        entry = self._find(request.step)
        if entry is None:
            raise Fault("replay_missing", self._missing(request))
        calls = [
            wire.tool_call(f"s{number:04}c{place:03}", call.tool, call.arguments or call.model_extra)
            for place, call in enumerate(entry.call, 1)
        ]
        default: Ending = "complete" if calls else "malformed"
        ended = entry.ended or default
        return ModelReply(text=clean(entry.text), calls=calls, ended=ended, usage=Usage(estimated=True))

    def _missing(self, request: ModelRequest) -> str:
        task, role, round_, number = request.step
        message = (
            f"{self._name} has no reply for task `{task}`, role {role}, round {round_}, step {number}. "
            "Add one, or unset LIKEWISE_REPLAY to use a live model; then run `likewise retry`."
        )
        results = [shorten(result, 400) for exchange in request.exchanges[-1:] for result in exchange.results]
        if not results:
            return message
        return "\n".join([message, "The last step gave:", *results])


def render_replay(replies: Iterable[tuple[Step, ModelReply]], label: ReplayLabel, about: str) -> str:
    entries = [_entry(step, reply) for step, reply in replies]
    return tomlkit.dumps({"version": 1, "label": label, "about": about, "reply": entries})


def _entry(step: Step, reply: ModelReply) -> dict[str, Any]:
    entry: dict[str, Any] = {"task": step.task, "role": step.role, "round": step.round, "step": step.number}
    if reply.ended != "complete":
        entry["ended"] = reply.ended
    if reply.text:
        entry["text"] = _readable(reply.text)
    if reply.calls:
        entry["call"] = [_call(call) for call in reply.calls]
    return entry


def _call(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = wire.parse_arguments(call.arguments)
        if not arguments.keys() & {"tool", "arguments"}:
            return {"tool": call.tool, **_readable(arguments)}
    except (ValueError, RecursionError):
        pass
    return {"tool": call.tool, "arguments": _readable(call.arguments)}


def _readable(value: Any) -> Any:
    """The value for TOML, with code in multi-line strings. Raises ValueError for what TOML cannot hold."""
    if isinstance(value, dict):
        return {_storable(key): _readable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_readable(item) for item in value]
    if value is None:
        raise ValueError("TOML has no null")
    if not isinstance(value, str):
        return value
    if "\n" in _storable(value) and not _NOT_LITERAL.search(value):
        # TOML drops the line end that follows the opening quotes.
        return tomlkit.value(f"'''\n{value}'''")
    return tomlkit.value(json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f"))


def _storable(text: str) -> str:
    if clean(text) != text:
        raise ValueError("TOML has no lone surrogate")
    return text
