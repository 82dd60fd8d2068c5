"""Group the differences that a search meets, shrink one of each group, and confirm it by running it again."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import chain, islice

from likewise.base.json_text import dump_json
from likewise.base.values import JsonText, digest
from likewise.compare.answers import abridged, presentable
from likewise.compare.evidence import Counterexample
from likewise.compare.rules import show_path
from likewise.verifier.search.changes import in_words, nearest
from likewise.verifier.search.domain import Domain
from likewise.verifier.search.oddities import strangeness
from likewise.verifier.search.population import MadeUp
from likewise.verifier.search.rings import Ring, Rings
from likewise.verifier.search.rounds import Rounds, TriedInput, is_far_out
from likewise.verifier.search.shrinking import cost, simpler
from likewise.verifier.search.sides import Sides

MAX_PLAUSIBLE = 5
MAX_UNUSUAL = 20
_KEPT_A_GROUP = 8
_SHRINKING_STEPS = 10
_CANDIDATES_A_STEP = 80
_SHORT_INPUT = 120
# Code that picks one of two answers at random gives the same one so many times once in 4,000 tries.
_RERUNS = 12
_RERUNS_IF_SLOW = 3
_MAX_ANSWER = 8000
_SLOW = Ring("slow", "the new code did not answer in time, and a number is far larger than in any case")
_UNSTEADY = Ring("unsteady", "the new code's answer depends on earlier inputs, or changes from run to run")


@dataclass
class Group:
    ring: Ring
    count: int = 0
    trials: list[TriedInput] = field(default_factory=list)  # the best first

    @property
    def best(self) -> TriedInput:
        return self.trials[0]


class Groups:
    """Takes any number of differences in bounded memory."""

    def __init__(self, domain: Domain, rings: Rings) -> None:
        self._domain = domain
        self._rings = rings
        self._groups: dict[Ring, Group] = {}
        self.unstable = 0  # groups that were dropped because the old code differs from itself

    @property
    def any_plausible(self) -> bool:
        return any(not ring.why for ring in self._groups)

    def add(self, trial: TriedInput) -> bool:
        """Whether it is a difference."""
        ring = self._ring(trial)
        if ring is None:
            return False
        self._put(ring, trial, 1)
        return True

    def _put(self, ring: Ring, trial: TriedInput, count: int) -> None:
        group = self._groups.setdefault(ring, Group(ring))
        group.count += count
        group.trials.append(trial)
        group.trials.sort(key=lambda each: (each.made.held_out, each.new_hung, len(each.made.text)))
        del group.trials[_KEPT_A_GROUP:]

    def _ring(self, trial: TriedInput) -> Ring | None:
        ring = self._rings.ring(trial.made.document, trial.old, trial.new)
        if ring and not ring.why and trial.new_hung and is_far_out(self._domain, trial.made.document):
            return self._rings.unless_ruled_out(_SLOW)
        return ring

    def settle(self, rounds: Rounds, fresh: Callable[[], AbstractContextManager[Sides]], effort: int) -> list[Group]:
        """The groups that hold, each with its counterexample first. `effort` is the most inputs to shrink with."""
        ranked = sorted(self._groups.values(), key=lambda group: (group.best.made.held_out, -group.count, group.ring))
        chosen = [group for group in ranked if not group.ring.why][:MAX_PLAUSIBLE]
        chosen += [group for group in ranked if group.ring.why][:MAX_UNUSUAL]
        self._groups = {}
        if not chosen:
            return []
        for group in chosen:
            group.trials.sort(key=self._preference)
        self._shrink(chosen, rounds, effort)
        with fresh() as sides:
            steady = [group for group in chosen if not group.ring.why and self._confirm(group, sides)]
            steady += self._confirm_together([group for group in chosen if group.ring.why], sides)
        return [*steady, *self._groups.values()]

    def _preference(self, trial: TriedInput) -> tuple[bool, bool, int]:
        return trial.made.held_out, trial.new_hung, strangeness(self._domain.shape, trial.made.document)

    def _shrink(self, groups: list[Group], rounds: Rounds, effort: int) -> None:
        """All groups take each step together, because starting a harness costs more than an input does."""
        active = [group for group in groups if not group.best.new_hung]
        active = [group for group in active if not group.ring.why or len(group.best.made.text) > _SHORT_INPUT]
        for _ in range(_SHRINKING_STEPS):
            if not active or effort <= 0 or rounds.stopped or rounds.out_of_time:
                return
            share = min(_CANDIDATES_A_STEP, effort // len(active) + 1)
            offers = [list(islice(self._candidates(group), share)) for group in active]
            effort -= sum(map(len, offers))
            trials = {each.made.text: each for each in rounds.run([made for offer in offers for made in offer])}
            improved = []
            for group, offer in zip(active, offers, strict=True):
                tried = [trials[made.text]._replace(made=made) for made in offer if made.text in trials]
                alike = [each for each in tried if not each.new_hung and self._ring(each) == group.ring]
                if alike:
                    group.trials.insert(0, min(alike, key=lambda each: self._cost(each.made)))
                    improved.append(group)
            active = improved

    def _cost(self, made: MadeUp) -> tuple[object, ...]:
        return cost(made.document, made.text, self._domain.documents.get(made.source, made.document))

    def _candidates(self, group: Group) -> Iterator[MadeUp]:
        best, domain = group.best.made, self._domain
        limit, offered = self._cost(best), set()
        generic = simpler(domain.shape, best.document, domain.documents.get(best.source, best.document))
        smaller = chain(domain.knowledge.simpler(best.document), generic)
        for document in chain.from_iterable(map(domain.admitted, smaller)):
            made = best._replace(text=dump_json(document), document=document)
            if made.text in offered or self._cost(made) >= limit:
                continue
            offered.add(made.text)
            if group.ring.why or not domain.oddities(document):
                yield made

    def _confirm(self, group: Group, sides: Sides) -> bool:
        """A difference fails a port only if it shows every time that its input runs alone, in a new process."""
        for trial in group.trials[:1] + group.trials[-2:]:
            holds = self._holds_alone(trial, group, sides)
            if holds is None:
                self.unstable += 1
                return False
            if holds:
                group.trials.insert(0, trial)
                return True
        if self._rings.unless_ruled_out(_UNSTEADY):
            self._put(_UNSTEADY, group.best, group.count)
        return False

    def _holds_alone(self, trial: TriedInput, group: Group, sides: Sides) -> bool | None:
        """None if the old code differs from itself."""
        text = trial.made.text
        for _ in range(_RERUNS if sides.old.is_quick else _RERUNS_IF_SLOW):
            old = sides.old.ask([text]).texts.get(text)
            if old is None or self._rings.differences(trial.old, old):
                return None
        if trial.new_hung:  # it has hung three times already, twice alone
            return True
        for _ in range(_RERUNS_IF_SLOW):
            new = sides.new.ask([text]).texts.get(text)
            if new is None or self._ring(trial._replace(new=new)) != group.ring:
                return False
        return True

    def _confirm_together(self, groups: list[Group], sides: Sides) -> list[Group]:
        """An unusual difference fails nothing, so one rerun in another order is enough."""
        texts = [group.best.made.text for group in reversed(groups) if not group.best.new.startswith('{"fault"')]
        old, new = sides.both(lambda side: side.ask(texts).texts)
        held = []
        for group in groups:
            trial = group.best
            again = trial._replace(old=old.get(trial.made.text, trial.old), new=new.get(trial.made.text, trial.new))
            if self._rings.differences(trial.old, again.old):
                self.unstable += 1
            elif self._ring(again) == group.ring:
                held.append(group)
        return held

    def counterexample(self, group: Group, visible: dict[str, object]) -> Counterexample:
        """`visible` has the real cases that a proposed input may be shown as a change from."""
        made, old, new, _ = group.best
        source = made.source or nearest(made.document, visible)
        change = ""
        if source:
            change = in_words(self._domain.documents[source], made.document)
        return Counterexample(
            id=search_id(made.text),
            input=made.text,
            old=abridged(old, _MAX_ANSWER),
            new=abridged(presentable(new), _MAX_ANSWER),
            path=show_path(self._rings.differences(old, new)[0].path),
            source=source,
            change=change,
            count=group.count,
            kind=group.ring.kind,
            why=group.ring.why,
        )


def search_id(text: JsonText) -> str:
    return f"search-{digest(text)[:12]}"
