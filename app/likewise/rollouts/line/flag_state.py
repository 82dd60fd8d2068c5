"""What can truthfully be said of one rollout's traffic, and of how far that can be trusted."""

from dataclasses import dataclass
from datetime import datetime

from likewise.rollouts.rollout import LONGEST_CHECK_S, Rollout, manual_rollback, pace
from likewise.threads.order import Order

_CURRENT_S = 60
_GRACE_S = 20  # for a reading that is due to be queued, and for its hook to answer


@dataclass(frozen=True)
class FlagState:
    rollout: Rollout
    has_worker: bool
    watched_flags: int  # how many take turns at being read
    holdup: str | None  # what keeps an open rollout from going on
    review: str | None  # the open review that it waits for
    order: Order | None  # a cancel, restart or hand-in that has yet to take its traffic back
    successor: Rollout | None  # the one that is in charge of its flag now

    @property
    def percent(self) -> int | None:
        """None where the flag is not this rollout's, or has not been read."""
        if not self.rollout.holds:
            return None
        if self.rollout.built_in:  # applications are served the stored target
            return self.rollout.target
        return self.rollout.percent

    @property
    def read_at(self) -> datetime | None:
        if self.percent is None:
            return None
        if self.rollout.built_in:
            return self.rollout.now
        return self.rollout.read_at

    @property
    def stage(self) -> str:
        rollout = self.rollout
        if rollout.status == "rolled_back" and rollout.holds and not rollout.confirmed:
            return "rolling back"  # someone has turned it on again
        if rollout.status == "rolled_back" and rollout.withdrawn:
            return "withdrawn"
        if rollout.status == "live" and rollout.step is None:
            return "starting"
        if rollout.status == "live":
            return "canary"
        return rollout.status.replace("_", " ")

    @property
    def figure(self) -> str:
        """Only a current reading is called live."""
        rollout = self.rollout
        if not rollout.holds:
            return "No traffic"
        if self.percent is None:
            return "Not read yet"
        if not self.is_current:
            return f"{self.percent}% when last read"
        if self.stage == "canary" and not self.percent:
            return "Shadow"
        if not self.percent:
            return "0%"
        return f"{self.percent}% live"

    @property
    def is_current(self) -> bool:
        if self.read_at is None or self._unconfirmed or self.doubt:
            return False
        return self.rollout.seconds_since(self.read_at) <= _CURRENT_S

    @property
    def doubt(self) -> str | None:
        """Why the flag may have moved without Likewise knowing."""
        rollout = self.rollout
        if rollout.built_in or self.read_at is None:
            return None
        if rollout.confirmed and not rollout.watched:
            return "no longer watched"
        if not self.has_worker:
            return "no worker is alive to read it"
        if self._unconfirmed or self.stage == "starting":
            return None
        if rollout.seconds_since(self.read_at) > self._reading_interval_s + _GRACE_S:
            return "a new reading is overdue, so `get` may be failing"
        return None

    @property
    def waits_for(self) -> str | None:
        rollout = self.rollout
        if self.order and rollout.serves and not rollout.taken_back:
            return f"Its traffic goes back once a worker acts on an order by {self.order.words}"
        if self.holdup:
            return self.holdup
        if rollout.confirmed or not rollout.holds:
            return None
        return f"{rollout.target}% has been asked for, and is not read back yet. {rollout.problem or ''}".strip()

    @property
    def can_be_taken_back(self) -> bool:
        """A rollback that is not confirmed counts: asking again tries it at once."""
        rollout = self.rollout
        return rollout.holds and not (rollout.taken_back and rollout.confirmed)

    @property
    def manual_rollback(self) -> str | None:
        return manual_rollback(self.rollout)

    @property
    def steps_ahead(self) -> list[int]:
        """The percentages that an open rollout has yet to reach."""
        rollout = self.rollout
        if rollout.step is None:
            return list(rollout.policy.steps)
        if self._unconfirmed:
            return list(rollout.policy.steps[rollout.step :])
        return list(rollout.policy.steps[rollout.step + 1 :])

    @property
    def _unconfirmed(self) -> bool:
        return not (self.rollout.confirmed or self.rollout.built_in)

    @property
    def _reading_interval_s(self) -> float:
        age_s = self.rollout.seconds_since(self.rollout.changed_at)
        if self.rollout.status == "live":  # half as often while a person is being asked
            return 2 * pace(age_s)
        return max(pace(age_s, LONGEST_CHECK_S), self.watched_flags)
