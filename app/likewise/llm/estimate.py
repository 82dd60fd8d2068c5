"""A rough range for what a run will cost, from the sizes of its sources alone."""

import math
from collections.abc import Sequence

from likewise.base.values import Value
from likewise.llm.budget import Price
from likewise.llm.chat import Usage
from likewise.project.config import Config

_BYTES_PER_TOKEN = 3.5
_INSTRUCTION_TOKENS = 2500
_REPLY_TOKENS = 200  # the least that a step writes
_BUSY_STEPS = 10  # steps of a loop in the worst case, apart from those that only read
_PAGE_SHARE = 0.2  # of the window, read in one step


class Estimate(Value):
    """Low: every loop ends at once and every first attempt passes. High: every retry and replan is used."""

    tasks: int
    low_tokens: int
    high_tokens: int
    low_usd: float | None = None
    high_usd: float | None = None


def estimate_run(
    config: Config, source_bytes: Sequence[int], *, notes_bytes: int = 0, window: int, price: Price | None = None
) -> Estimate:
    """`source_bytes` has, for each task, the size of its `source` and `read` files. Budgets cap the high end."""
    limits = config.limits
    fixed = _INSTRUCTION_TOKENS + notes_bytes / _BYTES_PER_TOKEN
    lows = [_task(config, size / _BYTES_PER_TOKEN, fixed, window, worst_case=False) for size in source_bytes]
    highs = [_task(config, size / _BYTES_PER_TOKEN, fixed, window, worst_case=True) for size in source_bytes]
    low = _total(lows)
    high = _capped(_total([_capped(usage, limits.tokens) for usage in highs]), limits.run_tokens)
    high = max(low, high, key=_size)
    low_usd = high_usd = None
    if price:
        low_usd = price.of(low)
        high_usd = max(low_usd, min(price.of(high), limits.run_usd or math.inf))
    return Estimate(
        tasks=len(source_bytes),
        low_tokens=_size(low),
        high_tokens=_size(high),
        low_usd=low_usd,
        high_usd=high_usd,
    )


def _task(config: Config, source: float, fixed: float, window: int, *, worst_case: bool) -> Usage:
    specs, attempts, steps, source_copies = 1, 1, 1, 1.3
    if worst_case:
        specs = config.limits.replans + 1
        attempts = specs * (config.limits.retries + 1)
        steps = min(_BUSY_STEPS, config.limits.steps)
        source_copies = 2
    if source >= window / 3:  # too large for the first prompt, so it is read a page at a time
        steps += math.ceil(source / (window * _PAGE_SHARE))
    # How often each role runs, and how much it writes for each token of source: spec, proposer, judge, coder.
    loops: list[tuple[int, float]] = []
    if config.spec == "model":
        loops += [(specs, 0.7), (specs, 0), (specs, 0)]
    if config.coder.command is None:
        loops.append((attempts, 1))
    prompt = min(fixed + source * source_copies, window * 0.7)
    return Usage(
        input_tokens=round(sum(count * steps * prompt for count, _ in loops)),
        output_tokens=round(sum(count * (steps * _REPLY_TOKENS + share * source) for count, share in loops)),
    )


def _size(usage: Usage) -> int:
    return usage.input_tokens + usage.output_tokens


def _total(usages: Sequence[Usage]) -> Usage:
    return Usage(
        input_tokens=sum(usage.input_tokens for usage in usages),
        output_tokens=sum(usage.output_tokens for usage in usages),
    )


def _capped(usage: Usage, limit: int | None) -> Usage:
    if limit is None or _size(usage) <= limit:
        return usage
    output = usage.output_tokens * limit // _size(usage)
    return Usage(input_tokens=limit - output, output_tokens=output)
