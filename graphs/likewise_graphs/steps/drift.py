"""The last check before a patch lands, where the config asks that drift be acknowledged."""

from likewise.base.text import first_few
from likewise.reviews import reviews
from likewise.runs.attempts import Attempt
from likewise.runs.drift import watches
from likewise.runs.drift.watching import look_since
from likewise_graphs.node_context import NodeContext


def drift_holds(ctx: NodeContext, attempt: Attempt) -> bool:
    """An approval asks no git host, so a change made just before it is found here."""
    if not ctx.config.review.acknowledge_drift:
        return False
    since = attempt.created_at
    if attempt.review_id:
        with ctx.db.read() as tx:
            since = max(since, reviews.get(tx, attempt.review_id).closed_at or since)
    look_since(ctx.db, ctx.settings, ctx.run.id, since)
    with ctx.db.read() as tx:
        paths = watches.unacknowledged(tx, ctx.run.id, ctx.task.id)
    if paths:
        ctx.record("drift_held", f"It needs a person before it lands, as its old code has changed: {first_few(paths)}.")
    return bool(paths)
