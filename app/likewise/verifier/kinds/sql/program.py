"""The harness of the `sql` kind."""

import json
import re
import sys
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from typing import Any

from likewise.verifier.kinds.database import postgres_sql
from likewise.verifier.kinds.database.cells import as_text, column_names, untagged
from likewise.verifier.kinds.database.definitions import bare, definitions_in, only_reads
from likewise.verifier.kinds.database.disposable import open_database, read_sql, serve_with, split_input
from likewise.verifier.kinds.database.engine import Arguments, QueryError, Result
from likewise.verifier.kinds.database.statements import quoted_text
from likewise.verifier.kinds.serving import Answer, CannotRun
from likewise.verifier.kinds.sql.script import argument_key, arguments_of, placeholders, read_script, with_placeholders
from likewise.verifier.kinds.sql.ties import Rows, order_of


class Query:
    def __init__(self, options: dict[str, Any], stack: ExitStack) -> None:
        self._options = options
        settings = options["database"]
        self._path = path = options["target"].partition(":")[0]
        in_schema = path in (*settings["schema"], *settings["migrate"])
        script = read_script(options["target"], read_sql(path, settings), options["task"], in_schema=in_schema)
        self._database = open_database(settings, stack, [(path, each) for each in script.definitions])
        self._engine = self._database.engine
        self._spelling = replace(self._database.spelling, rounded_floats=options["against_sql"])
        self._routine = script.routine
        self._body = [each._replace(text=self._engine.frozen(each.text)) for each in script.body]
        self._keys = placeholders(";".join(each.text for each in script.body))
        # A list must fill each name as it does in the old query, whatever order this one uses them in.
        if set(self._keys) <= set(options["placeholders"]):
            self._keys = options["placeholders"]
        defined = definitions_in(self._database.statements)
        self._routines = {each.key for each in defined if each.sort in ("function", "procedure")}
        text = script.body[0].text if script.body else f"SELECT {script.routine}"
        is_procedure = any(each.sort == "procedure" and each.key == bare(self._routine or "_") for each in defined)
        self._only_reads = len(script.body) <= 1 and not is_procedure and only_reads(text, defined)

    def answer(self, given: Any) -> Answer:
        tables, rest = split_input(given)
        arguments = arguments_of(rest)
        if self._only_reads and self._database.is_plain:
            with self._engine.briefly(tables):
                return self._run(arguments)
        answer = self._database.watch(tables, lambda: self._run_and_release(arguments))
        if earlier := answer.pop("earlier", None):
            answer["output"] = {"earlier": earlier, "last": answer["output"]}
            if answer.get("order", {}).get("at"):
                answer["output"] |= answer["output"].pop("last")
            elif "order" in answer:
                answer["order"]["at"] = "last"
        return answer

    def _run_and_release(self, arguments: Arguments) -> Answer:
        try:
            return self._run(arguments)
        finally:
            self._engine.release()

    def _run(self, arguments: Arguments) -> Answer:
        results, positions, place = [], count(), self._options["target"]
        try:
            if self._routine:
                results.append(self._engine.run(self._engine.call(self._routine, arguments)))
            for statement in self._body:
                place = f"{self._path}, line {statement.line}"
                results.append(self._engine.run(self._bound(statement.text, arguments, positions)))
        except QueryError as error:
            if error.kind is None:
                raise CannotRun(f"{place}: {error}") from None
            kind = self._options["errors"].get(error.kind, error.kind)
            return {"error": {"kind": kind, "message": str(error), "name": error.kind}}
        if not any(results):
            return {"output": None}
        *earlier, last = filter(None, results)
        answer = self._output(last, arguments)
        if earlier:
            answer["earlier"] = [self._database.in_order(result) for result in earlier]
        return answer

    def _output(self, result: Result, arguments: Arguments) -> Answer:
        names, cells = column_names(result.columns, self._options["unnamed"]), self._cells(result)
        rows = [dict(zip(names, row, strict=True)) for row in cells]
        if self._options["single"] and len(rows) == 1:
            return {"output": cells[0][0] if len(names) == 1 else rows[0]}
        if self._options["order"] is None:
            return {"output": rows}
        order = order_of(names, cells, self._options["order"], lambda sql: self._probe(sql, arguments))
        if order == {"ties": []}:
            return {"output": rows}
        return {"output": rows, "order": order}

    def _cells(self, result: Result) -> Rows:
        return [list(map(self._spelling.cell, row)) for row in result.rows]

    def _probe(self, sql: str, arguments: Arguments) -> Rows | None:
        if not self._only_reads:
            return None
        try:
            result = self._engine.run(self._bound(self._engine.frozen(sql), arguments))
        except QueryError:
            return None
        return self._cells(result) if result else None

    def _bound(self, sql: str, arguments: Any, positions: Any = None) -> str:
        """Values go in as literals, since drivers differ in which statements may have parameters, and of what type."""

        def value(key: str | int, found: re.Match[str]) -> str:
            given = untagged(arguments[argument_key(key, self._keys, arguments)])
            before, after = sql[max(found.start() - 500, 0) : found.start()], sql[found.end() :]
            if isinstance(given, list) and re.match(r"(?i)\s*::\s*json", after):
                return quoted_text(as_text(given))
            caller = self._routines and re.search(r"\b(\w+)\"?\s*\((?:[^()]*[,>])?\s*\Z", before)
            if caller and caller[1].lower() in self._routines and re.match(r"\s*[,)]", after) and self._is_postgres:
                return postgres_sql.argument(given)
            return self._engine.literal(given)

        if not self._keys:
            return sql
        return with_placeholders(sql, value, positions)

    @property
    def _is_postgres(self) -> bool:
        return bool(self._options["database"]["engine"] == "postgres")


if __name__ == "__main__":
    serve_with(lambda stack: Query(json.loads(sys.argv[1]), stack).answer)
