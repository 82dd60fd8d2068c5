"""Whether rows keep the schema's constraints."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlglot import exp

from likewise.verifier.kinds.database.definitions import bare
from likewise.verifier.kinds.database.rows.conditions import may_hold
from likewise.verifier.kinds.database.rows.schema import ForeignKey, Table

Row = dict[str, Any]
World = dict[str, list[Row]]  # a case's rows, by the table's and the columns' names in lower case


def key_of(row: Row, columns: Sequence[str]) -> tuple[Any, ...] | None:
    """None unless every column has a plain value."""
    key = tuple(row.get(name) for name in columns)
    if any(value is None or isinstance(value, list | dict) for value in key):
        return None
    return key


def passes_checks(table: Table, row: Row) -> bool:
    def lookup(node: exp.Expr) -> Any:
        if not isinstance(node, exp.Column):
            raise KeyError
        name = node.name.lower()
        if name in row or table.columns[name].has_default or table.columns[name].computed:
            return row[name]
        return None

    return all(may_hold(check, lookup, null_holds=True) for check in table.checks)


class Constraints:
    def __init__(self, tables: Mapping[str, Table]) -> None:
        self.tables = tables
        self._fixed: dict[tuple[str, tuple[str, ...]], set[Any]] = {}

    def world_of(self, document: Any) -> World | None:
        """None if `tables` names what the DDL does not. A numbered key that a row leaves out is filled in."""
        given = document.get("tables") or {} if isinstance(document, dict) else None
        if not isinstance(given, dict):
            return None
        world: World = {}
        for name, rows in given.items():
            table = self.tables.get(bare(name)) if name.strip('."`[] ') else None
            if table is None or not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
                return None
            world[table.name] = [{key.lower(): value for key, value in row.items()} for row in rows]
            if any(row.keys() - table.columns.keys() for row in world[table.name]):
                return None
            _number(table, world[table.name])
        return world

    def fixed_keys(self, table: Table, columns: tuple[str, ...]) -> set[Any]:
        if (table.name, columns) not in self._fixed:
            self._fixed[table.name, columns] = {key_of(row, columns) for row in table.fixed}
        return self._fixed[table.name, columns]

    def repeats(self, table: Table, row: Row, rows: Sequence[Row]) -> bool:
        for columns in table.unique:
            key = key_of(row, columns)
            others = (key_of(other, columns) for other in rows if other is not row)
            if key and (key in self.fixed_keys(table, columns) or key in others):
                return True
        return False

    def is_orphan(self, row: Row, foreign: ForeignKey, world: World) -> bool:
        key = key_of(row, foreign.columns)
        if key is None or key in self.fixed_keys(self.tables[foreign.parent], foreign.parent_columns):
            return False
        return all(key_of(parent, foreign.parent_columns) != key for parent in world.get(foreign.parent, ()))

    def broken(self, world: World) -> Iterator[tuple[Any, ...]]:
        """Each way in which the rows break the schema, in a form that is the same for all that break it alike."""
        for name, rows in world.items():
            table = self.tables[name]
            for row in rows:
                for column in table.columns.values():
                    if column.name in row and not column.holds(row[column.name]):
                        yield name, column.name, repr(row[column.name])
                    elif column.name not in row and not (column.nullable or column.has_default or column.computed):
                        yield name, column.name
                if not passes_checks(table, row):
                    yield name, repr(row)
                if self.repeats(table, row, rows):
                    yield name, "repeats", repr(row)
                yield from ((name, key) for key in table.foreign_keys if self.is_orphan(row, key, world))

    def without_orphans(self, world: World) -> World:
        while True:
            kept = {
                name: [
                    row
                    for row in rows
                    if not any(self.is_orphan(row, key, world) for key in self.tables[name].foreign_keys)
                ]
                for name, rows in world.items()
            }
            if all(len(kept[name]) == len(rows) for name, rows in world.items()):
                return kept
            world = kept

    def with_ancestors(self, world: World, chosen: Sequence[tuple[str, Row]]) -> World:
        """Only these rows, and those that they refer to."""
        waiting, kept = list(chosen), set()
        while waiting:
            name, row = waiting.pop()
            if id(row) not in kept:
                kept.add(id(row))
                for foreign in self.tables[name].foreign_keys:
                    key, parents = key_of(row, foreign.columns), world.get(foreign.parent, ())
                    waiting += [
                        (foreign.parent, each) for each in parents if key_of(each, foreign.parent_columns) == key
                    ]
        return {name: [row for row in rows if id(row) in kept] for name, rows in world.items()}


def _number(table: Table, rows: list[Row]) -> None:
    if len(table.primary_key) != 1 or table.columns[key := table.primary_key[0]].sort != "integer":
        return
    for row in rows:
        if key not in row:
            taken = (each.get(key) for each in (*table.fixed[-1:], *rows))
            row[key] = max((each for each in taken if type(each) is int), default=0) + 1
