"""One try at moving traffic to a commit, as it is stored."""

import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from likewise.base.values import Tier, Value
from likewise.project.config_fields import command_words
from likewise.project.rollout_config import RolloutPolicy
from likewise.rollouts.canary import Action, CanaryDecision, decide
from likewise.rollouts.health import Tally

# waiting: for a freeze to lift, or for another rollout to be done with the flag. It has no traffic.
# live: in charge of the flag, from the deploy to the last step.
# promoted: at 100%. It can be rolled back until it is replaced.
# rolling_back: 0% is not confirmed yet. Workers keep trying, whatever its thread is doing.
# rolled_back, replaced: final.
RolloutStatus = Literal["waiting", "live", "promoted", "rolling_back", "rolled_back", "replaced"]
RUN_WIDE = "run"  # the name of a rollout whose scope is the run
# How long a flag is still watched after the end. From then on it is its owners' to change or remove.
_WATCHED_AFTER_END_S = {"promoted": 3600, "rolled_back": 86_400}
LONGEST_CHECK_S = 300  # between two readings of a flag that is watched


class NewRollout(Value):
    id: str
    run_id: str
    thread_id: str
    name: str
    flag: str
    slot: str
    commit: str
    attempt: int | None = None
    tier: Tier | None = None
    policy: RolloutPolicy


class Rollout(NewRollout):
    """The columns are explained in the migration."""

    seq: int
    holds: bool
    status: RolloutStatus
    deployed: bool
    step: int | None
    target: int
    percent: int | None
    read_at: datetime | None
    confirmed: bool
    change: int
    changed_at: datetime
    failures: int
    problem: str | None
    refused_at: datetime | None
    check_at: datetime | None
    asked_turn: int | None
    rolled_back_by: str | None
    reason: str
    withdrawn: bool
    ordered_at: datetime | None
    untold: bool
    settled_turn: int | None
    created_at: datetime
    ended_at: datetime | None
    now: datetime  # the database's clock when this was read, which all workers share

    @property
    def built_in(self) -> bool:
        return self.policy.set is None

    @property
    def taken_back(self) -> bool:
        return self.status in ("rolling_back", "rolled_back")

    @property
    def serves(self) -> bool:
        """Whether its own code has traffic, or may get it with no further deploy."""
        begun = self.deployed or self.step is not None
        return self.holds and begun and not (self.taken_back and self.confirmed)

    @property
    def urgent(self) -> bool:
        """It has traffic to take back, or a thread to tell of that."""
        return self.untold or (self.taken_back and not self.confirmed)

    @property
    def rising(self) -> bool:
        """Whether setting the target would give the new code more traffic than it was last seen to have."""
        return self.target > (self.percent or 0)

    @property
    def watched(self) -> bool:
        if not self.holds or self.ended_at is None:
            return self.holds
        return self.seconds_since(max(self.ended_at, self.changed_at)) < _WATCHED_AFTER_END_S[self.status]

    def seconds_since(self, moment: datetime) -> float:
        return max(0.0, (self.now - moment).total_seconds())


class RolloutStep(Value):
    number: int
    percent: int
    started_at: datetime
    waiting_since: datetime
    looked_at: datetime
    sampled_at: datetime | None
    tally: Tally
    action: Action
    reason: str


def assess(rollout: Rollout, steps: Sequence[RolloutStep], tally: Tally) -> CanaryDecision:
    """Decide on the last of `steps`, whose counts are now `tally`."""
    earlier = sum((step.tally for step in steps[:-1]), Tally())
    return decide(rollout.policy, steps[-1].number, tally, earlier, rollout.seconds_since(steps[-1].started_at))


def pace(waited_s: float, longest_s: float = 15) -> float:
    """Seconds until the next look: soon after a change, and seldom once things have settled."""
    return min(max(waited_s / 4, 0.5), longest_s)


def manual_rollback(rollout: Rollout) -> str | None:
    """The user's own command that takes the traffic back. The built-in flag has none."""
    if rollout.policy.set is None:
        return None
    return shlex.join(command_words(rollout.policy.set, task=rollout.name, percent=0, commit=rollout.commit))
