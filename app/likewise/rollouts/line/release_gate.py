"""The one gate before all that deploys or raises traffic. Nothing that lowers traffic passes through it."""

from collections.abc import Iterator
from contextlib import contextmanager

from likewise.infra.postgres.database import Database, Tx
from likewise.rollouts import freezes, rollbacks, rollouts
from likewise.rollouts.line.approvals import rollout_is_approved
from likewise.rollouts.rollout import Rollout
from likewise.runs import runs
from likewise.threads import audit

_VOID = "The approval is void: the spec, patch, evidence or policy has changed since it was given."


class GateClosed(Exception):
    """The rollout may not go forward. Its row says why."""


@contextmanager
def passing(db: Database, rollout: Rollout) -> Iterator[Tx]:
    """A transaction in which the rollout may go forward: no freeze can begin before it ends. Raises GateClosed."""
    with db.transaction() as tx:
        if _is_open(tx, rollout, untold=db.lease is None):
            yield tx
            return
    raise GateClosed


def check(db: Database, rollout: Rollout) -> None:
    with passing(db, rollout):
        pass


def _is_open(tx: Tx, seen: Rollout, *, untold: bool) -> bool:
    freeze = freezes.in_force(tx)
    rollout = rollouts.lock(tx, seen.id)
    if (rollout.status, rollout.change) != (seen.status, seen.change):
        return False
    approved = rollout_is_approved(tx, rollout)
    if not approved and rollout.status != "promoted":
        rollbacks.take_back(tx, rollout.id, audit.SYSTEM, _VOID, untold=untold)
    elif not approved:
        rollouts.set_waiting(tx, rollout, _VOID)
    elif freeze:
        rollouts.set_waiting(tx, rollout, freeze.notice)
    elif runs.is_held(tx, rollout.run_id):
        rollouts.set_waiting(tx, rollout, "The run is paused. The rollout goes on once it is resumed.")
    else:
        return True
    return False
