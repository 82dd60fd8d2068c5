"""The old code answers the cases before any model is paid."""

from likewise_graphs.node_context import NodeContext
from likewise_graphs.nodes.reuse import reuse_earlier
from likewise_graphs.nodes.verifying import raise_if_fault
from likewise_graphs.state import State, Update
from likewise_graphs.steps.sending_back import trouble


def take_baseline(ctx: NodeContext, state: State) -> Update:
    if state["turn"] == 0 and reuse_earlier(ctx):
        return {"outcome": "reused", "spec_version": 1, "attempt": 1}
    evidence = raise_if_fault(ctx.oracle().examine())
    if evidence.verdict != "pass":
        ctx.record("baseline", "The old code's answers are inconclusive.", verdict=evidence.verdict)
        return trouble("inconclusive", " ".join(evidence.reasons))
    ctx.record("baseline", f"The old code answered {evidence.counts.total} cases, the same way twice.", verdict="pass")
    return {"outcome": "usable"}
