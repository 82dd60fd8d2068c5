"""What search knows of inputs that have `tables`. The DDL, and not the cases, says which rows can occur."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, combinations, islice, zip_longest
from random import Random
from typing import Any

from likewise.base.values import JsonText
from likewise.project.sides import DatabaseTable
from likewise.verifier.kinds.database.definitions import definitions_in
from likewise.verifier.kinds.database.launching import for_task
from likewise.verifier.kinds.database.rows.aims import Aims, Parameter
from likewise.verifier.kinds.database.rows.making import Maker
from likewise.verifier.kinds.database.rows.schema import SchemaReader, Table
from likewise.verifier.kinds.database.rows.validity import Constraints, World
from likewise.verifier.kinds.database.statements import split
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.search.documents import Path, as_date, value_at, with_value
from likewise.verifier.search.oddities import Oddity

_MOST_PAIRS = 25
_HINTS = {"date": "Such as 2025-03-14", "timestamp": "Such as 2025-03-14 09:30:00"}
_JSON_TYPES = {"integer": "integer", "number": "number", "boolean": "boolean", "array": "array"}


class RowKnowledge(InputKnowledge):
    """`inner` is asked about the rest of the input."""

    def __init__(self, inner: InputKnowledge, database: DatabaseTable, task: str, context: InputContext) -> None:
        self._inner = inner
        paths = [path for path in for_task(database.schema_files, task) if path in context.files]
        statements = [statement for path in paths for statement in split(context.read(path))]
        self.constraints = Constraints(SchemaReader(database.engine).read(statements))
        self.definitions = definitions_in(statements)
        self.aims = Aims(self.constraints.tables, database.engine, self.definitions)
        has_more = any(not isinstance(case, dict) or case.keys() - {"tables"} for case in context.cases)
        self.share = max(inner.share, 0.7) if has_more else 1.0
        worlds = list(filter(None, map(self.constraints.world_of, context.cases)))
        self._retype(worlds)
        # The database took these rows, so it is our reading of the schema that they break.
        self._excused = {broken for world in worlds for broken in self.constraints.broken(world)}
        self._real_tables = [case.get("tables") for case in context.cases if isinstance(case, dict)]

    def _retype(self, worlds: Sequence[World]) -> None:
        """SQLite keeps dates as text. Where the cases have values, these say more than the column's name does."""
        for name, table in self.constraints.tables.items():
            for column in table.columns.values():
                values = [row[column.name] for world in worlds for row in world.get(name, ()) if row.get(column.name)]
                if not values or column.sort not in ("text", "date", "timestamp"):
                    continue
                if all(isinstance(value, str) and "-" in value and as_date(value) for value in values):
                    if column.sort != "timestamp" or len(values[0]) > 10:
                        column.sort = "date" if len(values[0]) == 10 else "timestamp"
                elif column.sort != "text" and all(type(value) is int for value in values):
                    column.sort, column.places = "integer", 0
                elif all(isinstance(value, str) for value in values):
                    column.sort = "text"

    def outline(self) -> dict[str, Any]:
        tables = {name: {"items": _outline_of(table)} for name, table in self.constraints.tables.items()}
        return {"allOf": [self._inner.outline(), {"properties": {"tables": {"properties": tables, "required": []}}}]}

    def variations(self, document: Any, answer: JsonText, random: Random) -> Iterator[Any]:
        of_inner = self._inner.variations(document, answer, random)
        seed = self.constraints.world_of(document)
        if seed is None or not self.constraints.tables:
            yield from of_inner
            return
        seed = self.constraints.without_orphans(seed)  # a long case comes here cut short
        self._link(document, seed)
        while True:
            yield from islice(of_inner, 1)
            yield self.made_up(document, seed, random)

    def made_up(self, document: Any, seed: World, random: Random) -> Any:
        maker = Maker(self.constraints, self.aims, seed, self._arguments(document), random)
        if any(seed.values()) and random.random() < 0.4:
            maker.from_seed()
        else:
            maker.from_nothing()
        if random.random() < 0.25:
            document = self._pointing_into(maker.world, document, random)
        return _with_tables(document, maker.world)

    def _paths(self, document: Any) -> dict[Parameter, Path]:
        """Where each argument is, by every name that the code may know it by."""
        given, root = document, Path()
        if isinstance(document.get("args"), list | dict):
            given, root = document["args"], ("args",)
        if isinstance(given, dict):
            paths: dict[Parameter, Path] = {key: (*root, key) for key in given if key != "tables"}
            return paths | {
                at: paths[key] for key in list(paths) if (at := self.aims.positions.get(str(key))) is not None
            }
        paths = {at: (*root, at) for at in range(len(given))}
        return paths | {name: paths[at] for name, at in self.aims.positions.items() if at in paths}

    def _arguments(self, document: Any) -> dict[Parameter, Any]:
        return {key: value_at(document, path) for key, path in self._paths(document).items()}

    def _link(self, document: Any, seed: World) -> None:
        """An argument that is a row's key in the case names a row, whether or not the code can be read."""
        for key, value in self._arguments(document).items():
            for name, rows in seed.items():
                for column, *more in self.constraints.tables[name].unique:
                    known = self.aims.parameters[name, column]
                    if not more and not known and any(row.get(column) == value for row in rows):
                        known.append(key)

    def _pointing_into(self, world: World, document: Any, random: Random) -> Any:
        """With one argument set to a value of the column that it is compared with."""
        paths = self._paths(document)
        options = [
            (paths[key], row[column])
            for (name, column), keys in self.aims.parameters.items()
            for key in keys
            for row in (*world.get(name, ()), *self.constraints.tables[name].fixed[:3])
            if key in paths and _is_alike(row.get(column), value_at(document, paths[key]))
        ]
        return with_value(document, *random.choice(options)) if options else document

    def varies(self, path: Path) -> bool:
        return path[:1] != ("tables",) and bool(path) and self._inner.varies(path)

    def repaired(self, document: Any) -> Any | None:
        if not isinstance(document, dict):
            return self._inner.repaired(document)
        if document.get("tables") and document["tables"] not in self._real_tables:
            world = self.constraints.world_of(document)
            if world is None or any(each not in self._excused for each in self.constraints.broken(world)):
                return None
        rest = self._inner.repaired(_rest(document))
        if rest is None or "tables" not in document:
            return rest
        return rest | {"tables": document["tables"]}

    def oddities(self, document: Any, found: list[Oddity]) -> list[Oddity]:
        elsewhere = [each for each in found if not re.match(r"tables\b", each.label)]
        return self._inner.oddities(_rest(document), elsewhere)

    def simpler(self, document: Any) -> Iterator[Any]:
        world = self.constraints.world_of(document)
        if world is None:
            return self._inner.simpler(document)
        fewer = (_with_tables(document, each) for each in self._fewer_rows(world))
        mixed = chain.from_iterable(zip_longest(fewer, self._inner.simpler(document)))
        return (each for each in mixed if each is not None)

    def _fewer_rows(self, world: World) -> Iterator[World]:
        constraints = self.constraints
        rows = [(name, row) for name, some in world.items() for row in some]
        yield {}
        for name, some in world.items():
            halves = [some[: len(some) // 2], some[len(some) // 2 :]] if len(some) > 3 else []
            yield from (constraints.without_orphans(world | {name: part}) for part in ([], *halves))
        for name, row in rows:
            yield constraints.without_orphans(world | {name: [each for each in world[name] if each is not row]})
            yield constraints.with_ancestors(world, [(name, row)])
        for pair in islice(combinations(reversed(rows), 2), _MOST_PAIRS):
            yield constraints.with_ancestors(world, pair)

    def crash(self, answer: JsonText) -> str | None:
        return self._inner.crash(answer)

    def doubt(self, document: Any, old: JsonText, new: JsonText, paths: Sequence[str]) -> str | None:
        return self._inner.doubt(document, old, new, paths)

    def novelty(self, answer: JsonText) -> Hashable | None:
        return self._inner.novelty(answer)


def around(inner: InputKnowledge, database: DatabaseTable, task: str, context: InputContext) -> RowKnowledge:
    """For code in any language, whose queries are among its strings."""
    knowledge = RowKnowledge(inner, database, task, context)
    schema = for_task(database.schema_files, task)
    for text in (context.read(path) for path in context.source if path not in schema):
        knowledge.aims.learn(text, queries_among_strings(text), is_old=True)
    for text in context.new_code:
        knowledge.aims.learn(text, queries_among_strings(text), is_old=False)
    return knowledge


def queries_among_strings(code: str) -> list[str]:
    """Their placeholders are numbered for the driver, and say nothing of the case's arguments."""
    found = re.findall(r"""(?is)("{3}|'{3}|["'`])\s*((?:select|with|update|delete)\s.*?)\1""", code)
    return [re.sub(r"\?|%s|\$\d+", "random()", sql) for _, sql in found]


def _outline_of(table: Table) -> dict[str, Any]:
    columns = [column for column in table.columns.values() if not column.computed]
    properties: dict[str, Any] = {}
    for column in columns:
        names = [_JSON_TYPES.get(column.sort, "string"), *["null"] * column.nullable]
        properties[column.name] = {} if column.sort == "json" else {"type": names}
        if column.sort in _HINTS:
            properties[column.name]["description"] = _HINTS[column.sort]
        if column.labels:
            properties[column.name]["enum"] = list(column.labels)
    required = [column.name for column in columns if not (column.nullable or column.has_default)]
    return {"properties": properties, "required": required}


def _is_alike(value: Any, argument: Any) -> bool:
    return (
        type(value) is type(argument)
        and value is not None
        and (not as_date(value) or len(str(value)) == len(str(argument)))
    )


def _rest(document: Any) -> Any:
    if not isinstance(document, dict):
        return document
    return {key: value for key, value in document.items() if key != "tables"}


def _with_tables(document: Any, world: World) -> Any:
    return document | {"tables": {name: rows for name, rows in world.items() if rows}}
