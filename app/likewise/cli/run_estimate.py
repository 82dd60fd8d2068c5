"""`likewise run --estimate`."""

from likewise.base.globs import matching
from likewise.base.settings import Settings
from likewise.base.text import counted
from likewise.cli import output
from likewise.infra.git.command import git, names
from likewise.infra.git.tree import Tree
from likewise.llm.budget import parse_prices
from likewise.llm.estimate import estimate_run
from likewise.runs.starting import Prepared


def print_estimate(settings: Settings, prepared: Prepared, as_json: bool) -> None:
    config, sizes = prepared.project.config, _sizes(prepared.tree)
    read = {patterns: matching(patterns, sizes) for patterns in {tuple(plan.read) for plan in prepared.plans}}
    found = estimate_run(
        config,
        [sum(sizes[path] for path in {*plan.source, *read[tuple(plan.read)]}) for plan in prepared.plans],
        notes_bytes=sum(sizes[path] for path in matching(config.notes, sizes)),
        window=settings.context_tokens,
        price=parse_prices(settings.prices).get(settings.coder_model or settings.model or ""),
    )
    if as_json:
        output.print_json(found.model_dump())
        return
    priced = found.low_usd is not None and found.high_usd is not None
    cost = f", or ${found.low_usd:,.2f} to ${found.high_usd:,.2f}" if priced else ""
    tasks = counted(found.tasks, "task")
    output.say(f"{tasks}: roughly {_rounded(found.low_tokens)} to {_rounded(found.high_tokens)} tokens{cost}.")
    notes = ["The low end has every first attempt pass. The high end uses every retry and replan."]
    notes += [] if priced else ["Set LIKEWISE_PRICES to see it in dollars."]
    notes += ["What `coder.command` spends is not counted."] if config.coder.command else []
    output.say((" ".join([*notes, "Nothing was started."]), "dim"))


def _sizes(tree: Tree) -> dict[str, int]:
    entries = (line.split("\t", 1) for line in names(git("ls-tree", "-r", "-l", "-z", tree.id, cwd=tree.store).stdout))
    return {path: int(summary.split()[3]) for summary, path in entries if summary.split()[1] == "blob"}


def _rounded(tokens: int) -> str:
    return f"{round(tokens, 2 - len(str(tokens))):,}"
