"""The [verify] table of likewise.toml."""

from typing import Self

from pydantic import Field, model_validator

from likewise.project.config_fields import Amount, ConfigTable, Count, Location
from likewise.project.sides import SideConfig

DEFAULT_SEARCH = 2000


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
    old: SideConfig
    new: SideConfig
    cases: Location
    holdout: float = Field(default=0.3, ge=0, lt=1)
    mutants: Count = 40
    search: Count | None = None
    inputs: Location | None = None
    min_killed: float = Field(default=0, ge=0, le=1)
    timeout_s: float = Field(default=30, gt=0)
    network: bool = False
    disposable: bool = False
    env: list[str] = []
    rules: list[Rule] = []

    @property
    def own_harnesses(self) -> list[str]:
        """The commands of the sides that are not of a shipped kind."""
        return [side for side in (self.old, self.new) if isinstance(side, str)]

    @property
    def search_size(self) -> int:
        """How many made-up inputs to try on both sides, unless a slow kind lowers the default."""
        if self.search is not None:
            return self.search
        if not self.mutants:
            return 0
        return DEFAULT_SEARCH

    @property
    def demanded_share(self) -> float:
        """`likewise init` writes `min_killed`, and turning mutants off must not need a second edit."""
        if self.mutants == 0:
            return 0
        return self.min_killed

    @property
    def may_experiment(self) -> bool:
        """Whether mutants and made-up inputs may run. Over the network they could destroy data that others need."""
        return self.disposable or not self.network

    def inputs_file(self, task: str) -> str | None:
        """The JSON Schema of a task's inputs."""
        if self.inputs is None:
            return None
        return self.inputs.replace("{task}", task)
