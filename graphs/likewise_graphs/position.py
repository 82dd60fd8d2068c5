"""Keep a thread's row and its task's status at the node that runs.

Both commit with the checkpoint that leads to the node. So a node has them to write only when a job begins with it,
when it starts the task, or when its run is paused.
"""

from likewise.base.errors import Suspend
from likewise.infra.postgres.database import Tx
from likewise.rollouts.line import withdrawals
from likewise.runs import runs, schedule, tasks
from likewise.threads import threads
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State


def arrive(tx: Tx, ctx: NodeContext, node: str, state: State) -> None:
    """In the checkpoint's transaction. A task that has yet to start stays as it is, since it may have to wait."""
    if not ctx.traits(node).starts_task:
        _write(tx, ctx, node, state, held=False)
        ctx.arrived_at = node


def enter(ctx: NodeContext, node: str, state: State) -> None:
    """Just before the node runs. Raises Suspend if it may not."""
    traits = ctx.traits(node)
    if traits.starts_task:
        _start_task(ctx)
    held = traits.pausable and _is_held(ctx)
    back_with_nothing_to_change = ctx.arrived_at is None and ctx.thread.node == node and not traits.task_status
    if held or not (ctx.arrived_at == node or back_with_nothing_to_change):
        with ctx.db.batch() as tx:
            _write(tx, ctx, node, state, held=held)
    if held:
        raise Suspend(None)


def _write(tx: Tx, ctx: NodeContext, node: str, state: State, *, held: bool) -> None:
    status = ctx.traits(node).task_status
    if ctx.thread.graph == "task" and status:
        tasks.set_status(tx, ctx.thread.id, "paused" if held else status, replans=state["replans"])
    threads.enter(tx, ctx.thread.id, node)


def _start_task(ctx: NodeContext) -> None:
    with ctx.db.transaction() as tx:
        if ctx.config.rollout:
            withdrawals.reopen_rolled_back_dependencies(tx, ctx.run.id, ctx.thread.id)
        may_run = schedule.start(tx, ctx.run.id, ctx.thread.id)
    if not may_run:
        raise Suspend(None)


def _is_held(ctx: NodeContext) -> bool:
    with ctx.db.read() as tx:
        return runs.is_held(tx, ctx.run.id)
