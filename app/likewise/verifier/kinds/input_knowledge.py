"""What a kind tells search about its inputs. Documents are values of `search.documents.load`."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from likewise.base.values import JsonText
from likewise.verifier.search.documents import Path
from likewise.verifier.search.oddities import Oddity


@dataclass(frozen=True)
class InputContext:
    files: Collection[str]  # of the base
    read: Callable[[str], str]
    source: Sequence[str]
    cases: Sequence[Any]  # held-out ones too: judge by them, and copy nothing from them
    new_code: Sequence[str]  # empty before there is a port


class InputKnowledge:
    """As it stands it knows nothing, and leaves all to what the cases and the code suggest."""

    share = 0.0  # of each round, from `variations`. 1 turns the generic variations off

    def outline(self) -> dict[str, Any]:
        """A JSON Schema of what an input may hold, for the form in which a person writes one. It judges nothing."""
        return {}

    def variations(self, document: Any, answer: JsonText, random: Random) -> Iterator[Any]:
        """Whole inputs from a seed and the old code's answer to it, the best first. It need not end."""
        return iter(())

    def varies(self, path: Path) -> bool:
        """Whether a generic variation may put another value at this place."""
        return True

    def repaired(self, document: Any) -> Any | None:
        """Every made-up input comes through here, a shrunk one too. None rejects it."""
        return document

    def oddities(self, document: Any, found: list[Oddity]) -> list[Oddity]:
        """What makes an input unusual. `found` is what sets it apart from the cases."""
        return found

    def simpler(self, document: Any) -> Iterator[Any]:
        """Smaller inputs, to try before the generic ones."""
        return iter(())

    def crash(self, answer: JsonText) -> str | None:
        """A few words if the old code merely crashed, "" if it means this answer, and None to judge by its source."""
        return None

    def doubt(self, document: Any, old: JsonText, new: JsonText, paths: Sequence[str]) -> str | None:
        """Why this difference is unusual, in words that are the same for all like it. Rulings are stored under them.

        `paths` are where the answers differ under the project's rules, with `*` for a list's positions.
        """
        return None

    def novelty(self, answer: JsonText) -> Hashable | None:
        """An input whose answer has a value not seen before becomes a seed. None: judge by the answer's fields."""
        return None
