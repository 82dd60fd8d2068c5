"""A task's last step lets the tasks that wait for it go on, or ends them too."""

from likewise.runs import schedule, tasks
from likewise.threads import events
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import FINISHED, State, Update


def done(ctx: NodeContext, state: State) -> Update:
    with ctx.db.transaction() as tx:
        if tasks.get(tx, ctx.thread.id).status != "done":
            events.record(tx, ctx.thread.id, "done", "Done.")
        schedule.complete(tx, ctx.run.id, ctx.thread.id)
    return {"outcome": FINISHED}


def cancel(ctx: NodeContext, state: State) -> Update:
    with ctx.db.transaction() as tx:
        schedule.cancel(tx, ctx.run.id, ctx.thread.id)
        events.record(tx, ctx.thread.id, "cancelled", f"Cancelled. {state['detail']}".strip())
    return {"outcome": FINISHED}
