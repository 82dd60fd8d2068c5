"""The budget form: each limit in force, what has gone against it, and the new one that was typed."""

import re
from dataclasses import dataclass

from likewise.base.errors import BadInput
from likewise.coder import budgets
from likewise.infra.app_context import AppContext
from likewise.operations.report import dollars
from likewise.reviews import decisions, review_context, reviews

_LABELS = {"tokens": "Task tokens", "usd": "Task dollars", "run_tokens": "Run tokens", "run_usd": "Run dollars"}
# A comma counts only between thousands: "1,5" may mean one and a half, and must not become fifteen.
_WHOLE = r"(?:[0-9]{1,15}|[0-9]{1,3}(?:[, _][0-9]{3}){1,4})"
_TOKENS = re.compile(_WHOLE)
_DOLLARS = re.compile(rf"\$? ?(?:{_WHOLE}(?:\.[0-9]+)?|\.[0-9]+)")


@dataclass(frozen=True)
class Limit:
    name: str
    label: str
    now: str
    spent: str


@dataclass(frozen=True)
class BudgetForm:
    limits: list[Limit]
    was_raised: bool  # the run's, on another review


def budget_form(ctx: AppContext, review_id: str) -> BudgetForm:
    """A limit that is not set cannot be reached, so it is left out."""
    with ctx.db.read() as tx:
        review = reviews.get(tx, review_id)
        in_force = review_context.limits_in_force(tx, review)
        own, whole = budgets.spent(tx, review.run_id, review.thread_id)
        was_raised = decisions.raised_run_budget_since(tx, review.run_id, review.created_at)
    spent = {"tokens": own.tokens, "usd": own.usd, "run_tokens": whole.tokens, "run_usd": whole.usd}
    limits = [
        Limit(name, _LABELS[name], _amount(name, limit), _amount(name, spent[name]))
        for name, limit in in_force
        if limit is not None
    ]
    return BudgetForm(limits, was_raised)


def read_limit(name: str, text: str) -> float:
    if name not in _LABELS:
        raise ValueError(name)
    digits = re.sub(r"[$, _]", "", text)
    if name.endswith("tokens") and _TOKENS.fullmatch(text):
        return int(digits)
    if name.endswith("usd") and _DOLLARS.fullmatch(text):
        return float(digits)
    example = "a whole number, such as 3,000,000" if name.endswith("tokens") else "an amount, such as 12.50"
    raise BadInput(f"“{_LABELS[name]}” takes {example}.")


def _amount(name: str, amount: float) -> str:
    if name.endswith("usd"):
        return dollars(amount)
    return f"{amount:,}"
