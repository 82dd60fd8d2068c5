"""What real inputs look like, so that derived ones can look like them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

from likewise.base.json_text import dump_json
from likewise.verifier.search.documents import Slot, as_date, as_number, slot_of, walk

_VALUES_KEPT = 60
_ENOUGH_FOR_A_RULE = 4
_IDENTIFIER = re.compile(r"(?i)id|key|uuid")


class Shape:
    def __init__(self, inputs: Sequence[Any]) -> None:
        seen: dict[Slot, dict[str, Any]] = defaultdict(dict)
        self._repeats: set[Slot] = set()
        self._orders: Counter[tuple[Slot, Slot]] = Counter()
        for document in inputs:
            for path, value in walk(document):
                if len(values := seen[slot_of(path)]) < _VALUES_KEPT:
                    values[dump_json(value)] = value
            self._repeats.update(_repeated(document))
            self._orders.update(_date_orders(document))
        self.values = {slot: list(values.values()) for slot, values in seen.items()}
        self.keys = {step for slot in seen for step in slot if step is not None}
        self._numbers = {
            slot: numbers
            for slot, values in self.values.items()
            if (numbers := [number for number in map(as_number, values) if number is not None])
        }

    def seen(self, slot: Slot) -> list[Any]:
        return self.values.get(slot, [])

    def has_negatives(self, slot: Slot) -> bool:
        return min(self._numbers.get(slot, [0])) < 0

    def is_unique(self, slot: Slot) -> bool:
        """No real list has the same value here twice."""
        return slot not in self._repeats

    def is_nonsense(self, document: Any) -> bool:
        """Two rows share an id, or dates that many real inputs have in one order, like start and end, are swapped."""
        if any(self._orders[order] >= _ENOUGH_FOR_A_RULE for order in self._broken_orders(document)):
            return True
        return any(self.is_unique(slot) and _IDENTIFIER.fullmatch(slot[-1] or "") for slot in _repeated(document))

    def _broken_orders(self, document: Any) -> list[tuple[Slot, Slot]]:
        return [(b, a) for a, b in _date_orders(document) if (b, a) in self._orders and (a, b) not in self._orders]

    def oddness(self, document: Any) -> int:
        """How far an input strays from the real ones. Of two that kill the same mutant, the less odd is kept."""
        leaves = [(slot_of(path), value) for path, value in walk(document) if not isinstance(value, dict | list)]
        repeated = [slot for slot in _repeated(document) if self.is_unique(slot)]
        broken = len(repeated) + len(self._broken_orders(document))
        return 10 * broken + sum(self._strangeness(slot, value) for slot, value in leaves)

    def _strangeness(self, slot: Slot, value: Any) -> int:
        if value in self.seen(slot):
            return 0
        number, known = as_number(value), self._numbers.get(slot)
        if number is None or known is None:
            return 2 if isinstance(value, str) and not as_date(value) else 1
        if number <= 0 < min(known) or number < 0 <= min(known):
            return 4 if number == 0 else 10
        return 1 if min(known) / 20 <= number <= max(known) * 20 else 3


def _repeated(document: Any) -> Iterator[Slot]:
    """The lists that hold a value twice, and the text or id fields in which two rows of one list agree."""
    for path, rows in walk(document):
        if isinstance(rows, list) and len(rows) > 1:
            if all(type(row) in (str, int) for row in rows) and len(set(rows)) < len(rows):
                yield (*slot_of(path), None)
            cells = [
                (key, value)
                for row in rows
                if isinstance(row, dict)
                for key, value in row.items()
                if isinstance(value, str) or (type(value) is int and _IDENTIFIER.fullmatch(key))
            ]
            met = set()
            for cell in cells:
                if cell in met:
                    yield (*slot_of(path), None, cell[0])
                met.add(cell)


def _date_orders(document: Any) -> Iterator[tuple[Slot, Slot]]:
    """Pairs of date fields in one object, the earlier first."""
    for path, fields in walk(document):
        if isinstance(fields, dict):
            days = [(key, day) for key, value in fields.items() if (day := as_date(value))][:8]
            for (one, earlier), (other, later) in permutations(days, 2):
                if earlier < later:
                    yield (*slot_of(path), one), (*slot_of(path), other)
