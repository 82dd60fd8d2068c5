"""What all real inputs agree on, field by field: types, keys, forms, order and uniqueness."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import combinations, pairwise, permutations
from math import factorial, prod
from typing import Any, NamedTuple

from likewise.base.json_text import dump_json
from likewise.verifier.search.constants import Constants, plain_name
from likewise.verifier.search.documents import Path, as_date, as_number, places, type_name
from likewise.verifier.search.forms import FREE, Form, form_of, moment_of

_VALUES_KEPT = 60
_ENOUGH_FOR_A_RULE = 4  # real objects that agree, before two of their fields count as related
# How unlikely the order of real lists must be by chance, as one in so many, before it counts as a rule.
_ODDS_FOR_VALUES = 6
_ODDS_FOR_ROWS = 12
_IDENTIFIER = re.compile(r"(?i)id|key|uuid")
_TAGS = ("call", "type", "kind", "op", "action", "command", "event", "function", "method")
_RANGE_ENDS = (("min", "max"), ("lo", "hi"), ("low", "high"), ("lower", "upper"), ("start", "end"), ("from", "to"))
_CALENDAR = {"month": (1, 12), "day": (1, 31), "hour": (0, 23), "minute": (0, 59), "year": (1600, 2400)}

Step = str | int


class Ordering(NamedTuple):
    column: Step | None  # None: the items themselves
    descending: bool


@dataclass(eq=False)
class Field:
    """One place in the inputs. All items of a list are one field, unless the list is a record such as `args`."""

    label: str  # such as `rows.*.city`
    key: str = ""  # the nearest name
    values: list[Any] = field(default_factory=list)  # some real ones, all different
    types: set[str] = field(default_factory=set)
    stated: set[str] = field(default_factory=set)  # the sorts of oddity that a schema decides here

    form: Form = FREE
    numbers: list[Decimal] = field(default_factory=list)  # sorted
    places: int = 0
    bounds: tuple[int, int] | None = None  # of a part of a date, or of a flag that is 0 or 1
    characters: set[str] = field(default_factory=set)
    any_case: bool = False  # the code changes the case of text, so it expects either

    members: dict[Step, "Field"] = field(default_factory=dict)  # of an object with known keys, or of a record
    required: set[Step] = field(default_factory=set)
    item: "Field | None" = None  # of a list, or of an object whose keys are data
    keys: "Field | None" = None  # of such an object
    tag: str | None = None  # the key whose value says which variant an object is
    variants: dict[str, "Field"] = field(default_factory=dict)
    is_tag: bool = False

    length: int | None = None  # that every real list has
    orderings: list[Ordering] = field(default_factory=list)
    unique: list[Step | None] = field(default_factory=list)  # columns; None is the items themselves
    ranges: list[tuple[Step, Step]] = field(default_factory=list)  # members of which the first is never the greater
    parallel: list[tuple[Step, Step]] = field(default_factory=list)  # lists that are always equally long

    def variant_for(self, value: Any) -> "Field":
        if self.tag and isinstance(value, dict) and isinstance(value.get(self.tag), str):
            return self.variants.get(value[self.tag], self)
        return self

    def below(self) -> Iterator["Field"]:
        """This field and all that are inside it."""
        yield self
        for inner in [*self.members.values(), *self.variants.values(), *filter(None, [self.item])]:
            yield from inner.below()

    def rank(self, value: Any) -> Any:
        """What a value of this field is ordered by, or None."""
        if self.form.name == "moment":
            return moment_of(value, self.form)
        if self.numbers:
            return as_number(value)
        if isinstance(value, str):
            return value
        return None

    def column(self, rows: Sequence[Any], step: Step | None) -> tuple["Field", list[Any]] | None:
        """One column of this list, if every row has it."""
        if self.item is None:
            return None
        if step is None:
            return self.item, list(rows)
        if not all(isinstance(row, dict | list) for row in rows):
            return None
        try:
            return self.item.members[step], [row[step] for row in rows]
        except (LookupError, TypeError):
            return None


class Place(NamedTuple):
    path: Path
    field: Field
    value: Any


def places_in(shape: Field, value: Any, path: Path = ()) -> list[Place]:
    """Every value of a document that the shape knows a field for, containers before their contents."""
    shape = shape.variant_for(value)
    found = [Place(path, shape, value)]
    if isinstance(value, dict | list):
        for step, inner in members_of(value):
            below = shape.members.get(step, shape.item)
            if below is not None:
                found += places_in(below, inner, (*path, step))
    return found


def members_of(container: Any) -> Any:
    if isinstance(container, dict):
        return container.items()
    return enumerate(container)


def learn_shape(inputs: Sequence[Any], constants: Constants) -> Field:
    return _Learner(constants).learn("", "", inputs)


def learn_field(label: str, key: str, values: Sequence[Any], constants: Constants) -> Field:
    """A field that no real input has, from values that a schema or the code suggests."""
    return _Learner(constants).learn(label, key, values)


def join(label: str, step: Step) -> str:
    return f"{label}.{step}".removeprefix(".")


class _Learner:
    def __init__(self, constants: Constants) -> None:
        self._constants = constants

    def learn(self, label: str, key: str, values: Sequence[Any], *, tagged: bool = False) -> Field:
        distinct = list({dump_json(value): value for value in values}.values())
        made = Field(label, key, distinct[:_VALUES_KEPT], set(map(type_name, distinct)))
        _learn_scalars(made, distinct)
        made.any_case = self._constants.changes_case
        objects = [value for value in distinct if isinstance(value, dict)]
        lists = [value for value in distinct if isinstance(value, list)]
        if objects and not tagged:
            made.tag = _tag_of(objects)
        if made.tag:
            self._learn_variants(made, made.tag, objects)
        elif objects and self._keys_are_data(made, objects):
            made.item = self.learn(join(label, "*"), key, [each for fields in objects for each in fields.values()])
            made.keys = self.learn(label, key, [name for fields in objects for name in fields])
        elif objects:
            self._learn_members(made, objects)
        elif lists and _is_record(made, lists):
            self._learn_members(made, lists)
        elif lists:
            self._learn_list(made, lists)
        return made

    def _learn_variants(self, made: Field, tag: str, objects: Sequence[dict[str, Any]]) -> None:
        for name in dict.fromkeys(fields[tag] for fields in objects):
            alike = [fields for fields in objects if fields[tag] == name]
            variant = self.learn(made.label, made.key, alike, tagged=True)
            if tag in variant.members:
                variant.members[tag].is_tag = True
            made.variants[name] = variant

    def _keys_are_data(self, made: Field, objects: Sequence[dict[str, Any]]) -> bool:
        """As in {"apples": 3, "pears": 1}: the keys vary, the code names few of them, and the values are alike."""
        names = {name for fields in objects for name in fields}
        kinds = {_kind(value) for fields in objects for value in fields.values()} - {"null"}
        named = sum(map(self._constants.names, names))
        if len(kinds) != 1 or 2 * named >= len(names):
            return False
        is_row = not made.label or made.label.endswith("*")
        return len({frozenset(fields) for fields in objects}) > 1 or not (is_row or named)

    def _learn_members(self, made: Field, containers: Sequence[Any]) -> None:
        columns: dict[Step, list[Any]] = defaultdict(list)
        for container in containers:
            for step, value in members_of(container):
                columns[step].append(value)
        for step, values in columns.items():
            key = step if isinstance(step, str) else made.key
            made.members[step] = self.learn(join(made.label, step), key, values)
        made.required = {step for step, values in columns.items() if len(values) == len(containers)}
        always = [step for step in columns if step in made.required][:30]
        if len(containers) >= _ENOUGH_FOR_A_RULE:
            made.ranges = [pair for pair in permutations(always, 2) if _is_range(made, pair, columns)]
        made.parallel = [(a, b) for a, b in combinations(always, 2) if _are_parallel(columns[a], columns[b])]

    def _learn_list(self, made: Field, lists: Sequence[list[Any]]) -> None:
        made.item = self.learn(join(made.label, "*"), made.key, [item for items in lists for item in items])
        lengths = set(map(len, lists))
        if len(lengths) == 1 and len(lists) > _ENOUGH_FOR_A_RULE and not made.item.members:
            made.length = len(lists[0])
        for step in made.item.members or [None]:
            columns = [found for items in lists if (found := made.column(items, step))]
            if len(columns) == len(lists):
                self._learn_column(made, step, columns[0][0], [values for _, values in columns])

    def _learn_column(self, made: Field, step: Step | None, cell: Field, columns: list[list[Any]]) -> None:
        """Code that sorts, or drops repeats, shows that it expects inputs which are not so yet."""
        ranked = {tuple(map(cell.rank, values)) for values in columns}
        if any(rank is None for ranks in ranked for rank in ranks):
            return
        odds = prod(factorial(min(len(set(ranks)), 6)) for ranks in ranked)
        needed = _ODDS_FOR_VALUES if step is None else _ODDS_FOR_ROWS
        ordered = False
        for descending in (False, True):
            in_order = all(is_ordered(ranks, descending) for ranks in ranked)
            if in_order and odds >= needed and not self._constants.sorts:
                made.orderings.append(Ordering(step, descending))
                ordered = True
        never_repeats = all(len(set(ranks)) == len(ranks) for ranks in ranked)
        is_key = _is_identifier(step, made.key) or (ordered and step is None)
        if never_repeats and is_key and not self._constants.drops_repeats:
            made.unique.append(step)


def is_ordered(ranks: Sequence[Any], descending: bool) -> bool:
    if descending:
        return all(one >= other for one, other in pairwise(ranks))
    return all(one <= other for one, other in pairwise(ranks))


def _learn_scalars(made: Field, values: Sequence[Any]) -> None:
    texts = [value for value in values if isinstance(value, str)]
    numbers = [value for value in values if type(value) in (int, Decimal)]
    made.characters = set().union(*texts)
    if texts:
        made.form = form_of(texts[:300])
    elif numbers and all(map(as_date, numbers)):
        made.form = Form("moment", "%Y%m%d")
        return
    if made.form.name == "decimal":
        numbers += texts
    made.numbers = sorted(number for number in map(as_number, numbers) if number is not None)
    made.places = max(map(places, made.numbers), default=0)
    if "number" in made.types:
        made.places = max(made.places, 2)
    bounds = _CALENDAR.get(made.key.lower())
    if bounds and made.numbers and not made.places and bounds[0] <= made.numbers[0] <= made.numbers[-1] <= bounds[1]:
        made.bounds = bounds
    if made.numbers == [0, 1] and not made.places and not made.label.endswith("*"):
        made.bounds = (0, 1)


def _kind(value: Any) -> str:
    return type_name(value).replace("integer", "number")


def _tag_of(objects: Sequence[dict[str, Any]]) -> str | None:
    """A key such as `type`, if objects with another value there have other keys."""
    for tag in _TAGS:
        if not all(isinstance(fields.get(tag), str) for fields in objects):
            continue
        keys: dict[str, set[str]] = defaultdict(set)
        for fields in objects:
            keys[fields[tag]].update(fields)
        if tag == "call" or len(set(map(frozenset, keys.values()))) > 1:
            return tag
    return None


def _is_record(made: Field, lists: Sequence[list[Any]]) -> bool:
    """Whether each position has a meaning of its own, as in a call's arguments or a pair."""
    if made.label == "args":
        return True
    length = len(lists[0])
    if length < 2 or any(len(items) != length for items in lists):
        return False
    kinds = [{_kind(items[at]) for items in lists} - {"null"} for at in range(length)]
    if all(len(each) <= 1 for each in kinds) and len(set().union(*kinds)) > 1:
        return True
    is_inner = made.label.endswith("*") or not made.label
    return len(lists) >= 2 and is_inner and length <= 3 and "object" not in kinds[0]


def _is_identifier(step: Step | None, list_name: str) -> bool:
    """`id`, or `order_id` in `orders`. `customer_id` there names another row, and may repeat."""
    if not isinstance(step, str):
        return False
    name = plain_name(step)
    own = name.endswith("id") and plain_name(list_name) in (name[:-2], name[:-2] + "s", name[:-2] + "es")
    return own or bool(_IDENTIFIER.fullmatch(name))


def _is_range(made: Field, pair: tuple[Step, Step], columns: dict[Step, list[Any]]) -> bool:
    first, last = (made.members[step] for step in pair)
    are_moments = first.form.name == last.form.name == "moment" and first.form == last.form
    name = first.key.lower()
    named = any(low in name and name.replace(low, high) == last.key.lower() for low, high in _RANGE_ENDS)
    is_interval = pair == (0, 1) and len(made.members) == 2 and made.label.endswith("*")
    if not (are_moments or ((named or is_interval) and first.numbers and last.numbers)):
        return False
    ends = [(first.rank(a), last.rank(b)) for a, b in zip(columns[pair[0]], columns[pair[1]], strict=True)]
    known = [(a, b) for a, b in ends if a is not None and b is not None]
    return all(a <= b for a, b in known) and sum(a < b for a, b in known) >= _ENOUGH_FOR_A_RULE


def _are_parallel(one: Sequence[Any], other: Sequence[Any]) -> bool:
    if len(one) < 3 or not all(isinstance(value, list) for value in (*one, *other)):
        return False
    holds_rows = any(isinstance(item, dict) for items in (*one, *other) for item in items)
    return not holds_rows and any(one) and list(map(len, one)) == list(map(len, other))
