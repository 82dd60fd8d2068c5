"""Each guard of the release line, a way to take it out, and a sequence that then breaks its invariant."""

from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import patch

from likewise.runs import attempts, runs, tasks
from likewise.threads import order_queue
from tests.rollouts.line.world import playing

_LINE = "likewise.rollouts.line"
_STEPS = "likewise_graphs.steps"
_NODES = "likewise_graphs.nodes"


@dataclass(frozen=True)
class Guard:
    invariant: int
    target: str
    stand_in: object
    sequence: str

    def removed(self):
        return patch(self.target, self.stand_in)

    def breach(self, stage):
        """What the checker says of the sequence once the guard is out. Empty if nothing."""
        with playing(stage, self.sequence) as world, self.removed():
            try:
                world.play_all(self.sequence)
            except AssertionError as error:
                return str(error).splitlines()[0]
        return ""


def _giving(value):
    return lambda *_, **__: value


def _but(module, **changes):
    """For one importer only."""
    return SimpleNamespace(**vars(module) | changes)


def _stored_head(branch):
    with branch.db.read() as tx:
        return runs.get(tx, branch.run.id).head


def _reopen_alone(tx, run_id, task_id):
    runs.reopen(tx, run_id)
    tasks.set_status(tx, task_id, "running")


def _last_order(tx, thread_id, number):
    return order_queue.after(tx, thread_id, number)[-1:]


def _copied_from(tx, task):
    return [tasks.get(tx, task.reused_from)] if task.reused_from else []


GUARDS = {
    "one-turn": Guard(
        1,
        f"{_LINE}.release_lines.claim_turn",
        _giving(True),
        "task_reviews; hang deploy a; approve a1; approve b1; mend",
    ),
    "never-back": Guard(
        1,
        f"{_LINE}.release_lines.last_attempted",
        _giving(None),
        "task_reviews; fail deploy a; fail set b; approve a1; approve b1; push run1 wrong a; roll_back b1; mend; retry",
    ),
    "other-runs-code": Guard(
        1,
        f"{_LINE}.admission.Admission._holds",
        _giving(True),
        "task_canary; start run1; push run2 right a; approve b2; approve b2",
    ),
    "cases-before-deploy": Guard(
        2,
        f"{_STEPS}.deploying._first_failure",
        _giving(None),
        "task_live; restart b1; push run1 wrong a; approve b1; approve b1",
    ),
    "review-of-pushes": Guard(
        3, f"{_STEPS}.deploying.describe_pushed", _giving(None), "task_live; push run1 notes; approve b1"
    ),
    "pushes-in-run-review": Guard(
        3,
        f"{_NODES}.releasing.describe_pushed",
        _giving(None),
        "run_landed; push run1 notes; approve c1; approve run1",
    ),
    "review-of-revived-pushes": Guard(
        3,
        f"{_LINE}.history._reverts_over_pushes",
        _giving(set()),
        "task_reviews; push run1 top; restart a1 top; approve a1; approve a1; cancel a1; approve b1",
    ),
    "revert": Guard(4, f"{_NODES}.ending.revert_landed_work", _giving(None), "task_canary; cancel a1"),
    "revert-revives-nothing": Guard(
        4,
        f"{_STEPS}.reverting._without_cancelled_work",
        lambda ctx, tree, *_: tree,
        "none_landed; reject b1 top; approve b1; restart a1...; cancel a1; restart b1...; cancel b1",
    ),
    "deploy-has-revert": Guard(
        4,
        f"{_LINE}.history.reverts",
        _giving([]),
        "task_reviews; freeze; approve b1; approve a1; cancel b1; push run1 wrong a; unfreeze; approve a1",
    ),
    "revert-during-checks": Guard(
        4,
        f"{_LINE}.admission.Admission.confirm",
        _giving(None),
        "task_reviews; freeze; approve b1; restart b1; approve a1; interrupt slow before.hook.deploy; unfreeze;"
        " cancel b1; calm",
    ),
    "risk-of-whole-change": Guard(
        5, f"{_NODES}.releasing.attempts", _but(attempts, landed=_giving([])), "task_two; restart b1"
    ),
    "failing-inputs": Guard(
        5,
        "likewise.rollouts.observations.keep",
        _giving(None),
        "task_canary; mismatch a; restart a1 latent; approve a1",
    ),
    "inputs-of-other-runs": Guard(
        5,
        f"{_LINE}.lineage.with_untried_inputs",
        _giving([]),
        "run_canary; start run1; mismatch a; wait 6; approve run2; wait 35",
    ),
    "copy-is-of-the-live-code": Guard(
        1,
        f"{_LINE}.lineage.originals",
        _copied_from,
        "task_live; cancel b1; start run1; roll_back a1; approve a1; approve b2",
    ),
    "rollback-in-another-run": Guard(
        5,
        f"{_LINE}.approvals.rolled_back_since_approval",
        _giving([]),
        "task_live; push run1 top; approve b1...; interrupt dies after.commit 15; pause run1; start run1 merged; "
        "resume run1; roll_back b2 latent...; wait 6...; wait 35; approve b1",
    ),
    "no-approval-after-rollback": Guard(
        5, f"{_LINE}.approvals.rolled_back_since", _giving(False), "task_live; start run1; roll_back a1; start run2"
    ),
    "freeze": Guard(6, "likewise.rollouts.freezes.in_force", _giving(None), "task_canary; freeze; wait 35"),
    "pause": Guard(
        6, f"{_LINE}.release_gate.runs", _but(runs, is_held=_giving(False)), "run_canary; pause run1; wait 35"
    ),
    "gate-before-retry": Guard(
        6, f"{_LINE}.release_gate.check", _giving(None), "task_canary; fail set a; wait 35; freeze; mend; retry"
    ),
    "orders-lower-traffic": Guard(
        7, "likewise.worker.poller.follow_orders", _giving(None), "task_canary; busy; cancel a1"
    ),
    "urgent-queue": Guard(7, "likewise.threads.jobs.URGENT_QUEUE", "main", "task_live; busy; roll_back a1"),
    "failed-rollback-shows": Guard(
        7, "likewise.operations.stalls.of_cause", _giving([]), "task_live; fail set a; roll_back a1; wait 35"
    ),
    "order-queue": Guard(
        8,
        f"{_NODES}.obeying.order_queue",
        _but(order_queue, after=_last_order),
        "none_reviews; hand_in a1...; restart a1; calm",
    ),
    "push-is-reconciled": Guard(
        9,
        f"{_STEPS}.pushing._record_what_arrived",
        _giving(None),
        "none_reviews; interrupt dies after.push; approve a1; restart a1; calm",
    ),
    "real-head": Guard(9, "likewise.runs.branch.Branch.head", _stored_head, "none_landed; push run1 notes; restart b1"),
    "final-regression": Guard(
        9,
        f"{_NODES}.regression.examine",
        _giving(SimpleNamespace(verdict="pass")),
        "none_landed; approve b1; push run1 wrong a; approve c1",
    ),
    "dependants-wait-again": Guard(
        10, "likewise.runs.schedule.reopen", _reopen_alone, "none_landed; restart a1; approve b1"
    ),
    "dependants-see-rollback": Guard(
        10,
        f"{_LINE}.withdrawals.reopen_rolled_back_dependencies",
        _giving(None),
        "task_two; hang set a; roll_back a1; wait 35",
    ),
}
