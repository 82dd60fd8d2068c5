"""What a tool is, and how a call to one becomes a result."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from likewise.base.text import clean
from likewise.llm.chat import Signature, ToolCall, ToolResult
from likewise.llm.wire import parse_arguments


class Arguments(BaseModel):
    """A subclass's docstring is what the model reads about the tool."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


A = TypeVar("A", bound=Arguments)


class ToolRefused(Exception):
    """A tool will not do what it was asked. The message goes to the model."""


@dataclass(frozen=True)
class Tool:
    signature: Signature
    arguments: type[Arguments]
    run: Callable[[Any], str]
    # It changes the role's work in memory and nothing else, so a resumed loop runs it again to get that work back.
    builds: bool = False


def tool(
    name: str,
    arguments: type[A],
    run: Callable[[A], str],
    *,
    builds: bool = False,
    about: str = "",
    unlisted: Collection[str] = (),
) -> Tool:
    """`unlisted` names optional arguments that are taken, but left out of what the model is told."""
    schema = _schema(arguments)
    about = about or " ".join(schema["description"].split())
    parameters = _plain(schema, schema.get("$defs", {}))
    parameters.pop("description", None)
    for argument in unlisted:
        del parameters["properties"][argument]
    return Tool(Signature(name, about, parameters), arguments, run, builds)


@cache
def _schema(arguments: type[Arguments]) -> dict[str, Any]:
    return arguments.model_json_schema()


def by_name(tools: Sequence[Tool]) -> dict[str, Tool]:
    """A project's tool whose name is taken gets a prefix, so that a new built-in tool breaks no config."""
    named: dict[str, Tool] = {}
    for one in tools:
        name = one.signature.name
        while name in named:
            name = f"project_{name}"
        named[name] = replace(one, signature=replace(one.signature, name=name))
    return named


def run_call(tools: Mapping[str, Tool], call: ToolCall) -> ToolResult:
    if call.tool not in tools:
        return ToolResult(text=f"There is no tool {call.tool}. You have: {', '.join(tools)}.", status="invalid")
    chosen = tools[call.tool]
    try:
        arguments = chosen.arguments.model_validate(_tidied(parse_arguments(call.arguments)))
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors()[:8]]
        return ToolResult(text=f"Wrong arguments. {'; '.join(problems)}.", status="invalid")
    except (ValueError, RecursionError) as error:
        return ToolResult(text=f"The arguments are not valid JSON: {error}.", status="invalid")
    try:
        return ToolResult(text=chosen.run(arguments))
    except ToolRefused as refusal:
        return ToolResult(text=f"Refused. {refusal}", status="failed")


def _tidied(value: Any) -> Any:
    """Models send null for an argument that they mean to leave out. Lists of inputs are data, and stay whole."""
    if isinstance(value, dict):
        kept = {clean(key): item for key, item in value.items() if item is not None}
        return {key: item if key == "inputs" else _tidied(item) for key, item in kept.items()}
    if isinstance(value, list):
        return [_tidied(item) for item in value]
    if isinstance(value, str):
        return clean(value)
    return value


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The schema with no references and no unions, which many servers' chat templates cannot render."""
    if "anyOf" in schema:
        schema = {**schema["anyOf"][0], **schema}
    if "$ref" in schema:
        schema = {**definitions[schema["$ref"].rpartition("/")[2]], **schema}
    plain: dict[str, Any] = {key: schema[key] for key in ("type", "description", "enum", "required") if key in schema}
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions)
    if "properties" in schema:
        plain["properties"] = {name: _plain(field, definitions) for name, field in schema["properties"].items()}
    return plain
