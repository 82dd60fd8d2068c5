"""A rough range for what a run will cost, from the sizes of its sources alone."""

import math
from collections.abc import Sequence

from likewise.base.values import Value
from likewise.llm.budget import Price
from likewise.llm.chat import Usage
from likewise.project.config import Config

_BYTES_A_TOKEN = 3.5
_INSTRUCTION_TOKENS = 2500
_REPLY_TOKENS = 200  # the least that a step writes
_BUSY_STEPS = 10  # steps in a loop that goes badly, beside those that only read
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
    fixed = _INSTRUCTION_TOKENS + notes_bytes / _BYTES_A_TOKEN
    lows = [_task(config, size / _BYTES_A_TOKEN, fixed, window, badly=False) for size in source_bytes]
    highs = [_task(config, size / _BYTES_A_TOKEN, fixed, window, badly=True) for size in source_bytes]
    low = _total(lows)
    high = _capped(_total([_capped(usage, limits.tokens) for usage in highs]), limits.run_tokens)
    high = max(low, high, key=_size)
    return Estimate(
        tasks=len(source_bytes),
        low_tokens=_size(low),
        high_tokens=_size(high),
        low_usd=price.of(low) if price else None,
        high_usd=max(price.of(low), min(price.of(high), limits.run_usd or math.inf)) if price else None,
    )


def _task(config: Config, source: float, fixed: float, window: int, *, badly: bool) -> Usage:
    specs = config.limits.replans + 1 if badly else 1
    attempts = specs * (config.limits.retries + 1) if badly else 1
    pages = 0 if source < window / 3 else math.ceil(source / (window * _PAGE_SHARE))
    steps = pages + (min(_BUSY_STEPS, config.limits.steps) if badly else 1)
    # How often each role runs, and how much it writes for each token of source: spec, proposer, judge, coder.
    loops: list[tuple[int, float]] = [(specs, 0.7), (specs, 0), (specs, 0)] if config.spec == "model" else []
    if config.coder.command is None:
        loops.append((attempts, 1))
    prompt = min(fixed + source * (2 if badly else 1.3), window * 0.7)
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
