"""First cases for a query or a routine, from its schema alone."""

from collections.abc import Callable
from itertools import islice
from random import Random
from typing import Any

from likewise.project.sides import SideTable
from likewise.verifier.kinds.database.definitions import bare
from likewise.verifier.kinds.database.launching import for_task
from likewise.verifier.kinds.database.parsing import parameters
from likewise.verifier.kinds.database.rows.column_types import Column, typed
from likewise.verifier.kinds.database.rows.values import Values
from likewise.verifier.kinds.input_knowledge import InputContext
from likewise.verifier.kinds.sql.knowledge import SqlKnowledge

_TRIES_A_CASE = 20


def first_inputs(side: SideTable, task: str, read: Callable[[str], str], count: int) -> list[Any]:
    """Each has arguments, and rows that keep the constraints. Raises CannotRun if the file has nothing to run."""
    assert side.database
    files = for_task(side.database.schema_files, task)
    knowledge = SqlKnowledge(side, task, InputContext(files, read, [], [], []))
    random, columns = Random(0), _parameters(knowledge, side.database.engine)
    inputs: list[Any] = []
    for _ in range(count):
        values = Values(knowledge.aims.numbers, knowledge.aims.texts, [], random)
        given = {"args": [_argument(column, values, random) for column in columns]} if columns else {}
        made = islice(knowledge.variations(given, "", random), _TRIES_A_CASE)
        valid = [each for each in made if knowledge.repaired(each) is not None and each not in inputs]
        inputs.append(max(valid, key=lambda each: len(each["tables"]), default=given))
    return inputs


def _argument(column: Column, values: Values, random: Random) -> Any:
    if column.sort == "integer":
        return random.randint(1, 3)
    return values.draw(column, [], [])


def _parameters(knowledge: SqlKnowledge, engine: str) -> list[Column]:
    """Each as a column of its type: the one that it is declared with, or else that of a column it is compared with."""
    routine = knowledge.script.routine
    called = [each for each in knowledge.definitions if each.key in (bare(routine or "_"), *knowledge.aims.words)]
    declared = [parameters(each) for each in called if not routine or each.key == bare(routine)]
    if declared and (routine or len(declared[0]) == len(knowledge.keys)):
        return [typed(name, kind, engine) for name, kind in declared[0]]
    tables = knowledge.constraints.tables
    met = {
        key: tables[table].columns[name] for (table, name), keys in knowledge.aims.parameters.items() for key in keys
    }
    keys = sorted(knowledge.keys, key=lambda key: key if isinstance(key, int) else 0)
    return [met.get(key, Column("", "integer")) for key in keys]
