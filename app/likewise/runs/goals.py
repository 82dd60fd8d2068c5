"""A run's goal, which is what people know it by."""

from collections.abc import Iterable

from likewise.base.text import clean
from likewise.infra.postgres.database import Tx

_RECENT = 30


def recent_and(tx: Tx, run_ids: Iterable[str]) -> dict[str, str]:
    """The goals of these runs and of the latest ones, by id, newest first."""
    rows = tx.execute(
        "SELECT id, project #>> '{config,goal}' AS goal FROM runs"
        " WHERE id = ANY(%s::text[] || ARRAY(SELECT id FROM runs ORDER BY seq DESC LIMIT %s)) ORDER BY seq DESC",
        ([clean(run_id) for run_id in set(run_ids)], _RECENT),
    )
    return {row["id"]: row["goal"] for row in rows}
