"""Whether work can go on: what a status alone, such as "running" or "done", would hide."""

from collections.abc import Sequence
from dataclasses import dataclass

from likewise.base.text import counted
from likewise.infra.app_context import AppContext
from likewise.operations.browsing import RunView
from likewise.rollouts import freezes
from likewise.rollouts.freezes import Freeze
from likewise.threads import jobs


@dataclass(frozen=True)
class Status:
    label: str
    look: str


@dataclass(frozen=True)
class Conditions:
    has_worker: bool
    freeze: Freeze | None

    def status(self, status: str) -> Status:
        """Of a task or a run."""
        label = status.replace("_", " ")
        if status in ("running", "rolling_out") and not self.has_worker:
            return Status("stopped: no worker", "bad")
        if status == "rolling_out" and self.freeze:
            return Status("rollout frozen", "warn")
        return Status(label, status)


def conditions(ctx: AppContext) -> Conditions:
    with ctx.db.read() as tx:
        return Conditions(jobs.live_workers(tx, ctx.settings.lease_s) > 0, freezes.current(tx))


def run_statuses(ctx: AppContext, now: Conditions, found: Sequence[RunView]) -> dict[str, list[Status]]:
    """By run: its status, and then whatever is amiss in it."""
    with ctx.db.read() as tx:
        rows = tx.execute(
            """
            SELECT id, project -> 'config' -> 'rollout' <> 'null' AS rolls_out,
                (SELECT count(*) FROM threads WHERE run_id = runs.id AND fault_cause IS NOT NULL AND NOT finished)
                    AS faults,
                (SELECT count(*) FROM rollouts WHERE run_id = runs.id AND NOT confirmed AND holds
                 AND status IN ('rolling_back', 'rolled_back')) AS rolling_back,
                (SELECT count(*) FROM rollouts WHERE run_id = runs.id AND untold AND confirmed) AS rolled_back
            FROM runs WHERE id = ANY(%s)
            """,
            ([run.id for run in found],),
        )
        amiss = {row["id"]: row for row in rows}
    statuses = {}
    for run in found:
        row, own = amiss[run.id], now.status(run.status)
        if own.label == "running" and now.freeze and row["rolls_out"]:
            own = Status("running, rollouts frozen", "warn")
        statuses[run.id] = [own]
        if row["rolling_back"]:
            statuses[run.id].append(Status(f"{counted(row['rolling_back'], 'rollback')} not confirmed", "bad"))
        if row["rolled_back"]:
            statuses[run.id].append(Status(f"{row['rolled_back']:,} rolled back since", "bad"))
        if row["faults"]:
            statuses[run.id].append(Status(f"{row['faults']:,} stalled by a fault", "bad"))
    return statuses
