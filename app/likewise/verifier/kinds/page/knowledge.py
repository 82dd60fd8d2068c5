"""Search on a page: take a case as far as one of its steps, and go on in another way."""

from collections.abc import Hashable, Iterator
from random import Random
from typing import Any

from likewise.base.values import JsonText
from likewise.verifier.kinds.http.knowledge import FirstTimes
from likewise.verifier.kinds.input_knowledge import InputKnowledge
from likewise.verifier.kinds.page.case_steps import check_case, is_observed, outline_of_case
from likewise.verifier.kinds.page.moves import DISTURB, UNLIKELY, Step, moves_on, pattern_of
from likewise.verifier.kinds.page.screen import CONTROLS, node_of
from likewise.verifier.kinds.serving import CannotRun
from likewise.verifier.search.documents import load
from likewise.verifier.search.oddities import Oddity

_MOST_STEPS = 16
_MOST_LINES = 400  # of a screen, that moves are looked for in
_LONG_WAIT = {"wait_ms": 10_000}

Candidate = tuple[int, str, Any]  # a move's rank and name, and the input that makes it


class PageKnowledge(InputKnowledge):
    share = 1.0

    def __init__(self) -> None:
        self._first_times = FirstTimes()

    def outline(self) -> dict[str, Any]:
        return outline_of_case()

    def variations(self, document: Any, answer: JsonText, random: Random) -> Iterator[Any]:
        candidates = list(_candidates(document, _seen(answer)))
        random.shuffle(candidates)
        again = []
        for rank, name, varied in sorted(candidates, key=lambda each: each[0]):
            if rank < UNLIKELY and self._first_times.is_first(random, name):
                yield varied
            else:
                again.append(varied)
        random.shuffle(again)
        yield from again

    def repaired(self, document: Any) -> Any | None:
        try:
            check_case(document)
        except CannotRun:
            return None
        return document

    def oddities(self, document: Any, found: list[Oddity]) -> list[Oddity]:
        """Whatever the old page lets a person do can occur."""
        return [each for each in found if each.label.startswith(("api.", "tables")) and each.what in ("null", "type")]

    def simpler(self, document: Any) -> Iterator[Any]:
        steps = document.get("steps", [])
        yield from (document | {"steps": steps[:end]} for end in range(len(steps)))
        yield from (document | {"steps": steps[:at] + steps[at + 1 :]} for at in range(len(steps)))

    def novelty(self, answer: JsonText) -> Hashable | None:
        """What the last screen offers, and whether a step led to a request."""
        seen = _seen(answer)
        if not seen:
            return ()
        nodes = [node_of(line) for line in seen[-1].get("screen", [])]
        offered = {pattern_of(node) + node.states if node.role in CONTROLS else node.role for node in nodes}
        return frozenset(offered), bool(seen[-1].get("requests"))


def _seen(answer: JsonText) -> list[dict[str, Any]]:
    output = load(answer).get("output")
    if not isinstance(output, dict):
        return []
    return list(output.get("result", output).get("steps", []))  # a database wraps it


def _candidates(document: Any, seen: list[dict[str, Any]]) -> Iterator[Candidate]:
    if not seen:
        return
    steps: list[Step] = document.get("steps", [])
    ends = [0, *(position + 1 for position, step in enumerate(steps) if is_observed(step))]
    first_screen = [node_of(line) for line in seen[0]["screen"]]
    for request in seen[0]["requests"]:
        call = f"{request['method']} {request['path']}"
        api = document.get("api", {}) | {call: {"status": 500, "json": {}}}
        yield DISTURB, f"open without {call}", document | {"api": api, "steps": []}
    for number, (end, now) in enumerate(zip(ends, seen, strict=False)):
        taken = steps[:end]
        if end > _MOST_STEPS:
            return
        screen = [node_of(line) for line in now["screen"][:_MOST_LINES]]
        for move in moves_on(screen, first_screen, taken):
            yield move.rank, move.name, document | {"steps": [*taken, *move.steps]}
        if number:
            following = [step for step in steps[end:] if is_observed(step)][:1]
            for name, other in _disturbed(taken, following, seen[number - 1], now):
                yield DISTURB, name, document | {"steps": other}


def _disturbed(
    taken: list[Step], following: list[Step], before: dict[str, Any], now: dict[str, Any]
) -> Iterator[tuple[str, list[Step]]]:
    """The last step, and then history, time, or an answer that fails or comes late."""
    *earlier, last = taken
    if now["url"] != before["url"]:
        yield "back", [*taken, {"go": "back"}]
    if now["screen"] != before["screen"]:
        yield "reload", [*taken, {"go": "reload"}]
        yield "wait", [*taken, _LONG_WAIT]
    for request in now["requests"]:
        call = f"{request['method']} {request['path']}"
        yield f"fail {call}", [*earlier, {"api": "fail", "path": call, "status": 500}, last]
        yield f"lose {call}", [*earlier, {"api": "fail", "path": call}, last]
        yield f"hold {call}", [*earlier, {"api": "hold", "path": call}, last, *following, {"api": "release"}]
