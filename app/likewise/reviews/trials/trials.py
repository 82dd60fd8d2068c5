"""Trials. Each update is guarded by the status it expects, so a trial has one result."""

from likewise.base.errors import NotFound
from likewise.base.text import clean
from likewise.compare.evidence import Case
from likewise.infra.postgres.database import Tx, as_json, new_id
from likewise.reviews.review import Review
from likewise.reviews.trials.trial import Trial, TrialOutcome, Withdrawal

_COLUMNS = '*, review_id AS review, task_id AS task, actor AS by, case_id AS "case"'


def add(tx: Tx, review: Review, attempt: int, actor: str, case: Case) -> Trial:
    row = tx.execute(
        "INSERT INTO trials (id, review_id, task_id, attempt, actor, case_id, input)"
        f" VALUES (%s, %s, %s, %s, %s, %s, %s) RETURNING {_COLUMNS}",
        (new_id("trial"), review.id, review.task_id, attempt, actor, case.id, case.input),
    ).fetchone()
    return Trial.model_validate(row)


def get(tx: Tx, trial_id: str) -> Trial:
    row = tx.execute(f"SELECT {_COLUMNS} FROM trials WHERE id = %s", (clean(trial_id),)).fetchone()
    if row is None:
        raise NotFound(f"There is no trial {trial_id!r}. A review lists its trials.")
    return Trial.model_validate(row)


def of_attempt(tx: Tx, task_id: str, attempt: int) -> list[Trial]:
    rows = tx.execute(
        f"SELECT {_COLUMNS} FROM trials WHERE task_id = %s AND attempt = %s ORDER BY seq", (task_id, attempt)
    )
    return [Trial.model_validate(row) for row in rows]


def differing(tx: Tx, task_id: str) -> list[Trial]:
    """Those of any attempt whose input is a case of the task."""
    return [trial for trial in ever_differing(tx, task_id) if not trial.withdrawn]


def ever_differing(tx: Tx, task_id: str) -> list[Trial]:
    rows = tx.execute(
        f"SELECT {_COLUMNS} FROM trials WHERE task_id = %s AND result = 'mismatch' ORDER BY seq", (task_id,)
    )
    return [Trial.model_validate(row) for row in rows]


def same_as(tx: Tx, task_id: str, attempt: int, actor: str, case: Case) -> Trial | None:
    """This person's trial of the same input, unless it is an old one that did not run or was not judged."""
    row = tx.execute(
        f"""
        SELECT {_COLUMNS} FROM trials
        WHERE task_id = %s AND attempt = %s AND actor = %s AND input = %s AND withdrawn IS NULL AND NOT (
            status = 'done' AND created_at < now() - interval '10 seconds'
            AND (result = 'fault' OR (result = 'mismatch' AND unusual IS NULL))
        ) ORDER BY seq DESC LIMIT 1
        """,
        (task_id, attempt, actor, case.input),
    ).fetchone()
    if row is None:
        return None
    return Trial.model_validate(row)


def count(tx: Tx, task_id: str, attempt: int) -> int:
    row = tx.execute("SELECT count(*) FROM trials WHERE task_id = %s AND attempt = %s", (task_id, attempt)).fetchone()
    if row is None:
        return 0
    return int(row["count"])


def start(tx: Tx, trial_id: str) -> int:
    """How often the trial has now been started, or 0 if it is done."""
    row = tx.execute(
        "UPDATE trials SET status = 'running', starts = starts + 1 WHERE id = %s AND status <> 'done' RETURNING starts",
        (trial_id,),
    ).fetchone()
    if row is None:
        return 0
    return int(row["starts"])


def finish(tx: Tx, trial_id: str, outcome: TrialOutcome) -> bool:
    """False if another worker finished it first."""
    problem = outcome.problem and clean(outcome.problem)
    answers = (outcome.result, outcome.old, outcome.new, as_json(outcome.differences))
    return bool(
        tx.execute(
            "UPDATE trials SET status = 'done', finished_at = now(), result = %s, old = %s, new = %s,"
            " differences = %s, problem = %s, repeats_case = %s, unusual = %s WHERE id = %s AND status <> 'done'",
            (*answers, problem, outcome.repeats_case, outcome.unusual, trial_id),
        ).rowcount
    )


def withdraw(tx: Tx, trial_ids: list[str], withdrawal: Withdrawal) -> None:
    tx.execute(
        "UPDATE trials SET withdrawn = %s WHERE id = ANY(%s) AND withdrawn IS NULL",
        (as_json(withdrawal.model_dump(mode="json")), trial_ids),
    )


def without_job(tx: Tx) -> list[str]:
    rows = tx.execute(
        """
        SELECT id FROM trials WHERE status <> 'done' AND NOT EXISTS (
            SELECT 1 FROM procrastinate_jobs job WHERE job.lock = trials.id AND job.status IN ('todo', 'doing')
        ) ORDER BY seq LIMIT 100 FOR NO KEY UPDATE SKIP LOCKED
        """
    )
    return [row["id"] for row in rows]
