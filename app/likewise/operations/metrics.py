"""Prometheus metrics. All come from Postgres, so every API process gives the same and workers need no port."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from likewise.base.values import Value
from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.operations.stall_causes import MOST_COUNTED, REMEDIES
from likewise.operations.stall_listing import stall_groups
from likewise.runs.tasks import TaskStatus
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


def read_gauges(tx: Tx, lease_s: float) -> Gauges:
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


def metrics_text(ctx: AppContext) -> bytes:
    return generate_latest(_Metrics(ctx))


@dataclass(frozen=True)
class _Metrics(Collector):
    ctx: AppContext

    def collect(self) -> Iterator[Metric]:
        yield from self._stalls()
        with self.ctx.db.read() as tx:
            read = read_gauges(tx, self.ctx.settings.lease_s)
        tasks = dict.fromkeys(get_args(TaskStatus), 0) | read.tasks
        yield _labelled("likewise_tasks", "Tasks of unfinished runs.", "status", tasks)
        for name, about, value in (
            ("workers", "Live worker processes.", read.workers),
            ("threads_running", "Threads that a worker is driving.", read.threads_running),
            ("queue_delay_seconds", "How long the oldest due thread has waited for a worker.", read.queue_delay_s),
            ("notifications_waiting", "Notifications that have not arrived.", read.notifications_waiting),
            ("notification_delay_seconds", "The age of the oldest of those.", read.notification_delay_s),
        ):
            yield GaugeMetricFamily(f"likewise_{name}", about, value)
        yield CounterMetricFamily("likewise_model_tokens", "Model tokens, in and out.", read.tokens)
        yield CounterMetricFamily("likewise_model_usd", "What the models with a price have cost.", read.usd)

    def _stalls(self) -> Iterator[Metric]:
        groups, now = stall_groups(self.ctx), datetime.now(UTC)
        none: dict[str, float] = dict.fromkeys(REMEDIES, 0)
        counts = none | {group.cause: group.count for group in groups}
        ages = none | {group.cause: max(0, (now - group.since).total_seconds()) for group in groups}
        yield _labelled("likewise_stalled", f"Stalled threads, counted up to {MOST_COUNTED}.", "cause", counts)
        yield _labelled("likewise_stalled_oldest_seconds", "The age of the oldest stall.", "cause", ages)


def _labelled(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(name, about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
