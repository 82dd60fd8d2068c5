"""A step's counts, read from Prometheus. Whatever is missing, stale or no number holds the step."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import httpx
from pydantic import BaseModel, ValidationError

from likewise.base.text import clean, shorten
from likewise.project.rollout_config import PrometheusQueries
from likewise.rollouts.health import MAX_COUNT, Failure, HookError, Reading, Tally
from likewise.rollouts.rollout import Rollout

_TIMEOUT_S = 20


class _Series(BaseModel):
    value: tuple[float, float]  # time and value


class _Vector(BaseModel):
    resultType: Literal["vector"]
    result: list[_Series]


class _QueryReply(BaseModel):
    data: _Vector
    warnings: list[str] = []


@dataclass(frozen=True)
class Prometheus:
    queries: PrometheusQueries

    def health(self, rollout: Rollout, since: datetime) -> Reading:
        window_s = rollout.seconds_since(since)
        counts: dict[str, float] = {}
        doubts = []
        with httpx.Client(base_url=self.queries.url, timeout=_TIMEOUT_S) as client:
            for name, query in self.queries.by_name().items():
                try:
                    counts[name] = _ask(client, query, rollout, window_s)
                    self._check_fresh(client, query, rollout, window_s)
                except HookError as error:
                    doubts.append(clean(f"Prometheus, asked for `{name}`: {error}"))
        # What was seen counts against the new code, even where it is too stale to count in its favour.
        mismatches = math.ceil(counts.get("mismatches", 0))
        if not mismatches and not counts.keys() >= {"samples", "errors"}:
            raise HookError(doubts[0])
        # `increase` extrapolates to fractions, which are rounded against the new code.
        samples = math.floor(counts.get("samples", 0))
        errors = min(math.ceil(counts.get("errors", 0)), samples)
        tally = Tally(samples=samples, errors=errors, mismatches=mismatches, unreadable=next(iter(doubts), None))
        if mismatches:
            return tally, [Failure(kind="mismatch")]
        return tally, []

    def _check_fresh(self, client: httpx.Client, query: str, rollout: Rollout, window_s: float) -> None:
        """A target that died still has its early samples in the step's window, but none in a short one."""
        max_age_s = self.queries.max_age_s
        if window_s <= max_age_s:
            return
        try:
            _ask(client, query, rollout, max_age_s)
        except HookError as error:
            raise HookError(f"the series is stale. Over the last {max_age_s:g} s, {error}") from None


def _ask(client: httpx.Client, query: str, rollout: Rollout, window_s: float) -> float:
    window = f"{max(1, math.floor(window_s * 1000))}ms"
    filled = query.replace("{window}", window).replace("{task}", rollout.name)
    try:
        response = client.get("api/v1/query", params={"query": filled, "time": rollout.now.timestamp()})
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise HookError(f"{client.base_url} cannot be reached: {error}.") from None
    if not response.is_success:
        raise HookError(f"it answered {response.status_code}: {shorten(response.text.strip(), 400)}")
    try:
        reply = _QueryReply.model_validate_json(response.content)
    except ValidationError:
        raise HookError(f"the answer is no instant vector: {shorten(response.text.strip(), 200)}") from None
    series = reply.data.result
    if reply.warnings:
        raise HookError(f"the answer may be partial: {shorten(reply.warnings[0], 200)}")
    if not series:
        raise HookError("there is no series. Check the labels, and that the counter is exported from 0.")
    if len(series) > 1:
        raise HookError(f"there are {len(series)} series. Put the query inside sum(...).")
    _, count = series[0].value
    if not 0 <= count <= MAX_COUNT:
        raise HookError(f"the value is {count}, which is no count.")
    return count
