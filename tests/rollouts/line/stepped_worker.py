"""Workers that run the real jobs from the real queue, one at a time, so that a sequence plays the same way twice.

Each job has a thread, and can be held at a fault point or in a hook that hangs while people and other jobs go on.
"""

import subprocess
import threading
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from unittest.mock import patch

from likewise.base import fault_points
from likewise.reviews.trials.trial_jobs import run_trial_job
from likewise.rollouts import hooks
from likewise.rollouts.reconciler import reconcile
from likewise.threads.jobs import MAIN_QUEUE, URGENT_QUEUE
from likewise.worker.lease_runner import LeaseRunner
from likewise.worker.poller import poll

_MOST_JOBS = 300  # with no time passing
_LONGEST_STEP_S = 500
_JOB = ContextVar("job", default=None)


class Died(BaseException):
    """Raised at every fault point of a dead job, so that it can neither commit, push nor call a hook."""


@dataclass
class Interruption:
    how: str  # the job is "slow", or its worker "dies" or "freezes"
    point: str
    skips: int = 0


@contextmanager
def stepping():
    with patch.object(fault_points, "_reach", _reach), patch.object(hooks, "_ends_soon", _ends_soon):
        yield


def _reach(point):
    if job := _JOB.get():
        job.reach(point)


def _ends_soon(process):
    job = _JOB.get()
    while not job.hangs_on:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.03)
            return True
        job.hangs_on = job.workers.hanging_hook()
    job.hold()
    return False


class Job:
    def __init__(self, workers, row):
        self.workers = workers
        self.id, self.key = row["id"], row["lock"]
        self.ended = self.dead = self.frozen = False
        self.interrupted = self.hangs_on = self._error = None
        self._calling_hook = False
        db, settings = workers.ctx.db, workers.ctx.settings
        self.runner = LeaseRunner(db, settings, None, "stepped")
        handlers = {
            "drive": self.runner.work,
            "trial": partial(run_trial_job, db, settings),
            "reconcile": partial(reconcile, db, settings),
        }
        self._turn, self._back = threading.Semaphore(0), threading.Semaphore(0)
        self._thread = threading.Thread(target=self._run, args=[handlers[row["task_name"]]], daemon=True)
        self._thread.start()

    def go_on(self):
        """Until the job ends, or is held again."""
        if self.ended:
            return
        self.interrupted = None
        self._turn.release()
        assert self._back.acquire(timeout=_LONGEST_STEP_S), f"the job for {self.key} is stuck"
        if self._error:
            raise self._error

    def hold(self):
        self._back.release()
        self._turn.acquire()
        if self.dead:
            raise Died

    def reach(self, point):
        if self.dead:
            raise Died
        if threading.current_thread() is not self._thread:
            return
        if point == "after.commit":
            self.workers.on_progress(self)
        # A call that has passed the gate has begun, and no order can be said to come before it.
        if self._calling_hook and point.endswith(".commit"):
            return
        self.interrupted = self.workers.interruption_at(point)
        if self.interrupted:
            self.hold()
        self._calling_hook = point in ("before.hook.deploy", "before.hook.set")

    def _run(self, handler):
        _JOB.set(self)
        self._turn.acquire()
        try:
            handler(self.key)
        except Died:
            pass
        except BaseException as error:
            if not self.dead:
                self._error = error
        self.ended = True
        self._back.release()


class Workers:
    """One is alive. Others may be frozen, or dead with leases that have yet to expire."""

    def __init__(self, ctx, on_progress, hanging_hook):
        self.ctx = ctx
        self.on_progress = on_progress  # called with a job that has committed or stopped
        self.hanging_hook = hanging_hook
        self.jobs = []  # those that are held
        self.busy = False
        self.interruption = None
        self.struck = []
        self._register()

    def settle(self, until=lambda: False):
        """Run jobs until none is due."""
        for job in [job for job in self.jobs if job.hangs_on]:
            self.resume(job)  # it may have lost its lease, or run out of time
        for _ in range(_MOST_JOBS):
            row = self._fetch()
            if row is None:
                poll(self.ctx.db, self.ctx.settings.lease_s)
                row = self._fetch()
            if row is None:
                return
            self.jobs.append(Job(self, row))
            self._go_on(self.jobs[-1])
            if until():
                return
        raise AssertionError(f"a silent loop: {_MOST_JOBS} jobs ran with no time passing")

    def resume(self, job):
        if job in self.jobs:
            job.frozen = False
            if job.hangs_on:  # any other is left to find out from the fence that it has lost its lease
                job.runner.renew()
            self._go_on(job)

    def heartbeat(self):
        for job in self.jobs:
            if not job.frozen:
                job.runner.renew()
        self._call("SELECT procrastinate_update_heartbeat_v1(%s)", self._id)

    def kill(self, *, frozen_too=False):
        for job in [job for job in self.jobs if frozen_too or not job.frozen]:
            job.dead = True
            self._go_on(job)
        self._register()

    def interruption_at(self, point):
        planned = self.interruption
        if planned is None or planned.point != point:
            return None
        planned.skips -= 1
        if planned.skips >= 0:
            return None
        self.interruption = None
        return planned

    def _go_on(self, job):
        job.go_on()
        self.on_progress(job)
        if job.ended:
            self.jobs.remove(job)
            if not job.dead:
                self._call("DELETE FROM procrastinate_jobs WHERE id = %s", job.id)
        elif job.interrupted:
            self._strike(job, job.interrupted.how)

    def _strike(self, job, how):
        # The deploy of a frozen worker is ended by the machine's own clock, which this test does not move.
        if how == "freezes" and any(each.hangs_on for each in self.jobs):
            how = "slow"
        self.struck.append(how)
        if how == "dies":
            self.kill()
        elif how == "freezes":
            for each in self.jobs:
                each.frozen = True
            self._register()

    def _register(self):
        self._id = self._call("SELECT * FROM procrastinate_register_worker_v1()").fetchone()["worker_id"]

    def _fetch(self):
        queues = [URGENT_QUEUE] if self.busy else [URGENT_QUEUE, MAIN_QUEUE]
        query = "SELECT id, lock, task_name FROM procrastinate_fetch_job_v2(%s::varchar[], %s) WHERE id IS NOT NULL"
        return self._call(query, queues, self._id).fetchone()

    def _call(self, query, *values):
        with self.ctx.db.read() as tx:
            return tx.execute(query, values)
