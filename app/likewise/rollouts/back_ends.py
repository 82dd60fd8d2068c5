"""Where traffic is split: by the project's own commands, or by the built-in flag."""

from collections.abc import Callable
from typing import Protocol

from likewise.project.rollout_config import RolloutPolicy
from likewise.rollouts.hooks import Hooks
from likewise.rollouts.rollout import Rollout


class TrafficBackEnd(Protocol):
    """Both methods raise HookError."""

    def set(self, rollout: Rollout, gate: Callable[[], None]) -> None:
        """Ask for the rollout's target. `gate` is called directly before, and raises to stop that."""

    def get(self, rollout: Rollout) -> int:
        """The percentage that the new code has."""


class BuiltInFlag:
    """Applications are served the stored target, so storing it has set it."""

    def set(self, rollout: Rollout, gate: Callable[[], None]) -> None:
        pass

    def get(self, rollout: Rollout) -> int:
        return rollout.target


def back_end_for(policy: RolloutPolicy, hooks: Hooks) -> TrafficBackEnd:
    if policy.set:
        return hooks
    return BuiltInFlag()
