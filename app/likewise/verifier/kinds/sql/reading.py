"""What the old query says about its answer: its shape, its columns' names, and how far its order is fixed."""

import re
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from likewise.verifier.kinds.database.definitions import Definition, bare, definitions_in, reached, words_in
from likewise.verifier.kinds.database.parsing import parse, queries_in, written
from likewise.verifier.kinds.database.rows.column_types import typed
from likewise.verifier.kinds.database.statements import split
from likewise.verifier.kinds.sql.script import placeholders, read_script
from likewise.verifier.kinds.sql.ties import OrderPlan

_BY_POSITION = (exp.RowNumber, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue, exp.Ntile)
_LISTING = (exp.GroupConcat, exp.ArrayAgg)


class Reading(NamedTuple):
    single: bool  # it calls a routine that gives one value, or one row
    unnamed: list[int]  # the columns that the engine names
    placeholders: list[str | int]
    order: OrderPlan


@lru_cache(maxsize=32)
def read_query(target: str, text: str, task: str, engine: str, schema: tuple[tuple[str, str], ...]) -> Reading:
    """`schema` has the path and the text of each file. Raises CannotRun if there is nothing to run."""
    script = read_script(target, text, task, in_schema=target.partition(":")[0] in dict(schema))
    statements = [statement for _, each in schema for statement in split(each)]
    defined = {each.key: each for each in definitions_in([*statements, *script.definitions]) if each.sort != "trigger"}
    keys = placeholders(";".join(each.text for each in script.body))
    if script.routine:
        return _of_definition(defined.get(bare(script.routine)), engine, defined)._replace(placeholders=keys)
    last = next((each.text for each in reversed(script.body) if each.text.lower() not in ("commit", "end")), "")
    tree = parse(last, engine)
    if last.lower().startswith("call"):
        return Reading(True, [], keys, {})
    if tree is None:
        return Reading(False, [], keys, {"strict": "order" in words_in(last)})
    if not isinstance(tree, exp.Query):
        return Reading(False, [], keys, {})
    if inner := _passed_on(tree, defined):
        reading = _of_definition(inner, engine, defined)
        return reading._replace(placeholders=keys, unnamed=reading.unnamed if tree.is_star else _unnamed(tree))
    return Reading(False, _unnamed(tree), keys, _plan(tree, engine, defined))


def _passed_on(tree: exp.Query, defined: dict[str, Definition]) -> Definition | None:
    """The routine or view whose answer a query hands on as it is: `SELECT f(1)` or `SELECT * FROM f(1)`."""
    clauses = {name for name, value in tree.args.items() if value} - {"expressions", "from_"}
    if not isinstance(tree, exp.Select) or clauses or len(tree.selects) != 1:
        return None
    source = tree.selects[0]
    if tree.args.get("from_"):
        if not source.is_star:
            return None
        source = tree.args["from_"].this.this
    while isinstance(source, exp.Dot | exp.Alias):
        source = source.expression or source.this
    if not isinstance(source, exp.Func | exp.Identifier):
        return None
    return defined.get(source.sql().partition("(")[0].strip('"').lower())


def _of_definition(definition: Definition | None, engine: str, defined: dict[str, Definition]) -> Reading:
    if definition is None:
        return Reading(False, [], [], {"strict": True})
    if not definition.gives_rows:
        return Reading(True, [], [], {})
    queries = list(queries_in(definition))
    tree = parse(queries[-1], engine) if queries else None
    if definition.sort == "view" and isinstance(tree, exp.Query):
        has_names = definition.text.lstrip().startswith("(")
        return Reading(False, [] if has_names else _unnamed(tree), [], _plan(tree, engine, defined))
    # The one column of `RETURNS SETOF integer` is called as the function is.
    element = re.search(r"(?is)\breturns\s+setof\s+(.*)", definition.text)
    is_plain = element and typed("", element[1], engine).sort != "other" and "out" not in words_in(definition.text)
    unnamed = [0] if is_plain else []
    # Rows that procedural code hands out one by one are in the order that it chose.
    is_ordered = bool({"order", "next"} & words_in(definition.text))
    if len(queries) > 1 or not isinstance(tree, exp.Query) or "next" in words_in(definition.text):
        return Reading(False, unnamed, [], {"strict": is_ordered})
    plan = _plan(tree, engine, defined)
    return Reading(False, unnamed, [], {"keys": plan.get("keys", []), "strict": "keyed" in plan or "strict" in plan})


def _unnamed(tree: exp.Query) -> list[int]:
    found = []
    for at, column in enumerate(tree.selects):
        if column.is_star:
            break
        if not isinstance(column.unnest(), exp.Alias | exp.Column):
            found.append(at)
    return found


def _plan(tree: exp.Query, engine: str, defined: dict[str, Definition]) -> OrderPlan:
    while isinstance(tree, exp.Subquery) and not tree.args.get("order"):
        tree = tree.this
    plan: OrderPlan = {}
    keyed = tree.copy()
    order = tree.args.get("order")
    terms = [each.this for each in order.expressions] if order else []
    positions = [_position(term, tree) for term in terms]
    hidden = [term for term, at in zip(terms, positions, strict=True) if at is None]
    if hidden and (not isinstance(keyed, exp.Select) or isinstance(hidden[0], exp.Var)):
        return {"strict": True}
    if hidden:
        keyed.set("expressions", [*keyed.selects, *(_without_aliases(term, tree) for term in hidden)])
        plan["keyed"] = written(keyed, engine)
    from_the_end = iter(range(-len(hidden), 0))
    plan["keys"] = [next(from_the_end) if at is None else at for at in positions]
    if keyed.args.get("limit") or keyed.args.get("offset"):
        keyed.set("limit", None)
        keyed.set("offset", None)
        plan["unlimited"] = written(keyed, engine)
    whole = _with_views(keyed, engine, defined)
    extremes = [written(_ties_broken(whole.copy(), backwards), engine) for backwards in (False, True)]
    if extremes[0] != extremes[1]:
        plan["extremes"] = extremes
    return plan


def _position(term: exp.Expr, tree: exp.Query) -> int | None:
    if term.is_int:
        return int(term.name) - 1
    if any(column.is_star for column in tree.selects):
        return None
    for at, column in enumerate(tree.selects):
        if isinstance(term, exp.Column) and not term.table and term.name.lower() == column.alias_or_name.lower():
            return at
    return next((at for at, column in enumerate(tree.selects) if column.unalias() == term), None)


def _without_aliases(term: exp.Expr, tree: exp.Query) -> exp.Expr:
    aliased = {column.alias.lower(): column.this for column in tree.selects if isinstance(column, exp.Alias)}

    def spelled_out(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Column) and not node.table and node.name.lower() in aliased:
            return exp.paren(aliased[node.name.lower()])
        return node

    return exp.alias_(term.transform(spelled_out), "likewise_key")


def _with_views(tree: exp.Query, engine: str, defined: dict[str, Definition]) -> exp.Query:
    """With each view that it reads as a common table expression, so that the ties in there are broken too."""
    views = [each for each in defined.values() if each.sort == "view" and not each.text.lstrip().startswith("(")]
    used = reached([table.name for table in tree.find_all(exp.Table)], views)
    parsed = [(view, parse(sql, engine)) for view in views if view in used for sql in queries_in(view)]
    whole = exp.select("*").from_(tree.subquery("whole"))
    for view, query in parsed:
        if isinstance(query, exp.Query):
            whole = whole.with_(exp.to_identifier(view.key, quoted=True), as_=query)
    return whole


def _ties_broken(tree: exp.Query, backwards: bool) -> exp.Query:
    """Where the query picks one of several equal rows, or lists them, it now takes them from one end."""

    def extend(holder: exp.Expr, terms: list[exp.Expr]) -> None:
        order = holder.args.get("order") or exp.Order(expressions=[])
        more = [exp.Ordered(this=term.copy(), desc=backwards, nulls_first=backwards) for term in terms]
        if more:
            holder.set("order", exp.Order(expressions=[*order.expressions, *more]))

    for node in list(tree.walk()):
        distinct = node.args.get("distinct")
        if isinstance(node, exp.Select) and (node.args.get("limit") or (distinct and distinct.args.get("on"))):
            extend(node, _values_of(node))
        elif isinstance(node, exp.Window) and node.parent_select and _depends_on_position(node):
            extend(node, _values_of(node.parent_select))
        elif isinstance(node, _LISTING) and not isinstance(node.parent, exp.Window):
            _list_from_one_end(node, backwards)
    return tree


def _depends_on_position(window: exp.Window) -> bool:
    frame = window.args.get("spec")
    return bool(window.this.find(*_BY_POSITION)) or bool(frame and frame.text("kind").lower() == "rows")


def _values_of(select: exp.Select) -> list[exp.Expr]:
    """What tells its rows apart. Under `*`, those are the columns that the query around it goes on to read."""
    if group := select.args.get("group"):
        return [each for each in group.expressions if not each.is_int] or _plain_columns(select)
    if not any(column.is_star for column in select.selects):
        return _plain_columns(select)
    own = {column.alias.lower() for column in select.selects}
    outer = select.parent_select.selects if select.parent_select else []
    names = [found.name for each in outer for found in each.find_all(exp.Column) if not found.is_star]
    return [exp.column(name) for name in dict.fromkeys(names) if name.lower() not in own]


def _plain_columns(select: exp.Select) -> list[exp.Expr]:
    found = [column for each in select.selects for column in each.find_all(exp.Column)]
    return [each for each in dict.fromkeys(found) if each.parent_select is select and not _is_aggregated(each)]


def _is_aggregated(column: exp.Expr) -> bool:
    around = column.find_ancestor(exp.AggFunc, exp.Select)
    return isinstance(around, exp.AggFunc) and not isinstance(around.parent, exp.Window)


def _list_from_one_end(listing: exp.Expr, backwards: bool) -> None:
    inner = listing.this
    ordered = isinstance(inner, exp.Order)
    value = inner.this if ordered else inner
    if isinstance(value, exp.Distinct):
        value = value.expressions[0]
    if ordered:
        inner.append("expressions", exp.Ordered(this=value.copy(), desc=backwards, nulls_first=backwards))
    elif not _reads_ordered_rows(listing):
        end = exp.Max if backwards else exp.Min
        listing.replace(end(this=exp.cast(value.copy(), "text")))


def _reads_ordered_rows(listing: exp.Expr) -> bool:
    """SQLite's way to order a list is to order the subquery that it reads."""
    source = listing.parent_select and listing.parent_select.args.get("from_")
    return bool(source and source.find(exp.Order))
