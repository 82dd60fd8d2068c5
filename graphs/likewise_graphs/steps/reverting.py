"""Take a cancelled task's work off the branch, so that neither a deploy nor a merge carries it."""

from collections.abc import Collection

from likewise.base.text import first_few
from likewise.compare.feedback import describe_failure
from likewise.infra.git.tree import PatchConflict, Tree
from likewise.rollouts.line import history
from likewise.runs import attempts, branch_commits, tasks
from likewise.threads import audit, events
from likewise.threads.order import Order
from likewise_graphs.node_context import NodeContext
from likewise_graphs.steps.examining import examine
from likewise_graphs.steps.pushing import landing_turn
from likewise_graphs.steps.sending_back import send_back


def revert_landed_work(ctx: NodeContext) -> None:
    with ctx.db.read() as tx:
        if not branch_commits.may_hold_work_of(tx, ctx.task.id):
            return
    with landing_turn(ctx):
        with ctx.db.read() as tx:
            landed = attempts.landed(tx, ctx.task.id)
        if not landed:
            return
        head = ctx.branch.head()
        commit = ctx.branch.find(head, _trailer(ctx))
        if commit is None:
            commit = _revert_commit(ctx, head, landed)
            ctx.branch.push(ctx.task.id, head, commit)
            head = commit
        _record(ctx, commit, head)
        _send_back_broken_tasks(ctx, ctx.tree(head))


def _trailer(ctx: NodeContext) -> str:
    return f"Likewise-Revert: {ctx.task.id}"


def _revert_commit(ctx: NodeContext, head: str, landed: list[attempts.Attempt]) -> str:
    """One commit for all of the task's landings. Any worker makes the same one from the same head."""
    commits = [attempt.commit for attempt in reversed(landed) if attempt.commit]
    tree, overwritten = ctx.tree(head), set[str]()
    for commit in commits:
        tree, conflicts = _undone(tree, ctx.tree(ctx.mirror.parent(commit)), ctx.tree(commit))
        tree = _without_cancelled_work(ctx, tree, head, commit, conflicts)
        overwritten.update(conflicts)
    lines = [f"Revert {ctx.task.name}", "", "The task was cancelled after it had landed.", ""]
    lines += [f"This reverts commit {commit}." for commit in commits]
    if overwritten:
        lines += ["", f"Later changes built on it, and go with it, in: {first_few(sorted(overwritten))}."]
    message = "\n".join([*lines, "", _trailer(ctx), ""])
    return ctx.mirror.commit(head, ctx.run.folder, tree, message, landed[-1].created_at)


def _without_cancelled_work(ctx: NodeContext, tree: Tree, head: str, landing: str, paths: Collection[str]) -> Tree:
    """`paths` are back to what they were before `landing`, when they may have held work that was reverted since."""
    if not paths:
        return tree
    for commit in history.reverted_after(ctx.db, ctx.mirror, ctx.run, landing, head):
        before = ctx.tree(ctx.mirror.parent(commit))
        changes = {path: entry for path, entry in before.changes(ctx.tree(commit)).items() if path in paths}
        tree, conflicts = _undone(tree, before, before.with_entries(changes))
        tree = _without_cancelled_work(ctx, tree, head, commit, conflicts)
    return tree


def _undone(tree: Tree, before: Tree, after: Tree) -> tuple[Tree, list[str]]:
    """`tree` without the change from `before` to `after`, and the files that had to go back whole for that."""
    try:
        return tree.apply(after.diff(before)), []
    except PatchConflict:
        pass
    conflicts = []
    for path, entry in after.changes(before).items():
        try:
            tree = tree.apply(after.diff(after.with_entries({path: entry})))
        except PatchConflict:
            if tree.files().get(path) != entry:
                conflicts.append(path)
            tree = tree.with_entries({path: entry})
    return tree, conflicts


def _record(ctx: NodeContext, commit: str, head: str) -> None:
    task, facts = ctx.task, {"commit": commit}
    with ctx.db.transaction() as tx:
        branch_commits.set_pushed_head(tx, ctx.run.id, head)
        if branch_commits.set_reverted(tx, task.id, commit):
            events.record(tx, task.id, "reverted", f"Reverted on {ctx.run.branch} by {commit[:10]}.", facts)
            audit.record(tx, audit.SYSTEM, "task.reverted", run_id=task.run_id, thread_id=task.id, detail=facts)


def _send_back_broken_tasks(ctx: NodeContext, tree: Tree) -> None:
    """Those that changed the same files, or depend on the task. The final regression sees to any other."""
    with ctx.db.read() as tx:
        sharing = tasks.landed_on(tx, ctx.task, attempts.landed_files(tx, ctx.task.id))
        affected = {task.id: task for task in [*sharing, *tasks.landed_dependants(tx, ctx.task)]}
    for task in affected.values():
        evidence = examine(ctx, task, tree)
        if evidence.verdict == "pass":
            continue
        reason = f"{ctx.task.name} was cancelled and reverted, and this task fails without it."
        order = Order(action="regression", by=audit.SYSTEM, reason=f"{reason}\n{describe_failure(evidence)}")
        with ctx.db.transaction() as tx:
            send_back(tx, ctx.run.id, task.id, order)
            message = f"{task.name} fails without this task, and is sent back."
            events.record(tx, ctx.task.id, "regression", message, {"task": task.id})
