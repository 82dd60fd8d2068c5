"""Rollout by the user's hooks, on the real graphs."""

import time
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from likewise.base.errors import Conflict, Superseded
from likewise.cli.main import app
from likewise.infra.postgres.database import Lease
from likewise.operations import steering
from likewise.rollouts import rollouts
from likewise.rollouts.controlling import list_rollouts, roll_back, set_freeze
from likewise.rollouts.observation import Observation
from likewise.rollouts.observing import observe
from likewise.rollouts.traffic import Traffic
from likewise.runs import added_cases, attempts, setbacks
from likewise.threads import audit
from likewise.wiring import running_worker
from tests.support.canaries import FlagSystem, built_in
from tests.support.engine import CLAIM, capable, spec_reply, wait_for

LONG = {"hold_s": 3600}


@pytest.fixture
def flags(tmp_path):
    return FlagSystem(tmp_path)


def release(engine, name="main"):
    return engine.read(rollouts.latest, engine.thread_id(name))


def messages(engine, kind, name="main"):
    return [event.message for event in engine.events(name, kind)]


def likewise(settings, *arguments):
    env = {"LIKEWISE_DATABASE_URL": settings.database_url.get_secret_value(), "LIKEWISE_HOME": str(settings.home)}
    return CliRunner().invoke(app, arguments, env=env, catch_exceptions=False)


def test_clean_canary_is_deployed_once_and_promoted_step_by_step(engine, flags, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    engine.start(flags.project(deploy=True, steps=[0, 5, 100])).settle()

    commit = engine.read(attempts.get, engine.task().id).commit
    moves = [call[:2] for call in flags.calls("deploy", "set")]
    assert moves == [["deploy", commit], ["set", "0"], ["set", "5"], ["set", "100"]]
    assert (engine.status(), release(engine).status, flags.percent) == ("done", "promoted", 100)
    actions = [entry.action for entry in engine.read(audit.page) if entry.action.startswith("rollout.")]
    assert actions == ["rollout.step"] * 3 + ["rollout.promoted"]
    [view] = list_rollouts(engine.ctx, engine.run.id)
    assert [(step.percent, step.samples, step.action) for step in view.steps] == [
        (p, 500, "advance") for p in (0, 5, 100)
    ]
    env = dict(line.split("=", 1) for line in (flags.folder / "env-health").read_text().splitlines() if "=" in line)
    assert {name for name in env if name.startswith(("LIKEWISE_", "OPENAI_"))} == {
        "LIKEWISE_TASK",
        "LIKEWISE_KEY",
        "LIKEWISE_SINCE",
    }
    assert (
        abs(datetime.fromisoformat(env["LIKEWISE_SINCE"]) - view.steps[-1].started_at.astimezone(UTC)).total_seconds()
        < 0.01
    )


@pytest.mark.slow
def test_mismatch_becomes_a_case_names_its_claim_and_needs_a_person(engine, flags, model):
    small = {
        "id": "triple",
        "text": "Below ten it triples.",
        "citations": [{"path": "legacy/main.py", "quote": "return n * 3"}],
    }
    model.script = capable(spec=lambda asked: spec_reply("main", claims=[CLAIM, small]))
    flags.report(mismatches=1, inputs=[77, "no number"])
    engine.start(flags.project(config={"spec": "model"})).settle()

    assert flags.sets() == [5, 0]
    assert [(case.input, case.origin) for case in engine.read(added_cases.of_task, engine.task().id)] == [
        ("77", "live")
    ]
    [setback] = engine.read(setbacks.of_thread, engine.task().id)
    assert '{"output":155}' in setback.text.replace(" ", "")
    assert ("- double:" in setback.text, "- triple:" in setback.text) == (True, False)
    assert "old harness cannot run" in setback.text
    assert (engine.task().replans, engine.review().kind) == (1, "release")

    flags.report()
    engine.approve().settle()
    assert (engine.status(), flags.sets()) == ("done", [5, 0, 5, 100])


def test_inputs_can_be_kept_out_of_the_database(engine, flags):
    flags.report(mismatches=1, inputs=[987654])
    engine.start(flags.project(keep_inputs=False)).settle()

    assert flags.percent == 0
    assert engine.read(added_cases.of_task, engine.task().id) == []
    assert "987654" not in str(engine.read(lambda tx: tx.execute("SELECT * FROM failing_inputs").fetchall()))


def test_bad_signal_cuts_a_long_hold_short(engine, flags):
    engine.start(flags.project(**LONG)).settle()
    assert (flags.percent, engine.task().status) == (5, "rolling_out")

    flags.report(errors=100)
    with running_worker(engine.ctx):
        wait_for(lambda: messages(engine, "rolled_back"))
    assert flags.sets() == [5, 0]
    assert "100 errors in 500 samples" in messages(engine, "rolled_back")[0]


def test_failing_health_ends_in_a_question_and_approval_only_keeps_waiting(engine, flags):
    flags.write("broken-health")
    engine.start(flags.project(max_hold_s=0.5)).settle()
    first = engine.review()
    assert "the flag service is down" in first.subject.reasons[0]

    engine.approve().settle()
    assert (engine.review().id != first.id, engine.review().subject.trouble, flags.sets()) == (
        True,
        "canary_no_data",
        [5],
    )
    engine.reject().settle()
    assert (flags.percent, release(engine).rolled_back_by) == (0, "approver")


def test_healthy_canary_is_not_escalated_for_a_hold_longer_than_max_hold_s(engine, flags):
    engine.start(flags.project(steps=[100], hold_s=1.5, max_hold_s=0.1)).settle()
    assert (engine.status(), messages(engine, "review_opened")) == ("done", [])


def test_canary_is_still_watched_while_a_person_is_asked(engine, flags):
    flags.report(samples=0)
    engine.start(flags.project(max_hold_s=0.1)).settle()
    asked = engine.review()

    flags.report(mismatches=1)
    with running_worker(engine.ctx):
        wait_for(lambda: engine.task().replans == 1)
    engine.settle()
    assert (flags.percent, engine.review().kind, engine.review().id != asked.id) == (0, "release", True)


def test_void_approval_takes_traffic_back_before_the_next_step(engine, flags):
    flags.report(samples=0)
    engine.start(flags.project(config={"review": {"approvals": {"medium": 1}}})).settle().approve().settle()
    with engine.ctx.db.transaction() as tx:
        added_cases.add(tx, engine.task().id, [added_cases.case_for("12", "person")])

    flags.report()
    with running_worker(engine.ctx):
        wait_for(lambda: messages(engine, "rolled_back"))
    assert flags.sets() == [5, 0]
    assert "approval is void" in release(engine).reason


def test_drift_is_put_right_but_a_flag_turned_off_stays_off(engine, flags):
    engine.start(flags.project(**LONG)).settle()
    with running_worker(engine.ctx):
        flags.write("percent", "60")
        wait_for(lambda: flags.percent == 5 and release(engine).confirmed)
        flags.write("percent", "0")
        wait_for(lambda: messages(engine, "rolled_back"))
    assert flags.sets() == [5, 5, 0]
    assert len(messages(engine, "rollout_drift")) == 1


def test_late_call_from_a_frozen_worker_is_undone(engine, flags, monkeypatch):
    engine.start(flags.project(**LONG)).settle()
    stale = release(engine).model_copy(update={"target": 100, "change": 77, "confirmed": False})
    roll_back(engine.ctx, engine.task().id, "oncall", "Looks wrong.")
    engine.settle()
    with engine.ctx.db.transaction() as tx:  # long after the routine checks have ended
        rollouts.check_in(tx, release(engine), None)

    frozen = Traffic.of_run(engine.ctx.db.fenced(Lease(stale.thread_id, -1)), engine.ctx.settings, engine.run)
    with pytest.raises(Superseded):
        frozen.apply(stale)
    assert flags.percent == 0
    with monkeypatch.context() as patch, pytest.raises(Superseded):
        patch.setattr("likewise.rollouts.line.release_gate.check", lambda *_: None)  # it froze just past the gate
        frozen.apply(stale)
    assert flags.percent == 100
    with running_worker(engine.ctx):
        wait_for(lambda: flags.percent == 0)


def test_set_that_does_not_take_never_starts_the_step(engine, flags):
    flags.write("deaf")
    engine.start(flags.project())
    with running_worker(engine.ctx):
        wait_for(lambda: engine.statuses() and engine.thread().faults >= 2)
        assert "`get` gives 0%" in engine.thread().fault_message
        assert (flags.calls("health"), messages(engine, "rollout_step")) == ([], [])
        flags.remove("deaf")
        wait_for(lambda: engine.status() == "done")


def test_rollback_that_fails_alerts_once_and_keeps_trying(engine, flags):
    engine.start(flags.project(**LONG)).settle()
    flags.write("broken-set")
    roll_back(engine.ctx, engine.task().id, "oncall", "Looks wrong.")
    with running_worker(engine.ctx):
        wait_for(lambda: release(engine).failures >= 3)
        assert (engine.task().replans, flags.percent, messages(engine, "rolled_back")) == (0, 5, [])
        flags.remove("broken-set")
        wait_for(lambda: engine.task().replans == 1)

    [alert] = messages(engine, "rollback_failed")
    assert (flags.percent, alert.endswith(f"sh ops/hook {flags.folder} set 0")) == (0, True)
    assert len({key for _, percent, key in flags.calls("set") if percent == "0"}) == 1


def test_command_rolls_back_after_promotion_with_no_worker(engine, flags):
    engine.start(flags.project()).settle()
    flags.write("broken-set")
    failed = likewise(engine.ctx.settings, "rollback", engine.task().id)
    assert (failed.exit_code, "set 0" in failed.stdout, flags.percent) == (1, True, 100)

    flags.remove("broken-set")
    done = likewise(engine.ctx.settings, "rollback", engine.task().id, "--reason", "[bold]Wrong totals")
    assert (done.exit_code, flags.percent) == (0, 0), done.stderr
    engine.settle()
    assert (engine.status(), engine.review().kind, flags.percent) == ("paused", "release", 0)


def test_rollback_does_not_wait_for_a_busy_worker(engine, flags):
    engine.start(flags.project()).settle()
    promoted = engine.task().id
    engine.repo = engine.repo.with_name("other")
    engine.start(flags.project(config={"coder": {"command": "sleep 600"}}))
    with running_worker(engine.ctx, 1):
        wait_for(lambda: engine.statuses() and engine.thread().node == "generate")
        roll_back(engine.ctx, promoted, "oncall", "Looks wrong.")
        wait_for(lambda: flags.percent == 0)
        assert engine.thread().node == "generate"
        steering.cancel_run(engine.ctx, engine.run.id, "oncall", "Enough.")


def test_freeze_stops_a_start_and_an_advance_but_no_rollback(engine, flags):
    assert "[b]Year end" in likewise(engine.ctx.settings, "freeze", "--reason", "[b]Year end").stdout
    engine.start(flags.project(deploy=True)).settle()
    assert (flags.calls("deploy", "set"), "Year end" in release(engine).problem) == ([], True)

    flags.report(samples=0)
    assert likewise(engine.ctx.settings, "freeze", "--lift").exit_code == 0
    engine.settle()
    set_freeze(engine.ctx, "oncall", "Again", True)
    flags.report()
    with running_worker(engine.ctx):
        wait_for(lambda: release(engine).problem)
        assert flags.sets() == [5]
        flags.report(mismatches=1)
        wait_for(lambda: flags.percent == 0)


def test_paused_run_does_not_advance(engine, flags):
    flags.report(samples=0)
    engine.start(flags.project()).settle()
    steering.pause_run(engine.ctx, engine.run.id, "oncall", "Wait.")
    flags.report()
    with running_worker(engine.ctx):
        wait_for(lambda: release(engine).problem)
    assert flags.percent == 5
    steering.resume_run(engine.ctx, engine.run.id, "oncall", "Go on.")
    assert (engine.settle().status(), flags.percent) == ("done", 100)


def test_cancel_takes_traffic_back(engine, flags):
    engine.start(flags.project(**LONG)).settle()
    steering.cancel_task(engine.ctx, engine.task().id, "oncall", "Not needed.")
    engine.settle()
    assert (engine.task().status, flags.percent, release(engine).withdrawn) == ("cancelled", 0, True)


@pytest.mark.slow
def test_second_run_waits_for_the_flag_and_deploys_with_no_traffic(engine, flags):
    flags.report(samples=0)
    first = engine.start(flags.project(deploy=True)).settle().task().id
    engine.start()
    with running_worker(engine.ctx):
        wait_for(lambda: engine.statuses() and messages(engine, "rollout_waits"))
        assert (first in release(engine).problem, flags.sets()) == (True, [5])
        flags.report()
        wait_for(lambda: engine.status() == "done")

    moves = [argument if hook == "set" else hook for hook, argument, _ in flags.calls("deploy", "set")]
    assert moves == ["deploy", "5", "100", "0", "deploy", "5", "100"]
    with pytest.raises(Conflict, match=engine.task().id):
        roll_back(engine.ctx, first, "oncall", "The wrong one.")
    assert flags.percent == 100


@pytest.mark.slow
def test_run_wide_rollback_sends_back_the_task_at_fault_only(engine, flags):
    flags.report(mismatches=1, inputs=[77], task="b")
    engine.start(flags.project(("a", "b"), scope="run")).settle().approve(None).settle()

    assert (flags.sets(), engine.statuses()) == ([5, 0], {"a": "done", "b": "paused"})
    assert [case.input for case in engine.read(added_cases.of_task, engine.task("b").id)] == ["77"]
    flags.report()
    engine.approve("b").settle()
    assert flags.percent == 0
    assert (engine.approve(None).settle().status(), flags.percent) == ("done", 100)


def test_run_wide_rollback_with_no_task_to_name_asks_a_person(engine, flags):
    engine.start(flags.project(("a", "b"), scope="run")).settle().approve(None).settle()
    roll_back(engine.ctx, engine.run.id, "oncall", "Something is off.")
    engine.settle()
    assert (flags.percent, engine.review(None).subject.trouble) == (0, "rolled_back")

    engine.approve(None).settle()
    assert (flags.percent, engine.review(None).kind) == (0, "release")
    assert (engine.approve(None).settle().status(), flags.percent) == ("done", 100)


def test_hook_that_hangs_is_stopped(engine, flags, monkeypatch):
    monkeypatch.setattr("likewise.rollouts.hooks.TIMEOUT_S", 1)
    engine.start(flags.project(health="sleep 600", max_hold_s=0.1)).settle()
    assert "`health` was stopped after 1 s" in engine.review().subject.reasons[0]


def test_worker_is_not_idle_while_samples_are_coming_in(engine):
    engine.start(built_in(steps=[100]))
    with running_worker(engine.ctx) as worker:
        wait_for(lambda: engine.statuses() and messages(engine, "rollout_step"))
        for number in range(10):
            assert not worker.is_idle()
            observe(engine.ctx, "main", str(number), [Observation(variant="new")])
            time.sleep(0.1)
        wait_for(worker.is_idle)
    assert engine.status() == "done"
