"""Change an input in one place or a few, keeping each field's type and form and what all real inputs agree on."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import accumulate
from random import Random
from typing import Any

from likewise.verifier.search.constants import Constants, Mention, plain_name
from likewise.verifier.search.documents import SAFE_INTEGER, Path, as_number, value_at, walk, with_value, without
from likewise.verifier.search.forms import moment_of
from likewise.verifier.search.invariants import has_invariants, repaired
from likewise.verifier.search.moments import Moments, edge_moments, like
from likewise.verifier.search.quantities import VAST, Aim, Quantities, edge_numbers, written
from likewise.verifier.search.shape import Field, Place, members_of, places_in
from likewise.verifier.search.texts import Texts, odd_texts

_LONGEST_LIST = 130
_CHANGES = (1, 1, 1, 2, 2, 2, 3, 4, 6)


class Layout:
    """Where an input can be changed. It is worked out once, since an input is varied many times."""

    def __init__(self, shape: Field, document: Any, varies: Callable[[Path], bool]) -> None:
        self.document = document
        self.places = [place for place in places_in(shape, document) if not place.field.is_tag and varies(place.path)]
        self.numbers = [place for place in self.places if place.field.numbers and as_number(place.value) is not None]
        self.moments = [place for place in self.places if moment_of(place.value, place.field.form)]
        self.texts = [place for place in self.places if isinstance(place.value, str) and not place.field.numbers]
        by_field: dict[Field, list[Place]] = defaultdict(list)
        for place in self.places:
            if _weight(place):
                by_field[place.field].append(place)
        # Choosing the field first and the row second keeps a long list from crowding out the other fields.
        self.columns = list(by_field.values())
        self.weights = list(accumulate(_weight(column[0]) for column in self.columns))


def _weight(place: Place) -> int:
    field = place.field
    if field.members:
        return int(len(field.required) < len(field.members) or len(field.types) > 1)
    if isinstance(place.value, bool) or field.key.lower() == "id":
        return 1
    return 3


class Variations:
    def __init__(self, shape: Field, constants: Constants, random: Random) -> None:
        self._shape = shape
        self._constants = constants
        self._random = random
        self._has_invariants = has_invariants(shape)
        self.quantities = Quantities(random)
        self._moments = Moments(random, constants.dates)
        self._keys = {field.key for field in shape.below()}
        self._texts = Texts(constants, self._keys, random)

    def vary(self, layout: Layout, aim: Aim) -> Any:
        """One change, or a few at once."""
        random, document = self._random, layout.document
        if not layout.columns:
            return document
        count = random.choice(_CHANGES)
        if self._constants.clauses and random.random() < 0.15:
            document = self._meeting(layout, random.choice(self._constants.clauses))
            count = random.randint(0, 1)
        columns = random.choices(layout.columns, cum_weights=layout.weights, k=count)
        chosen = [random.choice(column) for column in columns]
        if chosen and len(columns[0]) > 1 and random.random() < 0.15:
            chosen += columns[0][:20]
        # The deepest first, so that a change to a list cannot move a place that is still to be changed.
        for place in sorted(chosen, key=lambda each: -len(each.path)):
            document = self._change(document, place.path, place.field, layout, aim)
        return self.kept_in_shape(document)

    def kept_in_shape(self, document: Any) -> Any:
        if self._has_invariants:
            return repaired(self._shape, document)
        return document

    def edges(self, place: Place) -> Iterator[Any]:
        """The values that are worth trying at a place before any at random."""
        _, field, value = place
        moment = moment_of(value, field.form)
        if moment:
            yield from (
                like(value, field.form, each) for each in edge_moments(moment, field.form, self._constants.dates)
            )
        elif field.numbers and as_number(value) is not None:
            step = Decimal(1).scaleb(-field.places)
            near = [number + by for number in self._constants.notable[:40] for by in (0, step, -step)]
            yield from (written(field, value, number) for number in [*edge_numbers(field), *near])
            if isinstance(value, str) and not field.places:
                yield from ("08", "010")
        elif isinstance(value, str):
            yield from self._texts.edges(field, value)
        elif isinstance(value, bool):
            yield not value
        elif isinstance(value, list) and field.item and field.length is None:
            yield from ([], value[:1], value[:2], value[1:], value[:-1], value[::-1], value + value[:1], value * 2)
        elif isinstance(value, dict):
            yield from (without(value, key) for key in value if key not in field.required)
        if "null" in field.types:
            yield None
        yield from field.values[:8]

    def vast(self, place: Place) -> Iterator[Any]:
        if place.field.numbers and as_number(place.value) is not None:
            yield from (written(place.field, place.value, number) for number in VAST)

    def odd(self, place: Place) -> Iterator[Any]:
        """Values that no real input suggests. They are not put back in order."""
        _, field, value = place
        if place.path:
            yield None
        if isinstance(value, dict):
            yield from (without(value, key) for key in value if key in field.required and not field.members[key].is_tag)
        elif isinstance(value, str):
            yield from self._random.sample(odd_texts(value), 6)
            if field.numbers and as_number(value) is not None:
                yield from (Decimal(value), value + "5", "1e3", "+" + value)
        elif type(value) in (int, Decimal):
            yield from (str(value), SAFE_INTEGER + 1, value + Decimal("0.5").scaleb(-field.places))
        elif isinstance(value, list) and field.item and not field.item.types:
            yield from ([1, 5, 20], ["a", "b"])
        if isinstance(value, dict | list) and not self._constants.bisects:
            yield from _disordered(field, value)

    def _change(self, document: Any, path: Path, field: Field, layout: Layout, aim: Aim) -> Any:
        value, chance = value_at(document, path), self._random.random()
        if field.values and (chance < 0.07 or value is None):
            return with_value(document, path, self._random.choice(field.values))
        if "null" in field.types and chance < 0.2:
            return with_value(document, path, None)
        if moment_of(value, field.form):
            return self._other_moment(document, path, field, layout, aim)
        if field.numbers and as_number(value) is not None:
            return self.quantities.other(document, path, field, aim)
        if isinstance(value, str) and chance > 0.85 and len(layout.texts) > 1:
            return with_value(document, path, self._like_another(field, value, layout))
        return with_value(document, path, self._other(field, value, aim))

    def _other(self, field: Field, value: Any, aim: Aim) -> Any:
        """Another value, with no regard to the rest of the input."""
        field = field.variant_for(value)
        moment = moment_of(value, field.form)
        if moment:
            return like(value, field.form, self._moments.other(moment, field.form, [moment], aim))
        if field.numbers and as_number(value) is not None:
            return self.quantities.other(value, (), field, aim)
        if isinstance(value, bool):
            return not value
        if isinstance(value, str) and not field.is_tag:
            return self._texts.other(field, value, aim)
        if isinstance(value, list) and field.item:
            return self._other_list(field, field.item, value, aim)
        if isinstance(value, dict) and field.item and field.keys:
            return self._other_map(field.keys, field.item, value, aim)
        if isinstance(value, dict):
            return self._other_keys(field, value)
        return value

    def _other_moment(self, document: Any, path: Path, field: Field, layout: Layout, aim: Aim) -> Any:
        value = value_at(document, path)
        now = moment_of(value, field.form)
        assert now
        known = [(each, moment_of(each.value, each.field.form)) for each in layout.moments[:20]]
        alike = [(each, moment) for each, moment in known if moment and each.field.form == field.form]
        moved = self._moments.other(now, field.form, [now, *(moment for _, moment in alike)], aim)
        # Moving every date together keeps the gaps between them.
        if self._random.random() < 0.25:
            # An earlier change to a list may have moved some of them, or removed them.
            current = dict(walk(document))
            for each, moment in alike:
                if current.get(each.path) == each.value:
                    document = with_value(document, each.path, like(each.value, field.form, moment + (moved - now)))
        value = like(value, field.form, moved)
        if self._random.random() < 0.3:
            value = self._moments.other_ending(value)
        return with_value(document, path, value)

    def _like_another(self, field: Field, value: str, layout: Layout) -> str:
        """Equal to another text of the input, a part of it, or different from it only in case."""
        other: str = self._random.choice(layout.texts).value
        text = self._random.choice((other, other, other, other.swapcase(), other.capitalize(), other[:2], other[1:]))
        if field.form.fits(text):
            return text
        return value

    def _meeting(self, layout: Layout, clause: Sequence[Mention]) -> Any:
        """Put constants that stand together into the fields that are named before them, or else into any that fit."""
        random, document = self._random, layout.document
        taken: set[Path] = set()
        # Of two constants for one field, either may be the one that matters.
        mentions = [mention for mention in random.sample(clause, len(clause)) if mention.value not in self._keys]
        named = [(mention, _named_by(mention, layout)) for mention in mentions]
        for mention, places in sorted(named, key=lambda pair: not pair[1]):
            if not places and random.random() < 0.6:
                places = _able_to_hold(mention, layout)
            free = [place for place in places if place.path not in taken]
            if not free:
                continue
            place = random.choice(free)
            taken.add(place.path)
            value = mention.value
            if isinstance(value, Decimal):
                step = Decimal(1).scaleb(-place.field.places)
                value = written(place.field, place.value, value + random.choice((0, 0, 0, 0, 0, 1, -1)) * step)
            else:
                whole = [value] * 3 * place.field.form.fits(value)
                value = random.choice(whole + _holding(place, value))
            document = with_value(document, place.path, value)
        for place in layout.places:
            if isinstance(place.value, bool) and random.random() < 0.4:
                document = with_value(document, place.path, not place.value)
        return document

    def _other_keys(self, field: Field, fields: dict[str, Any]) -> dict[str, Any]:
        optional = [str(key) for key, member in field.members.items() if key not in field.required and member.values]
        if not optional:
            return fields
        key = self._random.choice(optional)
        if key in fields:
            return {name: value for name, value in fields.items() if name != key}
        return {**fields, key: self._random.choice(field.members[key].values)}

    def _other_map(self, keys: Field, item: Field, fields: dict[str, Any], aim: Aim) -> dict[str, Any]:
        random = self._random
        pairs = random.sample(list(fields.items()), len(fields))
        if random.random() < 0.3:
            return dict(pairs[: random.randint(0, len(pairs))])
        for _ in range(random.randint(1, 3)):
            name = self._other(keys, random.choice(keys.values), aim)
            pairs.insert(random.randint(0, len(pairs)), (name, self._new_item(item, list(fields.values()), aim)))
        return dict(pairs)

    def _other_list(self, field: Field, item: Field, items: list[Any], aim: Aim) -> list[Any]:
        random = self._random
        if not item.values:
            return items
        some = list(items)
        if random.random() < 0.4:
            random.shuffle(some)
        wanted = int(aim.target(random))
        if not 0 <= wanted <= _LONGEST_LIST or (wanted > 20 and random.random() < 0.7):
            wanted = random.randint(2, 12)
        size = len(items)
        length = field.length or random.choice((0, 1, 1, 2, size - 1, size, size + 1, size + 1, size + 2, wanted))
        while len(some) < length:
            some.insert(random.randint(0, len(some)), self._new_item(item, some, aim))
        return some[: max(length, 0)]

    def _new_item(self, item: Field, beside: list[Any], aim: Aim) -> Any:
        """A copy of a neighbour or of a real item, often changed in one place, so that it ties in the others."""
        random = self._random
        made = random.choice(random.choice((beside or item.values, item.values)))
        if random.random() < 0.3:
            return made
        members = item.variant_for(made).members
        steps = []
        if isinstance(made, dict | list):
            steps = [step for step, _ in members_of(made) if step in members]
        if not steps:
            return self._other(item, made, aim)
        step = random.choice(steps)
        return with_value(made, (step,), self._other(members[step], made[step], aim))


def _able_to_hold(mention: Mention, layout: Layout) -> list[Place]:
    if isinstance(mention.value, Decimal):
        return layout.numbers
    return [each for each in layout.texts if each.field.form.fits(mention.value) or _holding(each, mention.value)]


def _holding(place: Place, part: str) -> list[str]:
    """The text at a place with `part` at its start or its end, where its form allows that."""
    text = place.value
    spliced = (part + text[len(part) :], text[: max(len(text) - len(part), 0)] + part)
    return [each for each in spliced if place.field.form.fits(each)]


def _named_by(mention: Mention, layout: Layout) -> list[Place]:
    able = _able_to_hold(mention, layout)
    for name in mention.names:
        named = [place for place in able if plain_name(place.field.key) == name]
        if named:
            return named
    return []


def _disordered(field: Field, value: Any) -> Iterator[Any]:
    if isinstance(value, list) and field.orderings:
        yield value[::-1]
    if isinstance(value, list) and (field.length or None in field.unique):
        yield value[:1] + value
    present = dict(members_of(value))
    for first, last in field.ranges:
        if first in present and last in present:
            yield with_value(with_value(value, (first,), value[last]), (last,), value[first])
    for _, other in field.parallel:
        if isinstance(present.get(other), list):
            yield with_value(value, (other,), value[other][:-1])
