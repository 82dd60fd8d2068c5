"""Make up inputs from seeds. One that gets a new kind of answer becomes a seed, and is varied in its turn."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice, product
from random import Random
from typing import Any, NamedTuple

from likewise.base.values import JsonText
from likewise.verifier.kinds.input_knowledge import InputKnowledge
from likewise.verifier.search.constants import Constants
from likewise.verifier.search.documents import as_number, dump, load, walk, with_value
from likewise.verifier.search.quantities import Aim, written
from likewise.verifier.search.shape import Field, Place
from likewise.verifier.search.variations import Layout, Variations

MAX_INPUT_CHARS = 20_000  # a larger input is not made
_ROUND_CHARS = 4_000_000
_MOST_ADOPTED = 200
_MOST_EXAMINED = 500  # answers that are searched for a new kind
_FEW_ANSWERS = 40
_MOST_FIELDS = 200
_MOST_BALANCED = 12  # numbers of one input
_SEEDS_A_FIELD = 4
_TRIES_AN_INPUT = 6
_ZEROS = str.maketrans("123456789", "000000000")


class MadeUp(NamedTuple):
    text: JsonText
    document: Any
    source: str  # the id of the real case that it comes from
    held_out: bool = False  # whether that case is


def repairs(knowledge: InputKnowledge, document: Any) -> list[Any]:
    """The input as its kind repairs it, or nothing if the kind rejects it."""
    repaired = knowledge.repaired(document)
    if repaired is None and document is not None:
        return []
    return [repaired]


class Seed:
    def __init__(self, shape: Field, made: MadeUp, answer: JsonText, knowledge: InputKnowledge) -> None:
        self._knowledge = knowledge
        self._shape = shape
        self._answer = answer
        self.made = made

    @cached_property
    def layout(self) -> Layout:
        return Layout(self._shape, self.made.document, self._knowledge.varies)

    @cached_property
    def results(self) -> list[Decimal]:
        numbers = (as_number(value) for _, value in islice(walk(load(self._answer)), 200))
        return [number for number in numbers if number is not None][:50]


class Population:
    """What it makes depends on the seeds, the constants and the answers that it is told, and on nothing else."""

    def __init__(
        self,
        shape: Field,
        constants: Constants,
        random: Random,
        allows: Callable[[Any], bool],
        knowledge: InputKnowledge | None = None,
    ) -> None:
        self._knowledge = knowledge or InputKnowledge()
        self._turns = deque[tuple[Seed, Iterator[Any]]]()  # each seed, and what the kind still makes from it
        self._shape = shape
        self._constants = constants
        self._random = random
        self._allows = allows
        self._variations = Variations(shape, constants, random)
        self._made: set[int] = set()
        self._real: list[Seed] = []
        self._telling: list[Seed] = []  # the real ones whose answer is neither empty nor an error
        self._adopted: list[Seed] = []
        self._by_text: dict[JsonText, Seed] = {}
        self._outlines: set[str] = set()
        self._marks: set[tuple[Any, ...]] = set()
        self._numbers = set(constants.numbers)
        self.too_large = 0  # of the real cases

    def exclude(self, documents: Iterable[Any]) -> None:
        self._made.update(hash(dump(document)) for document in documents)

    def add_seed(self, made: MadeUp, answer: JsonText, *, hollow: bool) -> None:
        if len(made.text) > MAX_INPUT_CHARS:
            self.too_large += 1
            return
        seed = self._seed(made, answer)
        self._real.append(seed)
        if not hollow:
            self._telling.append(seed)
        self.is_new_kind(answer)

    @property
    def seeds(self) -> list[MadeUp]:
        return [seed.made for seed in self._real]

    def adopt(self, made: MadeUp, answer: JsonText) -> None:
        if made.text not in self._by_text and len(self._adopted) < _MOST_ADOPTED:
            self._adopted.append(self._seed(made, answer))

    def _seed(self, made: MadeUp, answer: JsonText) -> Seed:
        seed = self._by_text[made.text] = Seed(self._shape, made, answer, self._knowledge)
        self._turns.append((seed, self._knowledge.variations(made.document, answer, self._random)))
        return seed

    def is_new_kind(self, answer: JsonText) -> bool:
        """Whether some field is, for the first time, of this sign and size, this constant or this word."""
        novelty = self._knowledge.novelty(answer)
        if novelty is not None:
            is_new = (novelty,) not in self._marks
            self._marks.add((novelty,))
            return is_new
        outline = answer[:2000]
        if len(self._outlines) >= _FEW_ANSWERS:
            outline = outline.translate(_ZEROS)
        if outline in self._outlines or len(self._outlines) >= _MOST_EXAMINED:
            return False
        self._outlines.add(outline)
        marks = set(map(self._mark, islice(walk(load(answer)), 200)))
        is_new = not marks <= self._marks
        self._marks |= marks
        return is_new

    def _mark(self, found: tuple[tuple[str | int, ...], Any]) -> tuple[Any, ...]:
        path, value = found
        place = tuple(step for step in path if isinstance(step, str))
        number = as_number(value)
        if number in self._numbers:
            return place, number
        if number is not None:
            return place, number.compare(0), number.adjusted()
        if isinstance(value, list | dict):
            return place, "length", min(len(value), 3)
        if isinstance(value, str) and not self._constants.names(value) and place[:1] != ("error",):
            return place, "text", min(len(value), 20) // 2, value.isascii()
        return place, str(value)[:12]

    def by_kind(self, room: int) -> list[MadeUp]:
        """The kind's share of a round. The seeds take turns."""
        count = math.ceil(room * self._knowledge.share)
        return self._take(islice(self._in_turn(), _TRIES_AN_INPUT * max(count, 0) + 500), count)

    def _in_turn(self) -> Iterator[tuple[Seed, Any]]:
        while self._turns:
            seed, documents = self._turns.popleft()
            for document in islice(documents, 1):
                self._turns.append((seed, documents))
                yield seed, document

    def edges(self, count: int) -> list[MadeUp]:
        """Real inputs with one field at an edge or a constant."""
        return self._generic(self._swept(self._variations.edges, repair=True), count)

    def vast(self, count: int) -> list[MadeUp]:
        """Real inputs with one number past 2^24, 2^31 or 2^32. Later changes at random may be as large."""
        self._variations.quantities.may_be_vast = True
        return self._generic(self._swept(self._variations.vast, repair=True), count)

    def balanced(self, constants: Sequence[Decimal], count: int) -> list[MadeUp]:
        """Real inputs in which one number differs from another field's total by a constant, as a balance does."""
        return self._generic(self._balances(constants), count)

    def _balances(self, constants: Sequence[Decimal]) -> Iterator[tuple[Seed, Any]]:
        for offset, seed in product((0, -1, 1), (self._telling or self._real)[:_SEEDS_A_FIELD]):
            places = seed.layout.numbers[:_MOST_BALANCED]
            totals: dict[Field, Decimal] = defaultdict(Decimal)
            for place in places:
                totals[place.field] += Decimal(place.value)
            for constant, place, (field, total) in product(constants, places, totals.items()):
                if field is place.field:
                    continue
                for number in (total + constant + offset, total - constant + offset):
                    document = with_value(seed.made.document, place.path, written(place.field, place.value, number))
                    yield seed, self._variations.kept_in_shape(document)

    def odd(self, count: int) -> list[MadeUp]:
        """Real inputs with one thing that none has, such as a null."""
        return self._generic(self._swept(self._variations.odd, repair=False), count)

    def varied(self, count: int, near: Sequence[tuple[Sequence[Decimal], Sequence[JsonText]]] = ()) -> list[MadeUp]:
        """`near` has, for each line that is to be reached, its constants and the inputs that come close to it."""
        return self._generic(self._at_random(_TRIES_AN_INPUT * count + 50, near), count)

    def _at_random(
        self, tries: int, near: Sequence[tuple[Sequence[Decimal], Sequence[JsonText]]]
    ) -> Iterator[tuple[Seed, Any]]:
        random = self._random
        pools = list(filter(None, (self._real, self._telling, self._adopted, self._adopted)))
        goals = [(numbers, [self._by_text[each] for each in texts if each in self._by_text]) for numbers, texts in near]
        for turn in range(tries if pools else 0):
            pool, constants = random.choice(pools), self._constants.notable
            if goals:
                numbers, reaching = goals[turn % len(goals)]
                pool = random.choice((reaching or pool, pool))
                constants = list(random.choice((numbers, numbers, constants)))
            seed = random.choice(pool)
            yield seed, self._variations.vary(seed.layout, Aim(constants, seed.results, seed.layout.numbers))

    def _swept(self, values_for: Callable[[Place], Iterable[Any]], *, repair: bool) -> Iterator[tuple[Seed, Any]]:
        """Every field gets each of its values in one seed before any gets it in a second."""
        random = self._random
        holders: dict[Field, list[tuple[Seed, Place]]] = defaultdict(list)
        for seed in self._real:
            for place in seed.layout.places[:500]:
                holders[place.field].append((seed, place))
        telling = set(self._telling)
        options = []
        for found in islice(holders.values(), _MOST_FIELDS):
            found = [(seed, place) for seed, place in found if seed in telling] or found
            chosen = random.sample(found, min(len(found), _SEEDS_A_FIELD))
            options.append([[(seed, place, value) for value in values_for(place)] for seed, place in chosen])
        for turn in range(_SEEDS_A_FIELD):
            changes = []
            for lists in options:
                if turn < len(lists):
                    rotated = (lists[(at + turn) % len(lists)][at : at + 1] for at in range(max(map(len, lists))))
                    changes += [change for some in rotated for change in some]
            random.shuffle(changes)
            # A null is the oddity that most often does occur.
            for seed, place, value in sorted(changes, key=lambda change: change[2] is not None):
                document = with_value(seed.made.document, place.path, value)
                yield seed, self._variations.kept_in_shape(document) if repair else document

    def _generic(self, candidates: Iterator[tuple[Seed, Any]], count: int) -> list[MadeUp]:
        if self._knowledge.share >= 1:
            return []
        return self._take(candidates, count)

    def _take(self, candidates: Iterator[tuple[Seed, Any]], count: int) -> list[MadeUp]:
        taken: list[MadeUp] = []
        room = _ROUND_CHARS
        repaired = ((seed, each) for seed, document in candidates for each in repairs(self._knowledge, document))
        for seed, document in repaired if count > 0 else ():
            text = dump(document)
            if hash(text) in self._made or len(text) > MAX_INPUT_CHARS:
                continue
            self._made.add(hash(text))
            if self._allows(document):
                taken.append(MadeUp(text, document, seed.made.source, seed.made.held_out))
                room -= len(text)
            if len(taken) == count or room < 0:
                break
        return taken
