"""Simpler versions of an input: shorter, and nearer to the real case that it comes from."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from likewise.compare.differences import ABSENT
from likewise.verifier.search.changes import Change, changes
from likewise.verifier.search.documents import as_number, value_at, walk, with_value, without
from likewise.verifier.search.quantities import written
from likewise.verifier.search.shape import Field, Place, places_in

_SHORT_LIST = 12


def cost(document: Any, text: str, source: Any) -> tuple[int, int, int, Decimal]:
    """Lower is easier to read: fewer values, then fewer that differ from the real case, then shorter, then smaller."""
    values = [value for _, value in walk(document)]
    changed = [each for each in changes(source, document) if not isinstance(each.after, list)]
    size = sum((abs(number) for number in map(as_number, values) if number is not None), Decimal(0))
    return len(values), len(changed), len(text), size


def simpler(shape: Field, document: Any, source: Any) -> Iterator[Any]:
    """The boldest first."""
    found = [each for each in changes(source, document) if not isinstance(each.after, list)]
    places = places_in(shape, document)
    lists = [place for place in places if isinstance(place.value, list) and not place.field.members]
    for place in lists:
        yield from (with_value(document, place.path, part) for part in _parts_of(place.value))
    if len(found) > 2:
        for kept in found:
            yield _reverted(document, [each for each in found if each is not kept])
    for change in found:
        yield _reverted(document, [change])
    changed = {each.path for each in found}
    for place in places:
        in_new_list = any(place.path[:-1] == each.path for each in lists)
        if place.path in changed or (in_new_list and len(places) < 3 * _SHORT_LIST):
            yield from (with_value(document, place.path, value) for value in _smaller(place))
        if place.field.keys and isinstance(place.value, dict):
            yield from (with_value(document, place.path, without(place.value, key)) for key in place.value)


def _reverted(document: Any, undone: list[Change]) -> Any:
    for path, before, _ in undone:
        if before is ABSENT:
            document = with_value(document, path[:-1], without(value_at(document, path[:-1]), path[-1]))
        else:
            document = with_value(document, path, before)
    return document


def _parts_of(whole: Any) -> Iterator[Any]:
    """Of a list or a text: nothing, single items, and all but a half, a quarter or one item."""
    length = len(whole)
    if not length:
        return
    yield whole[:0]
    yield from (whole[at : at + 1] for at in range(min(length, _SHORT_LIST)))
    for width in dict.fromkeys((length // 2, length // 4, length // _SHORT_LIST + 1)):
        if width:
            yield from (whole[:at] + whole[at + width :] for at in range(0, length, width))


def _smaller(place: Place) -> Iterator[Any]:
    _, field, value = place
    number = as_number(value) if field.numbers else None
    if number is not None:
        sign = int(number.compare(0))
        leading = round(number, -number.adjusted())
        near: list[Decimal | int] = [
            0,
            sign,
            2 * sign,
            10 * sign,
            leading,
            round(number),
            number % 100,
            number % 10,
            number / 10,
            number / 2,
        ]
        yield from (written(field, value, each) for each in [*near, abs(number), number - sign])
    elif isinstance(value, str) and field.form.name == "free":
        yield from _parts_of(value)
