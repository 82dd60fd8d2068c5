"""Whether the approval of a thread's current attempt still holds."""

from likewise.rollouts.line.approvals import attempt_is_approved
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State


def approval_stands(ctx: NodeContext, state: State) -> bool:
    with ctx.db.read() as tx:
        return attempt_is_approved(tx, ctx.run, ctx.task, state["attempt"])
