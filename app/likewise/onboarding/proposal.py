"""The new side that fits an old one, and the likewise.toml that holds both."""

import re
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import tomlkit

from likewise.base.errors import BadInput
from likewise.base.globs import escape
from likewise.onboarding.choosing import LANGUAGE_SUFFIXES, Named
from likewise.onboarding.finding.candidate import Candidate
from likewise.onboarding.finding.pages import static_server
from likewise.onboarding.manifests import toolchain
from likewise.onboarding.survey import PORT_FOLDER, Survey

CASES = "cases/main.jsonl"

_CONFIG = """\
goal   = {goal}
source = {source}  # the old code; globs as in .gitignore
write  = {write}  # all that a coder may change
{setup}
[verify]
old   = {old}
new   = {new}
cases = "cases/{{task}}.jsonl"
min_killed = 0.7  # inconclusive if the cases notice a lower share of deliberate faults in the old code
# Answers must be exactly equal, unless a rule says otherwise:
# rules = [{{ path = "rows", unordered = true }}, {{ path = "rows.*.ratio", rel = 1e-9 }}]

[review]
allow_self = true  # you may approve your own runs; set it to false once others review
acknowledge_drift = true  # approval waits when the old code changes on your branch meanwhile
"""


@dataclass(frozen=True)
class Proposal:
    old: Candidate
    new: dict[str, Any]
    port: str  # the new side's main file
    source: list[str]
    write: list[str]
    setup: list[dict[str, Any]]
    goal: str
    files: dict[str, str] = field(default_factory=dict)  # of a sample

    def config(self) -> str:
        steps = ["".join(f"{key} = {toml(value)}\n" for key, value in step.items()) for step in self.setup]
        values = {"goal": self.goal, "source": self.source, "write": self.write, "old": self.old.side, "new": self.new}
        setup = "".join(f"\n[[setup]]\n{step}" for step in steps)
        return _CONFIG.format(setup=setup, **{key: toml(value) for key, value in values.items()})


def toml(value: Any) -> str:
    """On one line."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{tomlkit.key(key).as_string()} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return str(tomlkit.item(value).as_string())


def propose(survey: Survey, old: Candidate, new: Named) -> Proposal:
    port = new.path or _port_file(survey, old, new)
    write = [f"/{PORT_FOLDER}/**"]
    if not port.startswith(f"{PORT_FOLDER}/"):
        write = [f"/{escape(port)}"]
    tools = toolchain(survey, port, installing=survey.has(port))
    side = _side(old, port, new.member, tools.program)
    if new.command:
        side = {old.kind: new.command}
    if "database" in old.side:
        side["database"] = old.side["database"]
    goal = f"Rewrite {old.name} as {port}, so that it answers as before"
    if old.kind in ("http", "page"):
        goal = f"Rewrite {old.what.replace('a ', 'the ', 1)} of {old.path} as {port}, so that it behaves as before"
    setup = old.setup + [step for step in tools.setup if step not in old.setup]
    source = survey.patterns(path for path in old.source if path != port or port == old.path)
    return Proposal(old, side, port, source, write, setup, goal)


def _port_stem(old: Candidate) -> str:
    path = PurePosixPath(old.path)
    stem = path.stem
    if old.kind == "http":
        stem = "server"
    elif old.kind == "sql" and old.member:
        stem = old.member
    elif stem == "__init__" and path.parent.name:
        stem = path.parent.name
    return re.sub(r"\W", "_", stem).lower()


def _port_file(survey: Survey, old: Candidate, new: Named) -> str:
    """The port that is already there, if one is."""
    if new.command:
        named = [path for path in survey.files if path in new.command.split() or f"./{path}" in new.command.split()]
        if named:
            return named[0]
    if old.kind == "page":
        if new.language not in ("", "javascript", "typescript"):
            raise BadInput("The new side of a page is a page. Leave --new out, or give the command that serves it.")
        return f"{PORT_FOLDER}/index.html"
    if new.language == "sql" and old.kind != "sql":
        raise BadInput(f"SQL cannot answer the cases of a `{old.kind}` side. Give another language with --new.")
    stem = _port_stem(old)
    usual = "sql" if old.kind == "sql" else "python"
    for path, reason in survey.left_out.items():
        is_wanted = new.language in ("", (survey.language(path) or "").lower())
        if reason == "port" and PurePosixPath(path).stem.lower() == stem and is_wanted:
            return path
    suffix = LANGUAGE_SUFFIXES[new.language or usual]
    if suffix == ".py" and stem in sys.stdlib_module_names:
        stem += "_port"  # or it would hide that module from itself
    if suffix == ".java":
        stem = stem.title().replace("_", "")
    if suffix == ".pm" and old.kind != "call":
        suffix = ".pl"
    return f"{PORT_FOLDER}/{stem}{suffix}"


def _side(old: Candidate, port: str, member: str, program: str) -> dict[str, Any]:
    quoted = shlex.quote(port)
    if old.kind == "page":
        return {"page": static_server(str(PurePosixPath(port).parent))}
    if old.kind == "command":
        return {"command": f"{program} {quoted}"}
    if old.kind == "http" and program == "php":
        return {"http": f"php -S 127.0.0.1:{{port}} {quoted}"}
    if old.kind == "http":
        return {"http": f"{program} {quoted} {{port}}"}
    function = member or re.split(r"\.|::|\\", old.side[old.kind].partition(":")[2])[-1]
    if port.endswith(".sql"):
        return {"sql": f"{port}:{function}".rstrip(":")}
    if function in ("", "default"):
        function = re.sub(r"\W", "_", PurePosixPath(port).stem)
    side = {"call": f"{port}:{function}"}
    if program.startswith(".venv/"):
        side["with"] = program
    return side
