"""What each action would do if it were taken now. Raises the error that it would be refused with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from likewise.base.errors import BadInput, Conflict
from likewise.base.text import counted, first_few
from likewise.operations import steering
from likewise.operations.actions.target import Target
from likewise.operations.stall_causes import REMEDIES
from likewise.rollouts import controlling, freezes, rollouts
from likewise.rollouts.line.flag_state import FlagState
from likewise.runs import branch_commits, schedule, tasks
from likewise.threads import threads

_NEW_RELEASE = "Its new code gets traffic only by a new rollout, from the first step."


@dataclass(frozen=True)
class Consequences:
    title: str
    effects: list[str]
    lowered: list[FlagState] = field(default_factory=list)  # to 0%
    raised: list[FlagState] = field(default_factory=list)  # free to go on to their next steps
    held: list[FlagState] = field(default_factory=list)  # kept from going on
    left_live: list[FlagState] = field(default_factory=list)
    needs_worker: bool = True  # for traffic to move
    basis: object = None  # whatever else must be unchanged for a yes to count

    @property
    def leaves_data(self) -> bool:
        """Whether code that loses its traffic may have written data that nothing restores."""
        return any(each.rollout.step is not None and not each.rollout.policy.restores_data for each in self.lowered)

    @property
    def manual_rollbacks(self) -> list[str]:
        return [each.manual_rollback for each in self.lowered if each.manual_rollback]

    @property
    def facts(self) -> object:
        """What a yes rests on. Held flags are left out: busy canaries must not keep anyone from stopping them."""
        groups = (self.lowered, self.raised, self.left_live)
        flags = [[(each.rollout.id, each.rollout.status, each.rollout.target) for each in group] for group in groups]
        return flags, self.basis


def of_rollback(target: Target) -> Consequences:
    flag = check_rollback(target)
    title = f"Roll back {target.name}"
    if flag.rollout.taken_back:
        effect = "0% has been asked for already. This tries it again at once, and changes nothing else."
        return Consequences(f"Try the rollback of {target.name} again", [effect], lowered=[flag])
    if target.named_task is None:
        effect = "The tasks that live failures name go back to their specs. If they name none, a person is asked."
    elif target.run.outcome == "cancelled":
        effect = f"Its run is cancelled, so {target.name} is cancelled too, and reverted on the branch."
    else:
        effect = f"{target.name} goes back to its spec, and its next release needs a person's approval."
    return Consequences(
        title, [*_reach(target, [flag]), effect], lowered=[flag], needs_worker=not flag.rollout.built_in
    )


def check_rollback(target: Target) -> FlagState:
    controlling.check_has_rollouts(target.run, target.named_task)
    flag = target.own_flag()
    if flag is None or flag.rollout.status == "waiting":
        raise Conflict(f"{target.name} has had no traffic, so there is none to take back.")
    if flag.successor:
        raise Conflict(f"Another rollout, of {flag.successor.run_id}, is in charge of the flag `{flag.rollout.flag}`.")
    if not flag.can_be_taken_back:
        raise Conflict(f"{target.name} is rolled back already, and 0% is confirmed.")
    return flag


def of_restart(target: Target, start: Literal["spec", "generate"]) -> Consequences:
    task = target.task
    steering.check_restart(target.ctx, target.tx, task, start)
    lowered = _own_traffic(target)
    work = {"spec": "revises its spec and writes its code again", "generate": "keeps its spec and writes new code"}
    effects = [
        *_reach(target, lowered),
        f"The task stops, {work[start]}, with fresh limits. The model reads your reason.",
        "Its open reviews become void.",
    ]
    if target.run.project.config.rollout:
        effects.append(_NEW_RELEASE)
    if target.run.outcome:
        effects.append("Its run has ended, and opens again.")
    orders_given = threads.get(target.tx, task.id).steered
    basis = (orders_given, task.status == "done")
    return Consequences(f"Restart {task.name} from {start}", effects, lowered=lowered, basis=basis)


def of_task_cancel(target: Target) -> Consequences:
    task, tx = check_task_cancel(target), target.tx
    lowered = _own_traffic(target)
    effects = [*_reach(target, lowered), "The task ends for good, and its open reviews become void."]
    landed = branch_commits.may_hold_work_of(tx, task.id)
    if landed:
        effects.append(
            "What it landed is reverted on the branch. A landed task that fails without it loses its traffic too, "
            "and is done again."
        )
    waiting = schedule.waiting_for(tx, task.id)
    if waiting:
        effects.append(f"What waits for it is cancelled too: {first_few(waiting, 20)}.")
    basis = (threads.get(tx, task.id).steered, landed, waiting)
    return Consequences(f"Cancel {task.name}", effects, lowered=lowered, basis=basis)


def check_task_cancel(target: Target) -> tasks.Task:
    task = target.task
    if task.status == "cancelled" or threads.get(target.tx, task.id).told_to_cancel:
        raise Conflict(f"{task.name} has been cancelled already.")
    steering.check_not_done(task)
    return task


def of_run_cancel(target: Target, *, take_back: bool) -> Consequences:
    run, tx = target.run, target.tx
    done_and_live = target.states([rollout for _, rollout in steering.promoted_tasks(tx, run.id)])
    if run.outcome == "cancelled" and not (take_back and done_and_live):
        raise Conflict(f"{run.id} is cancelled already, and has {counted(len(done_and_live), 'task')} still live.")
    reverted = "Each task that is done and live is rolled back, cancelled, and reverted on the branch."
    if run.outcome == "cancelled":
        return Consequences(f"Take back what {run.id} left live", [reverted], lowered=done_and_live)
    steering.check_unfinished(run)
    staying = {each.rollout.id for each in done_and_live}
    where = "run_id = %(run)s AND status IN ('live', 'promoted') ORDER BY seq"
    under_way = target.states([each for each in rollouts.select(tx, where, run=run.id) if each.id not in staying])
    unfinished = counted(len(tasks.unfinished_ids(tx, run.id)), "unfinished task")
    effects = [f"The run ends for good, with {unfinished}. What those have landed is reverted on the branch."]
    if take_back:
        title = f"Cancel {run.id} and take all its traffic back"
        return Consequences(title, [*effects, reverted], lowered=under_way + done_and_live)
    if done_and_live:
        effects.append("A done task that fails without the reverted work is cancelled too, and loses its traffic.")
    return Consequences(f"Cancel {run.id}", effects, lowered=under_way, left_live=done_and_live)


def check_take_back(target: Target) -> None:
    """Cheaper than naming the tasks, and errs on the side of offering it."""
    run = target.run
    found = target.tx.execute(
        "SELECT 1 FROM tasks WHERE run_id = %s AND status = 'done' AND (reused_from IS NOT NULL"
        " OR EXISTS (SELECT 1 FROM rollouts WHERE thread_id = tasks.id AND status = 'promoted')) LIMIT 1",
        (run.id,),
    )
    if not (run.outcome == "cancelled" and run.project.config.rollout and found.rowcount):
        raise Conflict(f"{run.id} has left nothing live.")


def of_pause(target: Target) -> Consequences:
    run = target.run
    check_pause(target)
    effects = [
        "Tasks stop before their next step, and nothing of this run is deployed or gets more traffic.",
        "Reviews stay open, and a canary that goes bad still rolls back.",
    ]
    return Consequences(f"Pause {run.id}", effects, held=_open_flags(target, run.id), basis=run.held_at)


def check_pause(target: Target) -> None:
    steering.check_unfinished(target.run)
    if target.run.held:
        raise Conflict(f"{target.run.id} is paused already. {target.run.held}")


def of_resume(target: Target) -> Consequences:
    run = target.run
    check_resume(target)
    effects = [f"This ends the pause. {run.held}", "Tasks go on from where they stopped."]
    if run.project.config.rollout:
        effects.append("Work that is approved, or needs no approval, lands and starts its rollout.")
    return _letting_go(target, f"Resume {run.id}", effects, _open_flags(target, run.id), run.held_at, ends="pause")


def check_resume(target: Target) -> None:
    steering.check_unfinished(target.run)
    steering.check_paused(target.run)


def of_freeze(target: Target) -> Consequences:
    if freeze := freezes.current(target.tx):
        raise Conflict(f"Rollouts are frozen already, by {freeze.by}: {freeze.reason}")
    effects = [
        "In every project, nothing is deployed, gets more traffic or is promoted until the freeze is lifted.",
        "A freeze takes no traffic back. Rollbacks go on, and so do coding and reviews.",
    ]
    return Consequences("Freeze all rollouts", effects, held=_open_flags(target, None))


def of_lift(target: Target) -> Consequences:
    freeze = freezes.current(target.tx)
    if freeze is None:
        raise Conflict("Rollouts are not frozen.")
    effects = [f"This ends the freeze by {freeze.by}: {freeze.reason}", "Rollouts may start again in every project."]
    return _letting_go(target, "Lift the freeze", effects, _open_flags(target, None), freeze.since, ends="freeze")


def of_retry(target: Target) -> Consequences:
    steering.check_retry(target.tx, target.thread_id)
    effects = ["The step that it stands at runs again now. That spends none of its retries."]
    flags = _flags_of(target, [target.thread_id])
    return _letting_go(target, f"Retry {target.name}", effects, flags, None)


def of_group_retry(target: Target) -> Consequences:
    if target.cause is None:
        raise BadInput("This action needs a cause. Press its button on the page Stalled.")
    run = target.named_run
    found = steering.stalled_by(target.tx, target.cause, run.id if run else None)
    if not found:
        raise Conflict("Nothing is stalled by that cause any longer.")
    remedy = REMEDIES[target.cause]
    scope = f"of {run.id}" if run else "in all runs"
    effects = [
        f"{remedy.summary}. {remedy.advice}",
        f"Each step {scope} that is stalled by this runs again now. That spends no retries.",
    ]
    return _letting_go(target, f"Retry {counted(len(found), 'stalled step')}", effects, _flags_of(target, found), None)


def _letting_go(
    target: Target,
    title: str,
    effects: list[str],
    flags: Sequence[FlagState],
    basis: object,
    ends: Literal["pause", "freeze"] | None = None,
) -> Consequences:
    """Of `flags`, those rise that no other pause or freeze holds."""
    frozen = ends != "freeze" and freezes.current(target.tx) is not None
    paused = set()
    if ends != "pause":
        paused = {row["id"] for row in target.tx.execute("SELECT id FROM runs WHERE held IS NOT NULL")}
    held = [each for each in flags if frozen or each.rollout.run_id in paused]
    raised = [each for each in flags if not frozen and each.rollout.run_id not in paused]
    if held:
        effects = [*effects, "Rollouts are frozen as well." if frozen else "A run that is paused stays so."]
    return Consequences(title, effects, raised=raised, held=held, basis=basis)


def _own_traffic(target: Target) -> list[FlagState]:
    flag = target.own_flag()
    if flag and flag.can_be_taken_back:
        return [flag]
    return []


def _reach(target: Target, lowered: Sequence[FlagState]) -> list[str]:
    if lowered and target.named_task and lowered[0].rollout.attempt is None:
        return [f"The whole run shares one rollout, so every task's traffic goes back, not only {target.name}'s."]
    return []


def _open_flags(target: Target, run_id: str | None) -> list[FlagState]:
    where = f"{rollouts.OPEN} AND run_id = coalesce(%(run)s, run_id) ORDER BY seq"
    return target.states(rollouts.select(target.tx, where, run=run_id))


def _flags_of(target: Target, thread_ids: list[str]) -> list[FlagState]:
    return target.states(
        rollouts.select(target.tx, f"{rollouts.OPEN} AND thread_id = ANY(%(ids)s) ORDER BY seq", ids=thread_ids)
    )
