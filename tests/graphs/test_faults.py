"""No silent loop: what keeps failing is counted, and ends in a stall with its true cause."""

import os

import pytest

from likewise.operations import steering
from likewise.operations.stall_listing import stalled
from likewise.threads import routing
from tests.support.engine import NO_MODEL, NO_REVIEW, PYTHON, RIGHT, project

pytestmark = pytest.mark.slow

REFUSE_ATTEMPTS = """
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN RAISE EXCEPTION 'no more attempts fit' USING ERRCODE = '{}'; END $$;
    CREATE TRIGGER refusing BEFORE INSERT ON attempts EXECUTE FUNCTION refuse();
"""


def the_stall(engine):
    [stall] = stalled(engine.ctx, run_id=engine.run.id).items
    assert stall.retry_at is None
    return stall


@pytest.mark.parametrize("sqlstate", ["54000", "57P01"], ids=["a limit", "an outage"])
def test_statement_that_postgres_keeps_refusing_ends_in_a_stall_that_quotes_it(engine, monkeypatch, sqlstate):
    monkeypatch.setattr(routing, "_MAX_PASSING_FAULTS", 2)
    with engine.ctx.db.transaction() as tx:
        tx.execute(REFUSE_ATTEMPTS.format(sqlstate))
    stall = the_stall(engine.start(project(**NO_MODEL)).settle())

    assert (stall.cause, engine.status(), len(engine.events(kind="fault"))) == ("internal_error", "paused", 2)
    assert "no more attempts fit" in stall.detail


def test_new_harness_that_the_worker_lacks_is_a_fault_before_any_attempt(engine, tmp_path, monkeypatch):
    tools = tmp_path / "tools"
    tools.mkdir()
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    engine.configure(repos=[str(engine.repo)])
    stall = the_stall(engine.start(project(**NO_MODEL, **NO_REVIEW, verify={"new": "run-port"})).settle())
    assert (stall.cause, "`run-port`" in stall.detail, engine.task().attempts) == ("harness_fault", True, 0)

    steering.hand_in(engine.ctx, stall.task, "engineer", engine.push({"port/main.py": RIGHT}, "by-hand"), "")
    assert (the_stall(engine.settle()).cause, engine.thread().node) == ("harness_fault", "verify")

    (tools / "run-port").write_text(f"#!/bin/sh\nexec {PYTHON} harness/run.py port\n")
    (tools / "run-port").chmod(0o755)
    steering.retry_task(engine.ctx, stall.task, "oncall", "Installed.")
    assert (engine.settle().status(), engine.task().attempts) == ("done", 1)


def test_coders_script_that_exits_127_is_a_fault_and_spends_no_attempt(engine):
    files = {"harness/coder.sh": "echo Starting\nno-such-agent --go\n"}
    engine.start(project(files=files, spec="none", coder={"command": "sh harness/coder.sh"})).settle()
    stall = the_stall(engine)

    assert (stall.cause, "no-such-agent" in stall.detail, engine.task().attempts) == ("harness_fault", True, 0)


@pytest.mark.parametrize(
    ("script", "new"),
    [
        ("echo Starting >&2\nrun-port\n", "sh harness/new"),
        ("import subprocess, sys\nsys.exit(subprocess.call(['run-port']))\n", f"{PYTHON} harness/new"),
    ],
    ids=["shell", "Python"],
)
def test_program_that_the_new_harness_calls_and_the_worker_lacks_spends_no_attempt(engine, script, new):
    engine.start(project(files={"harness/new": script}, **NO_MODEL, verify={"new": new})).settle()
    stall = the_stall(engine)

    assert (stall.cause, "`run-port`" in stall.detail) == ("harness_fault", True)
    assert (engine.task().attempts, engine.events(kind="verdict")) == (1, [])


def test_missing_program_that_the_new_code_calls_fails_the_attempt(engine):
    files = {"ports/main.1.py": "import subprocess\nsubprocess.call(['run-port'])\n"}
    engine.start(project(files=files, **NO_MODEL)).settle()

    assert [event.data["verdict"] for event in engine.events(kind="verdict")] == ["fail", "pass"]
