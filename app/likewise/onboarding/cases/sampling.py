"""A varied sample of any number of inputs, in bounded memory.

An input has traits: each field's type and form, its value where the field has few, and a request's route. The sample
holds one input for each trait and each number's extremes, rarest first, and is filled up evenly from the rest. Every
choice goes by the inputs' hashes, so the same file gives the same sample.
"""

import hashlib
import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from likewise.base.values import JsonText

_MOST_REMEMBERED = 200_000  # hashes, to count repeats
_MOST_TRAITS = 10_000
_MOST_PLACES = 200  # whose extremes are kept
_FEW_VALUES = 64
_MOST_FORMS = 300
_ITEMS_LOOKED_AT = 20
_IDENTIFIER = re.compile(r"[^/]*\d[^/]*")
_LETTERS, _DIGITS, _WIDE = re.compile(r"[A-Za-z]+(?: [A-Za-z]+)*"), re.compile(r"[0-9]+"), re.compile(r"[^\x00-\x7f]+")


class Sampled(NamedTuple):
    rank: int
    number: int  # its place among the inputs
    text: JsonText


_Extreme = tuple[Decimal | int, Sampled]


@dataclass
class _Trait:
    example: Sampled
    count: int = 0


def rank_of(canonical: JsonText) -> int:
    return int.from_bytes(hashlib.blake2b(canonical.encode(), digest_size=8).digest())


class Sample:
    def __init__(self, size: int) -> None:
        self.offered = 0
        self.repeats = 0  # a lower bound once there are very many inputs
        self._size = size
        self._seen: set[int] = set()
        self._even: list[tuple[int, Sampled]] = []  # a heap of the lowest ranks
        self._traits: dict[tuple[str, str], dict[str, _Trait] | None] = {}  # None: too many values to matter
        self._trait_count = 0
        self._extremes: dict[str, tuple[_Extreme, _Extreme]] = {}

    def offer(self, document: Any, text: JsonText, rank: int) -> None:
        self.offered += 1
        if rank in self._seen:
            self.repeats += 1
            return
        entry = Sampled(rank, self.offered, text)
        is_low = len(self._even) < self._size or rank < -self._even[0][0]
        if is_low or len(self._seen) < _MOST_REMEMBERED:
            self._seen.add(rank)
        if len(self._even) < self._size:
            heapq.heappush(self._even, (-rank, entry))
        elif is_low:
            heapq.heapreplace(self._even, (-rank, entry))
        for place, value in _leaves(document, ""):
            self._note_leaf(place, value, entry)

    def chosen(self) -> list[Sampled]:
        """In the order in which they came."""
        traits = [trait for values in self._traits.values() for trait in (values or {}).values()]
        rare_first = [trait.example for trait in sorted(traits, key=lambda trait: (trait.count, trait.example))]
        extremes = [entry for pair in self._extremes.values() for _, entry in pair]
        telling = {entry.rank: entry for entry in (*extremes[: self._size // 4], *rare_first)}
        chosen = dict(list(telling.items())[: self._size - self._size // 4])
        for _, entry in sorted(self._even, reverse=True):
            if len(chosen) < self._size:
                chosen.setdefault(entry.rank, entry)
        return sorted(chosen.values(), key=lambda entry: entry.number)

    def _note_leaf(self, place: str, value: Any, entry: Sampled) -> None:
        self._note(place, "form", _form(value), entry)
        self._note(place, "value", str(value)[:100], entry)
        if isinstance(value, str) and value.startswith("/"):
            route = _IDENTIFIER.sub("0", value.partition("?")[0])
            self._note(place, "route", route[:100], entry)
            self._note(place, "section", f"{route.split('/')[1][:100]} {route.count('/')}", entry)
        elif isinstance(value, Decimal) or type(value) is int:
            self._note_extremes(place, value, entry)

    def _note_extremes(self, place: str, value: Decimal | int, entry: Sampled) -> None:
        if place in self._extremes or len(self._extremes) < _MOST_PLACES:
            least, greatest = self._extremes.get(place, ((value, entry), (value, entry)))
            self._extremes[place] = min(least, (value, entry)), max(greatest, (value, entry))

    def _note(self, place: str, aspect: str, label: str, entry: Sampled) -> None:
        has_room = self._trait_count + len(self._traits) < _MOST_TRAITS
        if has_room:
            self._traits.setdefault((place, aspect), {})
        labels = self._traits.get((place, aspect))
        if labels is None:
            return
        if label not in labels:
            if aspect == "value" and len(labels) == _FEW_VALUES:
                self._traits[place, aspect] = None
                self._trait_count -= len(labels)
                return
            if not has_room or len(labels) == _MOST_FORMS:
                return
            labels[label] = _Trait(entry)
            self._trait_count += 1
        trait = labels[label]
        trait.count += 1
        trait.example = min(trait.example, entry)


def _leaves(node: Any, place: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        yield place, ",".join(node)
        for key, value in node.items():
            yield from _leaves(value, f"{place}.{key}")
    elif isinstance(node, list):
        yield f"{place}#", len(node)
        for at, item in enumerate(node[:_ITEMS_LOOKED_AT]):
            # Each argument is a field of its own, while the items of any other list are alike.
            yield from _leaves(item, f"{place}[{at if place == '.args' else ''}]")
    else:
        yield place, node
        if isinstance(node, str) and node.startswith("/") and "?" in node:
            for parameter in node.partition("?")[2].split("&")[:_ITEMS_LOOKED_AT]:
                name, _, value = parameter.partition("=")
                yield f"{place}?{name[:40]}", value


def _form(value: Any) -> str:
    if isinstance(value, str):
        marks = _WIDE.sub("é", _DIGITS.sub("0", _LETTERS.sub("a", value[:40])))
        return f"{len(value).bit_length() // 2} {''.join(sorted(set(marks)))}"
    if isinstance(value, Decimal) or type(value) is int:
        number = Decimal(value)
        return f"{number.compare(0)} {number.adjusted()} {number == number.to_integral_value()}"
    return str(value)
