"""Where a step's counts come from: the project's own command, Prometheus, or posted observations."""

from datetime import datetime
from typing import Protocol

from likewise.project.rollout_config import RolloutPolicy
from likewise.rollouts.health import Reading
from likewise.rollouts.hooks import Hooks
from likewise.rollouts.prometheus import Prometheus
from likewise.rollouts.rollout import Rollout


class HealthSource(Protocol):
    def health(self, rollout: Rollout, since: datetime) -> Reading | None:
        """All that live traffic has shown since then, or None if the stored counts stand. Raises HookError."""


class PostedObservations:
    """They are counted as they arrive."""

    def health(self, rollout: Rollout, since: datetime) -> None:
        return None


def health_source_for(policy: RolloutPolicy, hooks: Hooks) -> HealthSource:
    if policy.health:
        return hooks
    if policy.prometheus:
        return Prometheus(policy.prometheus)
    return PostedObservations()
