"""What a harness needs of a database engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import chain, groupby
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


class Batch(NamedTuple):
    """Rows of one table that name the same columns."""

    table: str
    columns: list[str]
    rows: list[list[Any]]

    @property
    def names(self) -> str:
        return ",".join(map(quoted_name, self.columns))

    def inserts(self, source: str) -> list[str]:
        if not self.columns:
            return [f"INSERT INTO {self.table} DEFAULT VALUES"] * len(self.rows)
        return [f"INSERT INTO {self.table} ({self.names}) {source}"]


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

    @abstractmethod
    def briefly(self, tables: Tables) -> AbstractContextManager[None]:
        """For a query that only reads: the rows are never committed, which is quicker than a reset."""

    def literal(self, value: Any) -> str:
        return literal(value)

    def call(self, routine: str, arguments: Arguments) -> str:
        """The statement that calls a routine, or reads a view."""
        return f"SELECT * FROM {routine}"

    @abstractmethod
    def insert(self, tables: Tables) -> None:
        """Raises CannotRun if the rows do not fit."""

    def _load(self, sql: str) -> None:
        try:
            self.run(sql)
        except QueryError as error:
            raise misfit(error) from None

    def _batches(self, tables: Tables) -> Iterator[Batch]:
        given = {self._known(name): rows for name, rows in tables.items()}
        for name in self._parents_first(tuple(name for name in given if given[name])) or given:
            table = self.catalog[name]
            for keys, alike in groupby(given[name], tuple):
                rows = [list(row.values()) for row in alike]
                if dict in map(type, chain.from_iterable(rows)):
                    rows = [list(map(untagged, row)) for row in rows]
                yield Batch(table.sql, [_column(name, table, key) for key in keys], rows)

    def _known(self, name: str) -> str:
        lower = name.lower()
        if lower in self.catalog:
            return lower
        alike = [each for each in self.catalog if lower in (each.rpartition(".")[2], f"public.{each}", f"main.{each}")]
        if len(alike) != 1:
            raise CannotRun(f"The case fills `{name}`, and the schema's tables are: {', '.join(sorted(self.catalog))}.")
        return alike[0]

    @cached_property
    def _parents_first(self) -> Callable[[tuple[str, ...]], list[str] | None]:
        """Gives None for tables that refer to each other in a circle."""

        @cache
        def ordered(names: tuple[str, ...]) -> list[str] | None:
            graph = {name: sorted(self.catalog[name].parents.intersection(names) - {name}) for name in sorted(names)}
            try:
                return list(TopologicalSorter(graph).static_order())
            except CycleError:
                return None

        return ordered


def misfit(error: Exception) -> CannotRun:
    return CannotRun(f"The case's `tables` do not fit the schema: {error}")


def _column(name: str, table: TableInfo, key: str) -> str:
    if key.lower() not in table.columns:
        raise CannotRun(f"The case gives `{name}` a column `{key}`, and its columns are: {', '.join(table.columns)}.")
    return table.columns[key.lower()]
