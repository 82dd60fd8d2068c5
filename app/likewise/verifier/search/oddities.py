"""What sets an input apart from all real ones. An input with no oddity is plausible."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from likewise.verifier.search.documents import SAFE_INTEGER, as_number, places, type_name
from likewise.verifier.search.invariants import broken_orderings, repeating_columns, swapped_ranges, unequal_lists
from likewise.verifier.search.shape import Field, Place, join, members_of, places_in

# Languages disagree on what these are, and few systems ever meet them.
RARE_CHARACTERS = "\u00a0\u2003\ufeff\u0130\u0131\u01c6\u03a3\u0663\uff12\u00b2"
RESERVED_WORDS = ("constructor", "__proto__", "$&")
LARGE = 10**6
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_WORDS = {
    "null": "is null",
    "absent": "is absent",
    "type": "is of a type that no case has there",
    "extra": "is there, and no case has it",
    "huge": "is past 2^53",
    "places": "has more decimal places than in any case",
    "calendar": "is outside the range of such a field",
    "control": "holds a control character",
    "rare": "holds a rare character, on which languages disagree",
    "reserved": "holds a word that JavaScript treats specially",
    "form": "is not in the form that all cases have",
    "length": "has another length than in all cases",
    "order": "is out of the order that all cases have",
    "repeat": "repeats, as it does in no case",
}


class Oddity(NamedTuple):
    what: str  # a key of _WORDS, unless there is a `why`
    label: str
    why: str = ""

    @property
    def kind(self) -> str:
        """Rulings are stored under this name, so it must never change."""
        return f"{self.what}:{self.label}"

    @property
    def words(self) -> str:
        if self.why:
            return self.why
        subject = f"`{self.label}`" if self.label else "the input"
        return f"{subject} {_WORDS[self.what]}"


def oddities(shape: Field, document: Any) -> list[Oddity]:
    found: list[Oddity] = []
    for place in places_in(shape, document):
        if not _has_known_type(place):
            what = "null" if place.value is None else "type"
            found.append(Oddity(what, place.field.label))
        elif isinstance(place.value, dict | list):
            found += (each for each in _of_container(place) if each.what not in place.field.stated)
        elif place.value not in place.field.values:
            sorts = [what for what in _of_scalar(place.field, place.value) if what not in place.field.stated]
            found += (Oddity(what, place.field.label) for what in sorts)
    return found


def without_oddities(shape: Field, value: Any) -> Any:
    """With each odd value left out, or where it is required, replaced by a real one. Oddities of order stay."""
    field = shape.variant_for(value)
    if not oddities(field, value):
        return value
    if not isinstance(value, dict | list) or type_name(value) not in field.types:
        return next(iter(field.values), value)
    kept = {}
    for step, inner in members_of(value):
        below = field.members.get(step, field.item)
        if below is None:
            continue
        is_optional = isinstance(value, dict) and step not in field.required
        if isinstance(inner, dict | list) or not (is_optional and oddities(below, inner)):
            kept[step] = without_oddities(below, inner)
    if isinstance(value, list):
        return list(kept.values())
    return {step: field.members[step].values[0] for step in field.required - kept.keys()} | kept


def _has_known_type(place: Place) -> bool:
    name = type_name(place.value)
    return name in place.field.types or (name == "integer" and "number" in place.field.types)


def _of_container(place: Place) -> Iterator[Oddity]:
    _, field, value = place
    present = dict(members_of(value))
    for step in field.members:
        if step in field.required and step not in present:
            yield Oddity("absent", join(field.label, step))
    if field.tag and isinstance(value, dict):
        yield Oddity("form", join(field.label, field.tag))
    elif field.item is None:
        yield from (Oddity("extra", join(field.label, step)) for step in present if step not in field.members)
    if field.keys:
        names = [name for name in present if name not in field.keys.values]
        yield from (Oddity(what, field.label) for name in names for what in _of_scalar(field.keys, name))
    if field.length is not None and len(value) != field.length:
        yield Oddity("length", field.label)
    for _, other in unequal_lists(field, value):
        yield Oddity("length", join(field.label, other))
    for _, last in swapped_ranges(field, value):
        yield Oddity("order", join(field.label, last))
    for ordering in broken_orderings(field, value):
        yield Oddity("order", _column_label(field, ordering.column))
    for column in repeating_columns(field, value):
        yield Oddity("repeat", _column_label(field, column))


def _column_label(field: Field, column: str | int | None) -> str:
    items = join(field.label, "*")
    if column is None:
        return items
    return join(items, column)


def _of_scalar(field: Field, value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from _of_text(field, value)
    elif type(value) in (int, Decimal):
        real = [abs(each) for each in field.values if type(each) in (int, Decimal)]
        if not -SAFE_INTEGER < value < SAFE_INTEGER and max(real, default=0) < SAFE_INTEGER:
            yield "huge"
        elif field.form.name == "moment" and not field.form.fits(str(value)):
            yield "form"
        elif field.bounds and not field.bounds[0] <= value <= field.bounds[1]:
            yield "calendar"
        elif field.numbers and places(Decimal(value).normalize()) > field.places:
            yield "places"


def _of_text(field: Field, text: str) -> Iterator[str]:
    new = set(text) - field.characters
    if any(map(_CONTROL.match, new)):
        yield "control"
    elif new.intersection(RARE_CHARACTERS):
        yield "rare"
    elif any(word in text for word in RESERVED_WORDS):
        yield "reserved"
    elif not field.form.fits(text) and not (field.any_case and field.form.fits(text.swapcase())):
        yield "form"


def extremes(shape: Field, document: Any) -> set[tuple[str, str]]:
    """The fields whose value is of a sort that no real one is, each with that sort, such as "negative"."""
    found = set()
    for _, field, value in places_in(shape, document):
        number = as_number(value) if field.numbers else None
        if number is not None:
            found.add((field.label, _sort_of_number(field, number)))
        elif value in ("", []) and value not in field.values:
            found.add((field.label, "empty"))
    return {(label, sort) for label, sort in found if sort}


def _sort_of_number(field: Field, number: Decimal) -> str:
    least, most = field.numbers[0], max(abs(field.numbers[0]), abs(field.numbers[-1]))
    if abs(number) >= LARGE and abs(number) > 100 * most:
        return "vast"
    if abs(number) > 20 * most + 1000:
        return "large"
    if number < 0 <= least:
        return "negative"
    if number == 0 and least > 0:
        return "zero"
    if abs(number) > most:
        return "greater"
    return ""


def strangeness(shape: Field, document: Any) -> int:
    """How far a plausible input strays from the real ones. Of two that show the same, the less strange is kept."""
    weights = {"greater": 1, "zero": 3, "empty": 3, "large": 4, "negative": 8, "vast": 12}
    scalars = [place for place in places_in(shape, document) if not isinstance(place.value, dict | list)]
    unseen = [place.value for place in scalars if place.value not in place.field.values]
    foreign = sum(isinstance(value, str) and not value.isascii() for value in unseen)
    return len(unseen) + 3 * foreign + sum(weights[sort] for _, sort in extremes(shape, document))
