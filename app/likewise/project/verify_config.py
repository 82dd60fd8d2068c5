"""The [verify] table of likewise.toml."""

from typing import Self

from pydantic import Field, model_validator

from likewise.project.config_fields import Amount, Command, ConfigTable, Count, Location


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
