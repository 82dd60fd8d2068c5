"""Whether a row meets a CHECK or a filter. The database has the last word; this only saves it from most bad rows."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from sqlglot import exp

Lookup = Callable[[exp.Expr], Any]  # the value of a column or a parameter. Raises KeyError

_OPERATORS: dict[type[exp.Expr], Callable[[Any, Any], Any]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Mod: operator.mod,
    exp.Like: lambda text, pattern: _is_like(text, pattern),
    exp.ILike: lambda text, pattern: _is_like(text.lower(), pattern.lower()),
    exp.RegexpLike: lambda text, pattern: bool(re.search(pattern, text)),
}
_FUNCTIONS: dict[type[exp.Expr], Callable[[Any], Any]] = {
    exp.Paren: lambda value: value,
    exp.Cast: lambda value: value,
    exp.Not: operator.not_,
    exp.Neg: operator.neg,
    exp.Abs: abs,
    exp.Length: len,
    exp.Lower: str.lower,
    exp.Upper: str.upper,
    exp.Trim: str.strip,
}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def may_hold(condition: exp.Expr, lookup: Lookup, *, null_holds: bool) -> bool:
    """True also where it cannot be worked out. A CHECK lets a null through, and a filter does not."""
    try:
        value = _value(condition, lookup)
    except (KeyError, TypeError, AttributeError, ArithmeticError, re.error):
        return True
    return null_holds if value is None else bool(value)


def _value(node: exp.Expr, lookup: Lookup) -> Any:
    sort = type(node)
    if sort in _FUNCTIONS:
        value = _value(node.this, lookup)
        return None if value is None else _FUNCTIONS[sort](value)
    if isinstance(node, exp.And | exp.Or):
        return _joined([_value(node.this, lookup), _value(node.expression, lookup)], isinstance(node, exp.Or))
    if isinstance(node, exp.In | exp.Between) or isinstance(node.expression, exp.Any | exp.All):
        return _among(node, lookup)
    if sort in _OPERATORS:
        found = _applied(sort, _value(node.this, lookup), _value(node.expression, lookup))
        return not found if node.args.get("negate") and found is not None else found
    if isinstance(node, exp.Is):
        return (_value(node.this, lookup) == _value(node.expression, lookup)) != bool(node.args.get("negate"))
    if isinstance(node, exp.Coalesce):
        values = (_value(each, lookup) for each in (node.this, *node.expressions))
        return next((value for value in values if value is not None), None)
    if isinstance(node, exp.Null | exp.Boolean | exp.Literal):
        return node.to_py()
    return lookup(node)


def _among(node: exp.Expr, lookup: Lookup) -> Any:
    subject = _value(node.this, lookup)
    if isinstance(node, exp.Between):
        low, high = _value(node.args["low"], lookup), _value(node.args["high"], lookup)
        return _joined([_applied(exp.GTE, subject, low), _applied(exp.LTE, subject, high)], False)
    listed = node if isinstance(node, exp.In) else node.find(exp.Array)
    if listed is None or not listed.expressions:
        raise KeyError
    sort = exp.EQ if isinstance(node, exp.In) else type(node)
    found = [_applied(sort, subject, _value(each, lookup)) for each in listed.expressions]
    return _joined(found, not isinstance(node.expression, exp.All))


def _joined(values: list[Any], decisive: bool) -> bool | None:
    """OR if true is `decisive`, and else AND."""
    if any(value is not None and bool(value) == decisive for value in values):
        return decisive
    return None if None in values else not decisive


def _applied(sort: type[exp.Expr], left: Any, right: Any) -> Any:
    if left is None or right is None:
        return None
    if isinstance(left, str) != isinstance(right, str):
        left, right = Decimal(left), Decimal(right)
    elif isinstance(left, str) and _DAY.match(left) and _DAY.match(right):
        left, right = ((moment.replace("T", " ") + " 00:00:00")[:19] for moment in (left, right))
    return _OPERATORS[sort](left, right)


def _is_like(text: str, pattern: str) -> bool:
    return bool(re.fullmatch(re.escape(pattern).replace("%", ".*").replace("_", "."), text, re.DOTALL))
