"""A side's database from the harness's start to its end: the same state for each case, and what the case changed."""

import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypedDict

from likewise.verifier.kinds.database.cells import Spelling, column_names
from likewise.verifier.kinds.database.engine import Engine, QueryError, Result, Tables
from likewise.verifier.kinds.database.statements import Statement, split
from likewise.verifier.kinds.serving import Answer, CannotRun, exact_json, serve

FileStatement = tuple[str, Statement]  # with the path of its file


class DatabaseOptions(TypedDict):
    engine: str
    other_engine: str | None
    schema: list[str]
    migrate: list[str]
    observe: dict[str, str] | None
    encodings: dict[str, str]  # by path
    stand_ins: dict[str, str]  # for a file that this side may not see, one that it may
    cluster: str  # for Postgres


def read_sql(path: str, options: DatabaseOptions) -> str:
    if path in options.get("stand_ins", {}):
        return Path(options["stand_ins"][path]).read_text()
    try:
        return Path(path).read_text(options["encodings"].get(path, "utf-8")).lstrip("\ufeff")
    except FileNotFoundError:
        raise CannotRun(f"There is no file {path}. The new side does not get the files of `source`.") from None


def statements_of(paths: Sequence[str], options: DatabaseOptions) -> list[FileStatement]:
    return [(path, statement) for path in paths for statement in split(read_sql(path, options))]


def split_input(given: Any) -> tuple[Tables, Any]:
    """A case's `tables`, and the rest of its input."""
    if not isinstance(given, dict) or "tables" not in given:
        return {}, given
    tables = given["tables"] or {}
    lists = tables.values() if isinstance(tables, dict) else [None]
    if not all(isinstance(rows, list) and all(isinstance(row, dict) for row in rows) for rows in lists):
        raise CannotRun('`tables` must give each table a list of rows, such as {"stock": [{"sku": "a", "qty": 1}]}.')
    return tables, {key: value for key, value in given.items() if key != "tables"}


def _started(options: DatabaseOptions, stack: ExitStack) -> Engine:
    """Each driver takes longer to import than a batch takes to run, so only one is."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="db-")))
    if options["engine"] == "sqlite":
        from likewise.verifier.kinds.database.sqlite import Sqlite

        return Sqlite(folder)
    if options["engine"] == "duckdb":
        from likewise.verifier.kinds.database.duck import Duck

        return Duck(folder)
    from likewise.verifier.kinds.database.postgres_server import Server

    server = Server(Path(options["cluster"]), folder)
    stack.callback(server.stop)
    from likewise.verifier.kinds.database.postgres import Postgres

    return Postgres(server, unpadded=options["other_engine"] not in (None, "postgres"))


def open_database(options: DatabaseOptions, stack: ExitStack, definitions: Sequence[FileStatement] = ()) -> "Database":
    """`definitions` come after the schema, and after the migration if there is one."""
    engine = _started(options, stack)
    stack.callback(engine.close)
    return Database(engine, options, definitions)


def serve_with(start: Callable[[ExitStack], Callable[[Any], Answer]]) -> None:
    """If `start` cannot, as with a mistake in the schema, its reason is each case's fault."""

    def refuse(_: Any) -> Answer:
        return {"fault": reason}

    with ExitStack() as stack:
        try:
            answer = start(stack)
        except CannotRun as why:
            answer, reason = refuse, str(why)
        serve(answer)


class Database:
    def __init__(self, engine: Engine, options: DatabaseOptions, definitions: Sequence[FileStatement]) -> None:
        self.engine = engine
        engines = {options["engine"], options["other_engine"] or options["engine"]}
        self.spelling = Spelling(across_engines=len(engines) > 1, numeric_booleans="sqlite" in engines)
        self._observe = options["observe"]
        self._migration = statements_of(options["migrate"], options)
        self._used = False
        schema = statements_of(options["schema"], options)
        self.statements = [statement for _, statement in (*schema, *self._migration, *definitions)]
        self._define(schema)
        if self._migration:
            self._migration += definitions
        else:
            self._define(definitions)
        engine.seal()

    @property
    def is_plain(self) -> bool:
        """Whether a case needs nothing but its rows."""
        return not self._migration and self._observe is None

    def _define(self, statements: Sequence[FileStatement]) -> None:
        for at, (path, statement) in enumerate(statements, 1):
            try:
                self.engine.define(statement)
            except QueryError as error:
                raise CannotRun(f"{path}, line {statement.line}: {error}") from None
            if at == len(statements) or statements[at][0] != path:
                self.engine.end_file()

    def prepare(self, tables: Tables) -> None:
        if self._used:
            self.engine.reset()
        self._used = True
        self.engine.insert(tables)
        self._define(self._migration)

    def watch(self, tables: Tables, code: Callable[[], Answer]) -> Answer:
        """The code's answer on a fresh state with these rows, together with what it did to the tables."""
        self.prepare(tables)
        before = self._state()
        answer = code()
        if answer.get("fault") is not None:
            return answer
        after = self._state()
        seen: dict[str, Any] = self._changes(before, after)
        error = answer.get("error")
        if self._observe is not None and (seen or not error):
            seen = {name: self.in_order(result) for name, result in after.items()}
        if not seen:
            return answer
        if error:  # to refuse after committing half the work is not the same as to refuse
            rest = {key: value for key, value in answer.items() if key != "error"}
            return rest | {"output": {"error": error["kind"], "tables": seen}}
        if "order" in answer:
            answer["order"]["at"] = "result"
        return answer | {"output": {"result": answer["output"], "tables": seen}}

    def _state(self) -> dict[str, Result]:
        if self._observe is None:
            return self.engine.snapshot()
        return {name: self._observed(name, sql) for name, sql in self._observe.items()}

    def _observed(self, name: str, sql: str) -> Result:
        try:
            result = self.engine.run(self.engine.frozen(sql))
        except QueryError as error:
            raise CannotRun(f"`observe.{name}` failed: {error}") from None
        if result is None:
            raise CannotRun(f"`observe.{name}` must be a query that gives rows.")
        return result

    def _changes(self, before: dict[str, Result], after: dict[str, Result]) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        for name in sorted(before.keys() | after.keys()):
            old, new = before.get(name), after.get(name)
            if new is None:
                changes[name] = "dropped"
            elif old is None:
                changes[name] = {"columns": column_names(new.columns), "added": self.in_order(new)}
            elif old is not new:
                removed, added = _lacking(old, new), _lacking(new, old)
                if removed.rows or added.rows or old.columns != new.columns:
                    changes[name] = {"removed": self.in_order(removed), "added": self.in_order(added)}
        return changes

    def in_order(self, result: Result) -> list[dict[str, Any]]:
        """In an order that depends on the values alone, and on keys before the rest."""
        names = column_names(result.columns)
        order = sorted(names, key=lambda name: (name != "id", not name.endswith("id"), name))
        rows = self.spelling.rows(names, result.rows)
        return sorted(rows, key=lambda row: [_rank(row[name]) for name in order])


def _lacking(one: Result, other: Result) -> Result:
    """The rows of `one` that `other` does not have."""
    left = Counter(map(repr, other.rows))
    rows = []
    for row in one.rows:
        left[text := repr(row)] -= 1
        if left[text] < 0:
            rows.append(row)
    return Result(one.columns, rows)


def _rank(value: Any) -> tuple[int, Any]:
    if isinstance(value, str):
        return 1, value
    if value is None or isinstance(value, list | dict):
        return 2, exact_json(value)
    return 0, value
