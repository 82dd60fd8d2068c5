"""Tell whoever follows a run how far its mutants and its search have come."""

import time

from likewise.verifier.oracle import Progress
from likewise_graphs.node_context import NodeContext

_EVERY_S = 10


def progress_events(ctx: NodeContext) -> Progress:
    """One event as each stage begins, and then few enough that a long stage does not flood the task's history."""
    told_at: dict[str, float] = {}

    def tell(stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage in told_at and now - told_at[stage] < _EVERY_S:
            return
        told_at[stage] = now
        ctx.record("progress", f"{stage}: {done:,} of {total:,}.", stage=stage, done=done, total=total)

    return tell
