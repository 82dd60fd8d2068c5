"""The kinds of value that likewise.toml holds: commands, paths, patterns and counts."""

import re
import shlex
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from likewise.base.globs import matches

MAX_COUNT = 10**9  # fits an integer column


def command_words(command: str, **placeholders: str | int) -> list[str]:
    """Split like a shell line, then fill placeholders, so that a value never becomes a second argument."""
    words = shlex.split(command)
    for name, value in placeholders.items():
        words = [word.replace(f"{{{name}}}", str(value)) for word in words]
    return words


@lru_cache(maxsize=256)  # a config is validated again with each row that holds it
def _runnable(command: str) -> str:
    words = command_words(command)
    if not words or "\x00" in command:
        raise ValueError("give a command to run")
    if operator := next((word for word in shlex.split(command, posix=False) if word in ("&&", "||", "|", ">")), None):
        raise ValueError(f"commands run with no shell, so `{operator}` does nothing; use a script or `sh -c '...'`")
    return command


def _inside(path: str) -> str:
    if not path.strip() or ".." in path.split("/") or "\x00" in path:
        raise ValueError("give a path inside the folder that holds this file")
    return path


def _pattern(pattern: str) -> str:
    try:
        matches([pattern], "x")
    except re.error as error:
        raise ValueError(f"{error.msg}; write a bracket that is part of a name as \\[") from None
    return _inside(pattern)


Command = Annotated[str, AfterValidator(_runnable)]
Location = Annotated[str, AfterValidator(lambda path: _inside(path).removeprefix("./").lstrip("/"))]
Pattern = Annotated[str, AfterValidator(_pattern)]
Globs = Annotated[
    list[Pattern],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
Count = Annotated[int, Field(ge=0, le=MAX_COUNT)]
Tokens = Annotated[int, Field(ge=1, le=10**15)]
Amount = Annotated[float, Field(ge=0)]


class ConfigTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)
