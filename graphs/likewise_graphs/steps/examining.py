"""Run a task's checks and cases on a tree, and search for inputs on which it differs from the old code."""

from collections.abc import Collection
from functools import partial

from likewise.base.errors import Fault
from likewise.base.text import first_few, shorten
from likewise.compare.evidence import Evidence
from likewise.compare.feedback import describe_failure
from likewise.compare.input_rulings import silenced_kinds
from likewise.compare.wording import agreement
from likewise.infra.git.tree import Tree
from likewise.infra.sandbox.programs import require_program
from likewise.runs import attempts, findings, specs
from likewise.runs.search_words import search_summary
from likewise.runs.tasks import Task
from likewise.verifier.missing_programs import programs_missed
from likewise.verifier.oracle import Oracle
from likewise.verifier.ruled_search import finds_as_cases
from likewise.verifier.strength.measuring import Propose
from likewise.verifier.verify import verify
from likewise_graphs.node_context import NodeContext
from likewise_graphs.steps.progress import progress_events


def examine(
    ctx: NodeContext,
    task: Task,
    candidate: Tree,
    changed: Collection[str] = (),
    *,
    visible_only: bool = False,
    search: bool = False,
    propose: Propose | None = None,
) -> Evidence:
    """Run any task's checks and cases on `candidate`. A search's finds count as cases, for the caller to keep."""
    with ctx.db.read() as tx:
        strength = specs.get(tx, task.id).strength
        waivers = findings.waivers(tx, task.id)
        revealed = attempts.revealed(tx, task.id)
        rulings = findings.input_rulings(tx, task.id)
    judge = partial(
        verify,
        candidate=candidate,
        changed=changed,
        strength=strength,
        waivers=waivers,
        revealed=revealed,
        visible_only=visible_only,
    )
    oracle = ctx.oracle(task)
    if not search:
        return _raise_if_broken(oracle, judge(oracle, search=False))
    kinds = silenced_kinds(rulings)
    searched = _raise_if_broken(oracle, judge(oracle, ruled_out=kinds, propose=propose, progress=progress_events(ctx)))
    if not searched.found:
        return _with_way_out(searched, oracle)
    # Run as cases, the finds fail this attempt exactly as they will after a crash, or in a later attempt.
    oracle, evidence = finds_as_cases(
        oracle, searched, rulings, [task.id, task.reused_from], lambda more: raise_if_fault(judge(more, search=False))
    )
    return _with_way_out(evidence, oracle)


def _with_way_out(evidence: Evidence, oracle: Oracle) -> Evidence:
    made_up = sorted({each.id for each in evidence.mismatches if oracle.cases.origins.get(each.id) == "search"})
    if not made_up:
        return evidence
    way_out = (
        f"Search made up {first_few(made_up)}. If such input cannot occur, a person can exclude it with a JSON Schema "
        f"in `verify.inputs`, or answer this task's review with `--cannot-occur {made_up[0]}`."
    )
    return evidence.model_copy(update={"reasons": [*evidence.reasons, way_out]})


def check_for_coder(ctx: NodeContext, head: Tree, tree: Tree) -> str:
    """Unusual differences are left out: a coder that saw one would imitate it."""
    evidence = examine(ctx, ctx.task, tree, list(head.changes(tree)), visible_only=True, search=True)
    if evidence.verdict == "pass":
        outcome = agreement(evidence, "visible case")
    else:
        with ctx.db.read() as tx:
            outcome = describe_failure(evidence, attempts.revealed(tx, ctx.task.id))
    for_coder = evidence.model_copy(update={"unusual": []})
    return f"{outcome}\n\n{_checks_run(ctx, evidence)} {search_summary(for_coder)}"


def _checks_run(ctx: NodeContext, evidence: Evidence) -> str:
    if not ctx.config.checks:
        return "The project has no checks, so no test, linter or type checker ran."
    if not evidence.checks:
        return "The project's checks did not run."
    outcomes = {True: "passed", False: "failed"}
    return " ".join(f"The check `{check.run}` {outcomes[check.passed]}." for check in evidence.checks)


def _raise_if_broken(oracle: Oracle, evidence: Evidence) -> Evidence:
    for program in programs_missed(oracle.project, oracle.base, evidence):
        require_program(program)
    return raise_if_fault(evidence)


def raise_if_fault(evidence: Evidence) -> Evidence:
    if evidence.verdict == "fault":
        raise Fault("harness_fault", f"{' '.join(evidence.reasons)}\n{shorten(evidence.log, 2000)}".strip())
    return evidence
