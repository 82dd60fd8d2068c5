"""The [rollout] table of likewise.toml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from likewise.project.config_fields import MAX_COUNT, Amount, Command, ConfigTable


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
    min_samples: int = Field(default=200, ge=1, le=MAX_COUNT)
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
