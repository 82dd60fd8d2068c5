"""Files of functions."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from likewise.base.text import first_few
from likewise.onboarding.finding.arguments import FALLBACKS, Guesser, examples
from likewise.onboarding.finding.candidate import Candidate, prominence
from likewise.onboarding.functions import Function, public_functions
from likewise.onboarding.manifests import toolchain
from likewise.onboarding.survey import Survey

_GUESSES = 200  # a batch, for all of a file's functions
_USUAL_PROGRAMS = ("python3", "node", "npx tsx", "perl", "php", "java")


def find_calls(survey: Survey, path: str, member: str) -> Iterator[Candidate]:
    functions = public_functions(path, survey.text(path))
    if member:
        functions = [each for each in functions if member in (each.name, each.short_name)] or [Function(member, (), "")]
    if not functions:
        return
    side = {"call": f"{path}:{functions[0].name if len(functions) == 1 else '*'}"}
    tools = toolchain(survey, path)
    if tools.program not in _USUAL_PROGRAMS:
        side["with"] = tools.program
    what = f"{survey.language(path)}: {first_few([function.short_name for function in functions], 4)}"
    guesses = partial(_guesses, survey, path, functions)
    yield Candidate("call", path, what, 10 + prominence(survey, path), side, [path], guesses, tools.setup, member)


def _guesses(survey: Survey, path: str, functions: list[Function]) -> Iterator[list[Any]]:
    shown = {function.name: examples(function, survey.usage_texts()) for function in functions}
    count = max(6, min(40, _GUESSES // len(functions)))
    for fallback in FALLBACKS:
        batch = []
        for function in functions:
            named = {"call": function.name} if len(functions) > 1 else {}
            guessed = Guesser(function, survey.text(path), fallback).calls(count, shown[function.name])
            batch += [{**named, "args": args} for args in (*shown[function.name], *guessed)]
        yield batch
