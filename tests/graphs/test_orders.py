"""Each order that was accepted is carried out or visibly refused, and a task starts only after what it depends on."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from likewise.base.errors import Conflict
from likewise.operations import steering
from likewise.rollouts import observations, rollouts
from likewise.rollouts.controlling import roll_back
from likewise.rollouts.health import Failure
from likewise.runs import runs, schedule, setbacks, tasks
from likewise.threads import threads
from likewise.threads.order import Order, QueuedOrder, leading, refusal
from likewise.wiring import running_worker
from likewise.worker.taking import take
from likewise_graphs.steps.sending_back import send_back
from tests.support.canaries import FlagSystem
from tests.support.engine import NO_MODEL, RIGHT, project, wait_for
from tests.support.operating import likewise
from tests.support.stored_runs import store_run

FIX = RIGHT + "# by hand\n"


@pytest.fixture
def flags(tmp_path):
    return FlagSystem(tmp_path)


def restart(engine, name="main", reason="Again.", start="generate"):
    steering.restart_task(engine.ctx, engine.task(name).id, "oncall", reason, start)


def hand_in(engine, text=FIX):
    made = engine.push({"port/main.py": text}, f"by-hand-{len(text)}")
    steering.hand_in(engine.ctx, engine.task().id, "engineer", made, "")
    return made


@pytest.mark.parametrize(
    ("actions", "leader", "refused"),
    [
        ("rollback hand_in", 2, []),
        ("hand_in rollback", 1, []),
        ("hand_in regression", 1, []),
        ("rollback regression", 1, []),
        ("hand_in hand_in", 2, [1]),
        ("restart_spec restart_code", 1, []),
        ("restart_spec hand_in restart_code", 1, [2]),
        ("restart_code hand_in", 2, [1]),
        ("rollback hand_in restart_spec cancel", 4, [2, 3]),
    ],
)
def test_of_queued_orders_a_persons_last_word_leads(actions, leader, refused):
    queue = [QueuedOrder(number=n, action=action, by="someone") for n, action in enumerate(actions.split(), 1)]

    assert leading(queue).number == leader
    assert [order.number for order in queue if refusal(order, leading(queue))] == refused


@pytest.mark.slow
def test_orders_given_with_no_worker_are_each_carried_out_or_refused_in_the_trace(engine):
    engine.start(project(**NO_MODEL)).settle()
    restart(engine, reason="Read it again.", start="spec")
    restart(engine, reason="Use plain names.")
    assert engine.settle().review().subject.spec_version == 2
    reasons = [setback.text for setback in engine.read(setbacks.of_thread, engine.task().id)]
    assert reasons == ["oncall: Read it again.", "oncall: Use plain names."]

    overruled = hand_in(engine, FIX + "# a draft\n")
    hand_in(engine)
    engine.settle().approve().settle()
    assert engine.landed("port/main.py") == FIX
    assert [event.data["commit"] for event in engine.events(kind="order_refused")] == [overruled]


@pytest.mark.slow
def test_fix_that_is_handed_in_while_a_rollback_is_under_way_is_kept(engine, flags):
    engine.start(flags.project()).settle()
    flags.write("broken-set")
    roll_back(engine.ctx, engine.task().id, "oncall", "Invoices look odd.")
    hand_in(engine)
    with running_worker(engine.ctx, 1):
        wait_for(lambda: flags.sets()[-1] == 0 and engine.thread().node == "steer")
        flags.remove("broken-set")
        wait_for(lambda: engine.thread().node == "review_release")

    assert flags.percent == 0
    assert (engine.settle().approve().settle().landed("port/main.py"), flags.percent) == (FIX, 100)


@pytest.mark.slow
def test_run_wide_rollback_that_blames_a_task_leaves_its_handed_in_fix_alone(engine):
    engine.start(project(**NO_MODEL)).settle()
    hand_in(engine)
    review = engine.settle().review()
    with engine.ctx.db.transaction() as tx:
        send_back(tx, engine.run.id, review.task_id, Order(action="rollback", by="likewise", reason="It erred."))

    assert engine.settle().review().id == review.id
    assert [(each.kind, each.text) for each in engine.read(setbacks.of_thread, review.task_id)] == [
        ("rollback", "It erred.")
    ]


@pytest.mark.slow
def test_restart_of_one_task_takes_a_run_wide_release_back(engine, flags):
    engine.start(flags.project("ab", scope="run")).settle().approve(None).settle()
    assert (engine.status(), flags.percent) == ("done", 100)

    restart(engine, "a")
    assert (engine.settle().review(None).kind, flags.percent) == ("release", 0)
    assert (engine.approve(None).settle().status(), flags.percent) == ("done", 100)


@pytest.mark.slow
def test_cancelling_a_run_names_what_stays_live_and_can_take_it_back(engine, flags):
    files = {"legacy/b.py": "import missing_module\n"}
    engine.start(flags.project("ab", files=files)).settle()
    settings, cancel = engine.ctx.settings, ("cancel", engine.run.id, "--reason", "Enough")

    said = likewise(settings, *cancel)
    assert "still live: a." in said
    assert f"likewise cancel {engine.run.id} --take-back" in said
    assert "stay live: a." in engine.settle().events(None, "still_live")[0].message
    assert (flags.percent, engine.on_branch()) == (100, ["port/a.py"])

    assert json.loads(likewise(settings, *cancel, "--take-back", "--json"))["still_live"] == []
    assert (engine.settle().status(), engine.task("a").status) == ("cancelled", "cancelled")
    assert (flags.percent, engine.on_branch()) == (0, [])


@pytest.mark.slow
def test_case_that_the_old_code_cannot_run_is_dropped_though_a_restart_voids_its_answer(engine):
    engine.start(project(**NO_MODEL)).settle().answer(cases=["1000", '"not a number"'])
    restart(engine)

    assert engine.settle().review().kind == "release"
    assert engine.events(kind="verdict")[-1].data["counts"]["total"] == 7


@pytest.mark.slow
def test_task_does_not_start_while_a_dependency_that_was_done_is_open_again(engine):
    engine.start(project("abc", **NO_MODEL, task=[{"name": "c", "after": ["a", "b"]}])).settle()
    engine.approve("a").settle()
    restart(engine, "a")

    assert engine.approve("b").settle().statuses() == {"a": "paused", "b": "done", "c": "waiting"}
    assert engine.approve("a").settle().review("c").kind == "release"


def test_task_that_was_let_in_does_not_start_once_its_dependency_is_reopened(engine):
    engine.start(project("ab", **NO_MODEL, task=[{"name": "b", "after": ["a"]}]))
    run, a, b = engine.run.id, engine.task("a").id, engine.task("b").id
    with engine.ctx.db.transaction() as tx:
        schedule.release(tx, run)
        schedule.complete(tx, run, a)
        assert threads.get(tx, b).wake_at
        schedule.reopen(tx, run, a)
        assert not schedule.start(tx, run, b)
        schedule.complete(tx, run, a)
        assert schedule.start(tx, run, b)


def while_task_finishes(ctx, order):
    """Give `order` while a worker's transaction, which holds the run's lock, is about to complete the only task."""
    with ctx.db.transaction() as tx:
        run, ids = store_run(tx, "main")
        tasks.set_status(tx, ids["main"], "running")
        lease = take(tx, ids["main"], "worker", 30).lease

    def order_waits():
        with ctx.db.read() as tx:
            return tx.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone()

    with ThreadPoolExecutor() as pool, ctx.db.fenced(lease).transaction() as tx:
        runs.lock(tx, run)
        given = pool.submit(order, run, ids["main"])
        wait_for(order_waits)
        schedule.complete(tx, run, ids["main"])
    with ctx.db.read() as tx:
        return given, runs.get(tx, run).outcome, tasks.get(tx, ids["main"]).status


def test_run_is_cancelled_as_its_last_task_finishes_with_no_deadlock(ctx):
    given, *ended = while_task_finishes(ctx, lambda run, _: steering.cancel_run(ctx, run, "oncall", "Stop."))
    assert (given.exception(), ended) == (None, ["cancelled", "done"])


def test_cancel_that_comes_just_too_late_is_refused(ctx):
    given, *ended = while_task_finishes(ctx, lambda _, task: steering.cancel_task(ctx, task, "oncall", "Stop."))
    assert (type(given.exception()), ended) == (Conflict, [None, "done"])


@pytest.mark.slow
def test_run_wide_rollback_holds_no_lock_of_the_run_while_it_waits_for_a_task(engine, flags):
    engine.start(flags.project("ab", scope="run", steps=[100])).settle().approve(None).settle()
    roll_back(engine.ctx, engine.task("a").id, "oncall", "Looks wrong.")
    last = engine.task("b").id
    with engine.ctx.db.transaction() as tx:
        observations.keep(tx, rollouts.latest(tx, engine.run.id), [Failure(kind="error", task="b")])
        lease = take(tx, last, "worker", 600).lease

    waits_for_us = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    with ExitStack() as stack, engine.ctx.db.fenced(lease).transaction() as tx:
        stack.enter_context(running_worker(engine.ctx))
        wait_for(lambda: tx.execute(waits_for_us).fetchone())
        tx.execute("SELECT 1 FROM runs WHERE id = %s FOR NO KEY UPDATE NOWAIT", (engine.run.id,))
    engine.settle()
    assert [engine.review(name).kind for name in "ab"] == ["release"] * 2
