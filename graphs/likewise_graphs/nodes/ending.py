"""A task's last step lets the tasks that wait for it go on, or ends them too."""

from likewise.runs import schedule, tasks
from likewise.threads import events
from likewise_graphs.node_context import Job
from likewise_graphs.state import FINISHED, State, Update


def done(job: Job, state: State) -> Update:
    with job.db.transaction() as tx:
        if tasks.get(tx, job.thread.id).status != "done":
            events.record(tx, job.thread.id, "done", "Done.")
        schedule.complete(tx, job.run.id, job.thread.id)
    return {"outcome": FINISHED}


def cancel(job: Job, state: State) -> Update:
    with job.db.transaction() as tx:
        schedule.cancel(tx, job.run.id, job.thread.id)
        events.record(tx, job.thread.id, "cancelled", f"Cancelled. {state['detail']}".strip())
    return {"outcome": FINISHED}
