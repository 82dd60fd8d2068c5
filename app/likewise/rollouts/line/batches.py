"""When a rollout waits for others to land, so that one new commit is checked and deployed for them all.

New code can read any file, so each new commit runs the cases of every task that has traffic. A commit for each task
would make that quadratic. A batch is as large as what is live, or takes as many seconds to gather, so that the checks
cost each task about the same however many there are.
"""

from dataclasses import dataclass

from likewise.infra.postgres.database import Tx
from likewise.rollouts.rollout import Rollout

AWAITS_BATCH = (
    "Many tasks have traffic, so this one waits for more to land, and they are checked and deployed together."
)
_FROM_SERVING = 10
_WAIT_FOR_EACH_S = 2


@dataclass(frozen=True)
class Backlog:
    serving: int  # the project's rollouts that are deployed and in charge of a flag
    waiting: (
        int  # the size of the batch, with this rollout. Those that are still deploying the last batch are not in it
    )
    more_coming: bool  # workers are busy with other tasks of the run

    @property
    def is_batched(self) -> bool:
        return self.serving >= _FROM_SERVING

    def is_due(self, rollout: Rollout) -> bool:
        waited_s = rollout.seconds_since(rollout.changed_at)
        return not self.more_coming or self.waiting >= self.serving or waited_s >= _WAIT_FOR_EACH_S * self.serving


def backlog(tx: Tx, rollout: Rollout) -> Backlog:
    [row] = tx.execute(
        """
        SELECT count(*) FILTER (WHERE deployed AND status IN ('live', 'promoted')) AS serving,
               count(*) FILTER (WHERE problem = %(gathering)s AND run_id = %(run)s AND id <> %(id)s) + 1 AS waiting,
               EXISTS (SELECT 1 FROM tasks WHERE run_id = %(run)s
                       AND (status = 'running' OR status = 'waiting' AND admitted)) AS more_coming
        FROM rollouts WHERE holds AND run_id IN (
            SELECT id FROM runs WHERE (repo, folder) = (SELECT repo, folder FROM runs WHERE id = %(run)s)
        )
        """,
        {"run": rollout.run_id, "id": rollout.id, "gathering": AWAITS_BATCH},
    )
    return Backlog(**row)


def close(tx: Tx, run_id: str, next_wait: str) -> None:
    """A new commit is up for deploying, so those that waited for one wait for `next_wait` instead."""
    tx.execute("UPDATE rollouts SET problem = %s WHERE run_id = %s AND problem = %s", (next_wait, run_id, AWAITS_BATCH))
