"""One sequence: people act, hooks and workers fail, time passes, and the invariants are checked after each step.

A step is a line of words, such as "restart a1 risky", so that a sequence can be printed, and played again.
"""

import copy
import os
from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from likewise.base.errors import BadInput, Conflict
from likewise.operations import steering
from likewise.operations.stall_listing import stalled
from likewise.rollouts.line import batches
from tests.rollouts.line import shop
from tests.rollouts.line.invariants import violations
from tests.rollouts.line.onlooker import Onlooker, Seen
from tests.rollouts.line.people import People
from tests.rollouts.line.repository import Repository
from tests.rollouts.line.stepped_worker import Interruption, Workers
from tests.support.repos import write_files

LONG_S = 35  # past a canary's step, a lease and the back-off of a rollback
SHORT_S = 6  # past a wait for a turn
_HELD_FOR_STEPS = 2

# Where sequences begin: each is played once from the one before it, and copied from then on.
STARTS = {
    "task_reviews": ("task", ["start"]),
    "task_canary": ("task_reviews", ["approve a1"]),
    "task_live": ("task_canary", ["wait 35", "wait 35"]),
    "task_two": ("task_live", ["approve b1", "wait 35"]),
    "run_reviews": ("run", ["start"]),
    "run_landed": ("run_reviews", ["approve a1", "approve b1"]),
    "run_release": ("run_landed", ["approve c1"]),
    "run_canary": ("run_release", ["approve run1"]),
    "none_reviews": (None, ["start"]),
    "none_landed": ("none_reviews", ["approve a1"]),
}
_WAITS_FOR_PEOPLE = {"review", "escalated", "dependency", "deploy_refused", "flag_in_use", "canary_no_data"}


def begin(stage, start):
    if start not in stage.kept:
        earlier, steps = STARTS[start]
        if earlier in STARTS:
            begin(stage, earlier)
            stage.restore(earlier, start)
            world = World(stage, *copy.deepcopy(stage.kept[earlier]))
        else:
            world = _afresh(stage, earlier)
        for step in steps:
            assert world.play(step), step
        stage.save(start, (world.scope, world.main, world.seen))
    stage.restore(start)
    return World(stage, *copy.deepcopy(stage.kept[start]))


@contextmanager
def playing(stage, sequence):
    """The world at the start of `sequence`, which is a start and its steps with semicolons between them."""
    world = begin(stage, sequence.partition(";")[0])
    try:
        yield world
    finally:
        world.close()


def _afresh(stage, scope):
    stage.restore("empty", str(scope))
    write_files(stage.folder / "state", shop.state_files())
    world = World(stage, scope, Repository(stage.folder).create(shop.files(stage.folder / "state", scope)), Seen())
    world.people.plan("a", "latent top")
    world.people.plan("b", "risky bottom")
    for task, others in shop.AFTER.items():
        for other in others:
            world.onlooker.note("after", task, other)
    return world


class World:
    def __init__(self, stage, scope, main, seen):
        self.scope, self.main, self.seen = scope, main, seen
        self.steps = []
        self.effects = Counter()
        self.frozen = False
        self.troubled = set()  # hooks that fail or hang, such as ("set", "a")
        self.paused = set()
        self.onlooker = Onlooker(stage, seen)
        self._repository = Repository(stage.folder)
        self.people = People(stage, self.onlooker, self._repository)
        self.workers = Workers(stage.ctx, self.onlooker.follow, self._hanging_hook)
        self._stage = stage
        self._state = stage.folder / "state"
        self._pipes = {}  # of the hooks that are to hang, or do
        self._recovery_in = None  # steps until held jobs go on, and dead workers' leases expire
        self._abandoned = False
        self._patches = ExitStack()

    def play(self, step):
        """Gives whether the action took effect. With "..." at its end, no worker looks before the next step."""
        self.steps.append(step)
        action, *arguments = step.removesuffix("...").split()
        try:
            took_effect = (getattr(self, f"_{action}", None) or getattr(self.people, action))(*arguments)
        except (BadInput, Conflict):
            took_effect = False
        self.effects[action] += took_effect
        self.onlooker.look_at_tasks()
        if not step.endswith("...") and action not in ("interrupt", "fail", "hang", "batch"):
            self._work()
        self._check()
        return took_effect

    def play_all(self, sequence):
        for step in sequence.split(";")[1:]:
            self.play(step.strip())

    def is_hook_trouble_felt(self):
        felt = {(entry.what, entry.task) for entry in self.seen.log}
        failed = any((f"{hook}-failed", flag) in felt for hook, flag in self.troubled)
        return failed or any(job.hangs_on for job in self.workers.jobs)

    def close(self):
        self.workers.kill(frozen_too=True)
        self._patches.close()
        for pipe in self._pipes.values():
            os.close(pipe)

    def _check(self):
        self.onlooker.look_at_the_rest()
        options = {"run_wide": shop.TASKS, "reviewed": True, "timed": False, "main": self.main}
        found = violations(self.seen.log, self._repository.archive, **options)
        assert not found, "\n".join(found)

    def _work(self):
        self._settle()
        if self._recovery_in is not None:
            self._recovery_in -= 1
            if self._recovery_in < 0:
                self._recover()
        if self._is_steady():
            if self.troubled or any(entry.what in ("set-failed", "hung") for entry in self.seen.log):
                for stall in stalled(self._stage.ctx, cause="rollback_failed").items:
                    self.onlooker.note("stalled", stall.name or "run")
            self.onlooker.note("idle")

    def _is_steady(self):
        return self._recovery_in is None

    def _settle(self, **options):
        self.workers.settle(**options)
        while self.workers.struck:
            how = self.workers.struck.pop()
            self.effects[f"worker {how}"] += 1
            self._abandoned |= how != "slow"
            self._recovery_in = _HELD_FOR_STEPS

    def _recover(self):
        """Frozen jobs wake only once others have taken their threads over."""
        self._recovery_in = None
        held = [job for job in self.workers.jobs if not job.hangs_on]
        if self._abandoned:
            self._abandoned = False
            for seconds in (LONG_S, SHORT_S):
                self._wait(seconds)
                self._settle()
        for job in held:
            self.workers.resume(job)
        self._settle()

    def _wait(self, seconds):
        self._stage.move_clock(int(seconds))
        self.workers.heartbeat()
        return True

    def _push(self, name, *change):
        if not self._is_steady():
            self.onlooker.raced.add(name[-1])
        return self.people.push(name, *change)

    def _cancel_run(self, name, *take_back):
        return self.people.cancel_run(name, bool(take_back))

    def _freeze(self):
        self.frozen = True
        return self.people.freeze(True)

    def _unfreeze(self):
        self.frozen = False
        return self.people.freeze(False)

    def _pause(self, name):
        self.people.pause(name)
        self.paused.add(name)
        return True

    def _resume(self, name):
        self.paused.discard(name)
        return self.people.resume(name)

    def _lose_branches(self):
        # A job with a checkout in the cache would fail for the disk, which is another test's matter.
        return not self.workers.jobs and self.people.lose_branches()

    def _mismatch(self, task):
        """`health` reports a live input at its next call, which must come within a few seconds."""
        flag = "run" if self.scope == "run" else task
        if not self.seen.percents.get(flag) or self.workers.interruption:
            return False
        known = len(self.seen.log)

        def reported():
            return any(entry.what == "failed-on" for entry in self.seen.log[known:])

        (self._state / f"sick-{flag}").write_text(f"{task}\n")
        self._wait(20)
        self._settle(until=reported)
        (self._state / f"sick-{flag}").unlink()
        if reported():
            self.onlooker.note("lower", flag, "rollback")
        return reported()

    def _fail(self, hook, flag):
        self.troubled.add((hook, flag))
        (self._state / f"broken-{hook}-{flag}").touch()
        return True

    def _hang(self, hook, flag):
        if (hook, flag) in self._pipes:
            return False
        self.troubled.add((hook, flag))
        os.mkfifo(self._state / f"hung-{hook}-{flag}")
        self._pipes[hook, flag] = os.open(self._state / f"hung-{hook}-{flag}", os.O_RDWR)
        return True

    def _hanging_hook(self):
        for hook, flag in self._pipes:
            marker = self._state / f"hanging-{hook}-{flag}"
            if marker.exists():
                marker.unlink()
                return hook, flag
        return None

    def _mend(self):
        was_troubled = bool(self.troubled)
        for path in [*self._state.glob("broken-*"), *self._state.glob("hung-*")]:
            path.unlink()
        for hook in list(self._pipes):
            jobs = [job for job in self.workers.jobs if job.hangs_on == hook]
            for job in jobs:
                self.workers.resume(job)  # a worker has had time to stop a hook that it no longer wants
            os.close(self._pipes.pop(hook))
            for job in jobs:
                job.hangs_on = None
                self.workers.resume(job)
        self.troubled.clear()
        return was_troubled

    def _retry(self):
        causes = ("hook_fault", "git_fault", "crash_loop")
        return any([steering.retry_cause(self._stage.ctx, cause, "oncall", "Mended.") for cause in causes])  # noqa: C419

    def _batch(self):
        """From here on, rollouts go in batches as they do once many tasks have traffic."""
        self._patches.enter_context(patch.object(batches, "_FROM_SERVING", 1))
        return True

    def _busy(self):
        self.workers.busy = True
        return True

    def _free(self):
        self.workers.busy = False
        return True

    def _interrupt(self, how, point, skips=0):
        self.workers.interruption = Interruption(how, point, int(skips))
        return True

    def _kill(self):
        """The worker dies with a hook that hangs, or a job that is slow."""
        if all(job.frozen for job in self.workers.jobs):
            return False
        self.workers.kill()
        self.workers.struck.append("dies")
        return True

    def _calm(self):
        """Take away all that is in the way. Then every order must have been seen to, and only people be waited for."""
        self.workers.interruption = None
        self._settle()
        self._free()
        self._mend()
        self._unfreeze()
        for name in sorted(self.paused):
            self._resume(name)
        self._recover()
        for _ in range(4):
            self._retry()
            self._settle()
            stalls = [each for each in stalled(self._stage.ctx).items if each.cause not in _WAITS_FOR_PEOPLE]
            self.onlooker.look_at_the_rest()
            between_steps = [name for name, status in self.seen.statuses.items() if status == "running"]
            if not stalls and all(name.startswith("run") for name in between_steps):
                break
            self._wait(LONG_S)
        assert not stalls, [(each.name, each.cause, each.detail) for each in stalls]
        self.onlooker.note("calm")
        return True
