"""Move a number or a date so that it, or something calculated from it, lands on a constant or beside it."""

from calendar import monthrange
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from likewise.verifier.search.constants import Constants
from likewise.verifier.search.documents import (
    Path,
    as_date,
    as_number,
    like_date,
    places,
    slot_of,
    value_at,
    walk,
    with_value,
)
from likewise.verifier.search.shape import Shape

_FARTHEST_DAYS = 1500


@dataclass(frozen=True)
class Aim:
    constants: Sequence[Decimal]  # those that a survivor's line depends on
    results: Sequence[Decimal] = ()  # the numbers in the old code's answer to the input being changed

    def target(self, random: Random, step: Decimal = Decimal(1)) -> Decimal:
        """A constant, or one step to either side of it."""
        return random.choice(self.constants) + random.choice((-1, 0, 0, 1)) * step


class Quantities:
    def __init__(self, shape: Shape, constants: Constants, random: Random) -> None:
        self._shape = shape
        self._constants = constants
        self._random = random

    def other_number(self, document: Any, path: Path, aim: Aim) -> Any:
        slot, old = slot_of(path), value_at(document, path)
        real = [number for number in map(as_number, [old, *self._shape.seen(slot)]) if number is not None]
        step = Decimal(1).scaleb(-max(map(places, real)))
        target = aim.target(self._random, self._random.choice((step, step, Decimal(1))))
        if self._random.random() < 0.15:
            document, path, number = self._as_product(document, path, target, step)
        else:
            number = self._random.choice(self._numbers(document, path, aim, target, step, max(map(abs, real))))
        largest = 100 * max(self._constants.numbers[-1], *map(abs, real))
        may_be_negative = self._shape.has_negatives(slot) or (self._constants.expects_negatives and number >= -1)
        if abs(number) > min(largest, Decimal(10**15)) or (number < 0 and not may_be_negative):
            return document
        number = number.quantize(step) + 0  # no negative zero
        return with_value(
            document, path, f"{number:f}" if isinstance(old, str) else int(number) if step == 1 else number
        )

    def _numbers(
        self, document: Any, path: Path, aim: Aim, target: Decimal, step: Decimal, usual: Decimal
    ) -> list[Decimal]:
        random, now = self._random, Decimal(value_at(document, path))
        others = [
            (at, number) for at, value in walk(document) if at != path and (number := as_number(value)) is not None
        ]
        options = [target, target, target, now + random.choice((-1, 1)) * step, random.randint(0, 12) * step]
        # Any size up to ten times the usual, small ones as likely as large: these find faults of rounding.
        options += [
            Decimal(float(10 * usual / step + 10) ** random.random()) * step,
            usual * random.randint(0, 2000) / 1000,
        ]
        options.append(target / 100 if step < 1 else aim.target(random, Decimal("0.01")) * 100)  # cents against dollars
        options.append(aim.target(random, Decimal(0)) * random.randint(2, 8) + random.randint(-1, 1))
        if others:
            at, other = random.choice(others)
            column = sum(number for place, number in others if slot_of(place) == slot_of(at))
            options += [
                other + random.randint(-1, 1) * step,
                column + target,
                random.choice((1, -1)) * (target - column),
            ]
        if aim.results:
            options.append(now + random.choice((1, 1, -1)) * (target - random.choice(aim.results)))
        return options

    def _as_product(self, document: Any, path: Path, target: Decimal, step: Decimal) -> tuple[Any, Path, Decimal]:
        """Make this field times its neighbour come to `target`, as in price times quantity, in a list of one row."""
        if len(path) > 1 and isinstance(path[-2], int):
            document = with_value(document, path[:-2], [value_at(document, path[:-1])])
            path = (*path[:-2], 0, path[-1])
        row = value_at(document, path[:-1])
        fields = row.items() if isinstance(row, dict) else ()
        counts = [key for key, value in fields if key != path[-1] and type(value) is int and not as_date(value)]
        if not counts:
            return document, path, target
        key = self._random.choice(counts)
        if row[key] <= 0 or target % (row[key] * step):
            return with_value(document, (*path[:-1], key), 1), path, target
        return document, path, target / row[key]

    def other_date(self, document: Any, path: Path, aim: Aim) -> Any:
        days = {at: day for at, value in walk(document) if (day := as_date(value))}
        day = self._random.choice(self._dates(days[path], list(days.values()), aim))
        real = [*filter(None, map(as_date, self._shape.seen(slot_of(path)))), *self._constants.dates] or [day]
        if min(abs(day - each).days for each in real) > _FARTHEST_DAYS:
            return document
        # Moving every date together keeps the gaps between them.
        for at in days if self._random.random() < 0.25 else [path]:
            document = with_value(document, at, like_date(value_at(document, at), days[at] + (day - days[path])))
        return document

    def _dates(self, now: date, others: list[date], aim: Aim) -> list[date]:
        random = self._random
        target = int(aim.target(random))
        year, month = now.year + random.choice((0, 0, 0, -2, -1, 1, 2)), random.randint(1, 12)
        nudge = random.randint(-1, 1)
        moves = [
            (now, random.randint(-7, 7)),
            (now, random.randint(-45, 45)),
            (now, random.randint(-400, 400)),
            (random.choice(others), random.choice((1, 1, -1)) * target),
            (_day(year, month, 31), random.choice((-1, 0, 0, 1))),
            (_day(now.year + -now.year % 4, 2, 29), random.choice((nudge, random.randint(-45, 0)))),
        ]
        if 1 <= target <= 31:
            moves += [(_day(year, month, target), 0), (_day(year, min(target, 12), random.randint(1, 31)), 0)]
        if 1 <= target // 100 <= 12 and 1 <= target % 100 <= 31:  # 1224 may be 24 December
            moves += [(_day(year, target // 100, target % 100), offset) for offset in (0, -random.randint(0, 31))]
        if 1900 <= target <= 2200:
            moves.append((date(target, 1, 1), random.choice((0, -1))))
        if self._constants.dates:
            moves += [(random.choice(self._constants.dates), nudge)] * 3
        if aim.results:
            multiple = int(aim.target(random, Decimal(0))) * random.randint(1, 7) + nudge
            result = int(random.choice(aim.results))
            moves += [(now, target - result), (now, result - target), (now, multiple - result)]
        return [start + timedelta(days) for start, days in moves if abs(days) <= _FARTHEST_DAYS]


def _day(year: int, month: int, day: int) -> date:
    return date(year, month, min(day, monthrange(year, month)[1]))
