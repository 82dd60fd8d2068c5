"""Rows whose order the old code leaves open, as a query does among rows that are equal under its ORDER BY.

The old answer says which, beside its output: `"order": {"at": KEY, "ties": [[START, END, OTHERS], ...]}`. The rows are
the output, or its member `at`. Those from START up to END may come in any order, and where a LIMIT cut through them,
any of OTHERS may stand in for one. What the new answer says of its own order is never read.
"""

from decimal import Decimal
from typing import Any

from likewise.base.json_text import Json
from likewise.compare.differences import in_order_of
from likewise.compare.rules import Scope


def is_order(order: Json) -> bool:
    if not isinstance(order, dict) or not isinstance(order.get("at", ""), str):
        return False
    ties = order.get("ties")
    shape = [Decimal, Decimal, list]
    return isinstance(ties, list) and all(isinstance(tie, list) and list(map(type, tie)) == shape for tie in ties)


def untied(old: Json, new: Json, order: Any, scope: Scope) -> Json:
    """`new` with its tied rows as `old` has them, so that only real differences are left."""
    key = order.get("at")
    if key is None:
        return _untied_rows(old, new, order["ties"], scope.child(None))
    if isinstance(old, dict) and isinstance(new, dict) and key in old and key in new:
        return new | {key: _untied_rows(old[key], new[key], order["ties"], scope.child(key).child(None))}
    return new


def _untied_rows(old: Json, new: Json, ties: list[Any], scope: Scope) -> Json:
    if not isinstance(old, list) or not isinstance(new, list):
        return new
    rows: list[Any] = list(new)
    for first, last, others in ties:
        start, end = int(first), int(last)
        if start > len(rows):
            break
        span = slice(start, end if end < len(old) else None)
        rows[span] = in_order_of(old[start:end], rows[span], others, scope)
    return rows
