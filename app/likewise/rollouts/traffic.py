"""The release line's hands: nothing else calls `deploy` or `set`. For a rollout's thread and for the reconciler.

A hook runs at least once, and may land late. So the target is stored before the call, and read back after it.
"""

import threading
from dataclasses import dataclass, replace

import psycopg

from likewise.base.settings import Settings
from likewise.infra.postgres.database import Database
from likewise.rollouts import observations, rollbacks, rollout_steps, rollouts
from likewise.rollouts.back_ends import back_end_for
from likewise.rollouts.canary import CanaryDecision
from likewise.rollouts.health import Failure, HookError, Tally
from likewise.rollouts.health_sources import health_source_for
from likewise.rollouts.hooks import Hooks, Turn
from likewise.rollouts.line import release_gate, release_lines
from likewise.rollouts.line.admission import Admission
from likewise.rollouts.rollout import Rollout, manual_rollback
from likewise.runs import runs
from likewise.threads import audit

_LONGEST_RETRY_S = 30
_OVERSHOOTS = 3  # tries that end above the target, after which the hooks are not trusted with a canary


def retry_s(rollout: Rollout) -> float:
    return min(0.5 * 2.0 ** min(rollout.failures, 10), _LONGEST_RETRY_S)


@dataclass(frozen=True)
class Traffic:
    db: Database
    hooks: Hooks

    @classmethod
    def of_run(cls, db: Database, settings: Settings, run: runs.Run, stop: threading.Event | None = None) -> "Traffic":
        return cls(db, Hooks(run.mirror(settings), run.base_commit, run.folder, stop or threading.Event()))

    def reload(self, rollout: Rollout) -> Rollout:
        with self.db.read() as tx:
            return rollouts.get(tx, rollout.id)

    def deploy(self, admission: Admission, commit: str, turn_s: float) -> None:
        """The caller has the line's turn, and the line admits `commit`. Raises GateClosed and HookError."""
        rollout = admission.rollout

        def extend() -> bool:
            try:
                with self.db.transaction() as tx:
                    release_lines.extend_turn(tx, rollout.run_id, turn_s)
            except psycopg.OperationalError:  # the database may be back before the turn ends
                return False
            return True

        def begin() -> Turn:
            turn = Turn(turn_s, extend)
            with release_gate.passing(self.db, rollout) as tx:
                admission.confirm(tx)
                rollouts.set_admitted(tx, rollout)
                release_lines.begin_deploy(tx, rollout.run_id, commit)
                release_lines.extend_turn(tx, rollout.run_id, turn_s)
            return turn

        self.hooks.deploy(rollout, commit, begin)
        with self.db.transaction() as tx:
            rollouts.set_deployed(tx, rollout, commit)
            release_lines.end_deploy(tx, rollout.run_id, commit)

    def apply(self, rollout: Rollout) -> Rollout:
        """One try at the target. Gives the row as it is afterwards. Raises GateClosed."""
        read, problem = self._set_and_get(rollout)
        with self.db.transaction() as tx:
            if read == rollout.target:
                rollouts.confirm(tx, rollout)
                return rollouts.get(tx, rollout.id)
            why = problem or f"`set` was given {rollout.target}%, but `get` gives {read}%."
            failed = rollouts.fail(tx, rollout, why, None if problem else read, retry_s(rollout))
            if failed and failed.taken_back and failed.failures == 1:
                message = (
                    f"The rollback is not confirmed, and the new code may still have traffic. {why} "
                    f"Likewise keeps trying. To do it by hand: {manual_rollback(failed)}"
                )
                rollouts.note(tx, failed, "rollback_failed", message, "rollout.rollback_failed")
            elif failed and failed.failures >= _OVERSHOOTS and (read or 0) > failed.target and not failed.taken_back:
                rollbacks.take_back(tx, rollout.id, audit.SYSTEM, why, untold=self._outside_its_thread)
            return rollouts.get(tx, rollout.id)

    def check_drift(self, rollout: Rollout) -> Rollout:
        """Read a confirmed percentage again, and restore it if it has moved. Raises GateClosed and HookError."""
        read = back_end_for(rollout.policy, self.hooks).get(rollout)
        if read == rollout.target:
            with self.db.transaction() as tx:
                rollouts.note_read(tx, rollout)
            return rollout
        with self.db.transaction() as tx:
            now = rollouts.lock(tx, rollout.id)
            if (now.change, now.status, now.holds) != (rollout.change, rollout.status, True):
                return now
            if read == 0:  # someone turned it off, perhaps while Likewise was down: never turn it on again
                reason = f"Traffic went from {rollout.target}% to 0% outside Likewise."
                return rollbacks.take_back(tx, rollout.id, audit.SYSTEM, reason, untold=self._outside_its_thread)
            drifted = rollouts.drifted(tx, rollout, read)
        if drifted:
            return self.apply(drifted)
        return rollout

    def look(self, rollout: Rollout, unreadable: str | None = None) -> CanaryDecision | None:
        """Decide on the current step, and start a rollback on a bad signal. None if no step is being watched."""
        with self.db.read() as tx:
            seen = rollout_steps.of_rollout(tx, rollout.id)
        if rollout.status != "live" or not seen:
            return None
        tally: Tally | None = None
        failures: list[Failure] = []
        try:
            reading = health_source_for(rollout.policy, self.hooks).health(rollout, seen[-1].started_at)
        except HookError as error:
            reading, unreadable = None, str(error)
        if reading:
            tally, failures = reading
            unreadable = unreadable or tally.unreadable
        with self.db.transaction() as tx:
            rollout = rollouts.lock(tx, rollout.id)
            steps = rollout_steps.of_rollout(tx, rollout.id)
            if rollout.status != "live":
                return None
            if len(steps) != len(seen):  # the reading is of a step that has ended, but a mismatch still counts
                if not (tally and tally.mismatches):
                    return None
                tally = steps[-1].tally + Tally(mismatches=tally.mismatches)
            counts = (tally or steps[-1].tally).model_copy(update={"unreadable": unreadable})
            return observations.weigh(tx, rollout, steps, counts, failures, untold=self._outside_its_thread)

    @property
    def _outside_its_thread(self) -> bool:
        """True in the reconciler, which has no lease. The thread must then be told of any rollback."""
        return self.db.lease is None

    def _set_and_get(self, rollout: Rollout) -> tuple[int | None, str | None]:
        def gate_if_rising() -> None:
            if rollout.rising:
                release_gate.check(self.db, rollout)

        back_end, problem = back_end_for(rollout.policy, self.hooks), None
        try:
            back_end.set(rollout, gate_if_rising)
        except HookError as error:
            if not rollout.taken_back:
                return None, str(error)
            problem = str(error)  # the traffic may have been taken back by hand
        finally:
            self._recheck_if_overtaken(rollout)
        try:
            return back_end.get(rollout), problem
        except HookError as error:
            return None, problem or str(error)

    def _recheck_if_overtaken(self, rollout: Rollout) -> None:
        """A call that was overtaken may have undone a later one. Asking for a check needs no lease."""
        now = self.reload(rollout)
        if now.target != rollout.target or not now.holds:
            with replace(self.db, lease=None).transaction() as tx:
                rollouts.check_slot_now(tx, rollout.slot)
