"""Cases that a person typed in. One that the old harness cannot run would stall the task for good."""

from likewise.base.json_text import parse_json
from likewise.reviews.review import ReviewAnswer
from likewise.runs import added_cases
from likewise.threads import events
from likewise_graphs.node_context import NodeContext


def drop_unrunnable(ctx: NodeContext, reply: ReviewAnswer) -> None:
    for given in reply.cases:
        [answer] = ctx.oracle().ask([given])
        parsed = parse_json(answer)
        if isinstance(parsed, dict) and "fault" in parsed:
            with ctx.db.transaction() as tx:
                added_cases.remove(tx, ctx.task.id, added_cases.case_for(given, "person").id)
                message = f"The input {given[:200]} is left out, as the old harness cannot run it: {parsed['fault']}"
                events.record(tx, ctx.task.id, "case_dropped", message)
