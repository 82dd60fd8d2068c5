"""Each cause is really produced, `stalled` names it, and the command that it offers clears it."""

import json
import shlex

import pytest

from likewise.operations.stall_listing import stalled
from likewise.reviews.review import NewBudget
from likewise.rollouts import rollouts
from likewise.rollouts.controlling import roll_back
from likewise.verifier.oracle import Oracle
from likewise.wiring import running_worker
from likewise.worker import driver
from tests.support.engine import HARNESS, NO_MODEL, NO_REVIEW, PYTHON, capable, project, wait_for, wrong
from tests.support.model_server import failure
from tests.support.operating import likewise, worker_process

pytestmark = pytest.mark.slow

FLAG = """\
import pathlib, sys
state = pathlib.Path(sys.argv[1])
if len(sys.argv) == 2:
    print(state.read_text() if state.exists() else 0)
elif state.with_name("broken").exists():
    sys.exit("the flag service is down")
else:
    state.write_text(sys.argv[2])
"""
HEALTHY = 'print(\'{"samples": 100000, "errors": 0, "mismatches": 0}\')'
FEES_AFTER_TAX = [{"name": "tax"}, {"name": "fees", "after": ["tax"]}]
UNATTENDED = {**NO_MODEL, **NO_REVIEW}


def listed(engine):
    return json.loads(likewise(engine.ctx.settings, "stalled", "--json"))


def causes(engine):
    return [group.cause for group in stalled(engine.ctx).groups]


def work_until(engine, cause):
    """Give the stall as on-call sees it while a worker is alive."""
    with running_worker(engine.ctx):
        wait_for(lambda: cause in causes(engine))
        [stall] = [item for item in listed(engine)["items"] if item["cause"] == cause]
    return stall


def obey(engine, command):
    program, *arguments = shlex.split(command)
    assert program == "likewise"
    return likewise(engine.ctx.settings, *arguments)


def assert_cleared_by(engine, command):
    obey(engine, command)
    assert set(causes(engine)) <= {"no_worker"}
    assert_finishes(engine)


def assert_finishes(engine):
    assert engine.settle().status() == "done"
    assert causes(engine) == []


def with_hooks(folder, names=("main",), **config):
    flag = f"{PYTHON} ops/flag.py {folder / 'percent'}"
    hooks = {"set": f"{flag} {{percent}}", "get": flag, "health": f"{PYTHON} ops/health.py"}
    files = {"ops/flag.py": FLAG, "ops/health.py": HEALTHY}
    return project(names, files, rollout={**hooks, "steps": [100], "hold_s": 0}, **UNATTENDED, **config)


def test_a_review_and_the_task_that_waits_behind_it(engine):
    engine.start(project(("tax", "fees"), task=FEES_AFTER_TAX, plan={"each": None}, **NO_MODEL)).settle()

    review, blocked = listed(engine)["items"]

    assert (review["cause"], review["name"], review["owner"]) == ("review", "tax", "approver")
    assert (blocked["cause"], blocked["name"], blocked["blocked_by"]) == ("dependency", "fees", review["task"])
    assert f"likewise approve {engine.review('tax').id}" in obey(engine, blocked["next_action"])
    engine.approve("tax").settle()
    assert [(item["cause"], item["name"]) for item in listed(engine)["items"]] == [("review", "fees")]


def test_an_escalation(engine):
    limits = {"retries": 0, "replans": 0}
    engine.start(project(files={"ports/main.1.py": wrong(1)}, limits=limits, **UNATTENDED)).settle()

    [stall] = listed(engine)["items"]

    assert stall["cause"] == "escalated"
    assert "keeps failing" in obey(engine, stall["next_action"])
    assert_finishes(engine.approve())


def test_a_budget(engine, model):
    engine.start(project(limits={"tokens": 1000}, **NO_REVIEW)).settle()

    [stall] = listed(engine)["items"]

    assert stall["cause"] == "budget"
    assert "--tokens" in obey(engine, stall["next_action"])
    assert_finishes(engine.answer(budget=NewBudget(tokens=10**6)))


def test_no_live_worker(engine):
    engine.start(project(**UNATTENDED))

    [stall] = listed(engine)["items"]

    assert (stall["cause"], stall["run"], stall["next_action"]) == ("no_worker", engine.run.id, "likewise worker")
    with worker_process(engine.ctx.settings) as worker:
        worker.join()
    assert worker.exitcode == 0
    assert (engine.status(), causes(engine)) == ("done", [])


def test_a_lost_lease_and_then_a_crash_loop(engine, model):
    def kill_the_caller(asked):
        worker.kill()
        return capable()(asked)

    model.script = kill_the_caller
    engine.start(project(**NO_REVIEW))
    lost = []
    while "crash_loop" not in causes(engine):
        with worker_process(engine.ctx.settings, LIKEWISE_LEASE_S="2", **model.env) as worker:
            worker.join()
        if worker.exitcode:
            lost += wait_for(lambda: stalled(engine.ctx, cause="lost_lease").items)
        assert len(lost) <= 5

    [stall] = listed(engine)["items"]

    assert (lost[0].name, lost[0].next_action) == ("main", "likewise worker")
    assert "build_spec" in lost[0].detail
    assert stall["cause"] == "crash_loop"
    model.script = capable()
    assert_cleared_by(engine, stall["next_action"])


def test_a_bad_key_is_one_group_with_one_cure(engine, model):
    model.script = lambda asked: failure(401, "Incorrect API key [bold]\x1b[2J", code="invalid_api_key")
    engine.start(project(("tax", "fees", "dates"), **NO_REVIEW)).settle()

    [group] = listed(engine)["groups"]
    screen = likewise(engine.ctx.settings, "stalled")

    assert (group["cause"], group["count"], group["owner"]) == ("provider_refused", 3, "oncall")
    assert group["next_action"] in screen
    assert "[bold]" in screen and "\x1b" not in screen
    model.script = capable()
    assert_cleared_by(engine, group["next_action"])


def test_a_provider_outage(engine, model):
    model.script = lambda asked: failure(503, "Overloaded", headers={"Retry-After": "3600"})
    engine.start(project(**NO_REVIEW))

    stall = work_until(engine, "provider_outage")

    assert stall["retry_at"] > stall["since"]
    model.script = capable()
    assert_cleared_by(engine, stall["next_action"])


def test_a_missing_replay_reply(engine, tmp_path):
    replay = tmp_path / "replay.toml"
    replay.write_text('version = 1\nlabel = "scripted"\n')
    engine.configure(replay=replay)
    engine.start(project(spec="none", **NO_REVIEW))

    stall = work_until(engine, "replay_missing")

    write = f'[[reply.call]]\ntool = "write"\npath = "port/main.py"\ncontent = """{project()["ports/right.py"]}"""\n'
    finish = '[[reply.call]]\ntool = "finish"\nsummary = "Ported."\n'
    replay.write_text(f'{replay.read_text()}[[reply]]\ntask = "main"\nrole = "coder"\n{write}{finish}')
    assert_cleared_by(engine, stall["next_action"])


def test_a_harness_fault(engine, monkeypatch):
    engine.configure(pass_env=["LICENCE"])
    files = {"harness/run.py": f"import os\nos.environ['LICENCE']\n{HARNESS}"}
    engine.start(project(files=files, verify={"env": ["LICENCE"]}, **UNATTENDED))

    stall = work_until(engine, "harness_fault")

    assert "LICENCE" in stall["detail"]
    monkeypatch.setenv("LICENCE", "granted")
    assert_cleared_by(engine, stall["next_action"])


def test_a_repository_out_of_reach(engine, tmp_path):
    engine.start(project(**NO_MODEL)).settle().approve()
    engine.repo.rename(tmp_path / "unmounted")

    stall = work_until(engine, "git_fault")

    (tmp_path / "unmounted").rename(engine.repo)
    assert_cleared_by(engine, stall["next_action"])


def test_a_cache_that_cannot_be_written(engine, tmp_path):
    engine.start(project(**UNATTENDED))
    engine.configure(home=tmp_path / "other")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/cache").touch()

    stall = work_until(engine, "disk_fault")

    (tmp_path / "other/cache").unlink()
    assert_cleared_by(engine, stall["next_action"])


def test_an_error_in_likewise(engine, monkeypatch):
    engine.start(project(**UNATTENDED))
    with monkeypatch.context() as bug:
        bug.delattr(Oracle, "examine")
        stall = work_until(engine, "internal_error")

    assert "AttributeError" in stall["detail"]
    assert_cleared_by(engine, stall["next_action"])


def test_a_worker_older_than_the_thread(engine, monkeypatch):
    engine.start(project(**UNATTENDED))
    with monkeypatch.context() as older:
        older.setattr(driver, "GRAPH_VERSION", 0)
        stall = work_until(engine, "unknown_graph_version")

    assert stall["task"] is None
    assert_cleared_by(engine, stall["next_action"])


def test_a_paused_run(engine):
    engine.start(project(**UNATTENDED))
    likewise(engine.ctx.settings, "pause", engine.run.id, "--reason", "Month end")
    engine.settle()

    [stall] = listed(engine)["items"]

    assert (stall["cause"], engine.task().attempts) == ("run_paused", 0)
    assert "Month end" in stall["detail"]
    assert_cleared_by(engine, stall["next_action"])


def test_a_failing_hook(engine, tmp_path):
    (tmp_path / "broken").touch()
    engine.start(with_hooks(tmp_path))

    stall = work_until(engine, "hook_fault")

    assert "the flag service is down" in stall["detail"]
    (tmp_path / "broken").unlink()
    assert_cleared_by(engine, stall["next_action"])


def test_a_failed_rollback(engine, tmp_path):
    assert_finishes(engine.start(with_hooks(tmp_path)))
    (tmp_path / "broken").touch()
    with running_worker(engine.ctx):
        roll_back(engine.ctx, engine.task().id, "oncall", "Totals look wrong.")
        [stall] = wait_for(lambda: stalled(engine.ctx, cause="rollback_failed").items)
        assert causes(engine)[0] == "rollback_failed"
        assert f"ops/flag.py {tmp_path / 'percent'} 0" in stall.detail
        assert (tmp_path / "percent").read_text() == "100"

        (tmp_path / "broken").unlink()
        obey(engine, stall.next_action)

        assert (tmp_path / "percent").read_text() == "0"
        assert "rollback_failed" not in causes(engine)


def test_a_freeze(engine, tmp_path):
    likewise(engine.ctx.settings, "freeze", "--reason", "Sales week")
    engine.start(with_hooks(tmp_path, ("tax", "fees"), task=FEES_AFTER_TAX, plan={"each": None}))

    stall = work_until(engine, "frozen")

    assert "Sales week" in stall["detail"]
    assert [each.detail for each in stalled(engine.ctx, cause="dependency").items] == ["Waits for tax (frozen)."]
    assert_cleared_by(engine, stall["next_action"])


def test_a_canary_without_data_shows_before_and_after_a_person_is_asked(engine):
    engine.start(project(rollout={"hold_s": 0, "max_hold_s": 3600}, **UNATTENDED))

    early = work_until(engine, "canary_no_data")
    with engine.ctx.db.transaction() as tx:
        tx.execute("UPDATE rollout_steps SET waiting_since = now() - interval '2 hours'")
    with running_worker(engine.ctx):
        [late] = wait_for(lambda: [stall for stall in stalled(engine.ctx).items if stall.review])
        assert [(group.cause, group.count) for group in stalled(engine.ctx).groups] == [("canary_no_data", 1)]

    assert (early["owner"], early["review"], late.owner) == ("oncall", None, "approver")
    assert "main" in obey(engine, early["next_action"])
    assert "too little data" in obey(engine, late.next_action)
    engine.reject().settle()
    assert engine.read(rollouts.latest, engine.task().id).percent == 0
    assert "canary_no_data" not in causes(engine)


def test_a_flag_that_another_run_holds(engine):
    first = engine.start(project(rollout={"hold_s": 3600}, **UNATTENDED)).settle().run
    engine.start()

    stall = work_until(engine, "flag_in_use")

    assert stall["run"] == engine.run.id
    likewise(engine.ctx.settings, "cancel", first.id, "--reason", "The new run replaces it.")
    with running_worker(engine.ctx):
        wait_for(lambda: engine.read(rollouts.latest, engine.task().id).percent == 5)
        assert causes(engine) == []
