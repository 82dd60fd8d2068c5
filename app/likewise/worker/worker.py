"""A worker: job slots, the heartbeat of its leases, the poller, the outbox and the drift watch, each on a thread."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psycopg

from likewise.base.settings import Settings
from likewise.infra.postgres.database import Database
from likewise.llm.chat import Model
from likewise.notifications import sending
from likewise.reviews.trials.trial_jobs import run_trial_job
from likewise.rollouts.observed_differences.settling import settle
from likewise.rollouts.reconciler import reconcile
from likewise.runs.drift import watching
from likewise.threads import threads
from likewise.worker import poller, queue
from likewise.worker.lease_runner import LeaseRunner

logger = logging.getLogger(__name__)

_DRAIN_S = 20  # under the 30 s that container runtimes usually allow
_WATCH_S = 5


class Worker:
    def __init__(self, db: Database, settings: Settings, model: Model, concurrency: int) -> None:
        self._db = db
        self._settings = settings
        self._runner = LeaseRunner(db, settings, model, f"{socket.gethostname()}:{os.getpid()}")
        self._stopped = threading.Event()
        handlers: dict[str, Callable[[str], None]] = {
            "drive": self._runner.work,
            "trial": partial(run_trial_job, db, settings),
            "settle": partial(settle, db, settings),
            "reconcile": partial(reconcile, db, settings),
        }
        arguments = (str(db.pool.conninfo), handlers, concurrency, settings.lease_s, self._runner.draining)
        self._consumer = threading.Thread(target=queue.consume, args=arguments, name="queue", daemon=True)
        chores = {
            "heartbeat": (self._runner.renew, min(1, settings.lease_s / 5)),
            "poller": (self._poll, poller.INTERVAL_S),
            "outbox": (self._notify, 1),
        }
        self._drained = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="drift", daemon=True)
        self._chores = [
            threading.Thread(target=self._repeat, args=chore, name=name, daemon=True) for name, chore in chores.items()
        ]

    def start(self) -> None:
        for thread in (self._consumer, self._watcher, *self._chores):
            thread.start()

    def is_idle(self, run_id: str | None = None, *, count_resting: bool = False) -> bool:
        """Whether nothing, anywhere or in one run, will move soon without a person."""
        try:
            with self._db.read() as tx:
                return not threads.has_work(tx, run_id, count_resting=count_resting)
        except psycopg.OperationalError:
            return False

    def drain(self) -> None:
        """Take no new job, and let each running one reach the end of its node. Then hand back what is left."""
        self._runner.draining.set()
        self._consumer.join(_DRAIN_S)
        self._runner.hand_back()
        self._consumer.join(2)
        self._drained.set()
        self._watcher.join(3)
        self._stopped.set()
        deadline = time.monotonic() + 5
        for chore in self._chores:
            chore.join(max(0, deadline - time.monotonic()))

    def _poll(self) -> None:
        poller.poll(self._db, self._settings.lease_s)
        with suppress(OSError):  # a container's health check reads this file's age
            self._settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._settings.home / "worker.alive").touch()

    def _notify(self) -> None:
        sending.remind(self._db, self._settings)
        wait_s = 3 if self._stopped.is_set() else 1
        sending.deliver(self._db, self._settings, wait_s=wait_s)

    def _watch(self) -> None:
        """The last look comes before the outbox's last round, so that a short-lived worker also tells of drift."""

        def look() -> None:
            interval_s = 0 if self._drained.is_set() else watching.INTERVAL_S
            watching.look_at_due(self._db, self._settings, interval_s)

        self._repeat(look, _WATCH_S, self._drained)

    def _repeat(self, chore: Callable[[], None], interval_s: float, stop: threading.Event | None = None) -> None:
        """Runs once more after the stop, so that a worker's last notifications go out with it."""
        last = False
        while True:
            try:
                chore()
            except psycopg.OperationalError as error:
                logger.warning("The database is out of reach: %s", str(error).strip())
            except Exception:
                logger.exception("A background chore failed, and will run again")
            if last:
                return
            last = (stop or self._stopped).wait(interval_s)
