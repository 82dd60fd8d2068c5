"""Read a TOML file into a model, with errors that name the file, the key and the cure."""

import difflib
import re
import tomllib
import typing
import unicodedata
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from likewise.base.errors import BadInput
from likewise.base.json_text import MAX_DEPTH
from likewise.base.text import check_size, decode_file, shorten

MAX_TOML_BYTES = 4 * 1024 * 1024
# tomllib's time and memory grow with the square of a key's parts.
_DEEP_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")

Model = TypeVar("Model", bound=BaseModel)


def parse_toml(data: bytes, name: str, model: type[Model], *, limit: int = MAX_TOML_BYTES) -> Model:
    check_size(name, len(data), limit)
    document = _load(decode_file(data, name), name)
    try:
        return model.model_validate(document)
    except ValidationError as error:
        problems = [f"{name}: {_explain(detail, model)}" for detail in error.errors()[:10]]
        raise BadInput("\n".join(problems)) from None


def _load(text: str, name: str) -> dict[str, object]:
    too_deep = BadInput(f"{name} is nested more than {MAX_DEPTH} deep. Check that it is the right file.")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise BadInput(f"{name} is not valid TOML: {shorten(str(error), 300)}. {_cure(text, str(error))}") from None


def _cure(text: str, error: str) -> str:
    """A no-break space, a curly quote or a full-width sign looks just like the right one."""
    place = re.search(r"\(at line (\d+), column (\d+)\)$", error)
    found = ""
    if place:
        line = text.split("\n")[int(place[1]) - 1]
        found = line[int(place[2]) - 1 :][:1]
    if found.isascii():
        return "Correct it there."
    if found.isalpha():
        return "Put quotes around text that is not ASCII."
    return f"That is U+{ord(found):04X} {unicodedata.name(found, '')}: type the plain character instead."


def _explain(detail: ErrorDetails, model: type[BaseModel]) -> str:
    location = detail["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    key = shorten(key, 200)
    if detail["type"] == "missing":
        return f"`{key}` is missing. Add it."
    if detail["type"] == "extra_forbidden":
        known = [field.alias or name for name, field in _section(model, location[:-1]).model_fields.items()]
        [nearest] = difflib.get_close_matches(str(location[-1])[:200], known, n=1, cutoff=0)
        return f"`{key}` is not a key. Did you mean `{nearest}`? Valid here: {', '.join(known)}."
    if detail["type"] == "value_error":
        return f"`{key}`: {detail['msg'].removeprefix('Value error, ')}."
    try:
        return f"`{key}` is {detail['input']!r:.80}. {detail['msg']}."
    except (ValueError, RecursionError):  # too long a number to print, or too deep a table
        return f"`{key}`: {detail['msg']}."


def _section(model: type[BaseModel], location: tuple[int | str, ...]) -> type[BaseModel]:
    for part in location:
        if isinstance(part, str):
            model = _model_within(model.model_fields[part].annotation) or model
    return model


def _model_within(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, typing.get_args(annotation))), None)
