"""Change one thing in an input, keeping each field's type and form."""

import re
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any

from likewise.verifier.search.constants import Constants
from likewise.verifier.search.documents import Path, Slot, as_date, as_number, slot_of, walk, with_value
from likewise.verifier.search.quantities import Aim, Quantities
from likewise.verifier.search.shape import Shape

_LONGEST_LIST = 60


class Variations:
    def __init__(self, shape: Shape, constants: Constants, random: Random) -> None:
        self._shape = shape
        self._constants = constants
        self._random = random
        self._quantities = Quantities(shape, constants, random)
        self._parts = [part for part in constants.parts() if part not in shape.keys]
        self._words = cache(self._words_for)
        self._absent = cache(self._absent_fields)
        self._guesses = cache(lambda key: constants.guesses(key, shape.keys))

    def vary(self, document: Any, aim: Aim) -> Any:
        """One change, or a few at once."""
        for _ in range(self._random.choice((1, 1, 1, 2, 2, 3, 4))):
            document = self._change(document, aim)
        return document

    def _change(self, document: Any, aim: Aim) -> Any:
        # Choosing the field first and the row second keeps a long list from crowding out the other fields.
        fields: dict[Slot, list[tuple[Path, Any]]] = {}
        for path, value in walk(document):
            if not isinstance(value, dict) or self._absent(slot_of(path)):
                fields.setdefault(slot_of(path), []).append((path, value))
        if not fields:
            return document
        weights = [3 if as_date(each[0][1]) or as_number(each[0][1]) is not None else 1 for each in fields.values()]
        [(slot, places)] = self._random.choices(list(fields.items()), weights)
        path, value = self._random.choice(places)
        if self._random.random() < 0.1 and self._shape.seen(slot):
            return with_value(document, path, self._random.choice(self._shape.seen(slot)))
        if as_date(value):
            return self._quantities.other_date(document, path, aim)
        if as_number(value) is not None:
            return self._quantities.other_number(document, path, aim)
        return with_value(document, path, self._other(slot, value, aim))

    def _other(self, slot: Slot, value: Any, aim: Aim) -> Any:
        if isinstance(value, bool):
            return not value
        if isinstance(value, str):
            return self._other_text(slot, value)
        if isinstance(value, list):
            return self._other_list(slot, value, aim)
        if isinstance(value, dict):
            key = self._random.choice(self._absent(slot))
            return {**value, key: self._some_value((*slot, key))}
        return self._some_value(slot) if value is None else value

    def _some_value(self, slot: Slot) -> Any:
        real = [value for value in self._shape.seen(slot) if value is not None]
        return self._random.choice(real or (self._guesses(slot[-1]) if slot and slot[-1] else [None]))

    def _absent_fields(self, slot: Slot) -> list[str]:
        objects = [value for value in self._shape.seen(slot) if isinstance(value, dict)]
        present = list(dict.fromkeys(key for fields in objects for key in fields))
        sometimes = [key for key in present if any(key not in fields for fields in objects)]
        return sometimes + (self._constants.optional_fields(present, self._shape.keys) if present else [])

    def _words_for(self, slot: Slot) -> list[str]:
        key = next((step for step in reversed(slot) if step), None)
        seen = [value for value in self._shape.seen(slot) or self._guesses(key or "") if isinstance(value, str)]
        return list(dict.fromkeys(seen + self._constants.words_for(key, seen, self._shape.keys))) if seen else []

    def _other_text(self, slot: Slot, text: str) -> str:
        """A choice such as "gold" gives way to another choice. Only codes and free text are edited inside."""
        options = list(self._words(slot)) or [text]
        chance = self._random.random()
        if chance < 0.1:
            return self._random.choice(self._plain_edits(text))
        if chance < 0.4 or not self._parts or any(map(self._constants.is_a_choice, self._shape.seen(slot))):
            return self._random.choice(options)
        return self._spliced(text, self._random.choice(self._parts))

    def _plain_edits(self, text: str) -> list[str]:
        edits = [text, *[""] * self._constants.has_empty_text, *[text.swapcase()] * self._constants.changes_case]
        if " " in text and 0 < (length := int(self._random.choice(self._constants.numbers))) <= 300:
            edits += [(text * (length + 1))[: length + offset] for offset in (-1, 0, 1)]
        return edits

    def _spliced(self, text: str, part: str) -> str:
        pieces = re.split(r"(\W+)", text)
        options = [part + "".join(pieces[1:]), part + text[len(part) :], "".join(pieces[:-1]) + part]
        if " " in text:
            at = self._random.randint(0, len(text))
            options.append(text[:at] + part + text[at:])
        return self._random.choice(options)

    def _other_list(self, slot: Slot, items: list[Any], aim: Aim) -> list[Any]:
        real = self._shape.seen((*slot, None)) or items
        # A list of mixed types is a record or a call's arguments, and its length is fixed.
        if not real or len({type(item) for item in items if item is not None}) > 1:
            return items
        some = self._random.sample(items, len(items))
        wanted = int(aim.target(self._random))
        length = self._random.choice((0, 1, 1, len(items) - 1, len(items), len(items) + 1, wanted))
        while len(some) < length <= _LONGEST_LIST:
            some.append(self._unlike(slot, self._random.choice(real), some))
        return some[: max(length, 0)]

    def _unlike(self, slot: Slot, row: Any, others: Sequence[Any]) -> Any:
        """A new row whose id or code, if real rows never share one, is its own."""
        for key in row if isinstance(row, dict) else ():
            taken: list[Any] = [other.get(key) for other in others if isinstance(other, dict)]
            if not self._shape.is_unique((*slot, None, key)) or row[key] not in taken:
                continue
            if key.lower() == "id" and all(type(each) is int for each in taken):
                row = {**row, key: max(taken) + 1}
            elif isinstance(row[key], str) and re.search(r"\d|-", row[key]) and not _is_quantity(row[key]):
                row = {**row, key: f"{row[key]}{len(others)}"}
        return row


def _is_quantity(value: Any) -> bool:
    return bool(as_date(value)) or as_number(value) is not None
