"""One made-up set of rows.

Each has a temper of its own: how many nulls, how few distinct values, how many rows get past the filters. That makes
ties, a parent with two children, and a row that just one filter excludes, far likelier than even chances would.
"""

from collections.abc import Mapping
from random import Random
from typing import Any

from sqlglot import exp

from likewise.verifier.kinds.database.rows.aims import Aims, Parameter, Place
from likewise.verifier.kinds.database.rows.column_types import Column
from likewise.verifier.kinds.database.rows.conditions import may_hold
from likewise.verifier.kinds.database.rows.schema import ForeignKey, Table
from likewise.verifier.kinds.database.rows.validity import Constraints, Row, World, key_of, passes_checks
from likewise.verifier.kinds.database.rows.values import Values
from likewise.verifier.search.documents import as_number

_TRIES = 12
_MOST_ROWS = 14  # of a table
_WIDE = 8  # in a table of more columns, those that no code names are left to their defaults
_DEEPEST = 8


class Maker:
    def __init__(
        self, constraints: Constraints, aims: Aims, seed: World, arguments: Mapping[Parameter, Any], random: Random
    ) -> None:
        self._constraints = constraints
        self._tables = constraints.tables
        self._aims = aims
        self._seed = seed
        self._arguments = arguments
        self._random = random
        given = list(arguments.values())
        numbers = [number for number in map(as_number, given) if number is not None]
        texts = [
            value for rows in seed.values() for row in rows[:5] for value in row.values() if isinstance(value, str)
        ]
        self._values = Values([*aims.numbers, *numbers], aims.texts, [*given, *texts[:20]], random)
        self._nulls = random.choice((0, 0, 0.1, 0.2, 0.4))
        self._passing = random.choice((1, 0.9, 0.9, 0.7, 0.3))
        self._repeating = random.choice((0, 0.3, 0.3, 0.6))
        self.world: World = {}

    def from_nothing(self) -> None:
        random, names = self._random, self._names()
        counts = [int(number) + 1 for number in self._aims.numbers if 2 < number < _MOST_ROWS]
        most = random.choice((2, 3, 3, 4, 6, random.choice(counts or [4])))
        for name in names:
            is_parent = any(key.parent == name for other in names for key in self._tables[other].foreign_keys)
            wanted = random.choice((most, most, random.randint(0, most), random.randint(1, 2) if is_parent else most))
            if self._tables[name].fixed and is_parent and random.random() < 0.5:
                wanted = 0
            for _ in range(wanted - len(self.world.get(name, ()))):
                self._add(self._tables[name], {})

    def from_seed(self) -> None:
        random = self._random
        self.world = {name: [dict(row) for row in rows] for name, rows in self._seed.items()}
        for _ in range(random.choice((1, 1, 2, 3, 5))):
            table = self._tables[random.choice(self._names())]
            rows, choice = self.world.get(table.name), random.random()
            if not rows or choice < 0.25:
                self._add(table, {})
            elif choice < 0.5:  # a twin, but for its key and one more column
                keys = {key[-1] for key in table.unique} | {random.choice(list(table.columns))}
                self._add(table, {name: value for name, value in random.choice(rows).items() if name not in keys})
            elif choice < 0.9:
                self._change(table, random.choice(rows))
            else:
                rows.pop(random.randrange(len(rows)))
                self.world = self._constraints.without_orphans(self.world)

    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self._aims.read, *self._seed])) or list(self._tables)[:_WIDE]

    def _add(self, table: Table, given: Row, depth: int = 0) -> Row | None:
        rows = self.world.setdefault(table.name, [])
        if len(rows) >= max(_MOST_ROWS, len(self._seed.get(table.name, ())) + 3) or depth > _DEEPEST:
            return None
        row: Row = {}
        rows.append(row)  # a table that refers back to this one can then refer to this row
        referring = {name for key in table.foreign_keys for name in key.columns}
        columns = [column for column in table.columns.values() if self._is_filled(table, column)]
        for _ in range(_TRIES):
            row.clear()
            row |= given
            for column in columns:
                if column.name not in row and column.name not in referring:
                    row[column.name] = self._value(table, column)
            for key in table.foreign_keys:
                if not row.keys() >= set(key.columns):
                    row |= self._reference(table, key, row, depth)
            if self._fits(table, row):
                row |= {name: row.pop(name) for name in table.columns if name in row}
                return row
        rows[:] = [other for other in rows if other is not row]
        return None

    def _is_filled(self, table: Table, column: Column) -> bool:
        if column.computed:
            return False
        if not (column.nullable or column.has_default) or any(column.name in key for key in table.unique[:1]):
            return True
        if column.sort in ("array", "other"):
            return bool(self._seen((table.name, column.name)))
        return len(table.columns) <= _WIDE or column.name in self._aims.words

    def _fits(self, table: Table, row: Row) -> bool:
        return passes_checks(table, row) and not self._constraints.repeats(table, row, self.world[table.name])

    def _change(self, table: Table, row: Row) -> None:
        names = [name for name, column in table.columns.items() if self._is_filled(table, column)]
        used = [name for name in names if name in self._aims.words and (name,) != table.primary_key]
        name, before = self._random.choice(used or names), dict(row)
        key = next((key for key in table.foreign_keys if name in key.columns), None)
        if table.columns[name].nullable and self._random.random() < 0.3:
            row[name] = None
        elif key:
            row |= self._reference(table, key, row, 0)
        else:
            row[name] = self._value(table, table.columns[name])
        if not self._fits(table, row):
            row.clear()
            row |= before

    def _reference(self, table: Table, key: ForeignKey, row: Row, depth: int) -> Row:
        random, parent = self._random, self._tables[key.parent]
        optional = all(table.columns[name].nullable for name in key.columns)
        is_unread = parent.name not in self._aims.read and not self._aims.words.intersection(key.columns)
        if optional and random.random() < max(self._nulls, 0.1, 0.8 * is_unread):
            return dict.fromkeys(key.columns)
        own = [each for each in self.world.get(parent.name, ()) if each is not row or not optional]
        options = [each for each in (*own, *own, *parent.fixed[:6]) if key_of(each, key.parent_columns)]
        if not options and optional and parent is table:
            return dict.fromkeys(key.columns)
        chosen = None
        if not options or (random.random() < 0.15 and parent is not table and not is_unread and not depth):
            chosen = self._add(parent, {}, depth + 1)
        if chosen is None and options:
            if random.random() < self._passing:
                place, name = (table.name, key.columns[0]), key.parent_columns[0]
                options = [each for each in options if self._passes(place, each[name])] or options
            chosen = options[0] if random.random() < self._repeating else random.choice(options)
        return {name: (chosen or {}).get(other) for name, other in zip(key.columns, key.parent_columns, strict=True)}

    def _seen(self, place: Place, world: World | None = None) -> list[Any]:
        table, name = place
        rows = (self._seed if world is None else world).get(table, ())
        return [row[name] for row in rows if row.get(name) is not None]

    def _value(self, table: Table, column: Column) -> Any:
        place = table.name, column.name
        must_pass = self._random.random() < self._passing
        value = None
        for attempt in range(3 * _TRIES):
            value = self._draw(table, column)
            if column.holds(value) and (not must_pass or attempt > _TRIES or self._passes(place, value)):
                break
        return value

    def _draw(self, table: Table, column: Column) -> Any:
        random, place = self._random, (table.name, column.name)
        if column.nullable and random.random() < self._nulls:
            return None
        passed = [self._arguments[key] for key in self._aims.parameters[place] if key in self._arguments]
        passed = [item for value in passed for item in (value if isinstance(value, list) else [value])]
        taken = self._seen(place, self.world)
        is_key = (column.name,) in table.unique
        joined = [value for other in self._aims.joined[place] for value in self._seen(other, self.world)]
        if is_key:
            wanted = [each for each in (*passed, *self._seen(place)[:3], *joined) if each not in taken]
            if wanted and random.random() < 0.8:
                return wanted[0]
            if column.sort == "integer" and not (self._aims.compared[place] and random.random() < 0.3):
                last = self._constraints.fixed_keys(table, (column.name,))
                return max((each[0] for each in last if each), default=0) + random.randint(1, len(taken) + 4)
        elif taken and random.random() < self._repeating:
            return random.choice(taken)
        elif joined and column.sort not in ("date", "timestamp") and random.random() < 0.6:
            return random.choice(joined)
        if column.sort == "integer" and column.name.endswith("_id") and not self._aims.compared[place]:
            return random.choice((*passed, 1, 2, 3, 4))
        value = self._values.draw(column, [*self._aims.compared[place], *passed, *joined[:4]], self._seen(place))
        if is_key and value in taken and column.sort == "text":
            return f"{value}{len(taken)}"[-column.length :]
        return value

    def _passes(self, place: Place, value: Any) -> bool:
        def lookup(node: exp.Expr) -> Any:
            if not isinstance(node, exp.Column):
                raise KeyError
            key = self._aims.parameter_in(node)
            return value if key is None else self._arguments[key]

        return all(may_hold(condition, lookup, null_holds=False) for condition in self._aims.filters[place])
