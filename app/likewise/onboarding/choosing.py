"""From what the user said and what the repository holds, the candidates for the old side, likeliest first."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from likewise.base.errors import BadInput
from likewise.onboarding.finding.calls import find_calls
from likewise.onboarding.finding.candidate import Candidate, Guesses
from likewise.onboarding.finding.commands import command_guesses, find_commands
from likewise.onboarding.finding.pages import find_pages, page_guesses
from likewise.onboarding.finding.queries import find_queries
from likewise.onboarding.finding.servers import find_servers, request_guesses
from likewise.onboarding.manifests import toolchain
from likewise.onboarding.survey import Survey
from likewise.project.sides import KindName

# What `--old` and `--new` take, and the suffix of a new file.
LANGUAGE_SUFFIXES = {
    **{"python": ".py", "javascript": ".mjs", "typescript": ".ts", "perl": ".pm"},
    **{"php": ".php", "java": ".java", "sql": ".sql"},
}
_OLD_ONLY = ("cobol", "shell", "ruby")
_STARTED_KINDS = ("command", "http", "page")


@dataclass(frozen=True)
class Named:
    """What `--old` or `--new` says: nothing, a language, a file or a command."""

    language: str = ""
    path: str = ""
    member: str = ""
    command: str = ""


def read_option(survey: Survey, option: str, value: str | None, kind: KindName | None) -> Named:
    if value is None:
        return Named()
    languages = (*LANGUAGE_SUFFIXES, *(_OLD_ONLY if option == "--old" else ()))
    if option != "--source" and value.lower() in languages:
        return Named(language=value.lower())
    for path, member in ((value, ""), value.partition(":")[::2]):
        if inside := _inside(survey.folder, path):
            return Named(path=inside, member=member)
    if option != "--source" and kind in _STARTED_KINDS and " " in value.strip():
        return Named(command=value)
    path, _, member = value.removeprefix("./").partition(":")
    is_to_be_written = Path(path).suffix and not Path(path).is_absolute() and ".." not in Path(path).parts
    if option == "--new" and is_to_be_written and survey.language(path) and " " not in path:
        return Named(path=path, member=member)
    if option == "--source":
        raise BadInput(f"--source names {value}, which is no file inside {survey.folder}. Give the old code's path.")
    raise BadInput(
        f"{option} is {value!r}. Give a language ({', '.join(languages)}), a file inside {survey.folder}, "
        "or a command together with --kind command, http or page."
    )


def _inside(folder: Path, name: str) -> str | None:
    for path in (folder / name, Path(name)):
        if len(name) < 250 and path.is_file() and path.resolve().is_relative_to(folder.resolve()):
            return path.resolve().relative_to(folder.resolve()).as_posix()
    return None


def candidates(survey: Survey, old: Named, kind: KindName | None) -> list[Candidate]:
    if old.command and kind:
        return [_started_by(survey, old, kind)]
    paths = [old.path] if old.path else list(survey.code)
    found = []
    for path in paths:
        # A file that runs as a server or a program is not offered for its functions too.
        of_file = [each for each in _of_file(survey, path, old, kind) if kind in (None, each.kind)]
        found += [each for each in of_file if each.kind == of_file[0].kind and _is_in(survey, each, old.language)]
    if old.path and not found:
        raise BadInput(
            f"Likewise sees no way to run {old.path}{f' as `{kind}`' if kind else ''}. Give its command: "
            '--kind command --old "COMMAND", or --kind http or page. Or let a model look: --draft.'
        )
    return sorted(found, key=lambda candidate: -candidate.weight)


def is_sure(ranked: list[Candidate]) -> bool:
    return len(ranked) == 1 or ranked[0].weight >= 2 * ranked[1].weight


def _of_file(survey: Survey, path: str, old: Named, kind: KindName | None) -> Iterator[Candidate]:
    is_named = bool(old.path)
    yield from find_servers(survey, path, old.member)
    yield from find_pages(survey, path, old.member, asked=is_named)
    yield from find_queries(survey, path, old.member)
    yield from find_commands(survey, path, old.member, asked=is_named and kind == "command")
    yield from find_calls(survey, path, old.member)


def _is_in(survey: Survey, candidate: Candidate, language: str) -> bool:
    return not language or language in {(survey.language(path) or "").lower() for path in candidate.source}


def _started_by(survey: Survey, old: Named, kind: KindName) -> Candidate:
    try:
        words = [word.removeprefix("./").rstrip("/") for word in shlex.split(old.command)]
    except ValueError as error:
        raise BadInput(f"--old cannot be read as a command: {error}. Close its quotes.") from None
    named = [path for path in survey.files if path in words or path == old.path]
    within = [path for path in survey.code if path.startswith(tuple(f"{word}/" for word in words))]
    source = named + within or list(survey.code)
    if not source:
        raise BadInput(f"No file of {survey.folder} is named by `{old.command}`. Name the old code with --source too.")
    guesses: dict[str, Guesses] = {
        "command": partial(command_guesses, survey, source[0]),
        "http": partial(request_guesses, survey, source),
        "page": page_guesses,
    }
    candidate = Candidate(kind, source[0], "started by your command", 1, {kind: old.command}, source, guesses[kind])
    tools = toolchain(survey, source[0])
    if tools.program.startswith(".venv/") and words[0].startswith("python"):
        command = f"{tools.program} {old.command.partition(' ')[2]}"
        candidate = replace(candidate, side={kind: command})
    return replace(candidate, setup=tools.setup)
