"""The [rollout] table of likewise.toml."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from likewise.project.config_fields import MAX_COUNT, Amount, Command, ConfigTable


def _server_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or not url.isprintable():
        raise ValueError("give the server's address, such as http://prometheus:9090")
    if "@" in parts.netloc:
        raise ValueError("a password here would be stored and shown; for a server that needs one, use `health`")
    return url


def _over_the_step(query: str) -> str:
    if "{window}" not in query:
        raise ValueError("count over the step alone, with [{window}] as the range: sum(increase(requests[{window}]))")
    return query


Query = Annotated[str, AfterValidator(_over_the_step)]


class PrometheusQueries(ConfigTable):
    url: Annotated[str, AfterValidator(_server_url)]
    samples: Query
    errors: Query
    mismatches: Query | None = None
    max_age_s: float = Field(default=180, gt=0)

    def by_name(self) -> dict[str, str]:
        queries = {"samples": self.samples, "errors": self.errors, "mismatches": self.mismatches}
        return {name: query for name, query in queries.items() if query}


class RolloutPolicy(ConfigTable):
    scope: Literal["task", "run"] = "task"
    flag: str = Field(default="{task}", min_length=1, max_length=200)
    deploy: Command | None = None
    set: Command | None = None
    get: Command | None = None
    health: Command | None = None
    prometheus: PrometheusQueries | None = None
    steps: list[Annotated[int, Field(ge=0, le=100)]] = [5, 25, 100]
    hold_s: Amount = 600
    max_hold_s: float = Field(default=86400, gt=0)
    min_samples: int = Field(default=200, ge=1, le=MAX_COUNT)
    max_error_rate: float = Field(default=0.01, ge=0, lt=1)
    max_slowdown: float | None = Field(default=None, gt=1)
    keep_inputs: bool = True
    restores_data: bool = False

    @property
    def takes_observations(self) -> bool:
        return self.health is None and self.prometheus is None

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if (self.set is None) != (self.get is None):
            raise ValueError("`set` and `get` go together: give both, or neither for the built-in flag")
        if self.health and self.prometheus:
            raise ValueError("`health` and [rollout.prometheus] both give a step's counts: keep one")
        if self.max_slowdown and not self.takes_observations:
            source = "`health`" if self.health else "[rollout.prometheus]"
            raise ValueError(
                f"`max_slowdown` needs the durations of posted observations: remove it, or remove {source}"
            )
        if not self.steps or self.steps != sorted({*self.steps}) or self.steps[-1] != 100:
            raise ValueError("`steps` must rise and end at 100, such as [5, 25, 100]")
        return self
