"""What a run's tasks have landed, for a review of the run as a whole."""

from likewise.base.values import Value
from likewise.compare.evidence import Counts, Search
from likewise.infra.postgres.database import Tx
from likewise.runs.tasks import LANDED


class LandedTask(Value):
    id: str
    name: str
    counts: Counts
    search: Search | None
    unusual: int  # kinds of unusual input on which it differs
    intended: list[str]  # why each change was made


def landed_tasks(tx: Tx, run_id: str) -> list[LandedTask]:
    """Each by its latest landed attempt. Evidence is large, so only the parts that are needed leave the database."""
    rows = tx.execute(
        """
        SELECT tasks.id, name, counts, search, coalesce(jsonb_array_length(unusual), 0) AS unusual,
            ARRAY(SELECT change ->> 'why' FROM jsonb_array_elements(changes) change) AS intended
        FROM tasks, LATERAL (
            SELECT evidence FROM attempts WHERE task_id = tasks.id AND commit IS NOT NULL AND evidence IS NOT NULL
            ORDER BY number DESC LIMIT 1
        ) landed, jsonb_to_record(evidence) AS parts(counts jsonb, search jsonb, unusual jsonb, changes jsonb)
        WHERE run_id = %s AND status = ANY(%s) ORDER BY seq
        """,
        (run_id, list(LANDED)),
    )
    return [LandedTask.model_validate(row) for row in rows]
