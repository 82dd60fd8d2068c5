"""Programs for the command line."""

import re
import shlex
from collections.abc import Iterator
from functools import partial
from itertools import takewhile, zip_longest
from pathlib import PurePosixPath
from typing import Any

from likewise.onboarding.finding.candidate import Candidate, prominence
from likewise.onboarding.manifests import json_manifest, toolchain
from likewise.onboarding.survey import Survey

_READS_ITS_ARGUMENTS = {
    "Python": r"(?s)^(?=.*__main__).*(?:sys\.argv|sys\.stdin|argparse|optparse|fileinput|click|typer)"
    r"|\n\w[^\n]*(?:sys\.argv|sys\.stdin|parse_args|fileinput\.)",
    "JavaScript": r"process\.(?:argv|stdin)|readFileSync\((?:0|.?/dev/stdin)|\b(?:commander|yargs)\b",
    "Perl": r"ARGV|<(?:STDIN)?>|GetOptions",
    "PHP": r"\$argv|STDIN|php://stdin|\bgetopt\(",
    "Java": r"static void main\(",
}
_DATA = re.compile(r"\.(?:csv|tsv|txt|jsonl?|xml|ya?ml|log|dat|in|ini|md)$")
_NO_DATA = re.compile(
    r"(?i)(?:^|/)(?:\.|docs?/|licen[sc]e|copying|package|composer|requirements|pom\.|changelog|contributing)"
)
_MOST_DATA_FILES = 12
_MOST_DATA_BYTES = 4000


def find_commands(survey: Survey, path: str, member: str, *, asked: bool = False) -> Iterator[Candidate]:
    """`asked`: the user says that it is one."""
    language, is_declared = survey.language(path), _is_declared(survey, path)
    can_start = language is not None or survey.text(path).startswith("#!")
    if member or not can_start or not (asked or is_declared or _is_program(survey, path)):
        return
    tools = toolchain(survey, path)
    command, building = _command(survey, path, tools.program)
    source = [path]
    if package := _package(survey, path):
        source += [each for each in survey.in_language("Python") if each.startswith(f"{package}/") and each != path]
    weight = (4 if language == "shell" else 12) + 40 * is_declared + prominence(survey, path)
    setup = tools.setup + [{"run": run} for run in building]
    what, guesses = f"a {language or 'script'} program", partial(command_guesses, survey, path)
    yield Candidate("command", path, what, weight, {"command": command}, source, guesses, setup)


def _is_program(survey: Survey, path: str) -> bool:
    language, text = survey.language(path), survey.text(path)
    if language in ("shell", "COBOL", "awk") or path.endswith("__main__.py"):
        return True
    if language in _READS_ITS_ARGUMENTS and re.search(_READS_ITS_ARGUMENTS[language], text):
        return not path.endswith(".pm")
    return text.startswith("#!") and not re.search(r"(?m)^(?:def|class|sub|package|function) ", text)


def _package(survey: Survey, path: str) -> PurePosixPath | None:
    """The outermost Python package that holds the file."""
    if not path.endswith(".py"):
        return None
    folders = PurePosixPath(path).parents[:-1]
    return next(reversed(list(takewhile(lambda folder: survey.has(f"{folder}/__init__.py"), folders))), None)


def _entry_point(survey: Survey, path: str) -> tuple[str, str] | None:
    """The module and function that Python's packaging makes a program of."""
    declared = "\n".join(map(survey.text, ("pyproject.toml", "setup.py", "setup.cfg")))
    for module, function in re.findall(r"""(?m)^[\s"']*[\w-]+ *= *["']?([\w.]+):(\w+)["',]*$""", declared):
        stem = module.replace(".", "/")
        if path.removeprefix("src/") in (f"{stem}.py", f"{stem}/__init__.py"):
            return module, function
    return None


def _is_declared(survey: Survey, path: str) -> bool:
    programs = json_manifest(survey, "package.json").get("bin") or json_manifest(survey, "composer.json").get("bin")
    if isinstance(programs, dict):
        programs = list(programs.values())
    listed = programs if isinstance(programs, list) else [programs]
    return path in listed or f"./{path}" in listed or _entry_point(survey, path) is not None


def _command(survey: Survey, path: str, program: str) -> tuple[str, list[str]]:
    """How to run it, and what builds it first."""
    language, text, quoted = survey.language(path), survey.text(path), shlex.quote(path)
    if language == "COBOL":
        is_free = not re.search(r"(?mi)^.{6} +identification", text)
        return "./old-program", [f"cobc -x{' -free' * is_free} -o old-program {quoted}"]
    if language == "Java":
        name = ".".join([*re.findall(r"(?m)^package ([\w.]+)", text), PurePosixPath(path).stem])
        root = shlex.quote(str(PurePosixPath(path).parents[name.count(".")]))
        jars = "lib/*:target/dependency/*"
        return f"java -cp old-classes:{jars} {name}", [f"javac -d old-classes -cp {jars} -sourcepath {root} {quoted}"]
    if language == "Python":
        return _python_command(survey, path, program), []
    if language is None:
        program = text.partition("\n")[0].removeprefix("#!").removeprefix("/usr/bin/env").strip()
    if language == "Perl" and any(each.startswith("lib/") for each in survey.in_language("Perl")):
        program += " -I lib"
    return f"{program} {quoted}", []


def _python_command(survey: Survey, path: str, python: str) -> str:
    package, entry = _package(survey, path), _entry_point(survey, path)
    root = (package or PurePosixPath(path)).parent
    if root.parts and (package or entry):
        python = f"env PYTHONPATH={shlex.quote(str(root))} {python}"
    if entry:
        return f"{python} -c 'import sys; from {entry[0]} import {entry[1]}; sys.exit({entry[1]}())'"
    if package:
        module = ".".join(PurePosixPath(path).relative_to(root).with_suffix("").parts)
        return f"{python} -m {shlex.quote(module.removesuffix('.__main__'))}"
    return f"{python} {shlex.quote(path)}"


def command_guesses(survey: Survey, path: str) -> Iterator[list[Any]]:
    data = _data_files(survey, path)
    shown = list(_shown(survey, path, data))
    as_files = [{"args": [name], "files": {name: text}} for name, text in data.items()]
    yield [*shown, *as_files, *({"stdin": text} for text in data.values())]
    lines = ("3\n1\n2\n", "apple 3\npear 5\napple 4\n", "name,amount\nAnn,12.50\nBob,7\n", '{"name": "Ann", "n": 2}\n')
    words: tuple[list[str], ...] = (["3"], ["120"], ["12", "5"], ["7", "250"], ["apple"], ["Hello world"], [])
    yield [
        *({"stdin": text} for text in lines),
        *({"args": ["input.txt"], "files": {"input.txt": text}} for text in lines),
        *({"args": args} for args in words),
    ]


def _data_files(survey: Survey, path: str) -> dict[str, str]:
    """The start of each of the repository's samples, by file name. First those that the README names."""
    stem = PurePosixPath(path).stem.lower()
    samples = [each for each in survey.files if _DATA.search(each) and not _NO_DATA.search(each)]
    samples = [each for each in samples if not each.endswith(".md") or "markdown" in survey.text(path).lower()]
    samples.sort(key=lambda each: (PurePosixPath(each).name not in survey.readme, stem not in each.lower()))
    # Each folder is likely to hold another format, and only one of them is the program's.
    folders: dict[PurePosixPath, list[str]] = {}
    for sample in samples:
        folders.setdefault(PurePosixPath(sample).parent, []).append(sample)
    in_turn = [sample for turn in zip_longest(*folders.values()) for sample in turn if sample]
    found = {}
    for sample in in_turn[:_MOST_DATA_FILES]:
        text = survey.text(sample)
        if len(text) > _MOST_DATA_BYTES:
            text = text[: text.rfind("\n", 0, _MOST_DATA_BYTES) + 1]
        if text and "\x00" not in text:
            found[PurePosixPath(sample).name] = text
    return found


def _shown(survey: Survey, path: str, data: dict[str, str]) -> Iterator[dict[str, Any]]:
    """The README's command lines, with the files that they name."""
    place = PurePosixPath(path)
    program = rf"(?:\S*/)?(?:{re.escape(place.name)}|{re.escape(place.stem)})"
    for line in re.findall(rf"(?m)^[ \t$>`]*(?:[\w.]+ (?=\S+\.\w+ ))?{program} +([^|>#`\n]+)", survey.readme)[:20]:
        try:
            words = shlex.split(line)
        except ValueError:
            continue
        given: dict[str, Any] = {"args": [], "files": {}}
        for before, word in zip(["", *words], words, strict=False):
            name = PurePosixPath(word).name
            if before == "<":
                given["stdin"] = data.get(name, "")
            elif name in data:
                given["args"].append(name)
                given["files"][name] = data[name]
            elif word != "<":
                given["args"].append(word)
        if not re.search(r"\[|<\w|\.\.\.|--help|--version", line):
            yield {key: value for key, value in given.items() if value}
