"""One thing in a repository that could be the old side."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from likewise.onboarding.survey import Survey
from likewise.project.sides import KindName

# Batches of inputs, likeliest first. The first batch that the old code answers is kept, and the rest never run.
Guesses = Callable[[], Iterable[list[Any]]]

APPLICATION = 200  # the weight of a server or a page, which the other code in its repository only serves


@dataclass(frozen=True)
class Candidate:
    kind: KindName
    path: str
    what: str  # such as "a Flask application"
    weight: int  # how likely it is what the user came for
    side: dict[str, Any]  # `verify.old`
    source: list[str]
    guesses: Guesses
    setup: list[dict[str, Any]] = field(default_factory=list)
    member: str = ""  # a function or routine of the file

    @property
    def name(self) -> str:
        """As `--source` takes it."""
        return f"{self.path}:{self.member}" if self.member else self.path


def prominence(survey: Survey, path: str) -> int:
    """Weight for what a repository's name, layout and README point at."""
    place = PurePosixPath(path)
    weight = 0
    if re.search(rf"(?<![\w-])(?:{re.escape(place.name)}\b|{re.escape(place.stem)}(?:\.|::)\w+\()", survey.readme):
        weight += 15
    if _letters(place.stem) == _letters(survey.folder.resolve().name):
        weight += 40
    if place.parts[0] in ("legacy", "old"):
        weight += 40
    if place.parts[0] in ("scripts", "tools", "contrib", "dev", "ci"):
        weight -= 6
    return weight


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
