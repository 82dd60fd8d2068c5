"""Keep a thread's row and its task's status at the node that runs.

Both commit with the checkpoint that leads to the node. So a node has them to write only when a job begins with it,
or when it starts the task.
"""

from likewise.base.errors import Suspend
from likewise.infra.postgres.database import Tx
from likewise.rollouts.line import withdrawals
from likewise.runs import schedule, tasks
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State


def arrive(tx: Tx, ctx: NodeContext, node: str, state: State) -> None:
    """In the checkpoint's transaction. A task that has yet to start stays as it is, since it may have to wait."""
    if not ctx.traits(node).starts_task:
        ctx.arrival = (node, _move(tx, ctx, node, state))


def enter(ctx: NodeContext, node: str, state: State) -> None:
    """Just before the node runs. Raises Suspend if it may not."""
    traits = ctx.traits(node)
    if traits.starts_task:
        _start_task(ctx)
    if ctx.arrival and ctx.arrival[0] == node:
        held = ctx.arrival[1]
    elif ctx.arrival is None and ctx.thread.node == node and not (traits.task_status or traits.pausable):
        held = False  # back from a wait, with nothing to change
    else:
        with ctx.db.batch() as tx:
            held = _move(tx, ctx, node, state)
    if held:
        raise Suspend(None)


def _move(tx: Tx, ctx: NodeContext, node: str, state: State) -> bool:
    """Whether the node must wait, because its run is paused."""
    traits = ctx.traits(node)
    run_is_paused = tasks.move(tx, ctx.thread.id, node, traits.task_status, state["replans"])
    held = traits.pausable and run_is_paused.fetchone() is not None
    if held and traits.task_status:
        tasks.set_status(tx, ctx.thread.id, "paused")
    return held


def _start_task(ctx: NodeContext) -> None:
    with ctx.db.transaction() as tx:
        if ctx.config.rollout:
            withdrawals.reopen_rolled_back_dependencies(tx, ctx.run.id, ctx.thread.id)
        may_run = schedule.start(tx, ctx.run.id, ctx.thread.id)
    if not may_run:
        raise Suspend(None)
