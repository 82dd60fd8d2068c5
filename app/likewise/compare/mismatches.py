"""A summary of many differences: grouped by path, with the smallest example first."""

import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from likewise.base.text import shorten
from likewise.base.values import JsonText
from likewise.compare.comparison import as_mismatch
from likewise.compare.differences import Difference
from likewise.compare.evidence import Mismatch, MismatchGroup
from likewise.compare.rules import show_path

MAX_LISTED = 100  # of visible mismatches, and again of held-out ones
MAX_GROUPS = 20
_MAX_TRACKED_GROUPS = 2000
_EXAMPLES = 3


@dataclass(order=True)
class _Found:
    size: int
    id: str
    order: int
    difference: Difference = field(compare=False)
    input: JsonText = field(compare=False)
    held_out: bool = field(compare=False)
    change: str = field(compare=False)

    def mismatch(self) -> Mismatch:
        mismatch = as_mismatch(self.id, self.difference, self.input, self.held_out)
        return mismatch.model_copy(update={"change": self.change})


class _Smallest:
    """Visible and held-out ones are kept apart, so that neither can crowd the other out."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept: tuple[list[_Found], list[_Found]] = ([], [])

    def add(self, found: _Found) -> None:
        kept = self._kept[found.held_out]
        if len(kept) < self._limit or found.size <= kept[-1].size:
            bisect.insort(kept, found)
            del kept[self._limit :]

    def mismatches(self) -> list[Mismatch]:
        return [found.mismatch() for found in sorted(self._kept[0] + self._kept[1])]


class Mismatches:
    """Takes any number of cases in bounded memory."""

    def __init__(self, is_held_out: Callable[[str], bool]) -> None:
        self._is_held_out = is_held_out
        self._all = _Smallest(MAX_LISTED)
        self._groups: dict[str, _Smallest] = {}
        self._counts = Counter[str]()
        self._held_counts = Counter[str]()
        self.held_out = 0

    def add(self, case_id: str, given: JsonText, differences: Sequence[Difference], change: str = "") -> None:
        held = self._is_held_out(case_id)
        self.held_out += held
        seen = set()
        for order, difference in enumerate(differences):
            found = _Found(len(given), case_id, order, difference, given, held, change)
            self._all.add(found)
            path = shorten(show_path(difference.path, general=True), 500)
            if path not in seen and (path in self._groups or len(self._groups) < _MAX_TRACKED_GROUPS):
                seen.add(path)
                self._groups.setdefault(path, _Smallest(_EXAMPLES)).add(found)
                self._counts[path] += 1
                self._held_counts[path] += held

    def listed(self) -> list[Mismatch]:
        return self._all.mismatches()

    def groups(self) -> list[MismatchGroup]:
        """The largest group first."""
        paths = sorted(self._groups, key=lambda path: (-self._counts[path], path))[:MAX_GROUPS]
        return [
            MismatchGroup(
                path=path,
                count=self._counts[path],
                held_out=self._held_counts[path],
                examples=self._groups[path].mismatches(),
            )
            for path in paths
        ]
