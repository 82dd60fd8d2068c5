"""Tests on counts that stay valid however often they are looked at.

Each figure is the log of a likelihood ratio against a hypothesis. While that hypothesis holds, the ratio ever
reaches 1/a with a chance of at most a (Ville's inequality), so looking again costs nothing.
"""

import math
from collections.abc import Mapping, Sequence

_DOUBT = 0.01  # the chance that an interval ever leaves out the truth
_BUCKETS_PER_DOUBLING = 16
_LEAST_MS, _MOST_MS = 1e-3, 1e9

Timings = Mapping[int, int]  # how many durations fell in each bucket


def evidence(hits: int, trials: int, rates: Sequence[float], against: float) -> float:
    """How much better an even mix of `rates` explains the counts than the rate `against`."""
    logs = [_log_likelihood(hits, trials, rate) for rate in rates]
    top = max(logs)
    mixed = top + math.log(sum(math.exp(each - top) for each in logs) / len(logs))
    return mixed - _log_likelihood(hits, trials, against)


def rate_interval(hits: int, trials: int) -> tuple[float, float]:
    """The rates that the counts have not ruled out."""
    if not trials:
        return 0.0, 1.0

    def edge(outside: float) -> float:
        inside = hits / trials
        for _ in range(30):
            middle = (inside + outside) / 2
            if _ruled_out(hits, trials, middle):
                outside = middle
            else:
                inside = middle
        return outside

    return edge(0.0), edge(1.0)


def bucket_of(duration_ms: float) -> int:
    return round(math.log2(min(max(duration_ms, _LEAST_MS), _MOST_MS)) * _BUCKETS_PER_DOUBLING)


def median_interval(timings: Timings) -> tuple[float, float, float]:
    """The least, likeliest and greatest median in milliseconds. `timings` must not be empty."""
    total = sum(timings.values())
    least, likeliest, greatest = 0.0, math.inf, math.inf
    below = 0
    for bucket in sorted(timings):
        below += timings[bucket]
        duration = 2 ** (bucket / _BUCKETS_PER_DOUBLING)
        uneven = _ruled_out(below, total, 0.5)
        if below * 2 >= total:
            likeliest = min(likeliest, duration)
        if uneven and below * 2 < total:
            continue
        if not least and _ruled_out(below - timings[bucket], total, 0.5) and (below - timings[bucket]) * 2 < total:
            least = duration
        if uneven:
            greatest = duration
            break
    return least, likeliest, greatest


def _ruled_out(hits: int, trials: int, rate: float) -> bool:
    any_rate = math.lgamma(hits + 1) + math.lgamma(trials - hits + 1) - math.lgamma(trials + 2)
    return any_rate - _log_likelihood(hits, trials, rate) >= -math.log(_DOUBT)


def _log_likelihood(hits: int, trials: int, rate: float) -> float:
    rate = min(max(rate, 1e-300), 1 - 1e-15)
    return hits * math.log(rate) + (trials - hits) * math.log1p(-rate)
