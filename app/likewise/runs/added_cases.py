"""A task's cases beyond its cases file. They are permanent, unless the old harness cannot run them."""

from collections.abc import Iterable

from likewise.base.values import JsonText, digest
from likewise.compare.evidence import Case, CaseOrigin
from likewise.infra.postgres.database import Tx


def case_for(input: JsonText, origin: CaseOrigin) -> Case:
    """The same input gets the same id, so adding it twice adds it once."""
    return Case(id=f"{origin}-{digest(input)[:8]}", input=input, origin=origin)


def add(tx: Tx, task_id: str, cases: Iterable[Case]) -> None:
    for case in cases:
        tx.execute(
            "INSERT INTO cases (task_id, id, input, origin) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
            (task_id, case.id, case.input, case.origin),
        )


def remove(tx: Tx, task_id: str, case_id: str) -> None:
    tx.execute("DELETE FROM cases WHERE task_id = %s AND id = %s", (task_id, case_id))


def of_task(tx: Tx, task_id: str) -> list[Case]:
    rows = tx.execute("SELECT id, input, origin FROM cases WHERE task_id = %s ORDER BY seq", (task_id,))
    return [Case.model_validate(row) for row in rows]
