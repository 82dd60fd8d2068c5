"""Take a task's result over from the run that this one builds on. It is verified again, at no model cost."""

from likewise.base.errors import Suspend
from likewise.compare.input_rulings import ruled_out
from likewise.infra.git.tree import PatchConflict
from likewise.infra.postgres.database import Tx
from likewise.project.loading import blobs
from likewise.reviews import decisions, reviews
from likewise.runs import added_cases, attempts, findings, runs, specs, tasks
from likewise.runs.attempts import Attempt, NewAttempt
from likewise.runs.tasks import Task
from likewise.spec.task_inputs import changed_citations, changed_inputs
from likewise.threads import events
from likewise_graphs.node_context import NodeContext


def reuse_earlier(ctx: NodeContext) -> bool:
    if ctx.task.reused_from:  # stored just before a crash
        return True
    if not ctx.run.builds_on:
        return False
    files = blobs(ctx.base)
    with ctx.db.transaction() as tx:
        earlier = next(iter(tasks.named(tx, ctx.run.builds_on, [ctx.task.name])), None)
        if earlier is None:
            return False
        finished = _finished_work(tx, earlier)
        changed = ["its earlier attempt, which did not finish"]
        if finished:
            changed = _changed(tx, ctx, earlier, files)
        _inherit_cases(tx, ctx, earlier, is_redone=bool(changed))
        head = runs.get(tx, ctx.run.id).head
    if not changed and (attempt := _rebuilt(ctx, head, finished)):
        with ctx.db.transaction() as tx:
            # A copy is later taken to hold all that its original had made by the time it was stored.
            if tasks.get(tx, earlier.id).attempts != earlier.attempts:
                raise Suspend(0)
            _copy(tx, ctx, earlier, attempt, finished[-1])
        ctx.task = ctx.task.model_copy(update={"reused_from": earlier.id})
        return True
    ctx.record("stale", f"Done again, because this has changed: {', '.join(changed or ['the code under its patch'])}.")
    return False


def earlier_attempt(tx: Tx, ctx: NodeContext, attempt: Attempt) -> Attempt | None:
    """The attempt that `attempt` is a copy of, with its approval only if that saw every unusual difference."""
    if not ctx.task.reused_from or attempt.number != 1:
        return None
    original = attempts.get(tx, ctx.task.reused_from)
    if _unusual_kinds(attempt) - _unusual_kinds(original):
        return original.model_copy(update={"review_id": None})
    return original


def _unusual_kinds(attempt: Attempt) -> set[str]:
    if attempt.evidence is None:
        return set()
    return {each.kind for each in attempt.evidence.unusual}


def _inherit_cases(tx: Tx, ctx: NodeContext, earlier: Task, *, is_redone: bool) -> None:
    """Inputs that once showed a fault stay cases, whether or not the code is reused."""
    real = [case for case in added_cases.of_task(tx, earlier.id) if case.origin not in ("generated", "search")]
    added_cases.add(tx, ctx.task.id, real)
    # A schema or a changed harness may exclude a made-up input. If it is still allowed, search can find it again.
    may_be_excluded = ctx.config.verify.inputs or "the harness" in changed_inputs(earlier.inputs, ctx.task.inputs)
    if is_redone and may_be_excluded:
        return
    excluded = {ruling.id for ruling in ruled_out(findings.input_rulings(tx, ctx.task.id))}
    for counterexample in added_cases.found(tx, earlier.id):
        if counterexample.id not in excluded:
            added_cases.add_found(tx, ctx.task.id, counterexample)


def _finished_work(tx: Tx, earlier: Task) -> list[Attempt]:
    """What the task landed, or else the attempt that passed and that no person has turned down."""
    made = attempts.of_task(tx, earlier.id)
    landed = [attempt for attempt in made if attempt.commit]
    if earlier.status == "done":
        return landed
    asked = reviews.of_thread(tx, earlier.id)
    if landed or not (made and asked):
        return []
    last = asked[-1]
    if last.kind != "release" or last.subject.attempt != made[-1].number:
        return []
    # Cancelling voids a rejection that no worker has acted on, so the review's status does not tell.
    for decision in decisions.of_review(tx, last.id):
        if decision.action == "reject" or (decision.reply and decision.reply.changes_spec):
            return []
    return made[-1:]


def _changed(tx: Tx, ctx: NodeContext, earlier: Task, files: dict[str, str]) -> list[str]:
    redone = [
        f"the task {other.name}"
        for other in tasks.named(tx, ctx.run.id, ctx.task.plan.after)
        if not other.reused_from or other.attempts > 1
    ]
    cited = changed_citations(specs.get(tx, earlier.id).spec, files)
    return sorted({*changed_inputs(earlier.inputs, ctx.task.inputs), *cited, *redone})


def _rebuilt(ctx: NodeContext, head: str, landed: list[Attempt]) -> NewAttempt | None:
    tree = start = ctx.tree(head)
    try:
        for attempt in landed:
            tree = tree.apply(attempt.patch)
    except PatchConflict:
        return None
    if len(landed) == 1:  # a single patch keeps its bytes, and with them its approval
        patch, files = landed[0].patch, landed[0].files
    else:
        patch, files = start.diff(tree), list(start.changes(tree))
    last = landed[-1]
    return NewAttempt(
        number=1, spec_version=1, parent=head, patch=patch, files=files, summary=last.summary, author=last.author
    )


def _copy(tx: Tx, ctx: NodeContext, earlier: Task, attempt: NewAttempt, original: Attempt) -> None:
    task = ctx.task
    specs.add(tx, task.id, specs.get(tx, earlier.id, original.spec_version).model_copy(update={"version": 1}))
    added_cases.add(tx, task.id, [case for case in added_cases.of_task(tx, earlier.id) if case.origin == "generated"])
    for ruling in findings.rulings(tx, earlier.id):
        findings.add(tx, task.run_id, task.id, ruling)
    for waiver in findings.waivers(tx, earlier.id):
        findings.add(tx, task.run_id, task.id, waiver)
    attempts.add(tx, task.id, attempt)
    attempts.set_proposed(tx, task.id, 1, attempts.proposed(tx, earlier.id, original.number) or [])
    if original.judgement:
        attempts.set_judgement(tx, task.id, 1, original.judgement)
    tasks.set_reused(tx, task.id, earlier.id)
    message = f"Nothing that it depends on has changed since {earlier.run_id}, so its spec and code are reused."
    events.record(tx, task.id, "reused", message, {"task": earlier.id})
