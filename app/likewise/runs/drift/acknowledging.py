"""A person says that they have seen how the old code changed, and that the work may go on without that change."""

from likewise.base.errors import Conflict, NotFound
from likewise.base.text import first_few
from likewise.infra.app_context import AppContext
from likewise.runs import runs, tasks
from likewise.runs.drift import watches
from likewise.runs.drift.drift import Drift
from likewise.threads import audit, events


def acknowledge(ctx: AppContext, run_id: str, task_id: str | None, actor: str, digest: str, reason: str = "") -> Drift:
    """For one task, or for all of the run's. `digest` names the changes that the person saw."""
    with ctx.db.transaction() as tx:
        run = runs.get(tx, run_id)
        if task_id and tasks.get(tx, task_id).run_id != run.id:
            raise NotFound(f"{task_id} is no task of {run.id}. `likewise status {run.id}` lists them.")
        watches.lock(tx, run.id)
        seen = watches.read(tx, run, task_id)
        if seen is None or not seen.total:
            raise Conflict("Its old code has not changed, so there is nothing to acknowledge.", code="no_drift")
        if digest != seen.digest:
            raise Conflict(
                "That digest does not name the drift as it is now. Read the review or the run's status again, "
                "and use the digest given there.",
                code="stale",
            )
        for acknowledged, files in watches.acknowledge(tx, run.id, task_id, actor).items():
            facts = {"branch": seen.branch, "commit": seen.head, "files": files}
            audit.record(
                tx,
                actor,
                "drift.acknowledged",
                run_id=run.id,
                thread_id=acknowledged,
                digest=digest,
                reason=reason,
                detail=facts,
            )
            message = f"{actor} acknowledged that {seen.branch} has changed {first_few(sorted(files))}."
            events.record(tx, acknowledged, "drift_acknowledged", message, facts)
        return watches.read(tx, run, task_id) or seen
