"""Every place where two JSON values differ under the rules."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from decimal import Decimal
from enum import Enum
from itertools import islice, zip_longest
from typing import NamedTuple

from likewise.base.json_text import Json
from likewise.compare.rules import Path, Scope

# Beyond this many look-alike items, pairing under a tolerance is by sorted order alone. That can only fail a case.
_MAX_MATCHED = 300
_MAX_CANDIDATES = 30  # leftover items searched for the one most like a missing item


class Absent(Enum):
    ABSENT = "absent"


ABSENT = Absent.ABSENT


class Difference(NamedTuple):
    path: Path
    old: "Json | Absent"
    new: "Json | Absent"


def identical(old: Json, new: Json) -> bool:
    return old == new and _same_types(old, new)


def _same_types(old: Json, new: Json) -> bool:
    """For two values that are `==`. That alone is not enough, since `True == 1` in Python."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_same_types(item, new[key]) for key, item in old.items() if not isinstance(item, str))
    if isinstance(old, list) and isinstance(new, list):
        return all(map(_same_types, old, new))
    return type(old) is type(new)


def differences(old: "Json | Absent", new: "Json | Absent", scope: Scope, path: Path = ()) -> Iterator[Difference]:
    if scope.ignore:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from differences(old.get(key, ABSENT), new.get(key, ABSENT), scope.child(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        if scope.unordered:
            yield from _as_multisets(old, new, scope.child(None), path)
            return
        for at, (old_item, new_item) in enumerate(zip_longest(old, new, fillvalue=ABSENT)):
            yield from differences(old_item, new_item, scope.child(at), (*path, at))
    elif not _scalars_agree(old, new, scope):
        yield Difference(path, old, new)


def _scalars_agree(old: "Json | Absent", new: "Json | Absent", scope: Scope) -> bool:
    old_number, new_number = scope.number(old), scope.number(new)
    if old_number is not None and new_number is not None:
        return scope.close(old_number, new_number)
    return type(old) is type(new) and old == new


class _Item(NamedTuple):
    loose: list[Decimal]  # its numbers that are under a tolerance
    position: int
    value: Json


def in_order_of(old: list[Json], new: list[Json], others: list[Json], scope: Scope) -> "list[Json | Absent]":
    """`new`, with each item that agrees with one of `old`, or of `others` that may stand in for one, made that item."""
    missing, extra = _left_over(old, new, scope)
    strangers = {item.position for item in _left_over(others, [item.value for item in extra], scope)[1]}
    stand_ins = [item for at, item in enumerate(extra) if at not in strangers][: len(missing)]
    extra = [item for item in extra if item not in stand_ins]
    placed: list[Json | Absent] = list(old)
    for item in missing[len(stand_ins) :]:
        placed[item.position] = extra.pop(_most_alike(item, extra, scope)).value if extra else ABSENT
    return placed + [item.value for item in extra]


def _left_over(old: list[Json], new: list[Json], scope: Scope) -> tuple[list[_Item], list[_Item]]:
    """The items of each list that find no partner in the other."""
    buckets: dict[Hashable, tuple[list[_Item], list[_Item]]] = defaultdict(lambda: ([], []))
    for side, values in enumerate((old, new)):
        for position, value in enumerate(values):
            loose: list[Decimal] = []
            buckets[_shape(value, scope, loose)][side].append(_Item(loose, position, value))
    missing: list[_Item] = []
    extra: list[_Item] = []
    for olds, news in buckets.values():
        left, right = _unpaired(olds, news, scope)
        missing += left
        extra += right
    return missing, extra


def _as_multisets(old: list[Json], new: list[Json], scope: Scope, path: Path) -> Iterator[Difference]:
    missing, extra = _left_over(old, new, scope)
    # What is left over differs for certain. Pairing it up only makes the report point at the field.
    extra.sort(key=lambda item: item.position, reverse=True)
    for item in sorted(missing, key=lambda item: item.position):
        partner = extra.pop(_most_alike(item, extra, scope)).value if extra else ABSENT
        yield from differences(item.value, partner, scope, (*path, item.position))
    for item in reversed(extra):
        yield from differences(ABSENT, item.value, scope, (*path, item.position))


def _shape(value: Json, scope: Scope, loose: list[Decimal]) -> Hashable:
    """Equal for any two values that agree under the rules. With no tolerance, equal for no others."""
    if scope.ignore:
        return None
    if isinstance(value, dict):
        keys = [key for key in sorted(value) if not scope.child(key).ignore]
        return ("object", *((key, _shape(value[key], scope.child(key), loose)) for key in keys))
    if isinstance(value, list):
        items = [(at, below, item) for at, (below, item) in enumerate(scope.children(value)) if not below.ignore]
        if not scope.unordered:
            return ("list", *((at, _shape(item, below, loose)) for at, below, item in items))
        inner: list[Decimal] = []
        bag = Counter(_shape(item, below, inner) for _, below, item in items)
        loose += sorted(inner)
        return frozenset(bag.items())
    number = scope.number(value)
    if number is None:
        return (type(value).__name__, value)
    if scope.tolerant:
        loose.append(number)
        return "number"
    return number


def _unpaired(olds: list[_Item], news: list[_Item], scope: Scope) -> tuple[list[_Item], list[_Item]]:
    """Of items with one shape, those that find no partner."""
    if not olds or not news or not olds[0].loose:
        return olds[len(news) :], news[len(olds) :]
    olds, news = sorted(olds), sorted(news)

    def agree(one: int, other: int) -> bool:
        return not any(differences(olds[one].value, news[other].value, scope))

    partners = {at: at for at in range(min(len(olds), len(news))) if agree(at, at)}  # new position: old position
    alone = [at for at in range(len(olds)) if at not in partners]
    if alone and max(len(olds), len(news)) <= _MAX_MATCHED:
        # Closeness is not transitive, so an item may have to give up its partner for another.
        options = [[other for other in range(len(news)) if agree(one, other)] for one in range(len(olds))]
        alone = [at for at in alone if not _find_partner(at, options, partners, set())]
    return [olds[at] for at in alone], [item for at, item in enumerate(news) if at not in partners]


def _find_partner(one: int, options: list[list[int]], partners: dict[int, int], tried: set[int]) -> bool:
    """Search for an augmenting path, as in bipartite matching. Updates `partners` if there is one."""
    for other in options[one]:
        if other not in tried:
            tried.add(other)
            if other not in partners or _find_partner(partners[other], options, partners, tried):
                partners[other] = one
                return True
    return False


def _most_alike(item: _Item, others: list[_Item], scope: Scope) -> int:
    def distance(at: int) -> int:
        return len(list(islice(differences(item.value, others[at].value, scope), 10)))

    return min(islice(reversed(range(len(others))), _MAX_CANDIDATES), key=distance)
