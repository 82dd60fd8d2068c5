"""A task's cases beyond its cases file. They are permanent, unless they cannot be run or cannot occur."""

from collections.abc import Iterable

from likewise.base.values import JsonText, digest
from likewise.compare.evidence import Case, CaseOrigin, Counterexample
from likewise.infra.postgres.database import Tx, as_json


def case_for(input: JsonText, origin: CaseOrigin) -> Case:
    """The same input gets the same id, so adding it twice adds it once."""
    return Case(id=f"{origin}-{digest(input)[:8]}", input=input, origin=origin)


def add(tx: Tx, task_id: str, cases: Iterable[Case]) -> None:
    for case in cases:
        tx.execute(
            "INSERT INTO cases (task_id, id, input, origin) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
            (task_id, case.id, case.input, case.origin),
        )


def add_found(tx: Tx, task_id: str, counterexample: Counterexample) -> bool:
    """Make a case of what search found. False if it is one already."""
    return bool(
        tx.execute(
            "INSERT INTO cases (task_id, id, input, origin, counterexample) VALUES (%s, %s, %s, 'search', %s)"
            " ON CONFLICT DO NOTHING",
            (task_id, counterexample.id, counterexample.input, as_json(counterexample)),
        ).rowcount
    )


def found(tx: Tx, task_id: str) -> list[Counterexample]:
    rows = tx.execute(
        "SELECT counterexample FROM cases WHERE task_id = %s AND counterexample IS NOT NULL ORDER BY seq", (task_id,)
    )
    return [Counterexample.model_validate(row["counterexample"]) for row in rows]


def remove(tx: Tx, task_id: str, case_id: str) -> None:
    tx.execute("DELETE FROM cases WHERE task_id = %s AND id = %s", (task_id, case_id))


def of_task(tx: Tx, task_id: str) -> list[Case]:
    rows = tx.execute("SELECT id, input, origin FROM cases WHERE task_id = %s ORDER BY seq", (task_id,))
    return [Case.model_validate(row) for row in rows]
