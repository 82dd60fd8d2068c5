"""A task's last step lets the tasks that wait for it go on, or ends them too."""

from typing import Literal

from likewise.infra.app_context import NodeTraits
from likewise.runs import schedule, tasks
from likewise.threads import events
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import FINISHED, State
from likewise_graphs.steps.reverting import revert_landed_work


@node(NodeTraits(task_status=None, next_step="Nothing: the task is done.", place=(7, 1)))
def done(ctx: NodeContext, state: State) -> Result[Literal["finished"]]:
    with ctx.db.transaction() as tx:
        if tasks.get(tx, ctx.thread.id).status != "done":
            events.record(tx, ctx.thread.id, "done", "Done.")
        schedule.complete(tx, ctx.run.id, ctx.thread.id)
    return Result(FINISHED)


@node(NodeTraits(task_status=None, place=(4.5, 2.4)))
def cancel(ctx: NodeContext, state: State) -> Result[Literal["finished"]]:
    revert_landed_work(ctx)
    with ctx.db.transaction() as tx:
        schedule.cancel(tx, ctx.run.id, ctx.thread.id)
        events.record(tx, ctx.thread.id, "cancelled", f"Cancelled. {state['detail']}".strip())
    return Result(FINISHED)
