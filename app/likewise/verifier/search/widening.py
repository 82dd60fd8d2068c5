"""Widen the shape of real inputs by what a JSON Schema, a table's DDL or the code says can also occur."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from likewise.verifier.search.constants import Constants
from likewise.verifier.search.documents import type_name
from likewise.verifier.search.input_schema import InputSchema, subschemas_at
from likewise.verifier.search.shape import Field, join, learn_field

_SAMPLES: dict[str, Any] = {"null": None, "boolean": True, "integer": 1, "number": Decimal("1.5"), "string": "a"}
_FORMAT_SAMPLES = {"date": "2025-03-14", "date-time": "2025-03-14T09:30:00Z", "email": "ada@example.com"}
_DECIDED_BY = {
    "form": ("pattern", "enum", "const", "format"),
    "control": ("pattern",),
    "huge": ("maximum", "exclusiveMaximum"),
    "calendar": ("maximum", "exclusiveMaximum"),
    "places": ("multipleOf",),
    "length": ("minItems", "maxItems"),
    "repeat": ("uniqueItems",),
}
_DEEPEST = 8
_TABLE = re.compile(
    r"""(?is)\bcreate\s+table\s+(?:if\s+not\s+exists\s+)?(?:\w+\.)?["`]?(\w+)["`]?\s*\((.*?)\)[\w\s]*(?:;|\Z)"""
)
_CONSTRAINT = re.compile(r"(?i)(?:primary|foreign)\s+key|(?:unique|check)\s*\(|constraint\s")
_COLUMN_SAMPLES = (
    ("int|serial", 1),
    ("real|floa|doub|num|dec", Decimal("1.5")),
    ("date", "2025-03-14"),
    ("bool", True),
)


def widen_by_code(shape: Field, constants: Constants) -> None:
    """Keys that the code reads and no case has, and values for keys that every case leaves null."""
    fields = list(shape.below())
    known = {field.key for field in fields}
    for field in fields:
        present = [step for step in field.members if isinstance(step, str)]
        if not present:
            continue
        for key in constants.optional_fields(present, known):
            field.members[key] = learn_field(join(field.label, key), key, constants.guesses(key, known), constants)
        for key in present:
            if field.members[key].types == {"null"}:
                _add_values(field.members[key], constants.guesses(key, known), constants)


def widen_by_schema(shape: Field, schema: InputSchema, constants: Constants) -> None:
    """Only what the schema spells out counts. One that is silent on a field does not make every value plausible."""

    def widen(field: Field, subschemas: Sequence[Any], depth: int) -> None:
        parts = [part for each in subschemas for part in schema.alternatives(each)]
        if not parts or depth > _DEEPEST:
            return
        field.stated |= {
            what for what, words in _DECIDED_BY.items() if any(word in part for part in parts for word in words)
        }
        _add_values(field, [value for part in parts for value in _suggested(part, field)], constants)
        for variant in field.variants.values():
            widen(variant, subschemas, depth)
        if field.variants:
            return
        _open_containers(field, parts, constants)
        for step, member in field.members.items():
            widen(member, subschemas_at(parts, step), depth + 1)
        if field.item:
            widen(
                field.item, [part.get(word) for part in parts for word in ("items", "additionalProperties")], depth + 1
            )
        # An object or a list that only the schema knows needs a value to start from.
        if "object" in field.types and not field.values:
            field.values = [{step: each.values[0] for step, each in field.members.items() if each.values}]

    widen(shape, [schema.root], 0)


def _open_containers(field: Field, parts: Sequence[dict[str, Any]], constants: Constants) -> None:
    properties = [key for part in parts for key in part.get("properties", {})]
    if properties and not field.item and (not field.types or "object" in field.types):
        field.types.add("object")
        for key in properties:
            field.members.setdefault(key, Field(join(field.label, key), key))
    required = [part["required"] for part in parts if isinstance(part.get("required"), list)]
    if required:
        field.required &= {key for keys in required for key in keys}
    if not field.types and any("items" in part for part in parts):
        _add_values(field, [[]], constants)


def _suggested(part: dict[str, Any], field: Field) -> Iterator[Any]:
    yield from part.get("enum", ())
    if "const" in part:
        yield part["const"]
    names = part.get("type", [])
    if isinstance(names, str):
        names = [names]
    for name in names:
        if name in _SAMPLES and name not in field.types and "enum" not in part:
            yield _FORMAT_SAMPLES.get(part.get("format", ""), _SAMPLES[name]) if name == "string" else _SAMPLES[name]
    if field.numbers or {"integer", "number"}.intersection(names):
        yield from (part[bound] for bound in ("minimum", "maximum") if bound in part)


def _add_values(field: Field, values: Sequence[Any], constants: Constants) -> None:
    """What real values agree on, such as their form, stays as it is."""
    if not values:
        return
    if field.types <= {"null"}:
        learned = learn_field(field.label, field.key, [*field.values, *values], constants)
        vars(field).update(vars(learned) | {"stated": field.stated})
        return
    scalars = [value for value in values if not isinstance(value, dict | list)]
    field.values = [*(value for value in scalars if value not in field.values), *field.values]
    field.types.update(map(type_name, scalars))
    if "number" in field.types:
        field.places = max(field.places, 2)


def widen_by_ddl(shape: Field, ddl: str, constants: Constants) -> None:
    """A list of rows under a table's name may hold null wherever the table allows it."""
    tables = {name.lower(): list(_columns(body)) for name, body in _TABLE.findall(ddl)}
    for field in list(shape.below()):
        columns, row = tables.get(field.key.lower()), field.item
        if not columns or row is None or "array" not in field.types or not row.types <= {"object"}:
            continue
        if not row.types:
            first = {name: sample for name, sample, _ in columns}
            row = field.item = learn_field(row.label, row.key, [first], constants)
        for name, _, nullable in columns:
            if nullable and name in row.members:
                _add_values(row.members[name], [None], constants)


def _columns(body: str) -> Iterator[tuple[str, Any, bool]]:
    """Each column's name, a value of its type, and whether it may be null."""
    keyed = set(re.findall(r"\w+", " ".join(re.findall(r"(?i)primary\s+key\s*\(([^)]*)\)", body))))
    for definition in map(str.strip, re.split(r",(?![^()]*\))", body)):
        if not definition or _CONSTRAINT.match(definition):
            continue
        name, *rest = definition.split()
        name, declared = name.strip('"`'), " ".join(rest).lower()
        sample = next((value for pattern, value in _COLUMN_SAMPLES if re.match(rf"\w*(?:{pattern})", declared)), "a")
        yield name, sample, name not in keyed and not re.search(r"not null|primary key", declared)
