"""Take a thread's lease, drive the thread, and release the lease along with a record of what happens next."""

import logging
import random
import threading
import time
from collections.abc import Callable
from functools import partial

import psycopg

from likewise.base.errors import Fault, LikewiseError, Superseded, Suspend
from likewise.base.logs import log_context
from likewise.base.settings import Settings
from likewise.infra.postgres.database import Database, Lease, Tx, is_outage
from likewise.llm.chat import Model
from likewise.runs import tasks
from likewise.threads import events, leases, threads
from likewise.threads.routing import MAX_CRASHES, SUSPECT_CRASHES, backoff_s
from likewise.threads.threads import Thread
from likewise.worker.driver import drive
from likewise.worker.quarantine import Quarantine
from likewise.worker.taking import take
from likewise_graphs.node_context import NodeContext
from likewise_graphs.workflows import outline

logger = logging.getLogger(__name__)

OnRelease = Callable[[Tx], None]


class LeaseRunner:
    def __init__(self, db: Database, settings: Settings, model: Model, name: str) -> None:
        self._db = db
        self._settings = settings
        self._model = model
        self._name = name
        self._held: dict[Lease, threading.Event] = {}
        self._quarantine = Quarantine()
        self.draining = threading.Event()

    def work(self, thread_id: str) -> None:
        with self._quarantine.admit(alone=False):
            if self._work(thread_id, alone=False):
                return
        with self._db.read() as tx:
            suspect = threads.crashes(tx, thread_id) >= SUSPECT_CRASHES
        if suspect:
            # Wait before taking the lease: a crash during the wait must not count as this thread's.
            with self._quarantine.admit(alone=True):
                self._work(thread_id, alone=True)

    def _work(self, thread_id: str, *, alone: bool) -> bool:
        """False if the thread was not taken. The wake-up then stands, and the poller acts on it."""
        too_many = None if alone else SUSPECT_CRASHES
        with self._db.statement() as tx:
            taken = take(tx, thread_id, self._name, self._settings.lease_s, too_many_crashes=too_many)
        if taken is None:
            return False
        lease, run, thread = taken.lease, taken.run, taken.thread
        stop = self._held[lease] = threading.Event()
        ctx = NodeContext(
            self._db.fenced(lease), self._settings, self._model, run, thread, stop, self.draining, outline, alone
        )
        try:
            with log_context(run=run.id, task=thread_id):
                self._release(lease, self._drive(ctx, taken.open_reviews))
        finally:
            del self._held[lease]
        return True

    def renew(self) -> None:
        held = dict(self._held)
        if not held:
            return
        with self._db.transaction() as tx:
            alive = leases.renew(tx, [lease.token for lease in held], self._settings.lease_s)
        for lease, stop in held.items():
            if lease.token not in alive:
                stop.set()

    def hand_back(self) -> None:
        """Give up what is still running, so that another worker can take it at once."""
        for lease, stop in dict(self._held).items():
            self._release(lease, partial(threads.wake, thread_id=lease.thread_id))
            stop.set()

    def _drive(self, ctx: NodeContext, open_reviews: list[str]) -> OnRelease:
        thread_id = ctx.thread.id
        try:
            if ctx.thread.crashes >= MAX_CRASHES:
                raise Fault(
                    "crash_loop", f"Its worker died {ctx.thread.crashes} times at this step. Find out why, then retry."
                )
            if ctx.thread.finished or drive(ctx, open_reviews):
                return partial(threads.finish, thread_id=thread_id)
            return partial(threads.clear_trouble, thread_id=thread_id)
        except Suspend as pause:
            return partial(_suspend, thread_id=thread_id, pause=pause)
        except Superseded:
            return partial(threads.wake, thread_id=thread_id)
        except Exception as error:
            return partial(_stall, thread=ctx.thread, fault=_as_fault(error, ctx.thread))

    def _release(self, lease: Lease, on_release: OnRelease) -> None:
        """Keeps trying through a database restart, until the lease has expired and the poller takes over."""
        deadline = time.monotonic() + self._settings.lease_s
        while True:
            try:
                with self._db.transaction() as tx:
                    if leases.release(tx, lease):
                        on_release(tx)
                return
            except psycopg.OperationalError:
                if time.monotonic() > deadline or self._db.pool.closed:
                    return
                time.sleep(0.5)


def _suspend(tx: Tx, thread_id: str, pause: Suspend) -> None:
    threads.clear_trouble(tx, thread_id)
    if pause.seconds == 0:
        threads.wake(tx, thread_id)
    elif pause.seconds is not None:
        threads.sleep(tx, thread_id, pause.seconds, resting=pause.resting)


def _as_fault(error: Exception, thread: Thread) -> Fault:
    if isinstance(error, Fault):
        return error
    if isinstance(error, OSError | psycopg.errors.DiskFull):
        return Fault("disk_fault", f"{error}. Check the free space and the rights under LIKEWISE_HOME.", passing=True)
    if is_outage(error):
        return Fault("internal_error", f"The database dropped this step: {str(error).strip()}.", passing=True)
    if isinstance(error, LikewiseError):
        return Fault("harness_fault", str(error))
    logger.error("A step failed unexpectedly", exc_info=error)
    message = f"{type(error).__name__}: {error}. This is a fault in Likewise; the worker's log has the traceback."
    return Fault("internal_error", message, passing=thread.faults < 2)


def _stall(tx: Tx, thread: Thread, fault: Fault) -> None:
    wait_s = None
    if fault.passing:
        wait_s = backoff_s(thread.faults, fault.retry_after_s)
    if wait_s is None and thread.graph == "task" and tasks.get(tx, thread.id).status == "running":
        tasks.set_status(tx, thread.id, "paused")
    logger.info("%s: %s", fault.cause, fault)
    threads.note_fault(tx, thread.id, fault)
    if wait_s is None:
        events.record(tx, thread.id, "stalled", str(fault), {"cause": fault.cause})
    else:
        wait_s *= random.uniform(1, 1.25)  # so that the tasks of one outage do not come back at once
        threads.sleep(tx, thread.id, wait_s, resting=wait_s > 15)
        events.record(tx, thread.id, "fault", f"{fault} Trying again in {wait_s:.0f} s.", {"cause": fault.cause})
