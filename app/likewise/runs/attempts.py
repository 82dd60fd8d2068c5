"""Each patch, and what became of it."""

from datetime import datetime

from likewise.base.text import clean
from likewise.base.values import JsonText, Value
from likewise.compare.evidence import AnswerPair, Evidence
from likewise.infra.postgres.database import Tx, as_json
from likewise.spec.brief import Judgement
from likewise.spec.claims import ClaimStatuses
from likewise.verifier.risk import Risk


class NewAttempt(Value):
    number: int
    spec_version: int
    parent: str
    patch: bytes
    files: list[str]
    summary: str = ""
    problem: str | None = None
    author: str | None = None


class Attempt(NewAttempt):
    evidence: Evidence | None
    standings: list[ClaimStatuses]
    judgement: Judgement | None
    risk: Risk | None
    revealed: str | None
    review_id: str | None
    pushing: bool
    commit: str | None
    created_at: datetime


def add(tx: Tx, task_id: str, attempt: NewAttempt) -> None:
    texts = {"summary": clean(attempt.summary), "problem": attempt.problem and clean(attempt.problem)}
    tx.execute(
        "INSERT INTO attempts (task_id, number, spec_version, parent, patch, files, summary, problem, author)"
        " VALUES (%(task)s, %(number)s, %(spec_version)s, %(parent)s, %(patch)s, %(files)s,"
        " %(summary)s, %(problem)s, %(author)s)",
        {**dict(attempt), **texts, "task": task_id, "files": [clean(path) for path in attempt.files]},
    )
    tx.execute("UPDATE tasks SET attempts = %s WHERE id = %s", (attempt.number, task_id))


def find(tx: Tx, task_id: str, number: int | None = None) -> Attempt | None:
    """The latest attempt, unless one is named."""
    row = tx.execute(
        "SELECT * FROM attempts WHERE task_id = %s AND number = coalesce(%s, number) ORDER BY number DESC LIMIT 1",
        (task_id, number),
    ).fetchone()
    if row is None:
        return None
    return Attempt.model_validate(row)


def get(tx: Tx, task_id: str, number: int | None = None) -> Attempt:
    attempt = find(tx, task_id, number)
    assert attempt, f"{task_id} has no attempt {number}"
    return attempt


def of_task(tx: Tx, task_id: str) -> list[Attempt]:
    rows = tx.execute("SELECT * FROM attempts WHERE task_id = %s ORDER BY number", (task_id,))
    return [Attempt.model_validate(row) for row in rows]


def landed(tx: Tx, task_id: str) -> list[Attempt]:
    return [attempt for attempt in of_task(tx, task_id) if attempt.commit]


def landed_files(tx: Tx, task_id: str) -> list[str]:
    rows = tx.execute(
        "SELECT DISTINCT unnest(files) AS path FROM attempts WHERE task_id = %s AND commit IS NOT NULL ORDER BY 1",
        (task_id,),
    )
    return [row["path"] for row in rows]


def revealed(tx: Tx, task_id: str) -> set[str]:
    rows = tx.execute("SELECT revealed FROM attempts WHERE task_id = %s AND revealed IS NOT NULL", (task_id,))
    return {row["revealed"] for row in rows}


def set_evidence(tx: Tx, task_id: str, number: int, evidence: Evidence, standings: list[ClaimStatuses]) -> None:
    tx.execute(
        "UPDATE attempts SET evidence = %s, verdict = %s, standings = %s WHERE task_id = %s AND number = %s",
        (as_json(evidence), evidence.verdict, as_json(standings), task_id, number),
    )
    tx.execute("DELETE FROM differing_answers WHERE task_id = %s", (task_id,))
    if evidence.differing:
        tx.execute("INSERT INTO differing_answers VALUES (%s, %s, %s)", (task_id, number, as_json(evidence.differing)))


def differing_answers(tx: Tx, task_id: str, number: int) -> dict[str, AnswerPair] | None:
    row = tx.execute(
        "SELECT answers FROM differing_answers WHERE task_id = %s AND attempt = %s", (task_id, number)
    ).fetchone()
    if row is None:
        return None
    return {case_id: (old, new) for case_id, (old, new) in row["answers"].items()}


def reveal(tx: Tx, task_id: str, number: int, case_id: str) -> None:
    """One case for each attempt, however often it is verified."""
    tx.execute(
        "UPDATE attempts SET revealed = coalesce(revealed, %s) WHERE task_id = %s AND number = %s",
        (clean(case_id), task_id, number),
    )


def proposed(tx: Tx, task_id: str, number: int) -> list[JsonText] | None:
    """The model's inputs for the logic of this patch that nothing else exercises. None if it was never asked."""
    [row] = tx.execute("SELECT proposed FROM attempts WHERE task_id = %s AND number = %s", (task_id, number))
    inputs: list[JsonText] | None = row["proposed"]
    return inputs


def set_proposed(tx: Tx, task_id: str, number: int, inputs: list[JsonText]) -> None:
    tx.execute("UPDATE attempts SET proposed = %s WHERE task_id = %s AND number = %s", (inputs, task_id, number))


def set_judgement(tx: Tx, task_id: str, number: int, judgement: Judgement) -> None:
    tx.execute(
        "UPDATE attempts SET judgement = %s WHERE task_id = %s AND number = %s", (as_json(judgement), task_id, number)
    )


def set_risk(tx: Tx, task_id: str, number: int, risk: Risk) -> None:
    tx.execute("UPDATE attempts SET risk = %s WHERE task_id = %s AND number = %s", (as_json(risk), task_id, number))


def set_approval(tx: Tx, task_id: str, number: int, review_id: str | None) -> None:
    tx.execute("UPDATE attempts SET review_id = %s WHERE task_id = %s AND number = %s", (review_id, task_id, number))


def set_pushing(tx: Tx, task_id: str, number: int) -> None:
    tx.execute("UPDATE attempts SET pushing = true WHERE task_id = %s AND number = %s", (task_id, number))


def set_commit(tx: Tx, task_id: str, number: int, commit: str) -> None:
    tx.execute("UPDATE attempts SET commit = %s WHERE task_id = %s AND number = %s", (commit, task_id, number))
