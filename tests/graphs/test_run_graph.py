import json

import pytest

from likewise.operations import steering
from likewise.reviews.review import NewBudget
from likewise.rollouts.controlling import roll_back
from likewise.runs import runs, tasks
from likewise.runs.staleness import stale_tasks
from likewise.threads import events
from likewise_graphs.nodes import regression
from likewise_graphs.run import EDGES
from tests.support.edges import EdgeLedger
from tests.support.engine import (
    NO_MODEL,
    NO_REVIEW,
    OLD,
    RIGHT,
    USES_SHARED,
    canary,
    capable,
    limits,
    project,
    shared_rule,
    spec_reply,
    writes,
    wrong,
)
from tests.support.model_server import finish
from tests.support.repos import commit, git

ledger = EdgeLedger(EDGES, None)


def started_in_order(engine):
    names = {task.id: task.name for task in engine.read(tasks.of_run, engine.run.id)}
    return [names[event.thread_id] for event in engine.read(events.of_run, engine.run.id, kinds=["started"])]


def test_every_edge_has_a_test():
    assert ledger.untested() == []


@ledger.takes("__start__:start plan:listed pilot:no_pilot work:all_ended regress:more regress:clean finish:finished")
def test_task_starts_once_its_dependencies_are_done(engine, monkeypatch):
    monkeypatch.setattr(regression, "_BATCH", 2)
    listed = {"task": [{"name": "a", "after": ["b", "c"]}, {"name": "b", "after": ["c"]}]}
    engine.start(project("abc", **NO_MODEL, **listed)).settle()
    assert engine.statuses() == {"a": "waiting", "b": "waiting", "c": "paused"}

    engine.approve("c").settle().approve("b").settle().approve("a").settle()
    assert (engine.status(), started_in_order(engine)) == ("done", ["c", "b", "a"])


@ledger.takes("pilot:piloted review_pilot:ask_again review_pilot:decided")
def test_pilot_asks_before_the_rest_start_and_its_lesson_reaches_them(engine, model):
    engine.start(project("abc", plan={"pilot": 1}, **NO_REVIEW)).settle()
    assert (engine.review(None).kind, engine.statuses()) == ("pilot", {"a": "done", "b": "waiting", "c": "waiting"})
    assert engine.review(None).subject.reasons

    engine.answer(None, guidance="Prefer plain functions.").settle().approve(None).settle()
    assert engine.status() == "done"
    assert "Prefer plain functions." in model.asked("coder", "c")[0].text


def test_rejected_pilot_cancels_the_rest(engine):
    engine.start(project("ab", plan={"pilot": 1}, **NO_MODEL, **NO_REVIEW)).settle().reject(None).settle()
    assert (engine.status(), engine.statuses()) == ("partial", {"a": "done", "b": "cancelled"})


def split(*, small=("c1", "c2", "c9"), last=4):
    def part(name, case_ids, first, last):
        lines = [{"path": "legacy/main.py", "first": first, "last": last}]
        return {"name": name, "goal": name, "write": [f"port/{name}.py"], "case_ids": list(case_ids), "lines": lines}

    return finish(tasks=[part("large", ["c10", "c11", "c50"], 1, 3), part("small", small, 3, last)])


def planned_by_model(**config):
    aliases = {f"legacy/{name}.py": "from main import run\n" for name in ("large", "small")}
    plan = {"each": None, "by_model": True}
    return project(
        files=aliases, source=["legacy/main.py"], plan=plan, verify={"cases": "cases/main.jsonl"}, **NO_REVIEW, **config
    )


@pytest.mark.slow
@ledger.takes("plan:flawed plan:drafted review_plan:amend review_plan:approved")
def test_model_plan_is_checked_by_code_and_then_by_a_person(engine, model):
    plans = {1: split(small=["c1", "c2"]), 2: split(last=3)}
    model.script = capable(planner=lambda asked: plans.get(asked.round, split()), spec=lambda asked: spec_reply("main"))
    engine.start(planned_by_model()).settle()
    assert "c9" in engine.events(None, "plan")[0].message
    assert "legacy/main.py:4" in model.asked("planner")[-1].text
    assert (engine.review(None).kind, engine.statuses()) == ("plan", {})

    engine.reject(None, "Split by size.").settle()
    assert "Split by size." in model.asked("planner")[-1].text
    assert engine.approve(None).settle().statuses() == {"large": "done", "small": "done"}

    earlier = engine.run
    model.requests.clear()
    assert (engine.start(builds_on=earlier.id).settle().status(), model.requests) == ("done", [])
    engine.run = earlier


@ledger.takes("plan:escalate escalate:amend escalate:give_up")
def test_plan_that_never_holds_escalates(engine, model):
    model.script = capable(planner=lambda asked: split(last=3))
    engine.start(planned_by_model(limits={"retries": 0, "run_tokens": 100})).settle()
    assert engine.review(None).subject.trouble == "budget"

    engine.answer(None, budget=NewBudget(run_tokens=10**7)).settle()
    assert engine.review(None).subject.trouble == "model_stuck"
    assert (engine.reject(None).settle().status(), engine.statuses()) == ("partial", {})


@ledger.takes("regress:reopened")
def test_run_is_not_done_while_the_merged_result_fails_a_task(engine, model):
    def coder(asked):
        if asked.task == "b":
            return writes({"port/b.py": RIGHT, **shared_rule(5)})
        return writes({"port/a.py": USES_SHARED if asked.round == 1 else RIGHT})

    model.script = capable(coder=coder)
    engine.start(project("ab", shared_rule(1), **NO_REVIEW, task=[{"name": "b", "after": ["a"]}])).settle()

    assert (engine.status(), engine.landed("port/a.py")) == ("done", RIGHT)
    assert "With every task merged" in model.asked("coder", "a")[-1].text


@ledger.takes("regress:releasable review_release:approved rollout:promoted")
@ledger.takes("__start__:order steer:roll_out rollout:escalate escalate:reopened review_release:give_up")
def test_run_wide_release_goes_out_once_and_can_be_rolled_back(engine, tmp_path):
    engine.start(project("ab", **NO_MODEL, **NO_REVIEW, **canary(tmp_path, {}, scope="run"))).settle()
    assert (engine.review(None).subject.commit, (tmp_path / "percent").read_text()) == (
        git(engine.repo, "rev-parse", engine.run.branch),
        "0",
    )

    engine.approve(None).settle()
    assert (engine.status(), (tmp_path / "percent").read_text()) == ("done", "100")

    roll_back(engine.ctx, engine.run.id, "oncall", "It looks odd.")
    assert engine.settle().review(None).subject.trouble == "rolled_back"
    engine.approve(None).settle().reject(None).settle()
    assert (engine.status(), (tmp_path / "percent").read_text()) == ("partial", "0")


@ledger.takes("escalate:roll_out rollout:rolled_back")
def test_run_wide_rollback_sends_the_task_at_fault_back(engine, tmp_path):
    engine.start(project(**NO_MODEL, **NO_REVIEW, **canary(tmp_path, {"samples": 0}, scope="run", max_hold_s=0.5)))
    engine.settle().approve(None).settle()
    assert engine.review(None).subject.trouble == "canary_no_data"

    (tmp_path / "health").write_text(json.dumps({"samples": 10, "errors": 0, "mismatches": 1}))
    engine.approve(None).settle()
    assert (engine.review().kind, engine.task().replans, (tmp_path / "percent").read_text()) == ("release", 1, "0")


@pytest.mark.slow
@ledger.takes("steer:reopened steer:give_up")
def test_restart_reopens_a_finished_run_and_cancel_ends_all_of_it(engine):
    engine.start(project("ab", **NO_MODEL, task=[{"name": "b", "after": ["a"]}])).settle()
    engine.approve("a").settle().approve("b").settle()
    steering.restart_task(engine.ctx, engine.task("a").id, "oncall", "Again.", "generate")
    assert engine.settle().status() == "paused"

    steering.cancel_run(engine.ctx, engine.run.id, "oncall", "Plans changed.")
    assert (engine.settle().status(), engine.statuses()) == ("cancelled", {"a": "cancelled", "b": "done"})


@ledger.takes("finish:reopened")
def test_task_reopened_just_before_the_end_keeps_the_run_open(engine, monkeypatch):
    conclude = regression._conclusion

    def reopen_meanwhile(job, head):
        outcome = conclude(job, head)
        if engine.task().attempts == 1:
            steering.restart_task(engine.ctx, engine.task().id, "oncall", "Again.", "generate")
        return outcome

    monkeypatch.setattr(regression, "_conclusion", reopen_meanwhile)
    engine.start(project(**NO_MODEL, **NO_REVIEW)).settle(concurrency=1)
    assert (engine.status(), engine.task().attempts, len(engine.events(None, "run_finished"))) == ("done", 2, 1)


def test_breaker_pauses_a_run_whose_tasks_keep_escalating(engine):
    names = [f"t{number}" for number in range(9)]
    engine.start(project(names, {"ports/right.py": wrong(1)}, **NO_MODEL, **limits(0, 0))).settle(concurrency=1)
    assert "5 of the last 5" in engine.read(runs.get, engine.run.id).held
    assert sum(engine.task(name).attempts for name in names) == 5

    steering.resume_run(engine.ctx, engine.run.id, "oncall", "Read them.")
    assert {engine.settle().review(name).kind for name in names[-1:]} == {"escalation"}


@pytest.mark.slow
def test_runs_take_turns_and_an_approval_goes_ahead_of_the_backlog(engine):
    names = [f"t{number}" for number in range(6)]
    waiting = (
        engine.start(project(names, **NO_MODEL, task=[{"name": name, "after": ["t0"]} for name in names[1:]]))
        .settle()
        .run
    )
    commit(engine.repo, project(names, **NO_MODEL))
    first, second = engine.start().run, engine.start().run
    engine.run = waiting
    engine.approve("t0").settle(concurrency=1)

    def when(run, kind):
        return [event.id for event in engine.read(events.of_run, run.id, kinds=[kind])]

    assert when(waiting, "done")[0] < when(first, "started")[0]
    assert when(second, "started")[0] < when(first, "started")[3]


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_changing_one_source_of_many_redoes_that_task_and_its_dependants_only(engine, model):
    names = [f"t{number:02}" for number in range(20)]
    listed = [{"name": "t08", "after": ["t07"]}, {"name": "t09", "after": ["t08"]}, {"name": "t11", "after": ["t10"]}]
    earlier = engine.start(project(names, **NO_REVIEW, task=listed, spec="none")).settle(seconds=900).run
    commit(engine.repo, {"legacy/t07.py": OLD.replace("n * 3", "3 * n")})
    assert [task.name for task in stale_tasks(engine.ctx, earlier.id, "HEAD")] == ["t07", "t08", "t09"]

    model.requests.clear()
    assert engine.start(builds_on=earlier.id).settle(seconds=900).status() == "done"
    assert {asked.task for asked in model.requests} == {"t07", "t08", "t09"}


def test_claims_whose_code_is_gone_upstream_are_named(engine, model):
    engine.start(project(**NO_REVIEW)).settle()
    commit(engine.repo, {"legacy/main.py": OLD.replace(">= 10", ">= 12")})

    [stale] = stale_tasks(engine.ctx, engine.run.id, "HEAD")
    assert (stale.changed, stale.claims) == (["legacy/main.py"], ["double"])
