"""Take the release line's turn, find the newest commit that it admits, and deploy that."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from likewise.base.errors import Fault, Suspend
from likewise.base.values import digest
from likewise.compare.feedback import describe_failure
from likewise.rollouts import observations, rollbacks, rollouts
from likewise.rollouts.health import Failure, HookError
from likewise.rollouts.line import batches, deploy_checks, release_gate, release_lines
from likewise.rollouts.line.admission import Admission, Served
from likewise.rollouts.line.deploy_checks import DeployCheck
from likewise.rollouts.rollout import Rollout, pace
from likewise.rollouts.traffic import Traffic
from likewise.runs import added_cases, findings
from likewise.threads import audit
from likewise_graphs.node_context import NodeContext
from likewise_graphs.state import State
from likewise_graphs.steps.examining import examine
from likewise_graphs.steps.pushed_changes import PushedChanges, ask_about, await_answer, describe_pushed, review_of

_WAIT_S = 4  # for each place in the queue. Whoever has the turn wakes the next, unless its worker dies
_LONGEST_WAIT_S = 300
_SOON_S = 15  # another task's landing often ends a refusal that is this young
_AT_ONCE = 3


@dataclass(frozen=True)
class _Refusal:
    why: str
    failing: Served | None = None
    unasked: PushedChanges | None = None  # nothing is wrong with the commit, but that nobody has approved these


def deploy(ctx: NodeContext, state: State, traffic: Traffic, rollout: Rollout) -> None:
    """On return the rollout is deployed or taken back. Raises GateClosed, and Suspend for any other wait."""
    lease = ctx.db.lease
    assert lease
    await_answer(ctx, state)
    release_gate.check(ctx.db, rollout)
    ctx.tree(rollout.commit)  # rebuilds the branch's commits, if the repository has lost them
    with ctx.db.transaction() as tx:
        my_turn = release_lines.claim_turn(tx, ctx.run, lease)
    if not my_turn:
        raise _queued(ctx, rollout, release_lines.AWAITS_TURN)
    try:
        if not _deploy_with_batch(ctx, traffic, rollout):
            _deploy_in_turn(ctx, state, traffic, Admission.read(ctx.db, ctx.mirror, ctx.run, rollout))
    except HookError as error:
        raise Fault("hook_fault", str(error), passing=True) from None
    finally:
        unfenced = replace(ctx.db, lease=None)  # the turn ends also where the lease has
        with unfenced.transaction() as tx:
            release_lines.end_turn(tx, ctx.run, lease)
        with unfenced.transaction() as tx:
            release_lines.wake_next(tx, ctx.run)


def _queued(ctx: NodeContext, rollout: Rollout, why: str) -> Suspend:
    """Only those at the front look again soon, or a long queue would keep the workers busy."""
    if rollout.refused_at:
        return Suspend(_WAIT_S)
    with ctx.db.transaction() as tx:
        rollouts.set_waiting(tx, rollout, why)
        place = 1 + release_lines.count_ahead(tx, rollout, why)
    return Suspend(min(place * _WAIT_S, _LONGEST_WAIT_S))


def _deploy_with_batch(ctx: NodeContext, traffic: Traffic, rollout: Rollout) -> bool:
    """False if a commit is to be chosen and checked for this rollout. Raises Suspend while its batch fills."""
    with ctx.db.read() as tx:
        backlog = batches.backlog(tx, rollout)
    if backlog.is_batched and rollout.attempt is not None and not rollout.refused_at:
        live = Admission.of_live_commit(ctx.db, ctx.mirror, ctx.run, rollout)
        if live and _refusal(ctx, live, live.approved_up_to) is None:
            traffic.deploy(live, live.approved_up_to, ctx.settings.lease_s)
            return True
        if not backlog.is_due(rollout):
            raise _queued(ctx, rollout, batches.AWAITS_BATCH)
        with ctx.db.transaction() as tx:
            batches.close(tx, ctx.run.id, release_lines.AWAITS_TURN)
    return False


def _deploy_in_turn(ctx: NodeContext, state: State, traffic: Traffic, admission: Admission) -> None:
    rollout = admission.rollout
    refusals = {}
    for commit in admission.candidates(ctx.branch.head()):
        refusal = _refusal(ctx, admission, commit)
        if refusal is None:
            traffic.deploy(admission, commit, ctx.settings.lease_s)
            return
        refusals[commit] = refusal
    oldest = refusals[commit]
    if oldest.failing and _is_to_blame(ctx, admission, commit, oldest.failing):
        with ctx.db.transaction() as tx:
            if rollout.attempt is None:
                observations.keep(tx, rollout, [Failure(kind="error", task=oldest.failing.task.name)])
            rollbacks.take_back(tx, rollout.id, audit.SYSTEM, f"It was not deployed. {oldest.why}", untold=False)
        return
    newest = next(iter(refusals.values()))
    for refusal in refusals.values():
        if refusal.unasked:
            with ctx.db.transaction() as tx:
                rollouts.set_admitted(tx, rollout)
                rollouts.set_waiting(tx, rollout, refusal.why)
            ask_about(ctx, state, rollout, refusal.unasked)
    with ctx.db.transaction() as tx:
        rollouts.set_refused(tx, rollout, newest.why)
    waited_s = rollout.seconds_since(rollout.refused_at or rollout.now)
    raise Suspend(pace(waited_s), resting=waited_s > _SOON_S)


def _refusal(ctx: NodeContext, admission: Admission, commit: str) -> _Refusal | None:
    if objection := admission.objection(commit):
        return _Refusal(objection)
    if failure := _first_failure(ctx, [*admission.own, *admission.others], commit):
        return failure
    if admission.rollout.attempt is None:  # the review of a run-wide release shows what was pushed
        return None
    pushed = describe_pushed(ctx, admission.approved_up_to, commit)
    if pushed is None:
        return None
    with ctx.db.read() as tx:
        review = review_of(tx, ctx.run.id, pushed)
    if review is None:
        return _Refusal(f"Changes that were pushed to {ctx.run.branch} need a review.", unasked=pushed)
    if review.status == "open":
        return _Refusal(f"Changes that were pushed to {ctx.run.branch} are under review: `likewise show {review.id}`.")
    if review.status == "rejected":
        return _Refusal(f"{review.id} rejected changes that were pushed to {ctx.run.branch}. Revert them there.")
    return None


def _is_to_blame(ctx: NodeContext, admission: Admission, commit: str, failing: Served) -> bool:
    """Whether the rollout's own code must change: it fails, or its landing is what broke a task that has traffic."""
    if failing in admission.own:
        return True
    if admission.rollout.attempt is None or commit != admission.rollout.commit:
        return False
    return _check(ctx, failing, f"{commit}^").failure is None


def _first_failure(ctx: NodeContext, served: Sequence[Served], commit: str) -> _Refusal | None:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        checks = list(pool.map(lambda each: _check(ctx, each, commit), served))
    for each, check in zip(served, checks, strict=True):
        if check.failure:
            traffic = ", which has traffic," if each.rollout.serves else ""
            return _Refusal(f"{each.task.name}{traffic} fails its cases on {commit[:10]}.\n{check.failure}", each)
    return None


def _check(ctx: NodeContext, served: Served, commit: str) -> DeployCheck:
    """The new code can read any file, so only the very same tree saves running the cases."""
    task, tree = served.task, ctx.tree(commit)
    with ctx.db.read() as tx:
        key = digest(tree.id, added_cases.of_task(tx, task.id), findings.waivers(tx, task.id))
        known = deploy_checks.find(tx, task.id, key)
    if known:
        return known
    of_its_run = ctx
    if served.run.id != ctx.run.id:
        of_its_run = replace(ctx, run=served.run)
    try:
        evidence = examine(of_its_run, task, tree)
    except Fault as fault:
        message = f"Before a deploy, the cases of {task.name} of {served.run.id} could not be run. {fault}"
        raise Fault(fault.cause, message, passing=fault.passing) from None
    check = DeployCheck(failure=None)
    if evidence.verdict != "pass":
        check = DeployCheck(failure=describe_failure(evidence) or f"The verdict is {evidence.verdict}.")
    with ctx.db.transaction() as tx:
        deploy_checks.record(tx, task.id, key, check)
    return check
