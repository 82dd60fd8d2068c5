"""The numbers behind /metrics that are not stalls."""

from likewise.base.values import Value
from likewise.infra.postgres.database import Tx
from likewise.threads import jobs


class Gauges(Value):
    workers: int
    threads_running: int
    queue_delay_s: float
    notifications_waiting: int
    notification_delay_s: float
    tokens: int
    usd: float
    tasks: dict[str, int]


def read(tx: Tx, lease_s: float) -> Gauges:
    [row] = tx.execute(
        """
        SELECT (SELECT count(*) FROM leases) AS threads_running,
            (SELECT greatest(0, extract(epoch FROM now() - min(wake_at))) FROM threads WHERE wake_at IS NOT NULL)
                AS queue_delay_s,
            (SELECT count(*) FROM deliveries) AS notifications_waiting,
            (SELECT greatest(0, extract(epoch FROM now() - min(created_at))) FROM deliveries) AS notification_delay_s,
            coalesce(sum(spent_tokens), 0) AS tokens, coalesce(sum(spent_usd), 0) AS usd
        FROM budgets WHERE thread_id = ''
        """
    )
    tasks = tx.execute(
        "SELECT status, count(*) FROM tasks WHERE run_id = ANY(ARRAY(SELECT id FROM runs WHERE outcome IS NULL))"
        " GROUP BY status"
    )
    return Gauges(**row, workers=jobs.live_workers(tx, lease_s), tasks={r["status"]: r["count"] for r in tasks})
