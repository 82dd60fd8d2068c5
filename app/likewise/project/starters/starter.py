"""Fill the starter templates for one source file, or for a small sample where there is none."""

import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from likewise.base.globs import escape
from likewise.project.config import CONFIG_NAME
from likewise.project.starters.languages import Language

CASES = "cases/main.jsonl"
SCHEMA = "harness/schema.sql"

_SAMPLE_CALLS = {"letter": [40, False], "packet": [800, False], "fragile": [800, True], "no-weight": [0, False]}
_SAMPLE_ROWS = {
    "two-depots": [("north", "sent", 2500), ("north", "sent", 4000), ("south", "sent", 3100)],
    "light-or-held": [("north", "sent", 300), ("south", "held", 5000), ("south", "sent", 2600)],
}


@dataclass(frozen=True)
class Starter:
    old: Language
    new: Language
    own_source: str | None = None
    code: str = ""  # the text of `own_source`

    @property
    def source(self) -> str:
        return self.own_source or f"legacy/parcels{self.old.suffixes[0]}"

    @property
    def port(self) -> str:
        stem = re.sub(r"\W", "_", PurePosixPath(self.source).stem.lower())
        return f"port/{stem}{self.new.suffixes[0]}"

    def files(self) -> dict[str, str]:
        package = self._package()
        goal = f"Rewrite {self.source} in {self.new.title}, as {self.port}, so that it answers as before"
        files = {
            CONFIG_NAME: _render("likewise.toml", goal=goal, source_glob="/" + escape(self.source), **vars(self)),
            CASES: "".join(json.dumps({"id": name, "input": given}) + "\n" for name, given in self._cases().items()),
        }
        for side, language, code in (("old", self.old, self.source), ("new", self.new, self.port)):
            files[f"harness/{side}{language.harness_suffix}"] = _render(
                f"harness.{language.name}", side=side, code=code, package=package, library=_library(code, package)
            )
            if not self.own_source:
                files[code] = _render(f"sample.{language.name}", package=package)
        if self.old.name == "sql":
            files[SCHEMA] = _render("schema.sql", sample=not self.own_source)
        return files

    def _package(self) -> str:
        declared = re.search(r"(?m)^\s*package\s+([\w:]+)", self.code)
        if declared:
            return declared[1]
        if self.own_source:
            return "main"
        return "Parcels"

    def _cases(self) -> dict[str, object]:
        if self.own_source and self.old.name == "sql":
            return {
                "first": {"tables": {}, "params": dict.fromkeys(re.findall(r"(?<![:\w]):([a-z]\w*)", self.code), 1)}
            }
        if self.own_source:
            name, count = self.old.first_function(self.code) or ("name_of_a_function", 0)
            return {"first": {"call": name, "args": list(range(1, count + 1))}}
        if self.old.name == "sql":
            return {name: {"tables": {"shipments": _shipments(rows)}} for name, rows in _SAMPLE_ROWS.items()}
        return {name: {"call": "size_class", "args": args} for name, args in _SAMPLE_CALLS.items()}


def _shipments(rows: list[tuple[str, str, int]]) -> list[dict[str, object]]:
    return [dict(zip(("id", "depot", "status", "grams"), (n, *row), strict=True)) for n, row in enumerate(rows, 1)]


def _library(code: str, package: str) -> str:
    """The folder from which Perl finds the module's siblings: `lib` for lib/Acme/Tax.pm."""
    path, as_package = PurePosixPath(code), tuple(f"{package}.pm".split("::"))
    depth = len(as_package) if path.parts[-len(as_package) :] == as_package else 1
    return str(path.parents[depth - 1])


def _render(name: str, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    environment.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    environment.filters["perl_quoted"] = lambda text: "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"
    return environment.get_template(f"{name}.j2").render(values)
