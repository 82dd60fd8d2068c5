"""Put an approved patch on the run's branch: one task at a time, verified again on the merged tree."""

import posixpath
from typing import Literal

from likewise.base.text import clean, shorten
from likewise.compare.feedback import describe_failure
from likewise.compare.wording import agreement
from likewise.infra.app_context import NodeTraits
from likewise.infra.git.tree import PatchConflict, Tree
from likewise.rollouts.line import lineage
from likewise.runs import attempts, findings, specs, tasks
from likewise.runs.attempts import Attempt
from likewise.runs.branch import SPEC_SUFFIX
from likewise.runs.commit_subjects import commit_subject
from likewise.spec.brief import Setback
from likewise.spec.spec_markdown import render_spec
from likewise_graphs.node import Result, node
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.approval import approval_stands
from likewise_graphs.steps.drift import drift_holds
from likewise_graphs.steps.examining import examine
from likewise_graphs.steps.landed_evidence import private_cases, with_task_evidence
from likewise_graphs.steps.pushing import approvers, attempt_trailer, landing_turn, record_landing
from likewise_graphs.steps.sending_back import Back, go_back, trouble

LandOutcome = Literal["roll_out", "landed", "verify_again", "needs_people", Back]


@node(
    NodeTraits(
        pausable=True,
        next_step="The verified patch is being landed on the run's branch.",
        place=(5, 1),
        drawn=("roll_out",),
    )
)
def land(ctx: NodeContext, state: State) -> Result[LandOutcome]:
    with landing_turn(ctx):
        with ctx.db.read() as tx:
            attempt = attempts.get(tx, ctx.task.id, state["attempt"])
        if attempt.commit:
            return _after_landing(ctx, attempt)
        return _land(ctx, state, attempt)


def _land(ctx: NodeContext, state: State, attempt: Attempt) -> Result[LandOutcome]:
    head = ctx.branch.head()
    if not approval_stands(ctx, state):
        return Result("verify_again")
    if drift_holds(ctx, attempt):
        return Result("needs_people")
    ctx.tree(attempt.parent)  # a merge in three ways reads the files that the patch was made from
    try:
        merged = ctx.tree(head).apply(attempt.patch)
    except PatchConflict as conflict:
        patch = shorten(attempt.patch.decode(errors="replace"), 20_000)
        text = f"Other work has landed, and the patch conflicts with it. Make the change again.\n{conflict}\n{patch}"
        return go_back(ctx, state, Setback(kind="conflict", text=text, approach=attempt.summary), "code")
    refusal = _regression(ctx, state, attempt, merged, moved=head != attempt.parent)
    if refusal:
        return refusal
    private = private_cases(ctx, attempt, merged)
    tree = with_task_evidence(ctx, _with_spec(ctx, attempt, merged, private), private)
    commit = ctx.mirror.commit(head, ctx.run.folder, tree, _message(ctx, attempt), attempt.created_at)
    with ctx.db.transaction() as tx:
        attempts.set_pushing(tx, ctx.task.id, attempt.number)
    ctx.branch.push(ctx.task.id, head, commit)
    record_landing(ctx, attempt, commit, commit)
    return _after_landing(ctx, attempt)


def _regression(ctx: NodeContext, state: State, attempt: Attempt, merged: Tree, *, moved: bool) -> Result[Back] | None:
    with ctx.db.read() as tx:
        affected = tasks.landed_on(tx, ctx.task, attempt.files)
    if moved:
        affected = [ctx.task, *affected]
    for task in affected:
        evidence = examine(ctx, task, merged)
        if evidence.verdict == "inconclusive":
            return trouble("inconclusive", f"On the merged tree, for {task.name}: {' '.join(evidence.reasons)}")
        if evidence.verdict == "fail":
            whose = "this task's cases" if task.id == ctx.task.id else f"the cases of {task.name}, which landed earlier"
            text = f"Merged with {ctx.run.branch}, the patch fails {whose}.\n{describe_failure(evidence)}"
            ctx.record("regression", f"Landing refused: the patch fails {whose}.", broken=task.name)
            return go_back(ctx, state, Setback(kind="regression", text=text, approach=attempt.summary), "code")
    return None


def _with_spec(ctx: NodeContext, attempt: Attempt, merged: Tree, private: set[str]) -> Tree:
    with ctx.db.read() as tx:
        spec = specs.get(tx, ctx.task.id, attempt.spec_version).spec
        answers, waivers = findings.answers(tx, ctx.run.id), findings.waivers(tx, ctx.task.id)
        files = attempts.landed_files(tx, ctx.task.id) or attempt.files
    if not (spec.claims and files):
        return merged
    folder = posixpath.commonpath([posixpath.dirname(path) for path in files]) or posixpath.dirname(files[0])
    unshown = private | ctx.oracle().held_out if waivers else private
    earned, evidence = attempt.standings, attempt.evidence
    text = render_spec(ctx.task.plan, spec, attempt.spec_version, earned, answers, waivers, evidence, unshown)
    return merged.with_files({posixpath.join(folder, ctx.task.name + SPEC_SUFFIX): clean(text).encode()})


def _message(ctx: NodeContext, attempt: Attempt) -> str:
    assert attempt.risk and attempt.evidence
    lines = [
        commit_subject(ctx.task.plan, attempt.files),
        "",
        f"{agreement(attempt.evidence)} Risk: {attempt.risk.tier}.",
        "",
        f"Likewise-Task: {ctx.task.name}",
        f"Likewise-Spec-Version: {attempt.spec_version}",
        attempt_trailer(ctx, attempt.number),
    ]
    if attempt.author:
        lines.append(f"Handed-in-by: {attempt.author}")
    lines += [f"Approved-by: {name}" for name in approvers(ctx, attempt)]
    return "\n".join(lines) + "\n"


def _after_landing(ctx: NodeContext, attempt: Attempt) -> Result[Literal["roll_out", "landed"]]:
    rollout = ctx.config.rollout
    if rollout is None or rollout.scope == "run":
        return Result("landed")
    with ctx.db.read() as tx:
        serving = lineage.promoted_original(tx, tasks.get(tx, ctx.task.id))
    if serving and serving.policy == rollout:
        return Result("landed")  # this very code is live already
    return Result("roll_out")
