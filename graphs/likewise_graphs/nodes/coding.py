"""Have the coder write a patch, on top of what the run has landed so far."""

from likewise.base.text import first_few
from likewise.coder.writer import write_code
from likewise.compare.feedback import describe_failure
from likewise.infra.git.tree import PatchConflict, Tree
from likewise.runs import attempts, specs, tasks
from likewise.runs.attempts import NewAttempt
from likewise.spec.amending import answer_to
from likewise.spec.brief import Brief
from likewise.spec.claims import Question
from likewise.threads import events
from likewise.verifier.patch import size_problem
from likewise_graphs.node_context import NodeContext
from likewise_graphs.nodes.verifying import examine
from likewise_graphs.state import State, Update


def generate(ctx: NodeContext, state: State) -> Update:
    number, round = state["attempt"] + 1, state["round"] + 1
    written_update: Update = {"outcome": "written", "attempt": number, "round": round}
    asked_update: Update = {"outcome": "question", "spec_version": state["spec_version"] + 1, "round": round}
    with ctx.db.transaction() as tx:
        if attempts.find(tx, ctx.task.id, number):
            return written_update
        if specs.find(tx, ctx.task.id, state["spec_version"] + 1):
            return asked_update
        parent = tasks.pin_parent(tx, ctx.task.id, round)
    head, brief = ctx.tree(parent), ctx.brief()
    start = _starting_point(ctx, head, brief)
    written = write_code(ctx.agent_context(), brief, start, round, lambda tree: _try_out(ctx, head, tree))
    question = Question(id=f"coder-{round}", text=written.question) if written.question else None
    if question and not answer_to(question.text, brief.answers):
        _add_question(ctx, question)
        return asked_update
    attempt = NewAttempt(
        number=number,
        spec_version=state["spec_version"],
        parent=parent,
        patch=b"",
        files=[],
        summary=written.summary,
        problem=written.problem,
    )
    store_attempt(ctx, attempt, written.tree)
    return written_update


def store_attempt(ctx: NodeContext, attempt: NewAttempt, tree: Tree) -> None:
    """Store `attempt` with the patch that leads from its parent to `tree`."""
    parent = ctx.tree(attempt.parent)
    files = sorted(parent.changes(tree))
    if problem := size_problem(files, parent, tree):
        attempt = attempt.model_copy(update={"problem": problem})
    else:
        attempt = attempt.model_copy(update={"patch": parent.diff(tree), "files": files})
    named = first_few(files)
    with ctx.db.transaction() as tx:
        attempts.add(tx, ctx.task.id, attempt)
        message = f"Attempt {attempt.number} changes {named or 'nothing'}."
        events.record(tx, ctx.task.id, "attempt", message, {"attempt": attempt.number, "summary": attempt.summary})


def _starting_point(ctx: NodeContext, head: Tree, brief: Brief) -> Tree:
    """Carry the last attempt forward, so that only what was wrong has to change."""
    with ctx.db.read() as tx:
        last = attempts.find(tx, ctx.task.id)
    if last is None or last.commit or any(s.kind == "restart" and s.attempt == last.number for s in brief.setbacks):
        return head
    try:
        changes = head.changes(head.apply(last.patch))
    except PatchConflict:
        return head
    return head.with_entries(
        {path: entry for path, entry in changes.items() if ctx.run.project.may_write(ctx.task.plan, path)}
    )


def _try_out(ctx: NodeContext, head: Tree, tree: Tree) -> str:
    evidence = examine(ctx, ctx.task, tree, list(head.changes(tree)), visible_only=True)
    if evidence.verdict == "pass":
        return f"The checks pass, and all {evidence.counts.total} visible cases agree with the old code."
    with ctx.db.read() as tx:
        return describe_failure(evidence, attempts.revealed(tx, ctx.task.id))


def _add_question(ctx: NodeContext, question: Question) -> None:
    with ctx.db.transaction() as tx:
        entry = specs.get(tx, ctx.task.id)
        spec = entry.spec.model_copy(update={"questions": [*entry.spec.questions, question]})
        specs.add(tx, ctx.task.id, entry.model_copy(update={"version": entry.version + 1, "spec": spec}))
        events.record(tx, ctx.task.id, "spec", f"The coder asks: {question.text}", {"version": entry.version + 1})
