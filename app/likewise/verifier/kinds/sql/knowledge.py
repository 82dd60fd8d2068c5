"""What search knows of an `sql` side: its rows, and which of its answers bind a port."""

import json
from collections.abc import Sequence
from typing import Any

from likewise.base.values import JsonText
from likewise.project.sides import SideTable
from likewise.verifier.kinds.database.definitions import definitions_in
from likewise.verifier.kinds.database.launching import for_task
from likewise.verifier.kinds.database.parsing import queries_in
from likewise.verifier.kinds.database.rows.knowledge import RowKnowledge, queries_among_strings
from likewise.verifier.kinds.database.statements import split, without_comments
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.kinds.sql.script import placeholders, read_script

_REFUSALS = ("RaiseException", "AssertFailure", "CheckViolation", "UniqueViolation", "ForeignKeyViolation")
_ARBITRARY = "the old query leaves it to the engine which of several tied rows it takes, or in what order it lists them"


class SqlKnowledge(RowKnowledge):
    def __init__(self, side: SideTable, task: str, context: InputContext) -> None:
        assert side.database
        super().__init__(InputKnowledge(), side.database, task, context)
        target = for_task([side.target], task)[0]
        path = target.partition(":")[0]
        in_schema = path in for_task([*side.database.schema_files, *side.database.migrate], task)
        self.script = read_script(target, context.read(path), task, in_schema=in_schema)
        self.definitions += definitions_in(self.script.definitions)
        queries = [without_comments(statement.text) for statement in self.script.body]
        self.keys = placeholders(";".join(queries))
        self.aims.positions |= {key: at for at, key in enumerate(self.keys) if isinstance(key, str)}
        self.aims.learn(self.script.routine or "\n".join(queries), queries, is_old=True)
        for text in context.new_code:
            statements = list(split(text))
            inner = [sql for definition in definitions_in(statements) for sql in queries_in(definition)]
            plain = [each.text for each in statements if each.text.lower().startswith(("select", "with"))]
            self.aims.learn(text, [*plain, *inner, *queries_among_strings(text)], is_old=False)

    def crash(self, answer: JsonText) -> str | None:
        line = json.loads(answer, parse_int=str)
        if "arbitrary" in line.get("order", ()):
            return "a tie decides its answer"
        if line.get("error", {}).get("name") in _REFUSALS:
            return ""
        return None

    def doubt(self, document: Any, old: JsonText, new: JsonText, paths: Sequence[str]) -> str | None:
        before, after = json.loads(old, parse_int=str), json.loads(new, parse_int=str)
        order = before.get("order", {})
        if "arbitrary" in order and "output" in after:
            return _ARBITRARY
        if "error" in after and before.get("error", {}).get("name", "").endswith("Violation"):
            return "a constraint refuses it, and the new code refuses it with another kind of error"
        return None
