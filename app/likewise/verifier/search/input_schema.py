"""`verify.inputs`: a JSON Schema of the inputs that can occur."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import unquote

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from likewise.base.errors import BadInput
from likewise.base.json_text import NotJson, check_json
from likewise.base.text import check_size, decode_file, shorten
from likewise.base.values import JsonText
from likewise.infra.git.tree import Tree
from likewise.verifier.search.documents import load, value_at, walk

_MAX_BYTES = 4 * 2**20
_DEEPEST_REFERENCE = 10
_MOST_OBJECTIONS = 50


class InputSchema:
    def __init__(self, name: str, schema: Any) -> None:
        self.name = name
        self.root = schema
        dialect: Any = Draft202012Validator
        if isinstance(schema, dict) and isinstance(schema.get("$schema"), str):
            with suppress(ValueError):  # it is no address, so it names no dialect
                dialect = validator_for(schema, default=dialect)
        try:
            dialect.check_schema(schema)
        except SchemaError as error:
            problem = f"at `{error.json_path}`, {shorten(error.message, 300)}"
            raise BadInput(f"{name} is not a valid JSON Schema: {problem}. Correct it.") from None
        # An empty registry cannot retrieve, so no reference is ever fetched.
        self._validator = dialect(schema, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)
        for path, value in walk(schema):
            if path[-1:] == ("$ref",) and isinstance(value, str) and self._target(value) is None:
                raise self._unresolvable(value)

    def allows(self, document: Any) -> bool:
        return next(self._errors(document), None) is None

    def objections(self, document: Any) -> list[ValidationError]:
        """Each with the part of an `anyOf` or the like that comes nearest."""
        return [best_match([error]) or error for error in islice(self._errors(document), _MOST_OBJECTIONS)]

    def check_cases(self, inputs: Mapping[str, JsonText], cases_file: str) -> None:
        """A real case that the schema rules out shows that the schema is wrong about what can occur."""
        for case_id, text in inputs.items():
            error = best_match(self._errors(load(text)))
            if error is not None:
                raise BadInput(
                    f"{self.name} does not allow case {case_id!r} of {cases_file}: at `{error.json_path}`, "
                    f"{shorten(error.message, 300)}. Correct the schema, or remove the case if it cannot occur."
                )

    def alternatives(self, schema: Any, depth: int = 0) -> Iterator[dict[str, Any]]:
        """A subschema, and those that it refers to or combines."""
        if not isinstance(schema, dict) or depth > _DEEPEST_REFERENCE:
            return
        yield schema
        if isinstance(schema.get("$ref"), str):
            yield from self.alternatives(self._target(schema["$ref"]), depth + 1)
        for keyword in ("allOf", "anyOf", "oneOf"):
            for each in schema.get(keyword, ()):
                yield from self.alternatives(each, depth + 1)

    def _errors(self, document: Any) -> Iterator[Any]:
        try:
            yield from self._validator.iter_errors(document)
        except Unresolvable as error:
            raise self._unresolvable(error.ref) from None
        except RecursionError:
            raise BadInput(f"{self.name} refers to itself without end. Correct its `$ref`.") from None

    def _target(self, reference: str) -> Any:
        if reference == "#":
            return self.root
        if not reference.startswith("#/"):
            anchored = (
                path for path, value in walk(self.root) if path[-1:] == ("$anchor",) and reference == f"#{value}"
            )
            return next((value_at(self.root, path[:-1]) for path in anchored), None)
        steps = tuple(step.replace("~1", "/").replace("~0", "~") for step in unquote(reference[2:]).split("/"))
        return next((value for path, value in walk(self.root) if tuple(map(str, path)) == steps), None)

    def _unresolvable(self, reference: str) -> BadInput:
        return BadInput(
            f"{self.name} refers to {shorten(reference, 200)}, which is not in that file. Nothing is ever fetched: "
            'put the definition under `$defs`, and refer to it as "#/$defs/name".'
        )


def subschemas_at(parts: Sequence[dict[str, Any]], step: str | int) -> list[Any]:
    if isinstance(step, str):
        return [part.get("properties", {}).get(step) for part in parts]
    found = []
    for part in parts:
        positional = part.get("prefixItems", part.get("items"))
        if isinstance(positional, list) and step < len(positional):
            found.append(positional[step])
        else:
            found.append(part.get("items"))
    return found


def read_input_schema(base: Tree, name: str) -> InputSchema:
    if name not in base.files():
        raise BadInput(
            f"`verify.inputs` names {name}, which is not there. Add and commit the file, or correct the path."
        )
    data = base.read(name)
    check_size(name, len(data), _MAX_BYTES)
    text = decode_file(data, name)
    try:
        check_json(text)
    except NotJson as error:
        raise BadInput(f"{name} cannot be read: {error}. `verify.inputs` must name a JSON Schema.") from None
    return InputSchema(name, load(text))
