"""The one place that builds pools, adapters, graphs and the server. Heavy imports wait until they are needed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from likewise.base import fault_points
from likewise.base.settings import Settings
from likewise.infra.app_context import AppContext, GraphOutline
from likewise.infra.postgres.database import open_database
from likewise.infra.postgres.embedded import embedded_postgres
from likewise.infra.postgres.migrate import migrate

if TYPE_CHECKING:
    from fastapi import FastAPI

    from likewise.worker.worker import Worker

DEFAULT_CONCURRENCY = 4


@contextmanager
def database_url(settings: Settings) -> Iterator[str]:
    """The operator's database, or the embedded one for as long as the block lasts."""
    if settings.database_url:
        yield settings.database_url.get_secret_value()
    else:
        with embedded_postgres(settings.home) as url:
            yield url


@contextmanager
def connect(settings: Settings) -> Iterator[AppContext]:
    """An up-to-date database for the API and for commands, which would rather fail than wait."""
    fault_points.arm(settings.fault_points)
    with database_url(settings) as url:
        migrate(url)
        db = open_database(url, name="likewise", size=10, wait_s=3)
        try:
            yield AppContext(db, settings, _outline)
        finally:
            db.pool.close()


def build_app(ctx: AppContext) -> "FastAPI":
    from likewise.web.app import create_app
    from likewise.web.origins import read_origins

    read_origins(ctx.settings.ofrep_origins)  # a wrong one is refused now, and not at the first request
    return create_app(ctx)


@contextmanager
def running_worker(ctx: AppContext, concurrency: int = DEFAULT_CONCURRENCY) -> Iterator["Worker"]:
    """A worker with its poller, on background threads. Leaving the block drains it."""
    from likewise.llm.model import open_model
    from likewise.notifications.addresses import check_addresses
    from likewise.worker.worker import Worker

    check_addresses(ctx.settings)
    url = str(ctx.db.pool.conninfo)
    with ExitStack() as stack:
        db = open_database(url, name="likewise-worker", size=concurrency + 4, wait_s=10)
        stack.callback(db.pool.close)
        worker = Worker(db, ctx.settings, open_model(ctx.settings), concurrency)
        worker.start()
        stack.callback(worker.drain)
        yield worker


def _outline(graph: str) -> GraphOutline:
    from likewise_graphs.workflows import outline

    return outline(graph)
