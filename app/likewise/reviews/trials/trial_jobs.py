"""Run approvers' trials in the sandbox."""

import logging
from dataclasses import replace

from likewise.base.errors import LikewiseError
from likewise.base.settings import Settings
from likewise.compare.answers import read_reply
from likewise.compare.comparison import compare_answers
from likewise.compare.evidence import Case
from likewise.infra.postgres.database import Database, Tx
from likewise.reviews import reviews
from likewise.reviews.trials import trials
from likewise.reviews.trials.task_cases import added_for, is_among
from likewise.reviews.trials.trial import Trial, TrialOutcome
from likewise.runs import added_cases, attempts, findings, runs, tasks
from likewise.runs.branch import Branch
from likewise.runs.old_code import open_oracle
from likewise.threads import audit, jobs
from likewise.verifier.running_trials import run_trial, why_unusual

_MOST_STARTS = 3

_log = logging.getLogger(__name__)


def queue_trials(db: Database) -> None:
    """Queue again the trials whose job was lost with its worker."""
    with db.transaction() as tx:
        for trial_id in trials.without_job(tx):
            jobs.defer(tx, "trial", trial_id)


def run_trial_job(db: Database, settings: Settings, key: str) -> None:
    with db.transaction() as tx:
        starts = trials.start(tx, key)
        if not starts:
            return
        trial = trials.get(tx, key)
    case = Case(id=trial.case, input=trial.input, origin="trial")
    try:
        outcome = _run(db, settings, trial, case, starts)
    except (LikewiseError, OSError) as error:
        _log.warning("Trial %s could not run: %s", key, error)
        outcome = _fault(str(error))
    with db.transaction() as tx:
        if not trials.finish(tx, key, outcome):
            return
        # A trial that agrees adds no case, so it leaves the evidence, and with it the digest, as they were.
        if outcome.result == "mismatch":
            added_cases.add(tx, trial.task, [case])
        _record(tx, trials.get(tx, key))


def _record(tx: Tx, trial: Trial) -> None:
    review = reviews.get(tx, trial.review)
    detail = {"trial": trial.id, "by": trial.by, "result": trial.result, "showed_nothing": bool(trial.showed_nothing)}
    reviews.add_to_audit(tx, review, audit.SYSTEM, "trial.finished", detail, trial.showed_nothing or "")


def _run(db: Database, settings: Settings, trial: Trial, case: Case, starts: int) -> TrialOutcome:
    if starts > _MOST_STARTS:
        return _fault("Its worker kept stopping.")
    with db.read() as tx:
        task = tasks.get(tx, trial.task)
        run = runs.get(tx, task.run_id)
        attempt = attempts.get(tx, task.id, trial.attempt)
        waivers, approved = findings.waivers(tx, task.id), findings.changes(tx, task.id)
        added = added_for(tx, task.id, trial.by)
    mirror = run.mirror(settings)
    oracle, _ = open_oracle(settings, run, task.plan, approved)
    candidate = Branch(db, mirror, run).tree(attempt.parent).apply(attempt.patch)
    example = run_trial(oracle, candidate, case, waivers)
    repeats_case = is_among(case.input, oracle.cases.plus(added.not_their_own).inputs.values())
    answers = TrialOutcome(old=example.old, new=example.new, repeats_case=repeats_case)
    if read_reply(example.old).kind == "fault":
        # As a permanent case, this input would make every later verdict a fault.
        problem = "The old code could not run this input. Shape it like the task's cases."
        return answers.model_copy(update={"result": "fault", "problem": problem})
    if example.differences:
        # What other trials added may be mistakes too, and says nothing about which inputs occur.
        known, unusual = replace(oracle, extra_cases=added.established), ""
        if not is_among(case.input, known.cases.inputs.values()):
            unusual = why_unusual(known, candidate, example)
        found = {"result": "mismatch", "differences": example.differences, "unusual": unusual}
        return answers.model_copy(update=found)
    # Very long answers come abridged. They agreed when they were compared whole.
    kind = compare_answers(case.id, example.old, example.new, oracle.rules, waivers).kind
    if kind == "mismatch":
        kind = "tolerated"
    return answers.model_copy(update={"result": kind})


def _fault(why: str) -> TrialOutcome:
    return TrialOutcome(result="fault", problem=f"The trial could not run. {why}")
