"""The keys of likewise.toml."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from likewise.base.values import Tier
from likewise.project.config_fields import (
    MAX_COUNT,
    Command,
    ConfigTable,
    Count,
    Globs,
    Location,
    Pattern,
    Tokens,
)
from likewise.project.rollout_config import RolloutPolicy
from likewise.project.verify_config import Rule, Verify

CONFIG_NAME = "likewise.toml"
MAX_TASKS = 20_000
_SEVEN_BIT = ("iso2022", "hz", "utf-7", "idna", "punycode", "unicode-escape", "raw-unicode-escape")


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r:.80} is no encoding; give a name such as cp932, euc-kr, cp1251 or gb18030") from None
    if codecs.lookup(name).name.startswith(_SEVEN_BIT):
        raise ValueError(f"files in {name} cannot be told from ASCII; save them as UTF-8 and remove this key")
    return name


class Setup(ConfigTable):
    run: Command
    cache_on: Globs = []
    keep: list[Location] = []
    env: list[str] = []


class Check(ConfigTable):
    run: Command
    junit: Location | None = None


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
    each: Pattern | None = None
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


class ChangeEntry(ConfigTable):
    """An intended change: a patch to the old code, which then is what the new code must match."""

    name: str = Field(pattern=r"^\w[\w .-]{0,99}$")
    why: str = Field(min_length=1)
    patch: Location
    task: str | None = None


class Limits(ConfigTable):
    retries: Count = 3
    replans: Count = 2
    steps: int = Field(default=40, ge=1, le=MAX_COUNT)
    tokens: Tokens = 2_000_000
    run_tokens: Tokens | None = None
    usd: float | None = Field(default=None, gt=0)
    run_usd: float | None = Field(default=None, gt=0)


class Approvals(ConfigTable):
    low: Count = 0
    medium: Count = 1
    high: int = Field(default=1, ge=1, le=MAX_COUNT)

    def needed(self, tier: Tier) -> int:
        return {"low": self.low, "medium": self.medium, "high": self.high}[tier]


class ReviewPolicy(ConfigTable):
    high: Globs = []
    medium: Globs = []
    approvals: Approvals = Approvals()
    allow_self: bool = False
    manual: list[str] = []
    acknowledge_drift: bool = False


class PullRequestPolicy(ConfigTable):
    auto: bool = False  # open or update it whenever the run ends
    base: str | None = Field(default=None, min_length=1)
    host: Literal["github", "gitlab", "gitea"] | None = None


class Config(ConfigTable):
    goal: str = Field(min_length=1)
    source: Globs = Field(min_length=1)
    write: Globs = Field(min_length=1)
    read: Globs = []
    notes: Globs = []
    protect: Globs = []
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    retired: bool = False
    spec: Location = "model"
    setup: list[Setup] = []
    checks: list[Check] = []
    verify: Verify
    coder: Coder = Coder()
    plan: PlanConfig = PlanConfig()
    task: list[TaskEntry] = []
    change: list[ChangeEntry] = []
    limits: Limits = Limits()
    review: ReviewPolicy = ReviewPolicy()
    rollout: RolloutPolicy | None = None
    pull_request: PullRequestPolicy = PullRequestPolicy()

    @property
    def needs_model(self) -> bool:
        return self.spec == "model" or self.coder.command is None or self.plan.by_model

    def rules_for(self, task: str) -> list[Rule]:
        return [rule for rule in self.verify.rules if rule.task in (None, task)]

    def changes_for(self, task: str) -> list[ChangeEntry]:
        return [change for change in self.change if change.task in (None, task)]

    def commands(self) -> list[str]:
        hooks = self.rollout or RolloutPolicy()
        named = [
            *self.verify.own_harnesses,
            self.coder.command,
            hooks.deploy,
            hooks.set,
            hooks.get,
            hooks.health,
        ]
        steps: list[Setup | Check | ProjectTool] = [*self.setup, *self.checks, *self.coder.tools]
        return [command for command in named if command] + [step.run for step in steps]
