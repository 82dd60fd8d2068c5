"""What follows a task from one run of a project to the next: its rollbacks, its failing inputs, and its traffic.

The tasks of one name in a project's runs are the same task.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime

from likewise.base.values import JsonText, digest
from likewise.infra.postgres.database import Tx, new_id
from likewise.rollouts import rollouts
from likewise.rollouts.rollout import Rollout
from likewise.runs import attempts, runs, tasks
from likewise.runs.tasks import Task

_NO_TURN = -1
_NAMESAKES = """
    WITH namesakes AS (
        SELECT other.id, other.run_id, other.name FROM tasks AS own JOIN runs AS own_run ON own_run.id = own.run_id
        JOIN tasks AS other ON other.name = own.name JOIN runs ON runs.id = other.run_id
        WHERE own.id = %(task)s AND (runs.repo, runs.folder) = (own_run.repo, own_run.folder)
    )
"""


def count_rollbacks(tx: Tx, task_id: str) -> int:
    """A task that a run-wide rollback sent back has only a setback to show for it."""
    [row] = tx.execute(
        f"""
        {_NAMESAKES} SELECT coalesce(sum(greatest(
            (SELECT count(*) FROM rollouts
             WHERE thread_id = namesakes.id AND status IN ('rolling_back', 'rolled_back') AND NOT withdrawn),
            (SELECT count(*) FROM setbacks WHERE thread_id = namesakes.id AND setback ->> 'kind' = 'rollback')
        )), 0) AS count FROM namesakes
        """,
        {"task": task_id},
    )
    return int(row["count"])


def rolled_back_since(tx: Tx, task_id: str, moment: datetime) -> bool:
    found = tx.execute(
        f"{_NAMESAKES} SELECT 1 FROM namesakes JOIN rollouts ON thread_id IN (namesakes.id, namesakes.run_id)"
        " WHERE status IN ('rolling_back', 'rolled_back') AND NOT withdrawn AND changed_at > %(moment)s LIMIT 1",
        {"task": task_id, "moment": moment},
    )
    return found.rowcount > 0


def inputs_to_inherit(tx: Tx, task_id: str, turn: int) -> list[JsonText]:
    """Live inputs that a release of this task failed on, and that it had not taken up before this turn."""
    found = tx.execute(
        f"""
        {_NAMESAKES}
        SELECT input FROM cases JOIN namesakes ON namesakes.id = task_id WHERE origin = 'live'
        UNION
        SELECT failure ->> 'input' FROM namesakes JOIN rollouts ON thread_id IN (namesakes.id, namesakes.run_id)
        JOIN failing_inputs ON rollout_id = rollouts.id
        WHERE status IN ('rolling_back', 'rolled_back') AND NOT withdrawn AND failure ->> 'input' IS NOT NULL
          AND (thread_id = namesakes.id OR failure ->> 'task' = namesakes.name)
        ORDER BY 1
        """,
        {"task": task_id},
    ).fetchall()
    if not found:
        return []
    rows = tx.execute("SELECT digest, turn FROM inherited_inputs WHERE task_id = %s", (task_id,))
    taken_in = {row["digest"]: row["turn"] for row in rows}
    for row in tx.execute("SELECT input FROM cases WHERE task_id = %s", (task_id,)):
        taken_in.setdefault(digest(row["input"]), None)
    return [row["input"] for row in found if taken_in.get(digest(row["input"]), turn) == turn]


def with_untried_inputs(tx: Tx, rollout: Rollout) -> list[Task]:
    """Those of the rollout's tasks that have failed live in another run since their code here was verified."""
    any_failed = tx.execute(
        "SELECT 1 FROM failing_inputs JOIN rollouts ON id = rollout_id WHERE slot = %s AND run_id <> %s LIMIT 1",
        (rollout.slot, rollout.run_id),
    ).fetchone()
    if not any_failed:
        return []
    covered = [task for task in tasks.of_run(tx, rollout.run_id) if rollout.thread_id in (task.id, task.run_id)]
    failed_since = [task for task in covered if rolled_back_since(tx, task.id, attempts.get(tx, task.id).created_at)]
    return [task for task in failed_since if inputs_to_inherit(tx, task.id, _NO_TURN)]


def note_inherited(tx: Tx, task_id: str, turn: int, inputs: Iterable[JsonText]) -> None:
    tx.cursor().executemany(
        "INSERT INTO inherited_inputs (task_id, digest, turn) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
        [(task_id, digest(given), turn) for given in inputs],
    )


def originals(tx: Tx, task: Task) -> Iterator[Task]:
    """The tasks of earlier runs whose very code `task` has landed, the latest first.

    One that has landed other code since it was copied is left out, as after a rollback in its own run.
    """
    copied = attempts.landed(tx, task.id) if task.reused_from else []
    while task.reused_from and [attempt.number for attempt in copied] == [1]:
        copied_at = copied[0].created_at
        task = tasks.get(tx, task.reused_from)
        landed = attempts.landed(tx, task.id)
        copied = [attempt for attempt in landed if attempt.created_at < copied_at]
        if copied == landed:
            yield task


def promoted_original(tx: Tx, task: Task) -> Rollout | None:
    """The earlier run's rollout that serves this reused task's very code at 100%, if one does."""
    for original in originals(tx, task):
        earlier = rollouts.latest(tx, original.id)
        if earlier and earlier.status == "promoted":
            return earlier
    return None


def rollout_of(tx: Tx, thread_id: str) -> Rollout | None:
    """The thread's latest rollout. A reused task that has none takes over the one that serves its code."""
    own = rollouts.latest(tx, thread_id)
    if own or thread_id.startswith("run_"):
        return own
    task = tasks.get(tx, thread_id)
    for original in originals(tx, task):
        earlier = rollouts.latest(tx, original.id)
        if earlier:
            return _adopt(tx, task, earlier)
    return None


def _adopt(tx: Tx, task: Task, earlier: Rollout) -> Rollout | None:
    holder = rollouts.lock_slot(tx, earlier.slot)
    same_policy = runs.get(tx, task.run_id).project.config.rollout == earlier.policy
    if holder and holder.id == earlier.id and holder.status == "promoted" and same_policy:
        commit = attempts.get(tx, task.id, 1).commit
        assert commit, "only a landed task has originals"
        rollouts.hand_over(tx, holder, new_id("rollout"), task.run_id, task.id, commit)
    return rollouts.latest(tx, task.id)
