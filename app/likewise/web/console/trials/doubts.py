"""What looks like a slip in an input that could be run. A person may run it all the same."""

from collections.abc import Iterable
from typing import Any

from jsonschema import ValidationError

from likewise.base.json_text import dump_json
from likewise.base.text import shorten
from likewise.base.values import JsonText
from likewise.verifier.search.documents import load, type_name
from likewise.verifier.search.input_schema import InputSchema
from likewise.web.console.trials.entries import Entry

_TYPE_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "yes or no",
    "array": "a list",
    "object": "named fields",
    "null": "null",
}
_FORM_WORDS = {
    "moment": "a date or time",
    "decimal": "a plain number",
    "email": "a mail address",
    "uuid": "an id",
    "url": "a web address",
}
_BY_KEYWORD = {
    "minimum": "This should be at least {}.",
    "maximum": "This should be at most {}.",
    "exclusiveMinimum": "This should be more than {}.",
    "exclusiveMaximum": "This should be less than {}.",
    "multipleOf": "This should be a multiple of {}.",
    "minLength": "This is too short: the fewest characters allowed is {}.",
    "maxLength": "This is too long: the most characters allowed is {}.",
    "minItems": "There are too few rows: the fewest allowed is {}.",
    "maxItems": "There are too many rows: the most allowed is {}.",
    "uniqueItems": "No two rows here should be the same.",
    "enum": "This should be one of {}.",
    "const": "This should be {}.",
}


def mark_doubts(root: Entry, text: JsonText, schema: InputSchema | None) -> None:
    """`text` is the value of `root`."""
    document = load(text)
    _mark_by_cases(root, document)
    try:
        objections = schema.objections(document) if schema else []
    except ArithmeticError:  # a number too large to divide
        root.problem = "A number here is too large to be checked."
        return
    for error in objections:
        entry = _entry_at(root, error.absolute_path)
        if error.validator == "required":
            for child in entry.children:
                if child.is_left_out and child.key in error.validator_value:  # type: ignore[operator]
                    child.problem = "This should not be left out."
            if any(child.problem for child in entry.children):
                continue
        entry.problem = _in_words(error, entry)


def _mark_by_cases(entry: Entry, value: Any) -> None:
    """Null and a key that is left out are chosen from a list, so they are no slips."""
    slot, name = entry.slot, type_name(value)
    known = [each for each in slot.types if each != "null"]
    if value is None or not known or slot.is_guessed:
        return
    if name not in known and not (name == "integer" and "number" in known):
        entry.problem = f"Real cases have {' or '.join(_TYPE_WORDS[each] for each in known)} here{_such_as(entry)}."
    elif name == "string" and value and slot.form.name in _FORM_WORDS and not slot.form.fits(value):
        entry.problem = f"Real cases have {_FORM_WORDS[slot.form.name]} here, written like {slot.example}."
    for at, child in enumerate(entry.children):
        if not child.is_left_out:
            _mark_by_cases(child, value[child.key] if isinstance(value, dict) else value[at])


def _such_as(entry: Entry) -> str:
    if not entry.slot.example:
        return ""
    return f", such as {entry.slot.example}"


def _entry_at(entry: Entry, path: Iterable[str | int]) -> Entry:
    for step in path:
        inner = [child for at, child in enumerate(entry.children) if step in (at, child.key)]
        if not inner:  # inside a box of JSON
            break
        entry = inner[0]
    return entry


def _in_words(error: ValidationError, entry: Entry) -> str:
    keyword, bound = str(error.validator), error.validator_value
    if keyword in _BY_KEYWORD:
        return _BY_KEYWORD[keyword].format(shorten(dump_json(bound, spaced=True).strip("[]"), 200))
    if keyword in ("pattern", "format"):
        return f"This is not in the form that is expected here{_such_as(entry)}."
    if keyword == "type":
        names = bound if isinstance(bound, list) else [bound]
        return (
            f"This should be {' or '.join(_TYPE_WORDS.get(str(name), str(name)) for name in names)}{_such_as(entry)}."
        )
    return f"The project's description of its inputs does not allow this: {shorten(error.message, 200)}."
