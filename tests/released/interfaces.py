"""The public interfaces as JSON documents, and the changes between two of them that would break a user."""

import hashlib
import json
from dataclasses import dataclass

import typer.main
from pydantic import TypeAdapter

from likewise.base.bundled import bundled
from likewise.base.settings import Settings
from likewise.cli.main import app
from likewise.project.config import Config
from likewise.web.app import create_app

UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")


def openapi():
    return create_app(None).openapi()


def command_line():
    return _command(typer.main.get_command(app))


def settings():
    fields = Settings.model_json_schema()["properties"]
    del fields["fault_points"]
    return {"properties": {name if name.isupper() else f"LIKEWISE_{name.upper()}": fields[name] for name in fields}}


def migrations():
    files = sorted(bundled("migrations").glob("*.sql"))
    return {path.name: hashlib.sha256(path.read_text().encode()).hexdigest() for path in files}


# All but the first are JSON Schemas.
INTERFACES = {"openapi": openapi, "cli": command_line, "config": Config.model_json_schema, "settings": settings}


def _command(command):
    properties = {name: _command(inner) for name, inner in getattr(command, "commands", {}).items()}
    required = []
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for parameter in command.params:
        spellings = [*parameter.opts, *parameter.secondary_opts]
        names = [f"argument {arguments.index(parameter) + 1}"] if parameter in arguments else spellings
        properties |= dict.fromkeys(names, _parameter(parameter))
        required += names if parameter.required else []
    return {"properties": properties, "required": required}


def _parameter(parameter):
    schema = TypeAdapter(parameter.type_descriptor.annotation).json_schema()
    named = {f"#/$defs/{name}": each for name, each in schema.pop("$defs", {}).items()}
    schema = json.loads(json.dumps(schema), object_hook=lambda each: named.get(each.get("$ref"), each))
    default = parameter.default if isinstance(parameter.default, str | int | float) else None
    more = {"minimum": parameter.min, "maximum": parameter.max, "default": default}
    return schema | {key: value for key, value in more.items() if value is not None}


@dataclass(frozen=True)
class Place:
    """One route, command, option, key or field."""

    sent: bool  # by the user, not to them
    required: bool
    types: frozenset
    choices: frozenset
    keywords: dict


def breaking_changes(released, current):
    """A sentence for each. Additions are none, unless the user must now send them."""
    before, after = _places(released), _places(current)
    found = []
    for path, old in before.items():
        if path in after:
            found += [f"{' '.join(path)}: {change}" for change in _changes(old, after[path])]
        elif path[:-1] in after or path[:-1] not in before:
            found.append(f"{' '.join(path)}: is gone")
    for path, new in after.items():
        if path not in before and path[:-1] in before and new.sent and new.required:
            found.append(f"{' '.join(path)}: is newly required")
    return found


def _changes(old, new):
    given, taken = (old, new) if old.sent else (new, old)
    if taken.types and not (given.types and given.types <= taken.types):
        yield f"was {_named(old.types)}, and is {_named(new.types)}"
    if new.choices and (lost := old.choices - new.choices):
        yield f"has lost {_named(lost)}"
    if taken.required and not given.required:
        yield "is newly required" if old.sent else "may now be absent"
    if old.sent:
        yield from _narrowings(old, new)


def _narrowings(old, new):
    was, now = old.keywords, new.keywords
    if new.choices and not old.choices:
        yield f"takes only {_named(new.choices)}"
    # The default of a table is made of those of its keys, which are compared one by one.
    if "default" in was and not isinstance(was["default"], dict) and was["default"] != now.get("default"):
        yield f"had the default {was['default']!r}, and has {now.get('default')!r}"
    for key in now.keys() & {*UPPER_BOUNDS, *LOWER_BOUNDS}:
        if key not in was or (now[key] < was[key] if key in UPPER_BOUNDS else now[key] > was[key]):
            yield f"has a tighter {key}"


def _named(values):
    return " or ".join(sorted(map(str, values))) or "anything"


def _places(document):
    if "openapi" not in document:
        return dict(_walk(document, document, (), True))
    places = {}
    for route, methods in document["paths"].items():
        for method, operation in methods.items():
            for part, schema, sent in _parts(operation):
                places |= _walk(document, schema, (f"{method.upper()} {route} {part}",), sent)
    return places


def _parts(operation):
    """An operation's request and responses, each as one schema."""

    def content(holder):
        return {"properties": {kind: each.get("schema", {}) for kind, each in holder.get("content", {}).items()}}

    request = {f"{each['in']} {each['name']}": each for each in operation.get("parameters", ())}
    request |= {"body": operation["requestBody"]} if "requestBody" in operation else {}
    schemas = {name: each.get("schema") or content(each) for name, each in request.items()}
    required = [name for name, each in request.items() if each.get("required")]
    yield "takes", {"properties": schemas, "required": required}, True
    yield "gives", {"properties": {status: content(each) for status, each in operation["responses"].items()}}, False


def _walk(document, schema, path, sent, required=False, within=()):
    options = list(_options(document, schema))
    yield (
        path,
        Place(
            sent,
            required,
            types=frozenset(option["type"] for option in options if "type" in option),
            choices=frozenset(value for option in options for value in _choices(option)),
            keywords={key: value for option in [*options, schema] for key, value in option.items()},
        ),
    )
    for option in options:
        if option in within:  # a schema that holds itself
            continue
        inner = {"[]": option.get("items"), "*": option.get("additionalProperties"), **option.get("properties", {})}
        for name, child in inner.items():
            if isinstance(child, dict):
                needed = name in option.get("required", ())
                yield from _walk(document, child, (*path, name), sent, needed, (*within, option))


def _options(document, schema):
    if "$ref" in schema:
        target = document
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        yield from _options(document, target)
    elif alternatives := schema.get("anyOf") or schema.get("oneOf"):
        for alternative in alternatives:
            yield from _options(document, alternative)
    else:
        yield schema


def _choices(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum", ())
