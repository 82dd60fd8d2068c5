"""The keys of likewise.toml."""

import codecs
import re
import shlex
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from likewise.base.globs import matches
from likewise.base.values import Tier

CONFIG_NAME = "likewise.toml"
MAX_TASKS = 20_000
_MAX_COUNT = 10**9  # fits an integer column
_SEVEN_BIT = ("iso2022", "hz", "utf-7", "idna", "punycode", "unicode-escape", "raw-unicode-escape")


def command_words(command: str, **placeholders: str | int) -> list[str]:
    """Split like a shell line, then fill placeholders, so that a value never becomes a second argument."""
    words = shlex.split(command)
    for name, value in placeholders.items():
        words = [word.replace(f"{{{name}}}", str(value)) for word in words]
    return words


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


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r:.80} is no encoding; give a name such as cp932, euc-kr, cp1251 or gb18030") from None
    if codecs.lookup(name).name.startswith(_SEVEN_BIT):
        raise ValueError(f"files in {name} cannot be told from ASCII; save them as UTF-8 and remove this key")
    return name


Command = Annotated[str, AfterValidator(_runnable)]
Location = Annotated[str, AfterValidator(lambda path: _inside(path).removeprefix("./").lstrip("/"))]
Globs = Annotated[
    list[Annotated[str, AfterValidator(_pattern)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
Count = Annotated[int, Field(ge=0, le=_MAX_COUNT)]
Tokens = Annotated[int, Field(ge=1, le=10**15)]
Amount = Annotated[float, Field(ge=0)]


class ConfigTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Setup(ConfigTable):
    run: Command
    cache_on: Globs = []
    keep: list[Location] = []


class Check(ConfigTable):
    run: Command
    junit: Location | None = None


class Rule(ConfigTable):
    path: str
    task: str | None = None
    unordered: bool = False
    decimal: bool = False
    rel: Amount | None = None
    abs: Amount | None = None
    ignore: bool = False

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.unordered or self.decimal or self.ignore) and self.rel is None and self.abs is None:
            raise ValueError("a rule needs one of unordered, decimal, rel, abs or ignore")
        return self


class Verify(ConfigTable):
    old: Command
    new: Command
    cases: Location
    holdout: float = Field(default=0.3, ge=0, lt=1)
    mutants: Count = 40
    timeout_s: float = Field(default=30, gt=0)
    network: bool = False
    env: list[str] = []
    rules: list[Rule] = []


class ProjectTool(ConfigTable):
    """A command that the built-in coder may call. `{input}` is the model's text."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,40}$")
    about: str
    run: Command
    network: bool = False
    env: list[str] = []


class Coder(ConfigTable):
    command: Command | None = None
    network: bool = False
    env: list[str] = []
    timeout_s: float = Field(default=1800, gt=0)
    tools: list[ProjectTool] = []


class PlanConfig(ConfigTable):
    each: Annotated[str, AfterValidator(_pattern)] | None = None
    table: Location | None = None
    by_model: bool = False
    pilot: Count = 0


class TaskEntry(ConfigTable):
    name: str
    after: list[str] = []
    goal: str | None = None
    source: Globs | None = None
    write: Globs | None = None
    read: Globs | None = None
    owner: str | None = None
    risk: Tier | None = None
    notes: str = ""


class Limits(ConfigTable):
    retries: Count = 3
    replans: Count = 2
    steps: int = Field(default=40, ge=1, le=_MAX_COUNT)
    tokens: Tokens = 2_000_000
    run_tokens: Tokens | None = None
    usd: float | None = Field(default=None, gt=0)
    run_usd: float | None = Field(default=None, gt=0)


class Approvals(ConfigTable):
    low: Count = 0
    medium: Count = 1
    high: int = Field(default=1, ge=1, le=_MAX_COUNT)

    def needed(self, tier: Tier) -> int:
        return {"low": self.low, "medium": self.medium, "high": self.high}[tier]


class ReviewPolicy(ConfigTable):
    high: Globs = []
    medium: Globs = []
    approvals: Approvals = Approvals()
    allow_self: bool = False
    manual: list[str] = []


class RolloutPolicy(ConfigTable):
    scope: Literal["task", "run"] = "task"
    flag: str = Field(default="{task}", min_length=1, max_length=200)
    deploy: Command | None = None
    set: Command | None = None
    get: Command | None = None
    health: Command | None = None
    steps: list[Annotated[int, Field(ge=0, le=100)]] = [5, 25, 100]
    hold_s: Amount = 600
    max_hold_s: float = Field(default=86400, gt=0)
    min_samples: int = Field(default=200, ge=1, le=_MAX_COUNT)
    max_error_rate: float = Field(default=0.01, ge=0, lt=1)
    max_slowdown: float | None = Field(default=None, gt=1)
    keep_inputs: bool = True
    restores_data: bool = False

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if (self.set is None) != (self.get is None):
            raise ValueError("`set` and `get` go together: give both, or neither for the built-in flag")
        if self.max_slowdown and self.health:
            raise ValueError("`max_slowdown` needs the durations of posted observations: remove it, or remove `health`")
        if not self.steps or self.steps != sorted({*self.steps}) or self.steps[-1] != 100:
            raise ValueError("`steps` must rise and end at 100, such as [5, 25, 100]")
        return self


class Config(ConfigTable):
    goal: str = Field(min_length=1)
    source: Globs = Field(min_length=1)
    write: Globs = Field(min_length=1)
    read: Globs = []
    notes: Globs = []
    protect: Globs = []
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    spec: Location = "model"
    setup: list[Setup] = []
    checks: list[Check] = []
    verify: Verify
    coder: Coder = Coder()
    plan: PlanConfig = PlanConfig()
    task: list[TaskEntry] = []
    limits: Limits = Limits()
    review: ReviewPolicy = ReviewPolicy()
    rollout: RolloutPolicy | None = None

    @property
    def needs_model(self) -> bool:
        return self.spec == "model" or self.coder.command is None or self.plan.by_model

    def rules_for(self, task: str) -> list[Rule]:
        return [rule for rule in self.verify.rules if rule.task in (None, task)]

    def commands(self) -> list[str]:
        hooks = self.rollout or RolloutPolicy()
        named = [
            self.verify.old,
            self.verify.new,
            self.coder.command,
            hooks.deploy,
            hooks.set,
            hooks.get,
            hooks.health,
        ]
        steps: list[Setup | Check | ProjectTool] = [*self.setup, *self.checks, *self.coder.tools]
        return [command for command in named if command] + [step.run for step in steps]
