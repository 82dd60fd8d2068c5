"""Put made-up inputs to the two sides, at a bounded cost where one hangs, crashes or answers at great length."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, TypeVar

from likewise.base.values import JsonText
from likewise.compare.answers import abridged, fault_text
from likewise.infra.git.tree import Tree
from likewise.verifier.harness.batches import Harness
from likewise.verifier.oracle import Oracle

LEAST_PATIENCE_S = 2.0
PACE_CASES = 2
_QUICK_S = 10.0
_PATIENCE = 5  # times as long as a few real cases take, start-up included
_LEAST_ANSWER_LIMIT = 50_000

T = TypeVar("T")
Mishap = Literal["hung", "crashed", "overflowed"]


class Enough(Exception):
    """Raised from a callback for answers, to end the harness's process early."""


@dataclass
class Answers:
    """By input. They end at the first input that meets a mishap, or at the deadline."""

    texts: dict[JsonText, JsonText] = field(default_factory=dict)
    mishap: tuple[JsonText, Mishap] | None = None


@dataclass
class Side:
    harness: Harness
    longest_answer: int
    patience_s: float

    @property
    def is_quick(self) -> bool:
        return self.patience_s <= _QUICK_S

    def ask(self, inputs: Sequence[JsonText], deadline: float | None = None, patience_s: float = 0) -> Answers:
        asked = {f"input-{number}": text for number, text in enumerate(inputs)}
        answers = Answers()

        def take(case_id: str, text: JsonText) -> None:
            if len(text) > self.longest_answer:
                answers.texts[asked[case_id]] = abridged(text, 2000)
                answers.mishap = (asked[case_id], "overflowed")
                raise Enough
            answers.texts[asked[case_id]] = text
            if deadline is not None and time.monotonic() > deadline:
                raise Enough

        harness = replace(self.harness, timeout_s=min(patience_s or self.patience_s, self.harness.timeout_s))
        try:
            batch = harness.run(asked, take, patient=False)
        except Enough:
            return answers
        if batch.failed:
            case_id, fault = next(iter(batch.failed.items()))
            answers.texts[asked[case_id]] = fault
            answers.mishap = (asked[case_id], "hung" if batch.hung else "crashed")
        elif batch.unrun:
            answers.texts[asked[batch.unrun[0]]] = fault_text("The harness printed too much.")
            answers.mishap = (asked[batch.unrun[0]], "overflowed")
        return answers

    def learn_pace(self, real: Sequence[JsonText]) -> None:
        started = time.monotonic()
        self.ask(real)
        self.patience_s = max(_PATIENCE * (time.monotonic() - started), LEAST_PATIENCE_S)


@dataclass
class Sides:
    old: Side
    new: Side
    apart: bool  # whether they share nothing, not even a port, and so may run at the same time

    def both(self, work: Callable[[Side], T]) -> tuple[T, T]:
        if not self.apart:
            return work(self.old), work(self.new)
        with ThreadPoolExecutor(1) as pool:
            of_new = pool.submit(copy_context().run, work, self.new)
            return work(self.old), of_new.result()


@contextmanager
def opened(oracle: Oracle, new_tree: Tree, like: Sides | None = None) -> Iterator[Sides]:
    """Both sides, each in a fresh folder. They take over the patience of `like`."""
    verify = oracle.project.config.verify
    old_s = new_s = verify.timeout_s
    if like:
        old_s, new_s = like.old.patience_s, like.new.patience_s
    with oracle.harness("old", oracle.base) as old, oracle.harness("new", new_tree) as new:
        longest, apart = _longest_answer(oracle), oracle.sandbox.isolated and not verify.network
        # The new side may spell the same answer at greater length, with spaces and escapes.
        yield Sides(Side(old, longest, old_s), Side(new, 10 * longest, new_s), apart)


@contextmanager
def opened_old(oracle: Oracle) -> Iterator[Side]:
    with oracle.harness("old", oracle.base) as harness:
        side = Side(harness, _longest_answer(oracle), harness.timeout_s)
        side.learn_pace(list(islice(oracle.cases.inputs.values(), PACE_CASES)))
        yield side


def _longest_answer(oracle: Oracle) -> int:
    return max(_LEAST_ANSWER_LIMIT, 20 * max(map(len, oracle.baseline.answers.values()), default=0))
