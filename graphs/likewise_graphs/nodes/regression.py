"""The final regression: every finished task's cases, on the head of the branch."""

from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from likewise.compare.feedback import describe_failure
from likewise.infra.app_context import NodeTraits
from likewise.runs import attempts, schedule, tasks
from likewise.threads import audit, events
from likewise.threads.order import Order
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.examining import examine
from likewise_graphs.steps.sending_back import send_back

_BATCH = 50  # tasks between two checkpoints
_AT_ONCE = 3


@node(NodeTraits(pausable=True))
def regress(ctx: NodeContext, state: State) -> Result[Literal["more", "reopened", "clean", "releasable"]]:
    head = ctx.branch.head()
    checked = state["checked"]
    if head != state["checked_on"]:  # what passed on another commit says nothing of this one
        checked = 0
    with ctx.db.read() as tx:
        batch = tasks.of_run(tx, ctx.run.id, after=checked, limit=_BATCH, status="done")
        # The task that landed last was verified on this very tree.
        unproven = [task for task in batch if attempts.get(tx, task.id).commit != head]
    merged = ctx.tree(head)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        results = list(pool.map(lambda task: examine(ctx, task, merged), unproven))
    for task, evidence in zip(unproven, results, strict=True):
        if evidence.verdict != "pass":
            reason = f"With every task merged, this task no longer passes.\n{describe_failure(evidence)}"
            with ctx.db.transaction() as tx:
                send_back(tx, ctx.run.id, task.id, Order(action="regression", by=audit.SYSTEM, reason=reason))
                events.record(
                    tx, ctx.run.id, "regression", f"The final regression fails {task.name}.", {"task": task.id}
                )
    if len(batch) == _BATCH:
        return Result("more", {"checked": batch[-1].seq, "checked_on": head})
    return Result(_conclusion(ctx, head), {"checked_on": head})


def _conclusion(ctx: NodeContext, head: str) -> Literal["reopened", "clean", "releasable"]:
    moved = ctx.branch.head() != head
    with ctx.db.transaction() as tx:
        if moved or schedule.has_unfinished(tx, ctx.run.id):
            return "reopened"
        counts = tasks.counts(tx, ctx.run.id)
        if done := counts.get("done"):
            message = f"The final regression passes: {done} of {done} finished tasks pass on {head[:10]}."
            events.record(tx, ctx.run.id, "regression", message, {"commit": head})
    rollout = ctx.config.rollout
    if rollout and rollout.scope == "run" and set(counts) == {"done"}:
        return "releasable"
    return "clean"
