"""Ports with one ordinary mistake each, and how one becomes a project. The pairs are model-written.

A pair in `seen/` or `unseen/` has the `old` code, its `right` port, and the `mistake`: a text in that port and what
the wrong port has instead. `cases` do not show the mistake and `witness` does; both are JSON, in the order of `call`.
`seen/` is for working on the search. `unseen/` only measures it, so tune nothing to it.
"""

import json
import re
import shutil
import subprocess
import textwrap
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).parent
HALVES = ("seen", "unseen")
VERSIONS = ("old", "right", "wrong")


class CorpusLanguage(NamedTuple):
    file: str
    harness: str
    command: str
    camel_case: bool = False


_LANGUAGES = {
    "python": CorpusLanguage("code.py", "call.py", "python3 harness/call.py {side} {call}"),
    "javascript": CorpusLanguage("code.js", "call.js", "node harness/call.js {side} {call}", camel_case=True),
    "perl": CorpusLanguage("code.pl", "call.pl", "perl harness/call.pl {side} {call}"),
    "sql": CorpusLanguage("code.sql", "query.py", "python3 harness/query.py {side}"),
    "java": CorpusLanguage(
        "Code.java",
        "Call.java",
        "java -Xmx128m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp classes Call {package}.Code {call}",
        camel_case=True,
    ),
}
_JAVA_IMPORTS = "import java.math.*;\nimport java.time.*;\nimport java.util.*;\n"


@dataclass(frozen=True)
class PortPair:
    kind: str
    call: str
    why: str
    languages: list[str]
    old: str
    right: str
    mistake: list[str]
    cases: str
    witness: str
    schema: str = ""

    @property
    def name(self) -> str:
        return self.call.partition("(")[0]

    @property
    def parameters(self) -> list[str]:
        return re.findall(r"\w+", self.call)[1:]

    def inputs(self) -> list[dict[str, Any]]:
        """The cases, and then the witness."""
        listed = [*json.loads(self.cases), json.loads(self.witness)]
        return [dict(zip(self.parameters, values, strict=True)) for values in listed]

    def language(self, version: str) -> str:
        return self.languages[version != "old"]

    def package(self, version: str) -> str:
        return f"{self.name}_{VERSIONS.index(version)}"

    def code(self, version: str) -> str:
        before, after = self.mistake
        if self.right.count(before) != 1:
            raise ValueError(f"{self.name}: the right port must hold {before!r} exactly once")
        code = {"old": self.old, "right": self.right, "wrong": self.right.replace(before, after)}[version]
        if self.language(version) == "perl":
            return f"use v5.36;\n\n{code}\n1;\n"
        if self.language(version) == "java":
            body = textwrap.indent(code, "    ")
            return f"package {self.package(version)};\n\n{_JAVA_IMPORTS}\npublic class Code {{\n{body}}}\n"
        return code

    def command(self, version: str) -> str:
        language = _LANGUAGES[self.language(version)]
        function = self.name
        if language.camel_case:
            function = re.sub(r"_(.)", lambda match: match[1].upper(), function)
        call = " ".join([function, *self.parameters])
        return language.command.format(side=_side(version), call=call, package=self.package(version))


def _side(version: str) -> str:
    return "old" if version == "old" else "new"


def read_pairs(half: str) -> list[PortPair]:
    return [
        PortPair(kind=path.stem, **fields)
        for path in sorted((HERE / half).glob("*.toml"))
        for fields in tomllib.loads(path.read_text(encoding="utf-8"))["pair"]
    ]


def case_lines(inputs: Sequence[Any]) -> str:
    return "".join(json.dumps({"id": f"c{number}", "input": each}) + "\n" for number, each in enumerate(inputs))


def compile_java(pairs: Sequence[PortPair], classes: Path) -> None:
    """One call of javac for every pair, each version in a package of its own."""
    sources = []
    for pair in pairs:
        for version in VERSIONS:
            if pair.language(version) == "java":
                sources.append(_write(classes / pair.package(version) / "Code.java", pair.code(version)))
    if sources:
        subprocess.run(["javac", "-encoding", "UTF-8", "-d", classes, HERE / "harness/Call.java", *sources], check=True)


def write_project(pair: PortPair, port: str, folder: Path, classes: Path) -> None:
    """The old code and the `right` or the `wrong` port. The witness is in none of the files."""
    (folder / "harness").mkdir(parents=True)
    for version in ("old", port):
        language = _LANGUAGES[pair.language(version)]
        _write(folder / f"{_side(version)}_code" / language.file, pair.code(version))
        shutil.copy(HERE / "harness" / language.harness, folder / "harness")
        if pair.language(version) == "java":
            package = pair.package(version)
            shutil.copytree(classes / package, folder / "classes" / package, ignore=shutil.ignore_patterns("*.java"))
            shutil.copy(classes / "Call.class", folder / "classes")
    if pair.schema:
        _write(folder / "harness/schema.sql", pair.schema)
    _write(folder / "cases.jsonl", case_lines(pair.inputs()[:-1]))
    config = [
        f'goal = "Port {pair.name}"',
        f'source = ["old_code/{_LANGUAGES[pair.language("old")].file}"]',
        'write = ["new_code/**"]',
        "[verify]",
        f'old = "{pair.command("old")}"',
        f'new = "{pair.command(port)}"',
        'cases = "cases.jsonl"',
    ]
    if "java" in pair.languages:
        # The classes are compiled already, so a mutant of their source would change nothing.
        config += ["mutants = 0", "search = 2000"]
    _write(folder / "likewise.toml", "\n".join(config) + "\n")


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path
