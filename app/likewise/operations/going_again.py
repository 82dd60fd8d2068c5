"""Go again on the new head: a run that builds on an earlier one, and takes its place."""

from contextlib import suppress

from likewise.base.errors import Conflict
from likewise.infra.app_context import AppContext
from likewise.operations.steering import cancel_run
from likewise.rollouts import rollouts
from likewise.runs import runs
from likewise.runs.starting import StartRequest


def request_again(ctx: AppContext, run_id: str) -> StartRequest:
    with ctx.db.read() as tx:
        run = runs.get(tx, run_id)
    return StartRequest(repo=run.repo, ref=run.base_branch or run.ref, config=run.config_path, builds_on=run.id)


def give_way(ctx: AppContext, earlier_id: str, later_id: str, actor: str) -> str | None:
    """Cancel what is left of the earlier run, so that nobody approves it by mistake. Say what was done, if anything."""
    with ctx.db.read() as tx:
        if runs.get(tx, earlier_id).outcome:
            return None
        under_way = "run_id = %(run)s AND status IN ('waiting', 'live', 'rolling_back')"
        if rollouts.select(tx, under_way, run=earlier_id):
            return (
                f"{earlier_id} has a rollout under way, so it is left as it is. "
                f"`likewise cancel {earlier_id}` ends it, and takes that traffic back."
            )
    with suppress(Conflict):  # it has just ended by itself
        cancel_run(ctx, earlier_id, actor, f"{later_id} goes again on a newer commit.")
    return f"What was left of {earlier_id} is cancelled."
