import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psycopg
import pytest
from langgraph.checkpoint.base import empty_checkpoint

from likewise.base.errors import Superseded, Unavailable
from likewise.infra.postgres import checkpoints
from likewise.infra.postgres.database import Lease, as_json, check_lease
from likewise.infra.postgres.embedded import embedded_postgres
from likewise.infra.postgres.migrate import migrate
from likewise.infra.postgres.saver import FencedSaver
from likewise.operations.steering import restart_task
from likewise.reviews import reviews
from likewise.runs import tasks
from likewise.threads import audit, events, leases, threads
from likewise.threads.order import Order
from likewise.wiring import running_worker
from likewise.worker.poller import poll
from likewise.worker.taking import take
from tests.support.engine import NO_MODEL, project, wait_for
from tests.support.stored_runs import store_run


def execute(engine, statement, *parameters):
    with engine.ctx.db.transaction() as tx:
        tx.execute(statement, parameters or None)


def test_processes_that_start_together_apply_each_migration_once(empty_database_url):
    with ThreadPoolExecutor(6) as pool:
        applied = [name for names in pool.map(migrate, [empty_database_url] * 6) for name in names]
    assert "0001_workflow" in applied
    assert len(applied) == len(set(applied))


def test_order_that_the_first_release_stored_is_obeyed_along_with_a_later_one(engine):
    engine.start(project(**NO_MODEL)).settle()
    restart = Order(action="restart_spec", by="oncall", reason="Before the upgrade.")
    execute(engine, "DROP TABLE orders, branch_commits")
    execute(engine, "ALTER TABLE runs DROP pushed_head; ALTER TABLE tasks DROP revert_commit")
    execute(engine, "DELETE FROM likewise_migrations WHERE name = '0011_orders'")
    execute(engine, "UPDATE threads SET steering = %s, steered = 3 WHERE graph = 'task'", as_json(restart))
    assert migrate(engine.ctx.db.pool.conninfo) == ["0011_orders"]
    engine.ctx.db.pool.drain()  # its connections have prepared statements for the columns as they were
    restart_task(engine.ctx, engine.task().id, "oncall", "After it.", "generate")

    assert engine.settle().review().subject.spec_version == 2
    assert {event.message.split(": ")[1] for event in engine.events(kind="steered")} == {restart.reason, "After it."}


def test_database_newer_than_the_code_is_refused(database, database_url):
    with database.transaction() as tx:
        tx.execute("INSERT INTO likewise_migrations (name) VALUES ('9999_later')")
    with pytest.raises(Unavailable, match=r"newer Likewise.*9999_later"):
        migrate(database_url)


def test_embedded_server_is_shared_stops_with_its_last_user_and_widens_no_folder(tmp_path):
    private = tmp_path / "私人 folder"
    private.mkdir(mode=0o700)
    with embedded_postgres(private / "home") as url:
        with embedded_postgres(private / "home") as same, psycopg.connect(same) as connection:
            connection.execute("CREATE TABLE kept (n int)")
        psycopg.connect(url).close()
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)

    with embedded_postgres(private / "home") as url, psycopg.connect(url) as connection:
        assert connection.execute("SELECT count(*) FROM kept").fetchone() == (0,)
    assert {stat.S_IMODE(os.lstat(folder).st_mode) for folder in (private, private / "home")} == {0o700}


@pytest.mark.parametrize("statement", ["UPDATE audit SET actor = 'x'", "DELETE FROM audit", "TRUNCATE audit"])
def test_audit_record_cannot_be_changed(database, statement):
    with database.transaction() as tx:
        audit.record(tx, "approver", "review.approved")
    with pytest.raises(psycopg.Error, match="append-only"), database.transaction() as tx:
        tx.execute(statement)


def test_worker_that_lost_its_lease_writes_neither_rows_nor_checkpoints(engine):
    thread_id = engine.start(project(**NO_MODEL)).task().id
    db = engine.ctx.db
    with db.transaction() as tx:
        stale = db.fenced(take(tx, thread_id, "first", -1).lease)
    poll(db, 30)
    with db.transaction() as tx:
        assert take(tx, thread_id, "second", 30).lease

    with pytest.raises(Superseded), stale.transaction() as tx:
        events.record(tx, thread_id, "late", "Too late.")
    with pytest.raises(Superseded):
        FencedSaver(stale, lambda tx, values: None).put(
            {"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}}, empty_checkpoint(), {}, {}
        )
    assert (engine.events(kind="late"), engine.read(checkpoints.history, thread_id)) == ([], [])


def test_worker_frozen_in_the_middle_of_a_write_is_cut_off(engine, database_url):
    thread_id = engine.start(project(**NO_MODEL)).task().id
    with engine.ctx.db.transaction() as tx:
        lease = take(tx, thread_id, "frozen", 0.2).lease
    frozen = psycopg.connect(database_url, application_name="likewise-worker")
    check_lease(frozen, lease)
    time.sleep(0.3)

    wait_for(lambda: poll(engine.ctx.db, 0.2) or engine.events(kind="lease_lost"))
    with pytest.raises(psycopg.OperationalError):
        frozen.commit()
    frozen.close()


def test_repeated_wake_up_approves_nothing(engine):
    first = engine.start(project(**NO_MODEL)).settle().review()
    second = engine.reject().settle().review()
    for _ in range(2):
        with engine.ctx.db.transaction() as tx:
            threads.wake(tx, first.thread_id)
        engine.settle()
    assert [review.status for review in engine.read(reviews.of_thread, second.thread_id)] == ["rejected", "open"]


def test_poller_finds_a_decision_whose_job_was_lost(engine):
    engine.start(project(**NO_MODEL)).settle().approve()
    execute(engine, "DELETE FROM procrastinate_jobs")
    assert engine.settle().status() == "done"


def test_thread_paused_at_a_renamed_node_is_parked_and_not_taken_for_finished(engine):
    engine.start(project(**NO_MODEL)).settle().approve()
    execute(
        engine, "UPDATE checkpoints SET checkpoint = replace(checkpoint::text, 'to:review_release', 'to:gone')::jsonb"
    )
    thread = engine.settle().thread()
    assert (thread.finished, thread.parked, thread.fault_cause) == (False, True, "unknown_graph_version")


def test_nul_and_lone_surrogates_from_people_and_harnesses_wedge_nothing(engine):
    odd = 'run = lambda n: "\\x00\\ud800"\n'
    engine.start(project(**NO_MODEL, files={"ports/main.1.py": odd}, verify={"holdout": 0.0})).settle()
    engine.reject(reason="No \x00 and no \ud800.").settle().approve(reason="\x00\udfff").settle()
    assert (engine.status(), engine.task().attempts) == ("done", 3)


@pytest.mark.parametrize("first", ["lease", "order"])
def test_an_order_that_meets_a_starting_worker_is_either_seen_by_it_or_fences_it_off(database, first):
    with database.transaction() as tx:
        task = store_run(tx, "main")[1]["main"]

    def second():
        with database.transaction() as tx:
            if first == "lease":
                return threads.steer(tx, task, Order(action="cancel", by="oncall", reason="Stop."))
            return take(tx, task, "worker", 30).thread.steered

    def second_waits():
        with database.read() as tx:
            return tx.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone()

    with ThreadPoolExecutor() as pool:
        with database.transaction() as tx:
            lease = take(tx, task, "worker", 30).lease if first == "lease" else leases.revoke(tx, task)
            other = pool.submit(second)
            wait_for(lambda: other.done() or second_waits())
            if first == "order":
                threads.steer(tx, task, Order(action="cancel", by="oncall", reason="Stop."))
        seen = other.result()

    if first == "order":
        assert seen == 1
    else:
        with pytest.raises(Superseded), database.fenced(lease).transaction():
            pass


def test_a_worker_whose_clock_is_behind_writes_no_checkpoint_that_would_be_passed_over(engine, monkeypatch):
    engine.start(project(**NO_MODEL)).settle().approve()
    written = engine.read(checkpoints.history, engine.task().id)
    with monkeypatch.context() as patch:
        patch.setattr("langgraph.checkpoint.base.id._last_v6_timestamp", None)
        patch.setattr("langgraph.checkpoint.base.id.time", SimpleNamespace(time_ns=lambda: time.time_ns() - 10**13))
        with running_worker(engine.ctx):
            assert "clock" in wait_for(lambda: engine.events(kind="fault"))[0].message
    assert engine.read(checkpoints.history, engine.task().id) == written
    assert engine.settle().status() == "done"


@pytest.mark.parametrize("holds_lease", [True, False])
def test_checkpoint_and_position_commit_together_or_not_at_all(engine, holds_lease):
    thread_id = engine.start(project(**NO_MODEL)).task().id
    lease = engine.read(take, thread_id, "worker", 30).lease if holds_lease else Lease(thread_id, -1)

    def move_and_fail(tx, values):
        tasks.move(tx, thread_id, "land", "running", 0).fetchone()
        tx.execute("SELECT 1 / 0")

    saver = FencedSaver(engine.ctx.db.fenced(lease), move_and_fail)
    with pytest.raises(psycopg.errors.DivisionByZero if holds_lease else Superseded):
        saver.put({"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}}, empty_checkpoint(), {}, {})
    assert (engine.thread().node, engine.read(checkpoints.history, thread_id)) == (None, [])
