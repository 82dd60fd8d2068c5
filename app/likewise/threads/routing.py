"""Where work goes after a failure. Retry is not replan, and every loop has a cap."""

from dataclasses import dataclass
from typing import Literal

from likewise.project.config import Limits

Target = Literal["code", "spec"]

BREAKER_WINDOW = 10
BREAKER_TRIPS_AT = 5
SUSPECT_CRASHES = 2
MAX_CRASHES = 5
_MAX_PASSING_FAULTS = 20
_LONGEST_BACKOFF_S = 300


@dataclass(frozen=True)
class Route:
    outcome: Literal["retry", "replan", "escalate"]
    why: str


def route_failure(target: Target, *, repeated: bool, retries: int, replans: int, limits: Limits) -> Route:
    if target == "spec":
        why = "The understanding was wrong"
    elif repeated:
        why = "The same failure came twice running"
    elif retries >= limits.retries:
        why = f"No retry is left for this spec (the limit is {limits.retries})"
    else:
        return Route("retry", f"The code was wrong: retry {retries + 1} of {limits.retries}.")
    if replans >= limits.replans:
        return Route("escalate", f"{why}, and the spec may not be revised again (the limit is {limits.replans}).")
    return Route("replan", f"{why}: back to the spec, replan {replans + 1} of {limits.replans}.")


def backoff_s(earlier_faults: int, asked_s: float | None) -> float | None:
    """How long to wait after a transient fault. None once they have gone on for about an hour: a person must retry."""
    if earlier_faults >= _MAX_PASSING_FAULTS:
        return None
    return max(min(2.0**earlier_faults, _LONGEST_BACKOFF_S), min(asked_s or 0, 86_400))
