"""Postgres. The schema is loaded into a template, and cases run in a copy of it.

After a case, only the tables and sequences that it touched are put back. After DDL the copy is made anew.
"""

import json
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
import psycopg.types.json

from likewise.verifier.kinds.database import postgres_sql
from likewise.verifier.kinds.database.engine import NOW, Arguments, Engine, QueryError, Result, TableInfo, Tables
from likewise.verifier.kinds.database.postgres_server import Server
from likewise.verifier.kinds.database.statements import Statement, quoted_name, quoted_text

_DATABASE = "disposable"
_CANNOT_RUN = ("08", "0A", "25006", "3F", "42", "53", "57", "58", "XX")  # classes of SQLSTATE
_MOST_RELOADED = 2000  # fixed rows. For more, a new copy of the database is quicker
_PAGE_ROOM = 6000
_VOID = 2278
_UNCHECKED = "SET LOCAL session_replication_role = replica"  # no trigger fires, and no key is checked
_TABLES = """
SELECT c.oid, lower(regexp_replace(n.nspname || '.' || c.relname, '^public\\.', '')),
       format('%I.%I', n.nspname, c.relname), c.relkind
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'm') AND c.relispopulated AND NOT c.relispartition AND c.relpersistence <> 't'
  AND c.oid >= 16384 AND n.nspname <> '_likewise' ORDER BY 2
"""
_COLUMNS = """
SELECT attrelid, attname, pg_get_expr(adbin, adrelid),
       CASE WHEN attidentity <> '' THEN pg_get_serial_sequence(attrelid::regclass::text, attname) END,
       atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid >= 16384 AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum
"""
_PARENTS = "SELECT coalesce(pg_partition_root(conrelid)::oid, conrelid), confrelid FROM pg_constraint WHERE contype='f'"
_OTHERS = f"""
SELECT pid, state FROM pg_stat_activity
WHERE datname = '{_DATABASE}' AND pid <> pg_backend_pid() AND backend_type = 'client backend'
"""


class _Mark(NamedTuple):
    """Enough of a table to tell whether it has changed: any write leaves rows of a later transaction, or fewer."""

    rows: int
    fixed: int  # those that were there when the case began
    transactions: int


class _Moment(psycopg.adapt.Loader):
    def load(self, data: Any) -> date | str:
        text = bytes(data).decode()
        try:
            return datetime.fromisoformat(text) if " " in text else date.fromisoformat(text)
        except ValueError:  # such as infinity
            return text


class _Unpadded(psycopg.adapt.Loader):
    def load(self, data: Any) -> str:
        return bytes(data).decode().rstrip(" ")


class Postgres(Engine):
    def __init__(self, server: Server, *, unpadded: bool = False) -> None:
        self._server = server
        self._unpadded = unpadded
        server.wait()
        self._template = self._connection = self._connect("template1")
        password = secrets.token_hex(16)
        setup = Path(__file__).with_name("postgres_setup.sql").read_text().replace("{now}", NOW.isoformat())
        self.run(f"{setup}; ALTER ROLE postgres PASSWORD '{password}'")
        self.env = {
            "DATABASE_URL": f"postgresql://postgres:{password}@127.0.0.1:{server.port}/{_DATABASE}",
            **{"PGHOST": "127.0.0.1", "PGPORT": str(server.port), "PGDATABASE": _DATABASE},
            **{"PGUSER": "postgres", "PGPASSWORD": password},
        }
        self._sources: dict[str, str] = {}  # each table's own rows, for a FROM
        self._fixed: dict[str, int] = {}
        self._refills: dict[str, str] = {}
        self._advances: dict[str, list[str]] = {}
        self._rewind = ""
        self._began = 0  # the last transaction before the case
        self._read: dict[str, tuple[_Mark, Result]] = {}
        self._dead_bytes = Counter[str]()

    def _connect(self, database: str) -> psycopg.Connection[Any]:
        address = psycopg.conninfo.make_conninfo(host=str(self._server.data), port=self._server.port, dbname=database)
        connection = psycopg.connect(address, user="postgres", autocommit=True, prepare_threshold=None)
        for name in ("date", "timestamp", "timestamptz"):
            connection.adapters.register_loader(name, _Moment)
        if self._unpadded:
            connection.adapters.register_loader("bpchar", _Unpadded)
        psycopg.types.json.set_json_loads(_EXACT_JSON, connection)
        return connection

    def run(self, sql: str) -> Result | None:
        with _translated():
            cursor = self._connection.execute(sql.encode())
            columns = cursor.description
            rows = cursor.fetchall() if columns else []
        if not columns or all(column.type_code == _VOID for column in columns):
            return None
        return Result([column.name for column in columns], rows)

    def _rows(self, sql: str) -> list[Any]:
        with _translated():
            return self._connection.execute(sql.encode()).fetchall()

    def frozen(self, sql: str) -> str:
        return postgres_sql.frozen(sql)

    def literal(self, value: Any) -> str:
        return postgres_sql.postgres_literal(value)

    def define(self, statement: Statement) -> None:
        if statement.data is not None:
            with _translated(), self._connection.cursor().copy(statement.text.encode()) as copy:
                copy.write(statement.data)
        elif sql := postgres_sql.portable(statement.text):
            self.run(self.frozen(sql))

    def end_file(self) -> None:
        """A dump empties `search_path`. A schema that sets it to something means that for its queries too."""
        [(path,)] = self._rows("SHOW search_path")
        self.run("COMMIT; RESET ALL")
        if path.strip('"') and self._connection is self._template:
            self.run(f"SELECT set_config('search_path', {quoted_text(path)}, false)")
            if "public" not in path:
                self.run(f"ALTER ROLE ALL SET search_path = {path}, public")

    def call(self, routine: str, arguments: Arguments) -> str:
        found = self._rows(
            "SELECT prokind = 'p', coalesce(proargnames, '{}'), coalesce(proargmodes::text[], '{}') FROM pg_proc "
            f"WHERE proname = (SELECT name[cardinality(name)] FROM parse_ident({quoted_text(routine)}) name) "
            f"ORDER BY oid < 16384, pronargs <> {len(arguments)}, oid"
        )
        if not found or (self._rows(f"SELECT to_regclass({quoted_text(routine)})")[0][0] and not arguments):
            return super().call(routine, arguments)
        return postgres_sql.call(routine, postgres_sql.Signature(*found[0]), arguments)

    def insert(self, tables: Tables) -> None:
        if sql := self._loading(tables):
            self._load(sql)

    def _loading(self, tables: Tables) -> str:
        inserts = [sql for batch in self._batches(tables) for sql in postgres_sql.inserts(batch)]
        names = [self._known(name) for name, rows in tables.items() if rows]
        if self._parents_first(tuple(names)) is None:  # foreign keys are checked at the end of a statement
            inserts = [f"WITH {', '.join(f'_{at} AS ({sql})' for at, sql in enumerate(inserts))} SELECT"]
        # The code's next row must not be given a key that one of the case's rows has.
        return ";".join([*inserts, *(sql for name in names for sql in self._advances[name])])

    @contextmanager
    def briefly(self, tables: Tables) -> Iterator[None]:
        loading = self._loading(tables)
        sizes = Counter({self._known(name): len(str(rows)) + 30 * len(rows) for name, rows in tables.items()})
        # Rows that spilled over a page because of earlier cases could come back in another order.
        self._vacuum([name for name in self._dead_bytes if self._dead_bytes[name] + sizes[name] > _PAGE_ROOM])
        self._dead_bytes += sizes
        try:
            self._load(f"BEGIN; {loading}; SET TRANSACTION READ ONLY")
            yield
        finally:
            self.run(f"ROLLBACK; {self._rewind}")

    def _vacuum(self, names: list[str]) -> None:
        if names:
            self.run(
                f"VACUUM (PROCESS_TOAST false, SKIP_DATABASE_STATS) {','.join(self.catalog[n].sql for n in names)}"
            )
        for name in names:
            del self._dead_bytes[name]

    def seal(self) -> None:
        self.run("SET search_path = ''")
        self._learn_tables()
        self._fixed = {name: mark.rows for name, mark in self._marks().items()}
        for at, (name, table) in enumerate(self.catalog.items()):
            if 0 < self._fixed[name] <= _MOST_RELOADED:
                columns, copy = ",".join(map(quoted_name, table.columns.values())), f"_likewise.fixed_{at}"
                self.run(f"CREATE TABLE {copy} AS SELECT {columns} FROM {self._sources[name]}")
                self._refills[name] = f"INSERT INTO {table.sql} ({columns}) OVERRIDING SYSTEM VALUE TABLE {copy}"
        self._vacuum(list(self.catalog))
        self.run("CREATE EVENT TRIGGER _likewise ON ddl_command_start EXECUTE FUNCTION _likewise.note_ddl()")
        states = [
            self._rows(f"SELECT format('setval(%s, %s, %L)', {oid}, last_value, is_called) FROM {name}")[0][0]
            for oid, name in self._rows("SELECT oid, oid::regclass::text FROM pg_class WHERE relkind = 'S'")
        ]
        self._rewind = f"SELECT ARRAY[{', '.join(states)}]"
        self.copy_template()

    def _learn_tables(self) -> None:
        tables = self._rows(_TABLES)
        names = {oid: name for oid, name, _, _ in tables}
        self._sources = _sources(tables)
        self.catalog = {name: TableInfo(sql, {}, set()) for _, name, sql, _ in tables}
        self._advances = {name: [] for name in self.catalog}
        for oid, column, default, sequence, is_whole in self._rows(_COLUMNS):
            if oid in names:
                table = self.catalog[names[oid]]
                table.columns[column.lower()] = column
                if is_whole and (advance := postgres_sql.advance(table.sql, column, default, sequence)):
                    self._advances[names[oid]].append(advance)
        for child, parent in self._rows(_PARENTS):
            if child in names and parent in names:
                self.catalog[names[child]].parents.add(names[parent])

    def copy_template(self) -> None:
        if self._connection is not self._template:
            self._connection.close()
            self._template.execute(f"DROP DATABASE {_DATABASE} (FORCE)")
        self._template.execute(f"CREATE DATABASE {_DATABASE} STRATEGY file_copy")
        self._connection = self._connect(_DATABASE)
        [(self._began,)] = self._rows("SELECT txid_current()")
        self._dead_bytes.clear()

    def reset(self) -> None:
        self.release()
        if self._ran_ddl():
            return self.copy_template()
        changed = {name: mark for name, mark in self._marks().items() if mark[:2] != (self._fixed[name],) * 2}
        deletes, refills = [], []
        for name, mark in changed.items():
            if mark.fixed == self._fixed[name]:
                deletes.append(f"DELETE FROM {self._sources[name]} WHERE xmin::text::int8 > {self._began}")
            elif name in self._refills:
                deletes.append(f"DELETE FROM {self._sources[name]}")
                refills.append(self._refills[name])
            else:
                return self.copy_template()
        self.run(";".join([_UNCHECKED, *deletes, self._rewind]))
        # Before the refill, so that each row lies where it did: that is the order in which a scan finds them.
        self._vacuum(list(changed))
        if refills:
            self.run(";".join([_UNCHECKED, *refills]))
        [(self._began,)] = self._rows("SELECT txid_current()")
        return None

    def _ran_ddl(self) -> bool:
        return bool(self._rows("SELECT is_called FROM _likewise.ddl")[0][0])

    def _marks(self) -> dict[str, _Mark]:
        counts = f"count(*), count(*) FILTER (WHERE xmin::text::int8 <= {self._began}), sum(xmin::text::int8)"
        selects = [f"SELECT {quoted_text(name)}, {counts} FROM {source}" for name, source in self._sources.items()]
        if not selects:
            return {}
        return {name: _Mark(*mark) for name, *mark in self._rows(" UNION ALL ".join(selects))}

    def snapshot(self) -> dict[str, Result]:
        if self._ran_ddl():
            return {name: self._all_of(source) for name, source in _sources(self._rows(_TABLES)).items()}
        for name, mark in self._marks().items():
            if name not in self._read or self._read[name][0] != mark:
                self._read[name] = mark, self._all_of(self._sources[name])
        return {name: result for name, (_, result) in self._read.items()}

    def _all_of(self, source: str) -> Result:
        return self.run(f"SELECT * FROM {source}") or Result([], [])

    def release(self) -> None:
        self._connection.rollback()
        self.run("DISCARD ALL")

    def in_use(self) -> bool:
        """A server may answer a moment before it commits, and a closed connection takes a moment to go."""
        harmless = [] if self._ran_ddl() else ["idle"]
        started = time.monotonic()
        while states := [state for _, state in self._rows(_OTHERS) if state not in harmless]:
            if time.monotonic() - started > (2 if "active" in states else 0.05):
                return True
            time.sleep(0.002)
        return False

    def evict(self) -> None:
        self.run(f"SELECT pg_terminate_backend(pid) FROM ({_OTHERS}) others")

    def close(self) -> None:
        self._connection.close()
        self._template.close()


_EXACT_JSON = partial(json.loads, parse_float=Decimal)


def _sources(tables: list[Any]) -> dict[str, str]:
    """A partitioned table has no rows of its own. One that is inherited from would show its children's too."""
    return {name: sql if kind == "p" else f"ONLY {sql}" for _, name, sql, kind in tables}


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        state = error.sqlstate
        message = ". ".join(filter(None, (error.diag.message_primary or str(error), error.diag.message_detail)))
        if state is None or (state.startswith(_CANNOT_RUN) and error.diag.source_function != "exec_stmt_raise"):
            raise QueryError(None, message) from None
        has_name = type(error).__module__ == "psycopg.errors"
        raise QueryError(type(error).__name__ if has_name else state, message) from None
