"""Run a task's checks and cases on a tree."""

from collections.abc import Collection

from likewise.base.errors import Fault
from likewise.base.text import shorten
from likewise.compare.evidence import Evidence
from likewise.compare.feedback import describe_failure
from likewise.infra.git.tree import Tree
from likewise.runs import attempts, findings, specs
from likewise.runs.tasks import Task
from likewise.verifier.verify import verify
from likewise_graphs.node_context import NodeContext


def examine(
    ctx: NodeContext, task: Task, candidate: Tree, changed: Collection[str] = (), *, visible_only: bool = False
) -> Evidence:
    """Run any task's checks and cases on `candidate`."""
    with ctx.db.read() as tx:
        strength = specs.get(tx, task.id).strength
        waivers = findings.waivers(tx, task.id)
        revealed = attempts.revealed(tx, task.id)
    evidence = verify(
        ctx.oracle(task),
        candidate,
        changed=changed,
        strength=strength,
        waivers=waivers,
        revealed=revealed,
        visible_only=visible_only,
    )
    return raise_if_fault(evidence)


def check_for_coder(ctx: NodeContext, head: Tree, tree: Tree) -> str:
    evidence = examine(ctx, ctx.task, tree, list(head.changes(tree)), visible_only=True)
    if evidence.verdict == "pass":
        return f"The checks pass, and all {evidence.counts.total} visible cases agree with the old code."
    with ctx.db.read() as tx:
        return describe_failure(evidence, attempts.revealed(tx, ctx.task.id))


def raise_if_fault(evidence: Evidence) -> Evidence:
    if evidence.verdict == "fault":
        raise Fault("harness_fault", f"{' '.join(evidence.reasons)}\n{shorten(evidence.log, 2000)}".strip())
    return evidence
