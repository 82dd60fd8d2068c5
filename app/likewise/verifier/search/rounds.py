"""Run a round of made-up inputs on both sides, and learn to avoid those that make a harness hang or crash."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from likewise.base.text import counted
from likewise.base.values import JsonText
from likewise.verifier.oracle import Oracle
from likewise.verifier.search.domain import Domain
from likewise.verifier.search.oddities import extremes
from likewise.verifier.search.population import MadeUp
from likewise.verifier.search.sides import Answers, Mishap, Side, Sides, opened_old

_MOST: dict[Mishap, int] = {"hung": 8, "crashed": 200, "overflowed": 50}
_CRASHES_TO_AVOID = 5  # a zero may crash one branch only, so it is given several chances
_MORE_PATIENCE = 5
# What most likely makes code slow comes first.
_SUSPECTS = ("vast", "large", "negative", "zero", "empty", "greater")


class TriedInput(NamedTuple):
    made: MadeUp
    old: JsonText
    new: JsonText
    new_hung: bool = False


class Avoidance:
    """Sorts of value that are not tried again in a field, such as vast numbers where the code counts up to them."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._strikes = Counter[tuple[str, str]]()
        self._avoided: set[tuple[str, str]] = set()

    def avoids(self, document: Any) -> bool:
        return bool(self._avoided) and not self._avoided.isdisjoint(self._traits(document))

    def blame(self, document: Any, mishap: Mishap) -> None:
        traits = self._traits(document)
        odd = {trait for trait in traits if trait[1] not in _SUSPECTS}
        if odd:
            self._avoided |= odd
        elif mishap == "crashed":
            self._strikes.update(traits)
            self._avoided |= {
                trait for trait in traits if self._strikes[trait] >= _CRASHES_TO_AVOID and len(traits) == 1
            }
        elif traits:
            worst = min((sort for _, sort in traits), key=_SUSPECTS.index)
            beyond = {"large": ["vast"], "greater": ["large", "vast"]}.get(worst, [])
            self._avoided |= {(label, each) for label, sort in traits if sort == worst for each in (worst, *beyond)}

    def _traits(self, document: Any) -> set[tuple[str, str]]:
        odd = {(oddity.label, oddity.what) for oddity in self._domain.oddities(document)}
        return odd | extremes(self._domain.shape, document)


class Rounds:
    def __init__(self, sides: Sides, domain: Domain, deadline: float) -> None:
        self._sides = sides
        self._domain = domain
        self._avoidance = Avoidance(domain)
        self._mishaps = Counter[Mishap]()
        self.deadline = deadline
        self.unanswered = 0  # inputs that the old code did not answer in time
        self.stopped = ""  # why no further input can run, as a clause

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def run(self, inputs: Sequence[MadeUp]) -> list[TriedInput]:
        """Those that were put to both sides, in order. The new side need not answer where the old one did not."""
        made = {each.text: each for each in inputs if not self._avoidance.avoids(each.document)}
        sides = self._sides
        first = sides.both(lambda side: side.ask(list(made), self.deadline))
        old = self._finish(sides.old, made, first[0], {})
        answered = {text: made[text] for text, answer in old.items() if not answer.startswith('{"fault"')}
        hung: dict[JsonText, bool] = {}
        new = self._finish(sides.new, answered, first[1], hung)
        return [
            TriedInput(each, old[text], new.get(text, old[text]), hung.get(text, False))
            for text, each in made.items()
            if text in old and (text in new or text not in answered)
        ]

    def _finish(
        self, side: Side, made: dict[JsonText, MadeUp], answers: Answers, hung: dict[JsonText, bool]
    ) -> dict[JsonText, JsonText]:
        """Go on after each mishap with the inputs that are left."""
        texts = dict(answers.texts)
        while answers.mishap:
            text, mishap = answers.mishap
            if text in made:
                self._note(side, made[text], mishap, texts, hung)
            left = [each for each in made if each not in texts and not self._avoidance.avoids(made[each].document)]
            if not left or self.stopped or self.out_of_time:
                break
            answers = side.ask(left, self.deadline)
            texts |= answers.texts
        return texts

    def _note(
        self, side: Side, made: MadeUp, mishap: Mishap, texts: dict[JsonText, JsonText], hung: dict[JsonText, bool]
    ) -> None:
        self._mishaps[mishap] += 1
        if self._mishaps[mishap] >= _MOST[mishap]:
            self.stopped = f"a harness {mishap} on {counted(_MOST[mishap], 'made-up input')}"
        self._avoidance.blame(made.document, mishap)
        if side is self._sides.old:
            self.unanswered += mishap == "hung"
            texts[made.text] = '{"fault":"No answer."}'
        elif mishap == "hung" and self._is_ordinary(made.document):
            # A busy machine must not look like a port that hangs.
            again = side.ask([made.text], patience_s=_MORE_PATIENCE * side.patience_s)
            texts |= again.texts
            if again.mishap == (made.text, "hung"):
                hung[made.text] = True
                self.stopped = "the new code hangs on one of them"
        elif mishap == "hung":
            hung[made.text] = True

    def _is_ordinary(self, document: Any) -> bool:
        return not self._domain.oddities(document) and not is_far_out(self._domain, document)


def is_far_out(domain: Domain, document: Any) -> bool:
    """Whether a number in it is so large that right code may well be slow."""
    return any(sort in ("vast", "large") for _, sort in extremes(domain.shape, document))


def answers_of_old(
    oracle: Oracle, inputs: Sequence[MadeUp], avoidance: Avoidance, deadline: float
) -> tuple[dict[JsonText, JsonText], bool]:
    """The old side alone: its answers by input, and whether the deadline left some unasked."""
    made = {each.text: each for each in inputs}
    texts: dict[JsonText, JsonText] = {}
    failed, mishaps = set[JsonText](), Counter[Mishap]()
    with opened_old(oracle) as side:
        while all(mishaps[mishap] < most for mishap, most in _MOST.items()):
            left = [text for text in made if text not in texts and not avoidance.avoids(made[text].document)]
            if not left:
                break
            answers = side.ask(left, deadline)
            texts |= answers.texts
            if answers.mishap is None:
                return _less(texts, failed), len(answers.texts) < len(left)
            text, mishap = answers.mishap
            avoidance.blame(made[text].document, mishap)
            failed.add(text)
            mishaps[mishap] += 1
    return _less(texts, failed), False


def _less(texts: dict[JsonText, JsonText], failed: set[JsonText]) -> dict[JsonText, JsonText]:
    return {text: answer for text, answer in texts.items() if text not in failed}
