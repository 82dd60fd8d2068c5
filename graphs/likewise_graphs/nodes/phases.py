"""The run's thread between planning and release: pilot, the rest, orders, and the end."""

from likewise.base.errors import Suspend
from likewise.base.text import counted
from likewise.base.values import digest
from likewise.infra.postgres.database import Tx
from likewise.operations.figures import run_figures
from likewise.operations.report import summarise
from likewise.reviews import orders, reviews
from likewise.reviews.review import Subject
from likewise.runs import findings, runs, schedule, tasks
from likewise.spec.claims import Answer
from likewise.threads import events
from likewise_graphs.node_context import Job
from likewise_graphs.nodes.rolling_out import withdraw
from likewise_graphs.state import FINISHED, State, Update
from likewise_graphs.steps.asking import Request, ask


def pilot(job: Job, state: State) -> Update:
    size = job.config.plan.pilot
    with job.db.read() as tx:
        if not 0 < size < sum(tasks.counts(tx, job.run.id).values()):
            return {"outcome": "no_pilot"}
    _await_tasks(job, size)
    return {"outcome": "piloted"}


def work(job: Job, state: State) -> Update:
    _await_tasks(job, None)
    return {"outcome": "all_ended", "checked": 0}


def _await_tasks(job: Job, limit: int | None) -> None:
    """The last task to end wakes this thread."""
    with job.db.transaction() as tx:
        schedule.release(tx, job.run.id, limit)
        waiting = schedule.has_unfinished(tx, job.run.id)
    if waiting:
        raise Suspend(None)


def review_pilot(job: Job, state: State) -> Update:
    resolution = ask(job, state, lambda tx: _pilot_request(tx, job))
    with job.db.transaction() as tx:
        if resolution.status == "rejected":
            schedule.cancel_unstarted(tx, job.run.id)
        if resolution.decision and resolution.reply.guidance:
            question = "What should the remaining tasks learn from the pilot?"
            lesson = Answer(
                question=question, answer=resolution.reply.guidance, by=resolution.decision.actor, task="pilot"
            )
            if lesson not in findings.answers(tx, job.run.id):
                findings.add(tx, job.run.id, None, lesson)
    return {"outcome": "ask_again" if resolution.status == "answered" else "decided"}


def _pilot_request(tx: Tx, job: Job) -> Request:
    waiting = tasks.counts(tx, job.run.id).get("waiting", 0)
    subject = Subject(
        title=f"The pilot of {counted(job.config.plan.pilot, 'task')} has ended",
        effect=f"The rest of the run starts: {counted(waiting, 'task')}. Rejecting cancels the rest.",
        reasons=summarise(run_figures(tx, job.run.id)),
    )
    return Request("pilot", "medium", digest(job.run.id, subject, findings.answers(tx, job.run.id)), subject)


def obey(job: Job, state: State) -> Update:
    order = job.thread.steering
    assert order
    with job.db.transaction() as tx:
        reviews.void_pending(tx, job.run.id)
        runs.reopen(tx, job.run.id)
    if order.action == "rollback":
        return {"outcome": "roll_out"}
    if order.action == "cancel":
        orders.cancel_tasks(job.db, job.run, order)
    if order.action == "cancel" or job.thread.node != "finish":
        withdraw(job, f"{order.by}: {order.reason}")
    return {"outcome": "give_up" if order.action == "cancel" else "reopened"}


def finish(job: Job, state: State) -> Update:
    with job.db.transaction() as tx:
        runs.lock(tx, job.run.id)
        run = runs.get(tx, job.run.id)
        if run.outcome is None and schedule.has_unfinished(tx, run.id):
            return {"outcome": "reopened"}
        counts = tasks.counts(tx, run.id)
        whole = state["outcome"] != "give_up" and set(counts) == {"done"}
        outcome = run.outcome or ("done" if whole else "partial")
        runs.set_outcome(tx, run.id, outcome)
        message = f"The run is {outcome}: {counts.get('done', 0)} of {sum(counts.values())} tasks are done."
        events.record(tx, run.id, "run_finished", message, {"status": outcome, "tasks": counts, "branch": run.branch})
    return {"outcome": FINISHED}
