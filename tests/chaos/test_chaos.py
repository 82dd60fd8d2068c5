import threading
from dataclasses import replace

import pytest

from likewise.worker.poller import poll
from tests.chaos.checker import violations
from tests.chaos.people import Acknowledged
from tests.chaos.stage import staged
from tests.chaos.storm import task_names, weather
from tests.chaos.world import DOOMED, LEASE_S, ModelCall

pytestmark = pytest.mark.slow

FAULTS = {"kills": 4, "freezes": 2, "Postgres restarts": 1, "API kills": 1}


@pytest.mark.timeout(1200)
def test_a_short_storm_loses_nothing_and_the_checker_sees_each_kind_of_loss(tmp_path):
    with staged(tmp_path, task_names(16), seed=1) as stage:
        dealt = weather(stage, 1, FAULTS, last_at=0.35)
        record = stage.record()

    assert violations(record) == []
    assert dealt == FAULTS
    assert {name: record.stalls[name].cause for name in DOOMED} == DOOMED
    assert record.entries("rollout.rolled_back") and record.entries("rollout.promoted")
    for expected, change in _forgeries(record):
        assert any(found.startswith(expected) for found in violations(replace(record, **change))), expected


def _forgeries(record):
    applied, approved = record.entries("review.applied")[0], record.entries("review.approved")[0]
    step, stored_at = next(iter(record.stored_at.items()))
    done = next(task.name for task in record.tasks if task.status == "done")
    yield "lost decision", {"acknowledged": {Acknowledged(approved.review_id, "unheard", "approve")}}
    yield "decision recorded twice", {"audit": [*record.audit, approved]}
    yield "not applied exactly once", {"audit": [*record.audit, applied]}
    yield "not applied exactly once", {"audit": [entry for entry in record.audit if entry.action != "review.applied"]}
    yield "rolled out without", {"hook_calls": [replace(call, at=0) for call in record.hook_calls]}
    deploys = [entry for entry in record.line_log if entry.what == "deploy"]
    yield "release line, invariant 1", {"line_log": [*record.line_log, deploys[0]]}
    for number, left_out in ((3, "approved"), (9, "landed"), (10, "head")):
        log = [entry for entry in record.line_log if entry.what != left_out]
        yield f"release line, invariant {number}:", {"line_log": log}
    yield "stored reply bought again", {"model_calls": [ModelCall(stored_at + 1, "another", step)]}
    yield "not one commit", {"commits": {**record.commits, "0" * 40: next(iter(record.commits.values()))}}
    yield "wrong ending", {"stalls": {}}
    yield "wrong traffic", {"percents": {**record.percents, done: 10}}


@pytest.mark.parametrize("fenced", [True, False])
def test_the_checker_finds_a_frozen_worker_s_write_once_fencing_is_off(tmp_path, fenced):
    asked, answer = threading.Event(), threading.Event()
    with staged(tmp_path, ["only"], seed=1, workers=1, fenced=fenced) as stage:

        def waits_for_the_freeze(request):
            reply = stage.script(request)
            if request.role == "coder" and reply.calls:
                asked.set()
                answer.wait()
            return reply

        stage.model.script = waits_for_the_freeze
        stage.play(until=asked.is_set)
        stage.fleet.freeze("worker0")
        answer.set()
        stage.play(until=lambda: not stage.rows("SELECT 1 FROM leases"), each_beat=lambda: poll(stage.ctx.db, LEASE_S))
        stage.fleet.thaw("worker0")
        stage.play(until=lambda: stage.is_settled() or stage.rows("SELECT 1 FROM stale_writes"))
        found = violations(stage.record())

    assert found == [] if fenced else any(each.startswith("stale write") for each in found)
