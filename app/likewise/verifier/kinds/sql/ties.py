"""Which rows of the old query's answer may come in another order. `compare.ties` reads what is said here."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, TypedDict

Rows = list[list[Any]]
_MOST_CUT_OFF = 200


class OrderPlan(TypedDict, total=False):
    """With no `keys`, any order will do."""

    keys: list[int]  # the columns of ORDER BY. One that is not selected counts back from the end of `keyed`
    strict: bool  # it is ordered, by keys that cannot be seen
    keyed: str  # the query with the keys that it does not select
    unlimited: str  # the same without its LIMIT
    extremes: list[str]  # the query twice, with the ties inside it broken one way and the other


def order_of(names: Sequence[str], rows: Rows, plan: OrderPlan, run: Callable[[str], Rows | None]) -> dict[str, Any]:
    """`run` gives None for a query that fails. Then the rows must keep the order that they have."""
    order: dict[str, Any] = {"ties": []}
    extremes = [run(sql) for sql in plan.get("extremes", ())]
    if len({frozenset(Counter(map(repr, each)).items()) for each in extremes if each is not None}) > 1:
        order["arbitrary"] = True
    if not rows:
        return order
    keys, width = plan.get("keys", []), len(names)
    keyed = run(plan["keyed"]) if "keyed" in plan else rows
    if plan.get("strict") or keyed is None or len(keyed) != len(rows):
        return order
    everything = (run(plan["unlimited"]) if "unlimited" in plan else None) or keyed
    start = 0
    for key, equal in groupby(keyed, lambda row: [row[at] for at in keys]):
        pool = list(equal)
        end = start + len(pool)
        if start == 0 or end == len(rows):
            pool = [row for row in everything if [row[at] for at in keys] == key]
        others = _others([row[:width] for row in pool], rows[start:end])
        if others is None or len(others) > _MOST_CUT_OFF:
            order["arbitrary"] = True
        if others is not None and len(pool) > 1:
            order["ties"].append([start, end, [dict(zip(names, row, strict=True)) for row in others[:_MOST_CUT_OFF]]])
        start = end
    return order


def _others(pool: Rows, taken: Rows) -> Rows | None:
    """None unless the pool holds all that were taken."""
    if pool == taken:
        return []
    left, others = Counter(map(repr, taken)), []
    for row in pool:
        left[text := repr(row)] -= 1
        if left[text] < 0:
            others.append(row)
    return others if len(others) == len(pool) - len(taken) else None
