"""Take jobs from Procrastinate. Its worker is asynchronous; everything that it calls is not."""

import asyncio
import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import procrastinate
from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool

from likewise.infra.postgres.database import may_be_closed
from likewise.threads.jobs import MAIN_QUEUE, URGENT_QUEUE

logger = logging.getLogger(__name__)

# An urgent job mostly waits for a hook, which may hang. A slot costs a thread, and only while it is in use.
_URGENT_SLOTS = 256


def consume(
    url: str, handlers: Mapping[str, Callable[[str], None]], concurrency: int, lease_s: float, stop: threading.Event
) -> None:
    """Run jobs until `stop` is set, and then finish those that have started."""
    slots = {MAIN_QUEUE: concurrency, URGENT_QUEUE: _URGENT_SLOTS}
    asyncio.run(_consume(url, handlers, slots, lease_s, stop))


async def _consume(
    url: str,
    handlers: Mapping[str, Callable[[str], None]],
    slots: dict[str, int],
    lease_s: float,
    stop: threading.Event,
) -> None:
    # The default executor is sized by the number of cores, which would cap the concurrency.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(sum(slots.values()) + 2, "job"))
    asyncio.get_running_loop().set_exception_handler(_note_lost_job)
    loops = [
        asyncio.create_task(_keep_working(url, handlers, queue, count, lease_s, stop)) for queue, count in slots.items()
    ]
    await asyncio.to_thread(stop.wait)
    for loop in loops:
        loop.cancel()
    await asyncio.gather(*loops, return_exceptions=True)


def _note_lost_job(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A job cannot be marked as finished after a freeze, or while Postgres is down. The poller clears it away."""
    if isinstance(context.get("exception"), procrastinate.exceptions.ConnectorException):
        logger.info("A job ended after the queue had given it up.")
    else:
        loop.default_exception_handler(context)


async def _keep_working(
    url: str,
    handlers: Mapping[str, Callable[[str], None]],
    queue: str,
    slots: int,
    lease_s: float,
    stop: threading.Event,
) -> None:
    """Procrastinate's worker exits when Postgres restarts, or when it wakes from a freeze to find itself pruned."""
    while not stop.is_set():
        options = {"application_name": "likewise-worker-queue", "connect_timeout": 5}
        connector = procrastinate.PsycopgConnector(
            pool_factory=_pool, conninfo=url, min_size=1, max_size=2, timeout=5, kwargs=options
        )
        app = procrastinate.App(connector=connector)
        for name, handler in handlers.items():
            app.task(name=name)(_job(handler))
        try:
            async with app.open_async():
                await app.run_worker_async(
                    queues=[queue],
                    concurrency=slots,
                    delete_jobs="always",
                    install_signal_handlers=False,
                    fetch_job_polling_interval=0.5,
                    update_heartbeat_interval=min(lease_s / 3, 5),
                    stalled_worker_timeout=lease_s,
                )
        except Exception as error:
            logger.warning("The job queue is out of reach, and will be tried again: %s", error)
        pause_s = 0 if stop.is_set() else 0.5
        await asyncio.sleep(pause_s)


def _pool(**options: Any) -> AsyncConnectionPool[Any]:
    options.update(configure=_without_waiting_for_disk, check=_check)
    return AsyncConnectionPool(**options)


async def _check(connection: AsyncConnection[Any]) -> None:
    if may_be_closed(connection.fileno()):
        await AsyncConnectionPool.check_connection(connection)


async def _without_waiting_for_disk(connection: AsyncConnection[object]) -> None:
    """A lost commit is harmless here: these connections only take and finish jobs, and a job may run twice."""
    await connection.execute("SET synchronous_commit = off")
    await connection.commit()


def _job(handler: Callable[[str], None]) -> Callable[[str], None]:
    def run(key: str) -> None:
        handler(key)

    return run
