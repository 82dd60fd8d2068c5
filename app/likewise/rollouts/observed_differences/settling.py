"""Settle live differences: run each input on the old code, with its intended changes and without.

The application runs the old code as it is, so it reports a difference wherever a change does its work.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

from likewise.base.errors import Fault, LikewiseError
from likewise.base.settings import Settings
from likewise.base.values import JsonText, digest
from likewise.compare.answers import read_reply
from likewise.compare.comparison import compare_replies
from likewise.compare.rules import scope_of
from likewise.infra.postgres.database import Database
from likewise.rollouts import observations, rollouts
from likewise.rollouts.health import Failure, Tally
from likewise.rollouts.observation import Observation, summarise
from likewise.rollouts.observed_differences import unsettled
from likewise.rollouts.observing import count_towards
from likewise.rollouts.rollout import Rollout
from likewise.runs import findings, runs, tasks
from likewise.runs.old_code import open_oracle
from likewise.threads import jobs, threads
from likewise.verifier.oracle import Oracle

_BATCH = 1000

_log = logging.getLogger(__name__)


def queue_settling(db: Database) -> None:
    """For a job that was lost with its worker, failed, or left some for later."""
    with db.transaction() as tx:
        for rollout_id in unsettled.due(tx):
            jobs.defer(tx, "settle", unsettled.job_key(rollout_id))


def settle(db: Database, settings: Settings, key: str) -> None:
    rollout_id = key.removeprefix(unsettled.job_key(""))
    with db.read() as tx:
        rollout, waiting = rollouts.get(tx, rollout_id), unsettled.oldest(tx, rollout_id, _BATCH)
    if not waiting:
        return
    tally, failures = Tally(), list[Failure]()
    try:
        for name in {each.task for each in waiting if rollout.holds and not rollout.taken_back}:
            counts, found = _judged(db, settings, rollout, name, [e.observation for e in waiting if e.task == name])
            tally, failures = tally + counts, failures + found
    except (LikewiseError, OSError) as error:
        _log.warning("The live differences of %s could not be checked: %s", rollout_id, error)
        with db.transaction() as tx:
            unsettled.postpone(tx, rollout_id)
        return
    with db.transaction() as tx:
        rollout = rollouts.lock(tx, rollout_id)
        if not unsettled.remove(tx, [each.id for each in waiting]):  # another worker was quicker
            return
        may_advance = count_towards(tx, rollout, tally, failures)
    if may_advance:
        with db.transaction() as tx:
            threads.wake(tx, rollout.thread_id)


def _judged(
    db: Database, settings: Settings, rollout: Rollout, name: str, batch: Sequence[Observation]
) -> tuple[Tally, list[Failure]]:
    """A difference is explained if each side answered as its version of the old code does."""
    inputs = list(dict.fromkeys(seen.input or "null" for seen in batch))
    with db.read() as tx:
        run, [task] = runs.get(tx, rollout.run_id), tasks.named(tx, rollout.run_id, [name])
        approved = findings.changes(tx, task.id)
        waived = observations.waived(tx, rollout.id, {digest(given) for given in inputs})
    oracle, old = open_oracle(settings, run, task.plan, approved)
    scope = scope_of(oracle.rules)
    before, after = _answers(replace(oracle, base=old.original), inputs), _answers(oracle, inputs)

    def with_changes(seen: Observation) -> Observation:
        given = seen.input or "null"
        is_the_old_code = compare_replies(before[given], seen.old or "", scope)[0] != "mismatch"
        if is_the_old_code and read_reply(after[given]).kind != "fault":
            return seen.model_copy(update={"old": after[given]})
        return seen

    return summarise(map(with_changes, batch), lambda seen: (scope, waived.get((name, digest(seen.input)), ())))


def _answers(oracle: Oracle, inputs: Sequence[JsonText]) -> dict[JsonText, JsonText]:
    """An input that the harness cannot run explains nothing. A harness that can run none is no fault of the code."""
    answers = oracle.ask(inputs)
    if all(read_reply(answer).kind == "fault" for answer in answers) and oracle.baseline.faults:
        raise Fault("harness_fault", " ".join(oracle.baseline.faults))
    return dict(zip(inputs, answers, strict=True))
