"""What people have settled: answers for a run, rulings, waivers and changes for a task, and what can occur for good."""

from likewise.compare.evidence import Change, Waiver
from likewise.compare.input_rulings import InputRuling
from likewise.infra.postgres.database import Tx, as_json
from likewise.spec.claims import Answer, Ruling

_KINDS = {Answer: "answer", Ruling: "ruling", Waiver: "waiver", InputRuling: "input", Change: "change"}


def add(tx: Tx, run_id: str, task_id: str | None, finding: Answer | Ruling | Waiver | InputRuling | Change) -> None:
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


def changes(tx: Tx, task_id: str) -> list[Change]:
    """The model's drafts that a person approved."""
    rows = tx.execute("SELECT body FROM findings WHERE task_id = %s AND kind = 'change' ORDER BY id", (task_id,))
    return [Change.model_validate(row["body"]) for row in rows]


def input_rulings(tx: Tx, task_id: str) -> list[InputRuling]:
    """Those on the task of this name, in every run of the same config file in the same repository. Oldest first."""
    rows = tx.execute(
        """
        SELECT body FROM findings
        JOIN tasks ON tasks.id = findings.task_id JOIN runs ON runs.id = findings.run_id
        WHERE kind = 'input' AND (repo, folder, project ->> 'config_name', name) = (
            SELECT repo, folder, project ->> 'config_name', name
            FROM tasks JOIN runs ON runs.id = tasks.run_id WHERE tasks.id = %s
        ) ORDER BY findings.id
        """,
        (task_id,),
    )
    return [InputRuling.model_validate(row["body"]) for row in rows]
