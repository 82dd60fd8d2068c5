"""What people have settled: answers for a whole run, rulings and waivers for one task."""

from likewise.compare.evidence import Waiver
from likewise.infra.postgres.database import Tx, as_json
from likewise.spec.claims import Answer, Ruling

_KINDS = {Answer: "answer", Ruling: "ruling", Waiver: "waiver"}


def add(tx: Tx, run_id: str, task_id: str | None, finding: Answer | Ruling | Waiver) -> None:
    tx.execute(
        "INSERT INTO findings (run_id, task_id, kind, body) VALUES (%s, %s, %s, %s)",
        (run_id, task_id, _KINDS[type(finding)], as_json(finding)),
    )


def answers(tx: Tx, run_id: str) -> list[Answer]:
    rows = tx.execute("SELECT body FROM findings WHERE run_id = %s AND kind = 'answer' ORDER BY id", (run_id,))
    return [Answer.model_validate(row["body"]) for row in rows]


def rulings(tx: Tx, task_id: str) -> list[Ruling]:
    rows = tx.execute("SELECT body FROM findings WHERE task_id = %s AND kind = 'ruling' ORDER BY id", (task_id,))
    return [Ruling.model_validate(row["body"]) for row in rows]


def waivers(tx: Tx, task_id: str) -> list[Waiver]:
    rows = tx.execute("SELECT body FROM findings WHERE task_id = %s AND kind = 'waiver' ORDER BY id", (task_id,))
    return [Waiver.model_validate(row["body"]) for row in rows]
