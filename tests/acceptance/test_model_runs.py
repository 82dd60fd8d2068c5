"""Whole runs against a loopback provider: a source far larger than the window, faults, and a shared budget."""

import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest

from likewise.coder import model_calls
from likewise.operations.steering import retry_task
from likewise.reviews.review import NewBudget
from likewise.runs import specs
from tests.support.engine import NO_REVIEW, OLD, Engine, capable, project
from tests.support.model_server import Answer, ModelServer, call, calls, failure, finish

pytestmark = pytest.mark.slow

WINDOW = 32_000
QUESTION = "Is ten itself a large number?"


def read_to_the_end(asked):
    """A reader with no memory: it finds its place, and the rule, only in what it is sent."""
    ends = [int(last) for last in re.findall(r"big\.py, lines \d+-(\d+) of 20000", asked.text)]
    if max(ends, default=0) < 20_000 and asked.task == "first":
        return calls(call("read", path="legacy/big.py", first=max(ends, default=0) + 1))
    if not (rule := re.search(r"\d+\|\s+(if n >= 10:)", asked.text)):
        return calls(call("search", pattern="if n", path="legacy"))
    claim = {
        "id": "ten",
        "text": "Ten and more count double.",
        "citations": [{"path": "legacy/big.py", "quote": rule[1]}],
    }
    return finish(summary="Scales a number.", claims=[claim], questions=[{"id": "ten", "text": QUESTION}])


def test_a_20000_line_source_fits_a_32000_token_window_and_a_settled_rule_reaches_the_last_task(ctx, tmp_path):
    source = (
        "".join(f"# rule {number} was retired\n" if number % 10 else "rate = 1\n" for number in range(19_996)) + OLD
    )
    names = ("first", "middle", "last")
    tasks = [{"name": name, "after": list(names[:place][-1:])} for place, name in enumerate(names)]
    files = {"legacy/big.py": source} | {f"legacy/{name}.py": "from big import run\n" for name in names}
    config = {"source": ["legacy/big.py"], "plan": {"each": None}, "task": tasks, **NO_REVIEW}
    engine = Engine(ctx, tmp_path)
    with ModelServer(capable(spec=read_to_the_end)) as server:
        engine.configure(**server.settings, context_tokens=WINDOW)
        engine.start(project(names, files, **config)).settle()
        engine.answer("first", answers={"ten": "Yes: ten is large."}).settle()
    assert engine.statuses() == dict.fromkeys(names, "done")
    assert max(asked.tokens + asked.body["max_tokens"] for asked in server.requests) <= WINDOW
    first_reading = "\n".join(asked.last for asked in server.asked("spec", "first") if asked.round == 1)
    assert len(set(re.findall(r"^(\d+)\|", first_reading, re.MULTILINE))) == 20_000
    [claim] = engine.read(specs.get, engine.task("first").id).spec.claims
    assert claim.citations[0].first == 19_998
    assert all("Yes: ten is large." in asked.text for asked in server.asked(task="last"))
    assert {asked.role for asked in server.asked(task="last")} == {"spec", "coder", "judge"}


def test_passing_faults_and_flawed_replies_spend_no_retry(ctx, tmp_path):
    troubles = {
        "limited": failure(429, "Slow down", headers={"Retry-After": "1"}),
        "down": failure(503, "Overloaded"),
        "silent": Answer(delay_s=60),
        "overflowing": failure(400, "Too much", code="context_length_exceeded"),
        "truncated": calls(("write", '{"path": "port/'), finish_reason="length"),
        "malformed": calls(("write", "{oops")),
        "refusing": Answer(message={"refusal": "No."}),
    }
    names = list(troubles)
    engine = Engine(ctx, tmp_path)
    with ModelServer(capable(coder=lambda asked: troubles.pop(asked.task, None))) as server:
        engine.configure(**server.settings, model_timeout_s=3)
        engine.start(project(names, **NO_REVIEW)).settle()
    outcomes = {name: (task.status, task.attempts, task.replans) for name in names for task in [engine.task(name)]}
    assert outcomes == dict.fromkeys(names, ("done", 1, 0))
    assert [name for name in names if engine.events(name, "fault")] == ["limited", "down", "silent"]
    assert [name for name in names if engine.events(name, "model.overflow")] == ["overflowing"]
    assert [name for name in names if engine.events(name, "model.note")] == ["truncated", "malformed", "refusing"]


def test_a_long_rate_limit_holds_no_worker(ctx, tmp_path):
    limited = failure(429, "Slow down", headers={"Retry-After": "900"})
    engine = Engine(ctx, tmp_path)
    with ModelServer(capable(spec=lambda asked: limited if asked.task == "a" else None)) as server:
        engine.configure(**server.settings)
        engine.start(project(("a", "b"), **NO_REVIEW)).settle(concurrency=1)
    thread = engine.thread("a")
    assert (thread.fault_cause, len(server.asked(task="a"))) == ("provider_outage", 1)
    assert (thread.wake_at - engine.events("a", "fault")[0].at).total_seconds() >= 900
    assert engine.task("b").status == "done"


@pytest.mark.parametrize(
    ("refusal", "named"),
    [(failure(401, "Bad key"), "OPENAI_API_KEY"), (failure(429, "No", code="insufficient_quota"), "quota")],
)
def test_a_bad_key_or_empty_quota_stalls_and_resumes_on_retry(ctx, tmp_path, refusal, named):
    engine = Engine(ctx, tmp_path)
    with ModelServer(capable(coder=lambda asked: refusal)) as server:
        engine.configure(**server.settings)
        thread = engine.start(project(**NO_REVIEW)).settle().thread()
        assert (thread.fault_cause, thread.wake_at) == ("provider_refused", None)
        assert named in thread.fault_message
        server.script = capable()
        retry_task(engine.ctx, thread.id, "oncall", "Mended.")
        engine.settle()
    assert (engine.task().status, engine.task().attempts) == ("done", 1)
    assert [asked.role for asked in server.requests] == ["spec", "coder", "coder", "judge"]


def test_a_budget_escalates_and_the_work_goes_on_once_it_is_raised(ctx, tmp_path):
    engine = Engine(ctx, tmp_path)
    with ModelServer(capable()) as server:
        engine.configure(**server.settings)
        engine.start(project(limits={"tokens": 1000}, **NO_REVIEW)).settle()
        assert (engine.review().subject.trouble, server.requests) == ("budget", [])
        engine.answer(budget=NewBudget(tokens=100_000)).settle()
    assert engine.task().status == "done"


def test_sixteen_tasks_on_two_workers_never_overrun_the_run_s_budget(ctx, tmp_path, database_url):
    budget, under_way, crowds = 150_000, set(), []

    def costly(asked):
        """Every reply is slow, and as long as it may be. All sixteen first calls would cost twice the budget."""
        under_way.add(asked.task)
        time.sleep(1)
        crowds.append(len(under_way))
        under_way.discard(asked.task)
        usage = {"prompt_tokens": asked.tokens, "completion_tokens": asked.body["max_tokens"]}
        return replace(capable()(asked), usage=usage)

    engine = Engine(ctx, tmp_path)
    with ModelServer(costly) as server, ExitStack() as stack:
        engine.configure(**server.settings)
        engine.start(project([f"t{number}" for number in range(16)], limits={"run_tokens": budget}, **NO_REVIEW))
        command = [sys.executable, "-m", "likewise", "worker", "--concurrency", "8", "--until-idle"]
        env = {**os.environ, **server.env, "LIKEWISE_DATABASE_URL": database_url}
        workers = []
        for name in ("one", "two"):
            worker = subprocess.Popen(command, cwd=tmp_path, env=env | {"LIKEWISE_HOME": str(tmp_path / name)})
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        assert [worker.wait(300) for worker in workers] == [0, 0]
    assert budget * 0.75 < server.billed <= budget
    assert engine.read(model_calls.spend, engine.run.id).tokens == server.billed
    assert max(crowds) > 1
    assert all((tmp_path / name / "cache/repos").exists() for name in ("one", "two")), "both workers took tasks"
    unfinished = [name for name, status in engine.statuses().items() if status != "done"]
    assert len(unfinished) >= 14
    assert {engine.review(name).subject.trouble for name in unfinished} == {"budget"}
