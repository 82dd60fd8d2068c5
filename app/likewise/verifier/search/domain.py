"""All that is known about a task's inputs: its real cases, the code's constants, and what a schema states."""

from collections.abc import Collection, Sequence
from functools import cached_property
from random import Random
from typing import Any

from likewise.base.json_text import dump_json
from likewise.base.values import JsonText
from likewise.project.sides import side_words
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.oracle import Oracle, spread
from likewise.verifier.search.changes import nearest
from likewise.verifier.search.constants import Constants
from likewise.verifier.search.documents import load
from likewise.verifier.search.oddities import Oddity, oddities
from likewise.verifier.search.population import MAX_INPUT_CHARS, MadeUp, Population, repairs
from likewise.verifier.search.shape import Field, learn_shape
from likewise.verifier.search.widening import widen_by_code, widen_by_ddl, widen_by_schema
from likewise.verifier.source.source_file import Source

_MOST_SEEDS = 200
_MOST_READ = 2000  # cases that the shape is learned from
_MOST_READ_CHARS = 2_000_000
_ROWS_OF_A_LONG_INPUT = 10


class Domain:
    def __init__(self, oracle: Oracle, new_code: Sequence[Source] = ()) -> None:
        self._oracle = oracle
        self._new_code = new_code
        task, files = oracle.task, oracle.base.files()
        named = side_words(oracle.project.config.verify.old, task.name)
        self._harness = [oracle.read_source(path) for path in named if path in files and path not in task.source]
        self.constants = Constants([oracle.read_source(path) for path in task.source], self._harness, new_code)
        self.documents: dict[str, Any] = {}  # the cases that have been read, by id
        self._shapes: dict[tuple[str, ...], Field] = {}

    @cached_property
    def shape(self) -> Field:
        """Of all cases, held-out ones too. It judges inputs, and makes none that a coder may see."""
        return self.shape_of_cases(list(self._oracle.cases.inputs))

    def shape_of_cases(self, ids: list[str]) -> Field:
        return self._shape_of(self._read(ids))

    @cached_property
    def knowledge(self) -> InputKnowledge:
        oracle = self._oracle
        context = InputContext(
            files=oracle.base.files(),
            read=lambda path: oracle.read_source(path).text,
            source=oracle.task.source,
            cases=[self.documents[case_id] for case_id in self._real(self._read(list(oracle.cases.inputs)))],
            new_code=[source.text for source in self._new_code],
        )
        return oracle.side("old").knowledge(context)

    def allows(self, document: Any) -> bool:
        schema = self._oracle.input_schema
        return schema is None or schema.allows(document)

    def admitted(self, document: Any) -> list[Any]:
        """The input as its kind repairs it, or nothing if it cannot occur."""
        return [each for each in repairs(self.knowledge, document) if self.allows(each)]

    def proposed(self, text: JsonText) -> list[MadeUp]:
        """An input that comes from no case, if it can occur."""
        return [MadeUp(dump_json(each), each, source="") for each in self.admitted(load(text))]

    def oddities(self, document: Any) -> list[Oddity]:
        return self.knowledge.oddities(document, oddities(self.shape, document))

    def population(self, hidden: Collection[str], *, of_hidden: bool = False) -> Population:
        """Inputs that derive from the cases that are not `hidden`, or with `of_hidden` from those that are."""
        oracle, baseline = self._oracle, self._oracle.baseline
        ids = self._read([case_id for case_id in oracle.cases.inputs if (case_id in hidden) == of_hidden])
        shape = self.shape if of_hidden else self._shape_of(ids)
        population = Population(shape, self.constants, Random(int(of_hidden)), self.allows, self.knowledge)
        population.exclude(self.documents.values())
        real = spread(self._real(ids), _MOST_SEEDS)
        for case_id in dict.fromkeys([*real, *spread(ids, _MOST_SEEDS)]):
            document, source = self.documents[case_id], case_id
            if oracle.cases.origins.get(case_id) == "generated":
                source = nearest(document, {each: self.documents[each] for each in real})
            seed = MadeUp(dump_json(document), document, source, of_hidden)
            population.add_seed(seed, baseline.answers[case_id], hollow=case_id in baseline.hollow)
        return population

    def _real(self, ids: list[str]) -> list[str]:
        """A generated case keeps to what the others agree on, so it is no evidence for that."""
        return [case_id for case_id in ids if self._oracle.cases.origins.get(case_id) != "generated"] or ids

    def _read(self, ids: list[str]) -> list[str]:
        """Read a spread of these cases, and say which."""
        inputs, read, room = self._oracle.cases.inputs, [], _MOST_READ_CHARS
        for case_id in spread(ids, _MOST_READ):
            if case_id not in self.documents:
                self.documents[case_id] = _of_workable_size(inputs[case_id])
            read.append(case_id)
            room -= min(len(inputs[case_id]), MAX_INPUT_CHARS)
            if room < 0:
                break
        return read

    def _shape_of(self, ids: list[str]) -> Field:
        key = tuple(ids)
        if key not in self._shapes:
            shape = learn_shape([self.documents[case_id] for case_id in self._real(ids)], self.constants)
            if self._oracle.input_schema:
                widen_by_schema(shape, self._oracle.input_schema, self.constants)
            widen_by_ddl(shape, self._ddl, self.constants)
            widen_by_code(shape, self.constants)
            self._shapes[key] = shape
        return self._shapes[key]

    @cached_property
    def _ddl(self) -> str:
        """The SQL files that the old harness names."""
        oracle, text = self._oracle, "\n".join(source.text for source in self._harness)
        paths = [path for path in oracle.base.files() if path.endswith(".sql") and path in text]
        return ";".join(oracle.read_source(path).code for path in sorted(paths) if path not in oracle.task.source)


def _of_workable_size(text: JsonText) -> Any:
    document = load(text)
    if len(text) <= MAX_INPUT_CHARS:
        return document
    return _trimmed(document)


def _trimmed(value: Any) -> Any:
    if isinstance(value, list):
        return [_trimmed(item) for item in value[:_ROWS_OF_A_LONG_INPUT]]
    if isinstance(value, dict):
        return {key: _trimmed(item) for key, item in value.items()}
    return value
