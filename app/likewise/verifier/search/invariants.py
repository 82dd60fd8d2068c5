"""Restore the order and uniqueness that all real inputs have, after a change has broken them."""

from typing import Any

from likewise.verifier.search.shape import Field, Ordering, Step, is_ordered, members_of


def has_invariants(shape: Field) -> bool:
    return any(each.orderings or each.unique or each.ranges or each.parallel for each in shape.below())


def repaired(shape: Field, value: Any) -> Any:
    if not isinstance(value, dict | list):
        return value
    shape, value = shape.variant_for(value), value.copy()
    for one, other in unequal_lists(shape, value):
        length = min(len(value[one]), len(value[other]))
        value[one], value[other] = value[one][:length], value[other][:length]
    for step, inner in list(members_of(value)):
        below = shape.members.get(step, shape.item)
        if below is not None and isinstance(inner, dict | list):
            value[step] = repaired(below, inner)
    for first, last in swapped_ranges(shape, value):
        value[first], value[last] = value[last], value[first]
    for column in repeating_columns(shape, value):
        value = _without_repeats(shape, value, column)
    for ordering in broken_orderings(shape, value):
        value = _in_order(shape, value, ordering)
    return value


def unequal_lists(shape: Field, value: Any) -> list[tuple[Step, Step]]:
    if not shape.parallel:
        return []
    lengths = {step: len(inner) for step, inner in members_of(value) if isinstance(inner, list)}
    return [(a, b) for a, b in shape.parallel if a in lengths and b in lengths and lengths[a] != lengths[b]]


def swapped_ranges(shape: Field, value: Any) -> list[tuple[Step, Step]]:
    if not shape.ranges:
        return []
    ranks = {step: shape.members[step].rank(inner) for step, inner in members_of(value) if step in shape.members}
    known = [(a, b) for a, b in shape.ranges if ranks.get(a) is not None and ranks.get(b) is not None]
    return [(a, b) for a, b in known if ranks[a] > ranks[b]]


def repeating_columns(shape: Field, value: Any) -> list[Step | None]:
    return [column for column in shape.unique if _has_repeats(_ranks(shape, value, column))]


def broken_orderings(shape: Field, value: Any) -> list[Ordering]:
    return [each for each in shape.orderings if not is_ordered(_ranks(shape, value, each.column), each.descending)]


def _has_repeats(ranks: list[Any]) -> bool:
    return len(set(ranks)) < len(ranks)


def _ranks(shape: Field, rows: Any, step: Step | None) -> list[Any]:
    """Empty unless every row has a value that can be ordered."""
    if not isinstance(rows, list):
        return []
    found = shape.column(rows, step)
    if found is None:
        return []
    ranks = list(map(found[0].rank, found[1]))
    if any(rank is None for rank in ranks):
        return []
    return ranks


def _without_repeats(shape: Field, rows: list[Any], column: Step | None) -> list[Any]:
    """A row with a taken id gets the next one, so that it can still tie with its twin in every other column."""
    ranks = _ranks(shape, rows, column)
    kept, taken = [], set()
    for at, (row, rank) in enumerate(zip(rows, ranks, strict=False)):
        if rank not in taken:
            kept.append(row)
        elif column is not None and type(row[column]) is int:
            kept.append(_with_cell(row, column, int(max(ranks)) + at))
        elif column is not None and isinstance(row[column], str) and row[column][-1:].isalnum():
            ending = str(at % 10) if row[column][-1].isdigit() else "abcdef"[at % 6]
            renamed = row[column][:-1] + ending
            if renamed not in taken and renamed not in ranks:
                kept.append(_with_cell(row, column, renamed))
                taken.add(renamed)
        taken.add(rank)
    return kept


def _in_order(shape: Field, rows: list[Any], ordering: Ordering) -> list[Any]:
    """Only the one column moves, so that the order of the others stays."""
    ranks = _ranks(shape, rows, ordering.column)
    order = sorted(range(len(ranks)), key=ranks.__getitem__, reverse=ordering.descending)
    if ordering.column is None or len(shape.orderings) == 1:
        return [rows[at] for at in order]
    return [_with_cell(row, ordering.column, rows[at][ordering.column]) for row, at in zip(rows, order, strict=False)]


def _with_cell(row: Any, column: Step, value: Any) -> Any:
    copy = row.copy()
    copy[column] = value
    return copy
