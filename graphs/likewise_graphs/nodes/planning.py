"""Under `plan.by_model`, the model splits the source, code checks the split, and a person reviews it."""

from likewise.base.errors import ModelStuck
from likewise.base.text import counted
from likewise.base.values import digest
from likewise.coder.planner import split_source
from likewise.project.loading import blobs, load_project, read_notes
from likewise.project.plan import TaskPlan, in_order
from likewise.reviews.review import Subject
from likewise.runs import findings, setbacks, tasks
from likewise.spec.brief import Brief, Setback
from likewise.spec.task_inputs import task_inputs
from likewise.threads import events
from likewise.verifier.harness.cases import read_cases
from likewise.verifier.source.split import split_problems
from likewise_graphs.node_context import Job
from likewise_graphs.state import State, Update
from likewise_graphs.steps.asking import Request, ask
from likewise_graphs.steps.sending_back import note_guidance, note_setback, trouble


def plan(job: Job, state: State) -> Update:
    if not job.config.plan.by_model or _carry_over(job):
        return {"outcome": "listed"}
    round = state["spec_round"] + 1
    try:
        plans = _drafted(job, round)
    except ModelStuck as error:
        return {**trouble("model_stuck", str(error)), "spec_round": round}
    if not (problems := _problems(job, plans)):
        return {"outcome": "drafted", "spec_round": round, "retries": 0}
    with job.db.transaction() as tx:
        if note_setback(tx, job, state, Setback(kind="unusable", text=problems)):
            events.record(tx, job.run.id, "plan", f"Plan {round} does not hold: {problems}")
    if state["retries"] >= job.config.limits.retries:
        return {**trouble("model_stuck", problems), "spec_round": round}
    return {"outcome": "flawed", "spec_round": round, "retries": state["retries"] + 1}


def _whole(job: Job) -> tuple[TaskPlan, list[str]]:
    """The one task that is to be split, and the ids of its cases."""
    _, [whole] = load_project(job.base, job.run.project.config_name)
    return whole, [case.id for case in read_cases(job.base, whole)]


def _drafted(job: Job, round: int) -> list[TaskPlan]:
    """Asking again for the same round reads the stored replies, and costs nothing."""
    whole, case_ids = _whole(job)
    notes = read_notes(job.base, job.config, whole.name)
    with job.db.read() as tx:
        problems = [setback.text for setback in setbacks.of_thread(tx, job.run.id)]
        brief = Brief(goal=job.config.goal, notes=notes, answers=findings.answers(tx, job.run.id), task=whole)
    return split_source(job.desk(whole), brief, case_ids, problems, round)


def _problems(job: Job, plans: list[TaskPlan]) -> str:
    whole, case_ids = _whole(job)
    return "\n".join(split_problems(whole, plans, case_ids, job.base))


def _request(job: Job, plans: list[TaskPlan]) -> Request:
    subject = Subject(
        title=f"Check the plan of {counted(len(plans), 'task')}",
        effect="These tasks are created, and start in this order. Rejecting has the model plan again with your reason.",
        reasons=[
            "A model made this plan. Every line of logic and every case belongs to a task, and there is no cycle."
        ],
        plan=plans,
    )
    return Request("plan", "medium", digest(job.run.base_commit, plans), subject)


def review(job: Job, state: State) -> Update:
    request = _request(job, in_order(_drafted(job, state["spec_round"]), "The plan"))
    resolution = ask(job, state, lambda tx: request)
    if resolution.status != "approved":
        note_guidance(job, state, resolution.words)
        return {"outcome": "amend"}
    _create_tasks(job, resolution.review.subject.plan)
    return {"outcome": "approved"}


def _carry_over(job: Job) -> bool:
    """An earlier run's plan holds for as long as its source and its cases are unchanged."""
    if not job.run.builds_on:
        return False
    with job.db.read() as tx:
        earlier = tasks.of_run(tx, job.run.builds_on)
    files, plans = blobs(job.base), [task.plan for task in earlier]
    moved = any(
        task.inputs[path] != files.get(path) for task in earlier for path in [*task.plan.source, task.plan.cases]
    )
    if not plans or moved or _problems(job, plans):
        return False
    _create_tasks(job, plans)
    return True


def _create_tasks(job: Job, plans: list[TaskPlan]) -> None:
    inputs = task_inputs(job.run.project, plans, blobs(job.base))
    with job.db.transaction() as tx:
        if not tasks.counts(tx, job.run.id):
            tasks.create(tx, job.run.id, plans, inputs)
            events.record(tx, job.run.id, "plan", f"The plan has {counted(len(plans), 'task')}.")
