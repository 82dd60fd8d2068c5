"""What a harness needs of a database engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from itertools import groupby
from typing import Any, NamedTuple

from likewise.verifier.kinds.database.cells import literal, untagged
from likewise.verifier.kinds.database.statements import Statement, quoted_name
from likewise.verifier.kinds.freezing import FROZEN_AT
from likewise.verifier.kinds.serving import CannotRun

NOW = datetime.fromisoformat(FROZEN_AT)

Row = dict[str, Any]
Tables = Mapping[str, Sequence[Row]]
Arguments = Sequence[Any] | Mapping[str, Any]


class Result(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]


class QueryError(Exception):
    """`kind` is named as psycopg names Postgres's errors, whatever the engine. None: the SQL cannot run at all."""

    def __init__(self, kind: str | None, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class TableInfo(NamedTuple):
    sql: str  # its name, quoted
    columns: dict[str, str]  # by the name in lower case
    parents: set[str]  # the tables that it refers to, named as in `Engine.catalog`


class Engine(ABC):
    env: dict[str, str]  # how other programs reach it
    catalog: dict[str, TableInfo]  # as sealed, by the name in lower case

    @abstractmethod
    def run(self, sql: str) -> Result | None:
        """One statement. Raises QueryError."""

    @abstractmethod
    def frozen(self, sql: str) -> str:
        """With the frozen time wherever it reads the clock."""

    def define(self, statement: Statement) -> None:
        """One statement of a schema file."""
        self.run(self.frozen(statement.text))

    def end_file(self) -> None:  # noqa: B027
        """Undo the settings that a file made for itself."""

    @abstractmethod
    def seal(self) -> None:
        """Make the present state the one that `reset` goes back to."""

    @abstractmethod
    def reset(self) -> None: ...

    @abstractmethod
    def snapshot(self) -> dict[str, Result]:
        """Every table's rows."""

    @abstractmethod
    def release(self) -> None:
        """End what our own statements left open, so that another program may use the database."""

    @abstractmethod
    def in_use(self) -> bool:
        """Whether another program holds something that stands in the way of `snapshot` or `reset`."""

    def evict(self) -> None:  # noqa: B027
        """End what programs that were stopped have left running."""

    def close(self) -> None:
        self.release()

    @contextmanager
    def briefly(self, tables: Tables) -> Iterator[None]:
        """For a query that only reads: the rows are never committed, which is quicker than a reset."""
        self.run("BEGIN")
        try:
            self.insert(tables)
            yield
        finally:
            self.run("ROLLBACK")

    def literal(self, value: Any) -> str:
        return literal(value)

    def call(self, routine: str, arguments: Arguments) -> str:
        """The statement that calls a routine, or reads a view."""
        return f"SELECT * FROM {routine}"

    def insert(self, tables: Tables) -> None:
        for sql in self._inserts(tables):
            self._load(sql)

    def _load(self, sql: str) -> None:
        try:
            self.run(sql)
        except QueryError as error:
            raise CannotRun(f"The case's `tables` do not fit the schema: {error}") from None

    def _inserts(self, tables: Tables) -> Iterator[str]:
        given = {self._known(name): rows for name, rows in tables.items()}
        for name in self._parents_first([name for name, rows in given.items() if rows]) or given:
            table = self.catalog[name]
            for keys, alike in groupby(given[name], tuple):
                rows = [[untagged(value) for value in row.values()] for row in alike]
                if keys:
                    yield self._insert(table, [_column(name, table, key) for key in keys], rows)
                else:
                    yield from [f"INSERT INTO {table.sql} DEFAULT VALUES"] * len(rows)

    def _insert(self, table: TableInfo, columns: list[str], rows: list[list[Any]]) -> str:
        values = ",".join(f"({','.join(map(self.literal, row))})" for row in rows)
        return f"INSERT INTO {table.sql} ({','.join(map(quoted_name, columns))}) VALUES {values}"

    def _known(self, name: str) -> str:
        lower = name.lower()
        if lower in self.catalog:
            return lower
        alike = [each for each in self.catalog if lower in (each.rpartition(".")[2], f"public.{each}", f"main.{each}")]
        if len(alike) != 1:
            raise CannotRun(f"The case fills `{name}`, and the schema's tables are: {', '.join(sorted(self.catalog))}.")
        return alike[0]

    def _parents_first(self, names: list[str]) -> list[str] | None:
        """None if they refer to each other in a circle."""
        graph = {name: sorted(self.catalog[name].parents.intersection(names) - {name}) for name in sorted(names)}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError:
            return None


def _column(name: str, table: TableInfo, key: str) -> str:
    if key.lower() not in table.columns:
        raise CannotRun(f"The case gives `{name}` a column `{key}`, and its columns are: {', '.join(table.columns)}.")
    return table.columns[key.lower()]
