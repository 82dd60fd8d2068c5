"""SQLite, in a file that other programs can open."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from likewise.verifier.kinds.database.cells import as_text
from likewise.verifier.kinds.database.engine import NOW, Engine, QueryError, Result, TableInfo, Tables, misfit
from likewise.verifier.kinds.database.statements import quoted_name, quoted_text, rewritten

_KINDS = {
    "SQLITE_CONSTRAINT_UNIQUE": "UniqueViolation",
    "SQLITE_CONSTRAINT_PRIMARYKEY": "UniqueViolation",
    "SQLITE_CONSTRAINT_NOTNULL": "NotNullViolation",
    "SQLITE_CONSTRAINT_FOREIGNKEY": "ForeignKeyViolation",
    "SQLITE_CONSTRAINT_CHECK": "CheckViolation",
    "SQLITE_CONSTRAINT_TRIGGER": "RaiseException",
    "SQLITE_MISMATCH": "InvalidTextRepresentation",
    "integer overflow": "NumericValueOutOfRange",
    "malformed JSON": "InvalidTextRepresentation",
}
_NOW = f"'{NOW:%Y-%m-%d %H:%M:%S}'"
_KEYWORDS = {"date": f"'{NOW:%Y-%m-%d}'", "time": f"'{NOW:%H:%M:%S}'", "timestamp": _NOW}
_CLOCK = (
    r"\bcurrent_(?P<part>date|timestamp|time)\b"
    r"|\b(?P<call>(?:date|time|datetime|julianday|unixepoch)\s*\(|strftime\s*\(\s*'[^']*'\s*,)\s*(?:'now'|(?=\)))"
)
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"

sqlite3.register_adapter(Decimal, float)
sqlite3.register_adapter(list, as_text)
sqlite3.register_adapter(dict, as_text)


class Sqlite(Engine):
    def __init__(self, folder: Path) -> None:
        self._file = folder / "database.sqlite"
        self._open: sqlite3.Connection | None = None
        self._sealed = sqlite3.connect(":memory:", isolation_level=None)
        self._foreign_keys = 0  # SQLite enforces them only if the schema says so
        self._draws = 0
        self.env = {"DATABASE_URL": f"sqlite:///{self._file}"}

    @property
    def _connection(self) -> sqlite3.Connection:
        if self._open is None:
            self._open = self._prepared(sqlite3.connect(self._file, isolation_level=None, timeout=0.1))
        return self._open

    def _prepared(self, connection: sqlite3.Connection) -> sqlite3.Connection:
        connection.create_function("random", 0, lambda: int.from_bytes(self._drawn(8), signed=True))
        connection.create_function("randomblob", 1, self._drawn)
        connection.executescript(f"PRAGMA synchronous = OFF; PRAGMA foreign_keys = {self._foreign_keys}")
        return connection

    def run(self, sql: str) -> Result | None:
        try:
            cursor = self._connection.execute(sql)
            rows = cursor.fetchall()
        except sqlite3.Error as error:
            kind = _KINDS.get(getattr(error, "sqlite_errorname", "")) or _KINDS.get(str(error))
            raise QueryError(kind, str(error)) from None
        if not cursor.description:
            return None
        return Result([column[0] for column in cursor.description], rows)

    def _rows(self, sql: str) -> list[Any]:
        return self._connection.execute(sql).fetchall()

    def frozen(self, sql: str) -> str:
        def constant(found: re.Match[str]) -> str:
            if found["call"]:
                return found["call"] + _NOW
            return _KEYWORDS[found["part"].lower()]

        return rewritten(sql, _CLOCK, constant)

    def literal(self, value: Any) -> str:
        if isinstance(value, bytes):
            return f"x'{value.hex()}'"
        return super().literal(value)

    def insert(self, tables: Tables) -> None:
        self._load("BEGIN")
        self._insert(tables)
        self._load("COMMIT")

    def _insert(self, tables: Tables) -> None:
        self._draws = 0
        connection = self._connection
        if self._foreign_keys:
            connection.execute("PRAGMA defer_foreign_keys = ON")
        try:
            for batch in self._batches(tables):
                sql = batch.inserts(f"VALUES ({','.join('?' * len(batch.columns))})")[0]
                connection.executemany(sql, batch.rows)
        except (sqlite3.Error, OverflowError, UnicodeError) as error:
            raise misfit(error) from None

    @contextmanager
    def briefly(self, tables: Tables) -> Iterator[None]:
        """On the sealed copy itself, which is in memory."""
        if self._open is not self._sealed:
            self._open = self._prepared(self._sealed)
        self._sealed.execute("BEGIN")
        try:
            self._insert(tables)
            yield
        finally:
            self._sealed.rollback()

    def _drawn(self, size: int) -> bytes:
        self._draws += 1
        return hashlib.shake_128(str(self._draws).encode()).digest(size)

    def seal(self) -> None:
        self._connection.commit()
        [(self._foreign_keys,)] = self._rows("PRAGMA foreign_keys")
        self.catalog = {}
        for (name,) in self._rows(_TABLES):
            columns = self._rows(f"SELECT name FROM pragma_table_info({quoted_text(name)})")
            parents = self._rows(f'SELECT lower("table") FROM pragma_foreign_key_list({quoted_text(name)})')
            by_lower = {column.lower(): column for (column,) in columns}
            self.catalog[name.lower()] = TableInfo(quoted_name(name), by_lower, {parent for (parent,) in parents})
        self._connection.backup(self._sealed)

    def reset(self) -> None:
        """Through SQLite, not by copying the file, so that a connection that the code keeps sees it too."""
        self.release()
        self._sealed.backup(self._connection)

    def snapshot(self) -> dict[str, Result]:
        found = {name.lower(): self.run(f"SELECT * FROM {quoted_name(name)}") for (name,) in self._rows(_TABLES)}
        return {name: result for name, result in found.items() if result}

    def release(self) -> None:
        if self._open:
            self._open.close()
        self._open = None

    def in_use(self) -> bool:
        with closing(sqlite3.connect(self._file, isolation_level=None, timeout=0.1)) as probe:
            try:
                probe.executescript("BEGIN EXCLUSIVE; ROLLBACK")
            except sqlite3.OperationalError:
                return True
        return False
