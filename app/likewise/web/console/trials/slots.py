"""What may stand at each place of an input, by the real cases, `verify.inputs` and the harness kind."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from likewise.base.json_text import dump_json
from likewise.reviews.trials.input_guide import InputGuide
from likewise.verifier.search.documents import load, type_name
from likewise.verifier.search.forms import FREE, Form
from likewise.verifier.search.input_schema import InputSchema, subschemas_at
from likewise.verifier.search.shape import Field, Step, join, learn_field, members_of

_FEW = 8  # different values, that are offered as a choice
_SHORT = 40
_LONG = 80
_ANYTHING = InputSchema("", {})


class Slot:
    """The slots inside it are made when they are asked for, because a schema may refer to itself."""

    def __init__(self, guide: InputGuide, field: Field | None, schemas: Sequence[Any], real: Sequence[Any]) -> None:
        self._guide = guide
        self._field = field or Field("")
        self._schemas = schemas
        self._parts = [part for schema in schemas for part in (guide.schema or _ANYTHING).alternatives(schema)]
        self._real = real  # the values that the cases have here, with repeats
        self._inner: dict[tuple[str, Step], Slot] = {}
        self._tags: list[str] = []

    @classmethod
    def of_input(cls, guide: InputGuide) -> "Slot":
        schemas = [guide.schema and guide.schema.root, guide.outline]
        return cls(guide, guide.shape, schemas, [load(text) for text in guide.examples.values()])

    def _said(self, keyword: str) -> list[Any]:
        return [part[keyword] for part in self._parts if keyword in part]

    @property
    def title(self) -> str:
        return next(iter(self._said("title")), "")

    @property
    def description(self) -> str:
        return next(iter(self._said("description")), "")

    @cached_property
    def types(self) -> list[str]:
        """As JSON Schema names them, the usual one first."""
        seen = [name for name, _ in Counter(map(type_name, self._real)).most_common()]
        stated = [name for said in self._said("type") for name in ([said] if isinstance(said, str) else said)]
        stated += map(type_name, self._enum)
        implied = [name for word, name in (("properties", "object"), ("items", "array")) if self._said(word)]
        known = list(dict.fromkeys([*seen, *(stated or implied)]))
        if self.is_guessed and "integer" in self._field.types:
            return ["number", "string", *known]
        if self.is_guessed:
            return ["string", "number", *known]
        return list(dict.fromkeys([*known, *sorted(self._field.types & {"null"})]))

    @cached_property
    def is_guessed(self) -> bool:
        """The code reads it, but no case has a value here and no schema says what it holds."""
        has_no_value = all(value is None for value in self._real)
        return has_no_value and not self._parts and bool(self._field.types)

    @cached_property
    def form(self) -> Form:
        if not any(isinstance(value, str) for value in self._real):
            return FREE
        return self._field.form

    @cached_property
    def longest_text(self) -> int:
        return max((len(value) for value in self._real if isinstance(value, str)), default=0)

    @cached_property
    def is_long_text(self) -> bool:
        has_lines = any(isinstance(value, str) and "\n" in value for value in self._real)
        return has_lines or self.longest_text > _LONG or bool(self._said("contentMediaType"))

    def has(self, value: Any) -> bool:
        """Whether a real case has this very value here."""
        return any(type(each) is type(value) and each == value for each in self._real)

    @property
    def example(self) -> str:
        """A real value, short enough for a sentence."""
        plain = (value for value in self._real if value != "" and type_name(value) in ("string", "integer", "number"))
        return next((text for text in map(str, plain) if len(text) <= _SHORT and text.isprintable()), "")

    @cached_property
    def _enum(self) -> list[Any]:
        return [*(value for values in self._said("enum") for value in values), *self._said("const")]

    @cached_property
    def choices(self) -> list[str]:
        """As JSON texts."""
        values: list[Any] = [*self._enum, *self._tags]
        if not values:
            values = [*self._usual_texts()]
            values += (value for examples in self._said("examples") if len(examples) > 2 for value in examples)
        if "boolean" in self.types and not self._enum:
            values += [True, False]
        return list(dict.fromkeys(dump_json(value) for value in values if value is not None))

    @property
    def is_closed(self) -> bool:
        """Whether nothing but the choices can occur."""
        typed = [part for part in self._parts if part.get("type", "null") != "null"]
        return bool(self._enum) and all(part.keys() & {"enum", "const"} for part in typed)

    def offers(self, value: Any) -> bool:
        """Whether a list of the choices shows it. A closed one must, because there is no box beside it."""
        return self.is_closed or dump_json(value) in self.choices

    def _usual_texts(self) -> list[str]:
        """Few, and either often repeated or named by the code, as the members of an enumeration are."""
        texts = [value for value in self._real if isinstance(value, str) and value]
        distinct = sorted(set(texts))
        if not 2 <= len(distinct) <= _FEW or self.form.name not in ("free", "code", "zone"):
            return []
        if any(len(text) > _SHORT or not text.isprintable() for text in distinct):
            return []
        if len(texts) >= 3 * len(distinct) or all(map(self._guide.constants.is_a_choice, distinct)):
            return distinct
        return []

    @property
    def tag(self) -> str | None:
        """The key whose value says which other keys an object has."""
        return self._field.tag

    def variant(self, name: Any) -> "Slot":
        if not isinstance(name, str) or name not in self._field.variants:
            name = next(iter(self._field.variants), None)
        if self.tag is None or name is None:
            return self
        if ("variant", name) not in self._inner:
            alike = [each for each in self._real if isinstance(each, dict) and each.get(self.tag) == name]
            made = Slot(self._guide, self._field.variants[name], self._schemas, alike)
            made.member(self.tag)._tags = list(self._field.variants)
            self._inner["variant", name] = made
        return self._inner["variant", name]

    @cached_property
    def keys(self) -> list[str]:
        """Of an object with known keys. Those of the cases come first, in their order."""
        stated = [key for properties in self._said("properties") for key in properties]
        if not stated and (
            self._field.keys or any(isinstance(each, dict) for each in self._said("additionalProperties"))
        ):
            return []
        seen = [key for value in self._real if isinstance(value, dict) for key in value]
        read = [key for key in self._field.members if isinstance(key, str) and not stated]
        return list(dict.fromkeys([*seen, *stated, *read]))

    @cached_property
    def required(self) -> set[str]:
        """The keys that a schema requires, or else those that every case has."""
        stated = [set(keys) for keys in self._said("required") if isinstance(keys, list)]
        listed = stated or [set(value) for value in self._real if isinstance(value, dict)] or [set()]
        return set.intersection(*listed)

    @property
    def positions(self) -> int:
        """Of a list in which each position has a meaning of its own, as a call's arguments have. Otherwise 0."""
        stated = [len(each) for each in (*self._said("prefixItems"), *self._said("items")) if isinstance(each, list)]
        if not stated and self._said("items"):
            return 0
        return max([*stated, sum(isinstance(step, int) for step in self._field.members)])

    @property
    def shortest(self) -> int:
        """Of such a list."""
        return min((len(value) for value in self._real if isinstance(value, list)), default=self.positions)

    def member(self, step: Step) -> "Slot":
        if ("member", step) not in self._inner:
            real = [inner for value in self._containers() for at, inner in members_of(value) if at == step]
            field = self._field.members.get(step) or self._learned(step, real)
            self._inner["member", step] = Slot(self._guide, field, subschemas_at(self._parts, step), real)
        return self._inner["member", step]

    @cached_property
    def item(self) -> "Slot":
        """Of a list, or of an object whose keys are data."""
        real = [inner for value in self._containers() for _, inner in members_of(value)]
        schemas = [*self._said("items"), *self._said("additionalProperties")]
        return Slot(self._guide, self._field.item or self._learned("*", real), schemas, real)

    def _containers(self) -> list[Any]:
        return [value for value in self._real if isinstance(value, dict | list)]

    def _learned(self, step: Step, real: Sequence[Any]) -> Field:
        return learn_field(join(self._field.label, step), str(step), real, self._guide.constants)
