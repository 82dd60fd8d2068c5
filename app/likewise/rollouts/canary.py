"""Whether a rollout advances, holds or rolls back. docs/rollout.md explains the tests and their error rates."""

import math
from typing import Literal

from likewise.base.text import counted
from likewise.base.values import Value
from likewise.project.rollout_config import RolloutPolicy
from likewise.rollouts.health import Tally
from likewise.rollouts.sequential import evidence, median_interval, rate_interval

Action = Literal["advance", "hold", "roll_back"]

# Error rates, as multiples of the limit.
_GOOD = 0.5
_BAD = 5
_OVER = (1, 2, 5, 20)
_FALSE_ROLLBACK = 0.01  # of a good release, over all of its steps
_FALSE_PROMOTION = 0.001  # of a bad one
_LEAST_TIMINGS = 20


class CanaryDecision(Value):
    action: Action
    reason: str  # with the numbers that it rests on
    healthy: bool = False  # the evidence allows an advance, though the hold may not be over


def decide(policy: RolloutPolicy, step: int, tally: Tally, earlier: Tally, held_s: float) -> CanaryDecision:
    """`tally` is of this step, and `earlier` the sum of the steps before it. Time can only delay an advance."""
    whole = earlier + tally
    alarm = _mismatched(tally) or _too_many_errors(policy, tally, whole) or _too_slow(policy, tally, whole)
    if alarm:
        return CanaryDecision(action="roll_back", reason=alarm)
    doubt = (
        tally.unreadable
        or _too_few(policy, tally)
        or _errors_in_doubt(policy, step, tally, whole)
        or _speed_in_doubt(policy, tally, whole)
    )
    if doubt:
        return CanaryDecision(action="hold", reason=doubt)
    healthy = f"{_seen(tally)} and no mismatch, within {_limit(policy, whole)}."
    if held_s < policy.hold_s:
        left = f"{math.ceil(policy.hold_s - held_s):,} s of the hold left."
        return CanaryDecision(action="hold", reason=f"{healthy} {left}", healthy=True)
    return CanaryDecision(action="advance", reason=healthy, healthy=True)


def _mismatched(tally: Tally) -> str | None:
    if not tally.mismatches:
        return None
    return f"The new code answered differently from the old on {counted(tally.mismatches, 'live request')}."


def _too_many_errors(policy: RolloutPolicy, tally: Tally, whole: Tally) -> str | None:
    """Tested on this step alone, so that clean steps cannot hide a fault that shows only under more load."""
    if not tally.errors:
        return None
    floor = _old_rates(policy, whole)[2]
    if tally.errors <= _rate(policy, floor, 1) * tally.samples + 1e-9:
        return None
    over = [_rate(policy, floor, times) for times in _OVER]
    found = evidence(tally.errors, tally.samples, over, _rate(policy, floor, _GOOD))
    if policy.max_error_rate and found < math.log(len(policy.steps) / _FALSE_ROLLBACK):
        return None
    return f"{_seen(tally)}: above {_limit(policy, whole)} by more than chance explains."


def _too_few(policy: RolloutPolicy, tally: Tally) -> str | None:
    if tally.samples >= policy.min_samples:
        return None
    return f"{tally.samples:,} of the {policy.min_samples:,} samples needed, with {counted(tally.errors, 'error')}."


def _errors_in_doubt(policy: RolloutPolicy, step: int, tally: Tally, whole: Tally) -> str | None:
    """Evidence adds up over the steps. Each asks for its share of what promotion needs."""
    if not whole.errors:
        return None  # with no error at all, the user's `min_samples` alone says how many samples are enough
    least, likeliest, _ = _old_rates(policy, whole)
    if tally.errors > _rate(policy, likeliest, 1) * tally.samples + 1e-9:
        return f"{_seen(tally)}: above {_limit(policy, whole)}, but chance could explain it."
    bad = _rate(policy, least, _BAD)
    found = evidence(whole.errors, whole.samples, [_rate(policy, least, _GOOD)], bad)
    if found < -math.log(_FALSE_PROMOTION) * (step + 1) / len(policy.steps):
        return f"{_seen(whole)} over all steps: too few to rule out an error rate of {_percent(bad)}."
    return None


def _too_slow(policy: RolloutPolicy, tally: Tally, whole: Tally) -> str | None:
    if not (policy.max_slowdown and tally.timings and whole.old_timings):
        return None
    (least, new, _), (_, old, greatest) = median_interval(tally.timings), median_interval(whole.old_timings)
    if least > policy.max_slowdown * greatest:
        return f"{_slowdown(policy, new, old)}."
    return None


def _speed_in_doubt(policy: RolloutPolicy, tally: Tally, whole: Tally) -> str | None:
    if not policy.max_slowdown:
        return None
    needed = min(_LEAST_TIMINGS, policy.min_samples)
    for side, timings in (("new", tally.timings), ("old", whole.old_timings)):
        count = sum(timings.values())
        if count < needed:
            return f"{count} of the {needed} durations of the {side} code that `max_slowdown` needs."
    new, old = median_interval(tally.timings)[1], median_interval(whole.old_timings)[1]
    if new > policy.max_slowdown * old:
        return f"{_slowdown(policy, new, old)}, but chance could explain it."
    return None


def _old_rates(policy: RolloutPolicy, whole: Tally) -> tuple[float, float, float]:
    """The old code's least, likeliest and greatest error rate, or zeros where it does not bear on the limit."""
    if not _old_fails_too(policy, whole):
        return 0, 0, 0
    least, greatest = rate_interval(whole.old_errors, whole.old_samples)
    return least, whole.old_errors / whole.old_samples, greatest


def _old_fails_too(policy: RolloutPolicy, whole: Tally) -> bool:
    return bool(policy.max_error_rate) and whole.old_errors > _GOOD * policy.max_error_rate * whole.old_samples


def _rate(policy: RolloutPolicy, floor: float, times: float) -> float:
    """About `floor` plus `times` the limit, compounded so that it stays below 1."""
    return floor - (1 - floor) * math.expm1(times * math.log1p(-policy.max_error_rate))


def _limit(policy: RolloutPolicy, whole: Tally) -> str:
    limit = f"the limit of {_percent(policy.max_error_rate)}"
    if _old_fails_too(policy, whole):
        return f"{limit} over the old code's {_percent(whole.old_errors / whole.old_samples)}"
    return limit


def _seen(tally: Tally) -> str:
    seen = f"{counted(tally.errors, 'error')} in {counted(tally.samples, 'sample')}"
    if tally.errors:
        seen += f" ({_percent(tally.errors / tally.samples)})"
    return seen


def _slowdown(policy: RolloutPolicy, new: float, old: float) -> str:
    return f"A median of {new:,.1f} ms against the old code's {old:,.1f} ms: over {policy.max_slowdown:g} times as slow"


def _percent(rate: float) -> str:
    return f"{rate * 100:.3g}%"
