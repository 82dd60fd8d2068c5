"""The one place that builds pools, adapters, graphs and the server. Heavy imports wait until they are needed."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import psycopg

from likewise.base import fault_points
from likewise.base.errors import Unavailable
from likewise.base.settings import Settings
from likewise.infra.app_context import AppContext, GraphOutline
from likewise.infra.postgres.database import is_outage, open_database
from likewise.infra.postgres.deadlines import Deadlines
from likewise.infra.postgres.embedded import embedded_postgres
from likewise.infra.postgres.migrate import migrate

if TYPE_CHECKING:
    from fastapi import FastAPI

    from likewise.worker.worker import Worker

DEFAULT_CONCURRENCY = 4

_COMMAND = Deadlines(connection_s=3, statement_s=1800, silence_s=10)
_WORKER = Deadlines(connection_s=10, statement_s=600, silence_s=30)
# -P keeps a file in the current folder from passing for a module.
_BATCH_PROCESS = (sys.executable, "-P", "-c", "from likewise.wiring import answer_batches; answer_batches()")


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
    """An up-to-date database for commands, which would rather fail than wait."""
    fault_points.arm(settings.fault_points)
    with database_url(settings) as url:
        migrate(url)
        db = open_database(url, name="likewise", size=10, deadlines=_COMMAND)
        try:
            yield AppContext(db, settings, _outline)
        except psycopg.OperationalError as error:
            if not is_outage(error):
                raise
            raise Unavailable(f"The database is unavailable: {str(error).strip()}. Run the command again.") from None
        finally:
            db.pool.close()


def build_app(ctx: AppContext) -> "FastAPI":
    """For one caller at a time: every request shares the connections and the deadlines of `ctx`."""
    from likewise.web.app import create_app
    from likewise.web.origins import read_origins

    read_origins(ctx.settings.ofrep_origins)  # a wrong one is refused now, and not at the first request
    return create_app(ctx)


@contextmanager
def served_app(ctx: AppContext) -> Iterator["FastAPI"]:
    """For many callers at once: each kind of request has its own lane."""
    from likewise.web.app import create_app
    from likewise.web.lanes import CAPACITIES, Lane, Lanes
    from likewise.web.large_bodies import AnsweringProcess
    from likewise.web.origins import read_origins

    read_origins(ctx.settings.ofrep_origins)  # a wrong one is refused now, and not at the first request
    url = str(ctx.db.pool.conninfo)
    with ExitStack() as stack:
        lanes = {}
        for name, capacity in CAPACITIES.items():
            db = replace(ctx.db, deadlines=capacity.deadlines)
            if capacity.own_connections:
                size = capacity.at_once
                db = open_database(url, name=f"likewise-{name}", size=size, deadlines=db.deadlines, pulse=db.pulse)
                stack.callback(db.pool.close)
            lanes[name] = Lane(replace(ctx, db=db), capacity)
        batches = stack.enter_context(closing(AnsweringProcess(_BATCH_PROCESS, (url, ctx.settings))))
        yield create_app(ctx, Lanes(lanes), batches)


def answer_batches() -> None:
    """All that the server's process for large batches of observations does."""
    from likewise.base.logs import configure_logging
    from likewise.web.lanes import CAPACITIES
    from likewise.web.large_bodies import answer_parent, parents_greeting

    url, settings = parents_greeting()
    configure_logging(settings, service=True)
    fault_points.arm(settings.fault_points)
    db = open_database(url, name="likewise-batches", size=1, deadlines=CAPACITIES["batches"].deadlines)
    with closing(db.pool):
        answer_parent(build_app(AppContext(db, settings, _outline)))


@contextmanager
def running_worker(ctx: AppContext, concurrency: int = DEFAULT_CONCURRENCY) -> Iterator["Worker"]:
    """A worker with its poller, on background threads. Leaving the block drains it."""
    from likewise.llm.model import open_model
    from likewise.notifications.addresses import check_addresses
    from likewise.worker.worker import Worker

    check_addresses(ctx.settings)
    url = str(ctx.db.pool.conninfo)
    with ExitStack() as stack:
        db = open_database(url, name="likewise-worker", size=concurrency + 4, deadlines=_WORKER)
        stack.callback(db.pool.close)
        worker = Worker(db, ctx.settings, open_model(ctx.settings), concurrency)
        worker.start()
        stack.callback(worker.drain)
        yield worker


def _outline(graph: str) -> GraphOutline:
    from likewise_graphs.workflows import outline

    return outline(graph)
