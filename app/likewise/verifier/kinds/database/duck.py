"""DuckDB, in a file that one program at a time can open."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path
from typing import Any

import duckdb

from likewise.verifier.kinds.database.cells import untagged
from likewise.verifier.kinds.database.engine import NOW, Arguments, Engine, QueryError, Result, TableInfo, Tables
from likewise.verifier.kinds.database.statements import quoted_name, quoted_text, rewritten

_KINDS = (
    (duckdb.ConstraintException, "foreign key", "ForeignKeyViolation"),
    (duckdb.ConstraintException, "NOT NULL", "NotNullViolation"),
    (duckdb.ConstraintException, "CHECK", "CheckViolation"),
    (duckdb.ConstraintException, "", "UniqueViolation"),
    (duckdb.OutOfRangeException, "", "NumericValueOutOfRange"),
    (duckdb.ConversionException, "out of range", "NumericValueOutOfRange"),
    (duckdb.ConversionException, "", "InvalidTextRepresentation"),
    (duckdb.InvalidInputException, "More than one row", "CardinalityViolation"),
    (duckdb.InvalidInputException, "ivision by zero", "DivisionByZero"),
    (duckdb.InvalidInputException, "", "RaiseException"),
)
_CLOCK = (
    r"\b(?:(?P<day>current_date\b|today(?=\s*\(\)))|(?P<local>localtimestamp\b|current_localtimestamp\b)"
    r"|current_timestamp\b|(?:now|get_current_timestamp|transaction_timestamp)(?=\s*\(\)))(?:\s*\(\))?"
)
_COLUMNS = "SELECT schema_name, table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()"
_COLUMNS += " SEMI JOIN duckdb_tables() tables USING (table_oid) WHERE database_name <> 'temp' GROUP BY ALL"
_PARENTS = "SELECT schema_name, table_name, referenced_table FROM duckdb_constraints() WHERE referenced_table NOTNULL"


class Duck(Engine):
    def __init__(self, folder: Path) -> None:
        self._file = folder / "disposable.duckdb"
        self._open: duckdb.DuckDBPyConnection | None = None
        self._sealed = b""
        self._has_sequences = False
        self.env = {"DATABASE_URL": f"duckdb:///{self._file}"}

    @property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        if self._open is None:
            # One thread gives rows in the same order every time.
            self._open = duckdb.connect(self._file, config={"threads": 1})
        return self._open

    def run(self, sql: str) -> Result | None:
        try:
            relation = self._connection.sql(sql)
            if relation is None:
                return None
            return Result(relation.columns, _fetched(relation))
        except duckdb.Error as error:
            kinds = (kind for family, words, kind in _KINDS if isinstance(error, family) and words in str(error))
            raise QueryError(next(kinds, None), str(error).partition("\n\n")[0]) from None

    def _rows(self, sql: str) -> list[Any]:
        return self._connection.execute(sql).fetchall()

    def frozen(self, sql: str) -> str:
        def constant(found: re.Match[str]) -> str:
            if found["day"]:
                return f"(DATE '{NOW:%Y-%m-%d}')"
            if found["local"]:
                return f"(TIMESTAMP '{NOW:%Y-%m-%d %H:%M:%S}')"
            return f"(TIMESTAMPTZ '{NOW.isoformat()}')"

        return rewritten(sql, _CLOCK, constant)

    def literal(self, value: Any) -> str:
        if isinstance(value, bytes):
            return f"unhex('{value.hex()}')"
        if isinstance(value, list) and not any(isinstance(item, dict) for item in value):
            return f"[{','.join(map(self.literal, value))}]"
        return super().literal(value)

    def call(self, routine: str, arguments: Arguments) -> str:
        name = quoted_text(routine.rpartition(".")[2].strip('"').lower())
        macros = self._rows(
            f"SELECT function_type, parameters FROM duckdb_functions() WHERE function_name ILIKE {name}"
        )
        if not macros:
            return super().call(routine, arguments)
        sort, parameters = macros[0]
        if isinstance(arguments, Mapping):
            arguments = [arguments[parameter] for parameter in parameters if parameter in arguments]
        called = f"{routine}({', '.join(self.literal(untagged(value)) for value in arguments)})"
        if sort == "table_macro":
            return f"SELECT * FROM {called}"
        return f"SELECT {called}"

    def insert(self, tables: Tables) -> None:
        self.run("SELECT setseed(0)")
        for batch in self._batches(tables):
            values = ",".join(f"({','.join(map(self.literal, row))})" for row in batch.rows)
            for sql in batch.inserts(f"VALUES {values}"):
                self._load(sql)

    @contextmanager
    def briefly(self, tables: Tables) -> Iterator[None]:
        self._connection.begin()
        try:
            self.insert(tables)
            yield
        finally:
            self._connection.rollback()
            if self._has_sequences:  # a rollback does not turn them back
                self.reset()

    def seal(self) -> None:
        self.catalog = {
            _name(schema, table): TableInfo(_sql(schema, table), {each.lower(): each for each in columns}, set())
            for schema, table, columns in self._rows(_COLUMNS)
        }
        for schema, table, parent in self._rows(_PARENTS):
            self.catalog[_name(schema, table)].parents.add(_name(schema, parent))
        self._has_sequences = bool(self._rows("FROM duckdb_sequences()"))
        self.release()
        self._sealed = self._file.read_bytes()

    def reset(self) -> None:
        self.release()
        self._file.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        self._file.write_bytes(self._sealed)

    def snapshot(self) -> dict[str, Result]:
        tables = self._rows("SELECT schema_name, table_name FROM duckdb_tables() WHERE NOT temporary")
        found = {_name(*table): self.run(f"FROM {_sql(*table)}") for table in tables}
        return {name: result for name, result in found.items() if result}

    def release(self) -> None:
        if self._open:
            self._open.close()
        self._open = None

    def in_use(self) -> bool:
        try:
            _ = self._connection
        except duckdb.IOException:
            return True
        return False


def _fetched(relation: duckdb.DuckDBPyRelation) -> list[tuple[Any, ...]]:
    """The driver gives a moment with a time zone only if pytz is installed."""
    zoned = [str(each) == "TIMESTAMP WITH TIME ZONE" for each in relation.types]
    if not any(zoned):
        return relation.fetchall()
    columns = [f"#{at}" + "::TIMESTAMP" * has_zone for at, has_zone in enumerate(zoned, 1)]
    return [tuple(map(_in_utc, row, zoned)) for row in relation.project(", ".join(columns)).fetchall()]


def _in_utc(value: Any, has_zone: bool) -> Any:
    return value.replace(tzinfo=UTC) if has_zone and value else value


def _name(schema: str, table: str) -> str:
    return f"{schema}.{table}".lower().removeprefix("main.")


def _sql(schema: str, table: str) -> str:
    return f"{quoted_name(schema)}.{quoted_name(table)}"
