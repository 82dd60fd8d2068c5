"""Put an approved patch on the run's branch: one task at a time, verified again on the merged tree."""

import posixpath

from likewise.base.errors import Fault, Suspend
from likewise.base.fault_points import fault_point
from likewise.base.globs import matching
from likewise.base.text import clean, shorten
from likewise.compare.feedback import describe_failure
from likewise.infra.git.tree import PatchConflict, Tree
from likewise.reviews import decisions
from likewise.runs import attempts, findings, runs, specs, tasks
from likewise.runs.attempts import Attempt
from likewise.spec.brief import Setback
from likewise.spec.spec_markdown import render_spec
from likewise.threads import audit, events
from likewise_graphs.node_context import Job
from likewise_graphs.nodes.verifying import examine
from likewise_graphs.state import State, Update
from likewise_graphs.steps.approval import approval_stands
from likewise_graphs.steps.sending_back import go_back, trouble

_SPEC_SUFFIX = ".spec.md"
_WAIT_FOR_TURN_S = 5  # only if whoever is landing dies; otherwise they wake the next in line


def land(job: Job, state: State) -> Update:
    with job.db.transaction() as tx:
        attempt = attempts.get(tx, job.task.id, state["attempt"])
        my_turn = attempt.commit is None and runs.claim_landing(tx, job.run.id, job.task.id)
    if attempt.commit:
        return _onwards(job, attempt)
    if not my_turn:
        raise Suspend(_WAIT_FOR_TURN_S)
    try:
        return _land(job, state, attempt)
    finally:
        with job.db.transaction() as tx:
            runs.end_landing(tx, job.run.id, job.task.id)
        job.mirror.pack_if_due()


def _land(job: Job, state: State, attempt: Attempt) -> Update:
    remote = job.mirror.branch_head(job.run.branch)
    head = _checked_head(job, remote)
    if attempt.pushing and (pushed := job.mirror.find_commit(job.run.base_commit, head, _marker(job, attempt))):
        return _landed(job, attempt, pushed, head)
    if not approval_stands(job, state):
        return {"outcome": "verify_again"}
    try:
        merged = job.tree(head).apply(attempt.patch)
    except PatchConflict as conflict:
        patch = shorten(attempt.patch.decode(errors="replace"), 20_000)
        text = f"Other work has landed, and the patch conflicts with it. Make the change again.\n{conflict}\n{patch}"
        return go_back(job, state, Setback(kind="conflict", text=text, approach=attempt.summary), "code")
    if refusal := _regression(job, state, attempt, merged, moved=head != attempt.parent):
        return refusal
    tree = _with_spec(job, attempt, merged)
    commit = job.mirror.commit(head, job.run.folder, tree, _message(job, attempt), attempt.created_at)
    with job.db.transaction() as tx:
        attempts.set_pushing(tx, job.task.id, attempt.number)
    with fault_point("push"):
        if not job.mirror.push(job.run.branch, commit, remote):
            raise Suspend(0)
    return _landed(job, attempt, commit, commit)


def _checked_head(job: Job, remote: str | None) -> str:
    """People may add to the branch, but not change what judges the work on it."""
    with job.db.read() as tx:
        known = runs.get(tx, job.run.id).head
    if remote in (None, known):
        return known
    assert remote
    touched = [path for path in job.tree(known).changes(job.tree(remote)) if not path.endswith(_SPEC_SUFFIX)]
    protected = matching(job.run.project.protected, touched)
    if protected or job.mirror.merge_base(known, remote) != known:
        change = f"changed {', '.join(protected[:5])} on" if protected else "rewrote"
        raise Fault("git_fault", f"Someone {change} {job.run.branch}. Put the branch back at {known[:10]}, then retry.")
    return remote


def _regression(job: Job, state: State, attempt: Attempt, merged: Tree, *, moved: bool) -> Update | None:
    with job.db.read() as tx:
        neighbours = tasks.landed_on(tx, job.task, attempt.files)
    for task in ([job.task] if moved else []) + neighbours:
        evidence = examine(job, task, merged)
        if evidence.verdict == "inconclusive":
            return trouble("inconclusive", f"On the merged tree, for {task.name}: {' '.join(evidence.reasons)}")
        if evidence.verdict == "fail":
            whose = "this task's cases" if task.id == job.task.id else f"the cases of {task.name}, which landed earlier"
            text = f"Merged with {job.run.branch}, the patch fails {whose}.\n{describe_failure(evidence)}"
            job.record("regression", f"Landing refused: the patch fails {whose}.", broken=task.name)
            return go_back(job, state, Setback(kind="regression", text=text, approach=attempt.summary), "code")
    return None


def _with_spec(job: Job, attempt: Attempt, merged: Tree) -> Tree:
    with job.db.read() as tx:
        spec = specs.get(tx, job.task.id, attempt.spec_version).spec
        answers, waivers = findings.answers(tx, job.run.id), findings.waivers(tx, job.task.id)
        files = attempts.landed_files(tx, job.task.id) or attempt.files
    if not (spec.claims and files):
        return merged
    folder = posixpath.commonpath([posixpath.dirname(path) for path in files]) or posixpath.dirname(files[0])
    text = render_spec(job.task.plan, spec, attempt.spec_version, attempt.standings, answers, waivers)
    return merged.with_files({posixpath.join(folder, job.task.name + _SPEC_SUFFIX): clean(text).encode()})


def _marker(job: Job, attempt: Attempt) -> str:
    return f"Likewise-Attempt: {attempt.number} of {job.task.id}"


def _approvers(job: Job, attempt: Attempt) -> list[str]:
    with job.db.read() as tx:
        return decisions.approvers(tx, attempt.review_id) if attempt.review_id else []


def _message(job: Job, attempt: Attempt) -> str:
    assert attempt.risk and attempt.evidence
    lines = [
        f"Migrate {job.task.name}",
        "",
        f"Verified against the old code on {attempt.evidence.counts.total} cases. Risk: {attempt.risk.tier}.",
        "",
        f"Likewise-Task: {job.task.name}",
        f"Likewise-Spec-Version: {attempt.spec_version}",
        _marker(job, attempt),
        *([f"Handed-in-by: {attempt.author}"] if attempt.author else []),
        *(f"Approved-by: {name}" for name in _approvers(job, attempt)),
    ]
    return "\n".join(lines) + "\n"


def _landed(job: Job, attempt: Attempt, commit: str, head: str) -> Update:
    task = job.task
    facts = {"attempt": attempt.number, "commit": commit, "approvers": _approvers(job, attempt)}
    with job.db.transaction() as tx:
        runs.set_head(tx, job.run.id, head)
        attempts.set_commit(tx, task.id, attempt.number, commit)
        tasks.note_landed(tx, task, attempt.files)
        events.record(tx, task.id, "landed", f"Landed on {job.run.branch} as {commit[:10]}.", facts)
        audit.record(
            tx,
            audit.SYSTEM,
            "task.landed",
            run_id=task.run_id,
            thread_id=task.id,
            review_id=attempt.review_id,
            detail=facts,
        )
    return _onwards(job, attempt)


def _onwards(job: Job, attempt: Attempt) -> Update:
    rollout = job.config.rollout
    if rollout is None or rollout.scope == "run":
        return {"outcome": "landed"}
    if job.task.reused_from and attempt.number == 1:
        with job.db.read() as tx:
            earlier = tasks.get(tx, job.task.reused_from)
            if earlier.status == "done" and runs.get(tx, earlier.run_id).project.config.rollout == rollout:
                return {"outcome": "landed"}  # this very code is live already
    return {"outcome": "roll_out"}
