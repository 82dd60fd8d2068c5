"""Move a number to an edge, or so that it or something calculated from it lands on a constant or a tie."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any

from likewise.verifier.search.documents import Path, as_number, value_at, with_value
from likewise.verifier.search.shape import Field, Place

_EDGES = (0, 1, -1, 2, -2, 3, 5, 7, -7, 9, 10, 11, 12, 13, 21, 50, 60, 99, 100, 101, 111, 128, 256, 1000, 1001, 32768)
_FRACTIONS = ("0.5", "1.5", "2.5", "-0.5", "-1.5", "-2.5", "0.1", "0.25", "0.29", "0.07", "1.15", "4.35", "19.99")
_FINE_FRACTIONS = ("0.125", "1.005", "2.675", "0.0005", "0.00001")
# Each is past what some common type holds: a float's 24 bits, then 31 and 32 bits.
VAST = (1_000_000, 1_234_567, 2**24 + 1, 10**9, 2**31 - 1, 2**31, 3_000_000_001, 2**32 + 5, -(2**31) - 1)
_ROUND = (5, 5, 10, 25, 50, 100, 500, 1000, 60, 3600)
_LIMIT = 10**15
_ONE = Decimal(1)


@dataclass(frozen=True)
class Aim:
    constants: Sequence[Decimal]  # of the code, or of the line that is to be reached
    results: Sequence[Decimal] = ()  # the numbers in the old code's answer to the input being changed
    others: Sequence[Place] = ()  # the numbers in that input

    def target(self, random: Random, step: Decimal = _ONE) -> Decimal:
        """A constant, or one step to either side of it."""
        return random.choice(self.constants) + random.choice((-1, 0, 0, 1)) * step


def written(field: Field, model: Any, number: Decimal | int) -> Any:
    """`number` in the type and form of `model`, or `model` itself if the field cannot hold it."""
    if not -_LIMIT < number < _LIMIT:
        return model
    if field.bounds:
        least, most = field.bounds
        number = least + (int(number) - least) % (most - least + 1)
    if not field.places and not isinstance(model, str):
        return int(number)
    exact = Decimal(number).quantize(_ONE.scaleb(-field.places)) + 0  # no negative zero
    if isinstance(model, str):
        return f"{exact:f}"
    if exact == exact.to_integral_value():
        if "integer" in field.types:
            return int(exact)
        return exact.quantize(Decimal("0.1"))
    return exact.normalize()


def edge_numbers(field: Field) -> list[Decimal | int]:
    edges: list[Decimal | int] = [*_EDGES]
    if field.places:
        edges += [*map(Decimal, _FRACTIONS), _ONE.scaleb(-field.places)]
    if field.bounds:
        edges += [*field.bounds, 1900, 2000, 2100]
    if field.places > 2:
        edges += map(Decimal, _FINE_FRACTIONS)
    return [*edges, *(-number for number in field.numbers[-2:])]


class Quantities:
    def __init__(self, random: Random) -> None:
        self._random = random
        self.may_be_vast = False
        self._moves = (
            *[self._constant] * 4,
            *[self._any_size] * 3,
            *[self._usual, self._round, self._related, self._small] * 2,
            *(self._edge, self._nudged, self._negative, self._multiple, self._scaled, self._from_result),
            *(self._tie, self._rare),
        )

    def other(self, document: Any, path: Path, field: Field, aim: Aim) -> Any:
        """`document` with another number at `path`."""
        old = value_at(document, path)
        now = as_number(old)
        if now is None:
            now = _ONE
        if self._random.random() < 0.06 and len(path) > 0:
            return self._as_product(document, path, field, aim)
        number = self._random.choice(self._moves)(now, field, aim)
        return with_value(document, path, written(field, old, number))

    def _step(self, field: Field) -> Decimal:
        if not field.places:
            return _ONE
        return _ONE.scaleb(-self._random.choice((field.places, field.places, 1, 0)))

    def _usual_size(self, field: Field) -> float:
        if not field.numbers:
            return 10
        return float(max(-field.numbers[0], field.numbers[-1]))

    def _constant(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        return aim.target(self._random, self._step(field))

    def _edge(self, now: Decimal, field: Field, aim: Aim) -> Decimal | int:
        return self._random.choice(edge_numbers(field))

    def _small(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        return self._random.choice((0, self._random.randint(-3, 13))) * self._step(field)

    def _nudged(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        return now + self._random.choice((-1, 1)) * self._step(field)

    def _any_size(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        """Up to twenty times the usual, small ones as likely as large."""
        step = self._step(field)
        steps = (20 * self._usual_size(field) / float(step) + 100) ** self._random.random()
        return int(steps) * step

    def _usual(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        return Decimal(2 * self._usual_size(field) * self._random.random())

    def _negative(self, now: Decimal, field: Field, aim: Aim) -> Decimal | int:
        move = self._random.choice((self._any_size, self._round, self._tie, self._constant))
        return -self._random.choice((now, move(now, field, aim)))

    def _round(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        """Products and quotients of round numbers are where ties in rounding lie."""
        unit = self._random.choice(_ROUND) * self._step(field)
        most = max(int(2 * self._usual_size(field) / float(unit)), 3)
        return self._random.randint(1, most) * unit

    def _tie(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        """Halfway between two multiples of ten, of a constant, or of another number of the input."""
        random = self._random
        units = [10 * self._step(field), random.choice(aim.constants), self._other_number(aim, now)]
        return random.choice(units) * (2 * random.randint(0, 12) + 1) / 2

    def _multiple(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        random = self._random
        unit = random.choice((random.choice(aim.constants), self._other_number(aim, now)))
        times = random.randint(2, 12)
        if unit and random.random() < 0.4:
            times = int(now / unit) + random.randint(0, 1)
        return unit * times + random.choice((-1, 0, 0, 1))

    def _scaled(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        """A constant in another unit, such as cents for dollars, or times another constant."""
        random = self._random
        factor = random.choice((Decimal(100), Decimal("0.01"), Decimal(1000), random.choice(aim.constants)))
        return random.choice(aim.constants) * factor + random.choice((-1, 0, 0, 1)) * self._step(field)

    def _other_number(self, aim: Aim, otherwise: Decimal) -> Decimal:
        if not aim.others:
            return otherwise
        return Decimal(self._random.choice(aim.others).value)

    def _related(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        """Equal to another number of the input, or such that a sum or a difference is a constant."""
        random = self._random
        if not aim.others:
            return self._constant(now, field, aim)
        other = random.choice(aim.others)
        value = Decimal(other.value)
        if random.random() < 0.5:
            return random.choice((value, value, value, -value, value + self._step(field), value - self._step(field)))
        total = sum(Decimal(each.value) for each in aim.others if each.field is other.field)
        target = random.choice((self._constant(now, field, aim), self._constant(now, field, aim), Decimal(0)))
        return random.choice((total + target, target - total, total - target, now + target - total))

    def _from_result(self, now: Decimal, field: Field, aim: Aim) -> Decimal:
        if not aim.results:
            return self._any_size(now, field, aim)
        result, target = self._random.choice(aim.results), self._constant(now, field, aim)
        return self._random.choice((now + target - result, now + target - result, now - target + result, result))

    def _rare(self, now: Decimal, field: Field, aim: Aim) -> Decimal | int:
        if self.may_be_vast and self._random.random() < 0.5:
            return self._random.choice(VAST) + self._random.choice((0, self._random.randint(0, 9999)))
        return self._random.choice((10, 100, 1000, 10_000, 100_000)) - self._random.choice((0, 1, self._step(field)))

    def _as_product(self, document: Any, path: Path, field: Field, aim: Aim) -> Any:
        """Make this field times its neighbour come to a constant, as in price times quantity."""
        target, step = self._constant(_ONE, field, aim), _ONE.scaleb(-field.places)
        if self._random.random() < 0.3:
            target = aim.target(self._random, Decimal("0.01")) * 100
        row, old = value_at(document, path[:-1]), value_at(document, path)
        counts = []
        if isinstance(row, dict):
            neighbours = (each for each in aim.others if each.path[:-1] == path[:-1] and each.path != path)
            counts = [
                each.path[-1] for each in neighbours if type(row.get(each.path[-1])) is int and not each.field.bounds
            ]
        if not counts:
            return with_value(document, path, written(field, old, target))
        key = self._random.choice(counts)
        count = row[key]
        if count <= 0 or target % (count * step):
            count = 1
        return with_value(document, path[:-1], {**row, key: count, path[-1]: written(field, old, target / count)})
