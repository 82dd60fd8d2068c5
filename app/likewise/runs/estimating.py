"""What a run would cost, and what to bear in mind about that figure. No model is called, and nothing is stored."""

from dataclasses import dataclass

from likewise.base.globs import matching
from likewise.base.settings import Settings
from likewise.llm.budget import parse_prices
from likewise.llm.estimate import Estimate, estimate_run
from likewise.runs.starting import Prepared


@dataclass(frozen=True)
class Quote:
    estimate: Estimate
    tokens: str
    dollars: str | None
    notes: list[str]


def quote(settings: Settings, prepared: Prepared) -> Quote:
    config = prepared.project.config
    estimate = _estimate(settings, prepared)
    notes = []
    if config.needs_model:
        notes.append("The low end has every first attempt pass. The high end uses every retry and replan.")
    dollars = None
    if estimate.low_usd is not None and estimate.high_usd is not None:
        dollars = f"${estimate.low_usd:,.2f} to ${estimate.high_usd:,.2f}"
    elif config.needs_model:
        notes.append("Set LIKEWISE_PRICES to see it in dollars.")
    if config.coder.command:
        notes.append("What `coder.command` spends is not counted.")
    if config.plan.by_model:
        notes.append("A model will divide the work into tasks, and more tasks cost more.")
    tokens = f"{_rounded(estimate.low_tokens)} to {_rounded(estimate.high_tokens)} tokens"
    return Quote(estimate, tokens, dollars, notes)


def _estimate(settings: Settings, prepared: Prepared) -> Estimate:
    config, files = prepared.project.config, prepared.tree.files()
    read = {patterns: matching(patterns, files) for patterns in {tuple(plan.read) for plan in prepared.plans}}
    sources = [{*plan.source, *read[tuple(plan.read)]} for plan in prepared.plans]
    notes = matching(config.notes, files)
    sizes = prepared.tree.sizes(set(notes).union(*sources))
    return estimate_run(
        config,
        [sum(sizes[path] for path in paths) for paths in sources],
        notes_bytes=sum(sizes[path] for path in notes),
        window=settings.context_tokens,
        price=parse_prices(settings.prices).get(settings.coder_model or settings.model or ""),
    )


def _rounded(tokens: int) -> str:
    """To two significant digits."""
    return f"{round(tokens, 2 - len(str(tokens))):,}"
