"""Have the coder write a patch, on top of what the run's branch holds."""

from typing import Literal

from likewise.coder.writer import write_code
from likewise.infra.app_context import NodeTraits
from likewise.infra.git.tree import PatchConflict, Tree
from likewise.infra.sandbox.programs import require_program
from likewise.runs import attempts, specs, tasks
from likewise.runs.attempts import NewAttempt
from likewise.spec.amending import answer_to
from likewise.spec.brief import Brief
from likewise.spec.claims import Question
from likewise.threads import events
from likewise.verifier.kinds.table import harness_for
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.examining import check_for_coder
from likewise_graphs.steps.storing import store_attempt


@node(NodeTraits(pausable=True, calls_model=True, counts_round="round", place=(2, 1), drawn=("written",)))
def generate(ctx: NodeContext, state: State) -> Result[Literal["written", "question"]]:
    number, round = state["attempt"] + 1, state["round"] + 1
    wrote: Result[Literal["written"]] = Result("written", {"attempt": number, "round": round})
    asked: Result[Literal["question"]] = Result("question", {"spec_version": state["spec_version"] + 1, "round": round})
    with ctx.db.read() as tx:
        if attempts.find(tx, ctx.task.id, number):
            return wrote
        if specs.find(tx, ctx.task.id, state["spec_version"] + 1):
            return asked
    for program in harness_for(ctx.config.verify.new, ctx.task.name).programs():
        require_program(program)
    newest = ctx.branch.head()
    with ctx.db.transaction() as tx:
        parent = tasks.pin_parent(tx, ctx.task.id, round, newest)
    head, brief = ctx.tree(parent), ctx.brief()
    start = _starting_point(ctx, head, brief)
    written = write_code(ctx.agent_context(), brief, start, round, lambda tree: check_for_coder(ctx, head, tree))
    if written.question:
        question = Question(id=f"coder-{round}", text=written.question)
        if not answer_to(question.text, brief.answers):
            _add_question(ctx, question)
            return asked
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
    return wrote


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


def _add_question(ctx: NodeContext, question: Question) -> None:
    with ctx.db.transaction() as tx:
        entry = specs.get(tx, ctx.task.id)
        spec = entry.spec.model_copy(update={"questions": [*entry.spec.questions, question]})
        specs.add(tx, ctx.task.id, entry.model_copy(update={"version": entry.version + 1, "spec": spec}))
        events.record(tx, ctx.task.id, "spec", f"The coder asks: {question.text}", {"version": entry.version + 1})
