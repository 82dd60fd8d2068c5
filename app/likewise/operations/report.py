"""A run's figures, and how they read as sentences and as rows."""

import statistics
from collections import Counter
from collections.abc import Iterator
from math import inf

from likewise.base.text import counted
from likewise.base.values import Tier, Value
from likewise.llm.budget import Spend


class Attempts(Value):
    """Attempts until one passed with no objection from the judge. Reused tasks took none, and are left out."""

    passed: int = 0
    not_passed: int = 0  # tasks with attempts, none of which has passed
    median: float | None = None
    mean: float | None = None
    tasks_by_attempts: dict[int, int] = {}


class TierFigures(Value):
    tasks: int = 0
    share: float | None = None  # of the tasks that have a tier
    rejections: int = 0  # by the tier of the review
    rollbacks: int = 0  # by the tier that the release had, not the one that the rollback raised it to


class Waits(Value):
    """From the opening of a review to the decision that closed it."""

    decided: int = 0
    open: int = 0
    median_s: float | None = None
    p95_s: float | None = None


class Unaided(Value):
    """Done tasks that people at most approved."""

    tasks: int = 0
    of: int = 0
    share: float | None = None


class Figures(Value):
    run: str
    replayed: bool
    tasks: dict[str, int]  # by status
    reused: int
    attempts: Attempts
    attempts_without_pass: dict[int, int] = {}  # tasks that have not passed, by the attempts that they have had
    tiers: dict[Tier, TierFigures]
    approval_wait: Waits
    spend: Spend
    spend_by_stage: dict[str, Spend]
    no_human_change: Unaided
    claims: int
    claims_by_status: dict[str, int]  # a claim earns several


def share(part: int, whole: int) -> float | None:
    if whole:
        return part / whole
    return None


def percent(value: float | None) -> str:
    """Never rounds up to all, or down to none."""
    if value is None:
        return "-"
    if value in (0, 1):
        return f"{value:.0%}"
    return f"{min(max(value, 0.01), 0.99):.0%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size, below in (("s", 1, 120), ("min", 60, 7200), ("h", 3600, 172_800)):
        if seconds < below:
            return f"{max(seconds, 0) / size:.0f} {unit}"
    return f"{seconds / 86_400:.0f} days"


def dollars(usd: float | None) -> str:
    if usd is None:
        return "no price"
    if usd >= 1:
        return f"${usd:,.2f}"
    return f"${usd:.4f}"


def cost(spend: Spend) -> str:
    if spend.usd is not None and spend.unpriced_tokens:
        return f"{dollars(spend.usd)}, plus {counted(spend.unpriced_tokens, 'token')} with no price"
    return dollars(spend.usd)


def median_attempts(figures: Figures) -> str | None:
    """Over all tasks that were tried. One that has not passed takes at least as many as it has had."""
    passed = list(Counter(figures.attempts.tasks_by_attempts).elements())
    unpassed = list(Counter(figures.attempts_without_pass).elements())
    if not (passed or unpassed):
        return None
    least = statistics.median(passed + unpassed)
    if least == statistics.median([*passed, *(inf for _ in unpassed)]):
        return f"{least:g}"
    return f"at least {least:g}"


def attempt_rows(figures: Figures) -> list[tuple[str, int, bool]]:
    """The spread of attempts: a label, its number of tasks, and whether they passed."""
    passed, unpassed = sorted(figures.attempts.tasks_by_attempts.items()), sorted(figures.attempts_without_pass.items())
    rows = [(counted(attempts, "attempt"), tasks, True) for attempts, tasks in passed]
    return rows + [(f"no pass after {attempts}", tasks, False) for attempts, tasks in unpassed]


def summarise(figures: Figures) -> list[str]:
    """One sentence for each figure that has something to say."""
    attempts, waits, unaided = figures.attempts, figures.approval_wait, figures.no_human_change
    tiers, spend = figures.tiers.values(), figures.spend
    reused = f" ({figures.reused} reused)" if figures.reused else ""
    lines = [f"Tasks: {_counted(figures.tasks) or 'none yet'}{reused}."]
    if median := median_attempts(figures):
        tried = counted(attempts.passed + attempts.not_passed, "task")
        lines.append(f"Attempts until a pass: median {median}, over {tried}.")
    if attempts.not_passed:
        lines.append(f"Tried with no pass: {attempts.not_passed}.")
    if risk := _counted({tier: each.tasks for tier, each in figures.tiers.items()}):
        lines.append(f"Risk: {risk}.")
    lines.append(f"Rejections: {sum(t.rejections for t in tiers)}. Rollbacks: {sum(t.rollbacks for t in tiers)}.")
    if waits.decided:
        lines.append(f"Wait for a decision: median {duration(waits.median_s)}, p95 {duration(waits.p95_s)}.")
    if unaided.of:
        lines.append(f"Finished with no human change: {unaided.tasks} of {unaided.of} ({percent(unaided.share)}).")
    if figures.claims:
        lines.append(f"Claims: {figures.claims}, of which {_counted(figures.claims_by_status)}.")
    if spend.calls:
        lines.append(f"Model calls: {spend.calls:,}, with {spend.tokens:,} tokens ({cost(spend)}).")
    if figures.replayed:
        lines.append("Model replies were replayed, so these figures say nothing of a live model.")
    return lines


def flatten(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    """Each figure of a report in JSON form, under its dotted path."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from flatten(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items() if count)
