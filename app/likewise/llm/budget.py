"""Prices, what has been spent, and whether one more call fits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from likewise.base.errors import BadInput
from likewise.base.values import Value
from likewise.llm.chat import Usage

# What OpenAI and Anthropic charge for writing to the cache, against plain input.
_CACHE_WRITE_FACTOR = 1.25


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float
    cache_write: float | None = None

    def of(self, usage: Usage) -> float:
        cache_write = self.cache_write
        if cache_write is None:
            cache_write = self.input * _CACHE_WRITE_FACTOR
        fresh = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
        prompt = fresh * self.input + usage.cached_tokens * self.cached + usage.cache_write_tokens * cache_write
        return (prompt + usage.output_tokens * self.output) / 1e6

    def at_most(self, usage: Usage) -> float:
        """Before a call, nobody knows how much of its prompt will be written to the cache."""
        all_written = usage.model_copy(update={"cached_tokens": 0, "cache_write_tokens": usage.input_tokens})
        return max(self.of(usage), self.of(all_written))


class Spend(Value):
    calls: int = 0
    replayed_calls: int = 0
    tokens: int = 0  # input and output together
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    usd: float | None = None  # None: no call had a price
    unpriced_tokens: int = 0  # of calls with no price, which `usd` leaves out


@dataclass(frozen=True)
class Amount:
    tokens: int = 0
    usd: float = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.usd + other.usd)


@dataclass(frozen=True)
class Budget:
    """A task's or a run's limits, and what has gone against them. None is no limit."""

    of: str
    tokens: int | None
    usd: float | None
    spent: Amount

    def shortfall(self, needed: Amount) -> str | None:
        """Why `needed` does not fit, for the person who can raise the limit."""
        total = self.spent + needed
        if self.tokens is not None and total.tokens > self.tokens:
            limit, spent, more = f"{self.tokens:,} tokens", f"{self.spent.tokens:,}", f"{needed.tokens:,}"
        elif self.usd is not None and total.usd > self.usd:
            limit, spent, more = _dollars(self.usd), _dollars(self.spent.usd), _dollars(needed.usd)
        else:
            return None
        return (
            f"The {self.of}'s budget of {limit} is reached: {spent} spent, and the next model call "
            f"may take up to {more}. Raise the budget to go on, or cancel the task."
        )


def parse_prices(entries: Sequence[str]) -> dict[str, Price]:
    """Each entry is `model=input/output`, perhaps followed by `/cached` and then by `/cache write`."""
    prices = {}
    for entry in entries:
        model, _, figures = entry.rpartition("=")
        try:
            rates = [float(figure) for figure in figures.split("/")]
        except ValueError:
            rates = []
        if not model.strip() or len(rates) not in (2, 3, 4) or not all(0 <= rate < math.inf for rate in rates):
            raise BadInput(
                f"LIKEWISE_PRICES: {entry!r} is no price. Write `model=input/output/cached/cache write` in US "
                "dollars for a million tokens, such as `my-model=2/8/0.5`; the last two prices are optional."
            )
        if len(rates) == 2:
            rates.append(rates[0])  # cached input costs the same as other input
        prices[model.strip()] = Price(*rates)
    return prices


def _dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 1 else f"${usd:.4f}"
