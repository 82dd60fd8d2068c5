import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from likewise.access.tokens import create_token
from likewise.infra.postgres.embedded import Server
from likewise.reviews import decisions
from likewise.rollouts import rollouts
from likewise.threads import audit, threads
from tests.support.engine import CODER, NO_MODEL, NO_REVIEW, RIGHT, canary, capable, project, wait_for
from tests.support.model_server import ModelServer
from tests.support.ports import needs_bubblewrap
from tests.support.processes import COMMAND, Processes, api
from tests.support.repos import git, make_repo

pytestmark = pytest.mark.slow


def test_paused_task_outlives_every_process_and_resumes_with_no_second_model_call(tmp_path):
    repo = make_repo(tmp_path / "repo", project())
    embedded = Server(tmp_path / "home/postgres")
    with ModelServer(capable()) as model, Processes(tmp_path, LIKEWISE_LEASE_S="4", **model.env) as processes:
        try:
            server = processes.serve()
            starter = processes.run("token", "create", "pipeline", "--role", "orchestrator").stdout.strip()
            approver = processes.run("token", "create", "approver", "--role", "approver").stdout.strip()
            with api(server, starter) as client:
                run = client.post("/v1/runs", json={"repo": str(repo)}).json()
                [review] = wait_for(lambda: client.get("/v1/reviews?status=open").json()["items"])
            processes.kill_all()
            embedded.stop("immediate")
            asked = len(model.requests)

            with api(processes.serve("--no-worker"), approver) as client:
                decision = {"digest": review["digest"], "reason": "Checked."}
                assert client.post(f"/v1/reviews/{review['id']}/approve", json=decision).status_code == 200
                assert client.get(f"/v1/tasks/{review['task']}").json()["node"] == "review_release"

                processes.run("worker", "--until-idle")
                assert client.get(f"/v1/runs/{run['id']}").json()["status"] == "done"
                kinds = Counter(
                    event["kind"] for event in client.get(f"/v1/tasks/{review['task']}/events").json()["items"]
                )
        finally:
            processes.kill_all()
            embedded.stop("immediate")

    assert len(model.requests) == asked == 3
    assert [kinds[kind] for kind in ("baseline", "spec", "attempt", "verdict", "landed")] == [1] * 5
    assert git(repo, "show", f"{run['branch']}:port/main.py") == RIGHT.strip()


@pytest.mark.parametrize("rejecters", [0, 10])
def test_twenty_simultaneous_decisions_give_one_outcome(engine, processes, tmp_path, rejecters):
    review = engine.start(project(**NO_MODEL, **canary(tmp_path, {}))).settle().review()
    tokens = [create_token(engine.ctx, f"approver{n}", ["approver"], "test")[1] for n in range(20)]
    server = processes.serve()
    together = threading.Barrier(20)

    def decide(number):
        action = "reject" if number % 2 and rejecters else "approve"
        with api(server, tokens[number]) as client:
            together.wait()
            reply = client.post(f"/v1/reviews/{review.id}/{action}", json={"digest": review.digest, "reason": "Mine."})
        return reply.status_code

    with ThreadPoolExecutor(20) as pool:
        assert Counter(pool.map(decide, range(20))) == {200: 1, 409: 19}
    engine.settle()

    [decision] = engine.read(decisions.of_review, review.id)
    if decision.action == "reject":
        assert (engine.task().attempts, engine.read(rollouts.of_thread, review.task_id)) == (2, [])
        engine.approve().settle()
    assert (engine.status(), len(engine.read(rollouts.of_thread, review.task_id))) == ("done", 1)
    assert [entry.review_id for entry in engine.read(audit.page) if entry.action == "review.applied"].count(
        review.id
    ) == 1


def test_frozen_worker_cannot_overwrite_its_successor(engine, processes, model):
    waiting, go_on = threading.Event(), threading.Event()

    def first_call_waits(asked):
        if not waiting.is_set():
            waiting.set()
            go_on.wait()

    model.script = capable(coder=first_call_waits)
    engine.start(project(**NO_REVIEW)).configure(lease_s=4)
    frozen = processes.start("worker", **model.env)
    wait_for(waiting.is_set)
    frozen.send_signal(signal.SIGSTOP)
    go_on.set()

    assert engine.settle().status() == "done"
    before = engine.events()
    frozen.send_signal(signal.SIGCONT)

    # The worker that woke up is of use again, and has left the finished task alone.
    finished = engine.run
    engine.start()
    wait_for(lambda: engine.status() == "done")
    engine.run = finished
    assert engine.events() == before
    assert git(engine.repo, "rev-list", "--count", finished.branch) == "2"


def test_sigterm_lets_the_running_step_finish_and_buys_no_reply_twice(engine, processes, model):
    script = capable()
    model.script = lambda asked: script(asked).after(2 if asked.role == "coder" else 0)
    engine.start(project(**NO_REVIEW))
    worker = processes.start("worker", **model.env)
    wait_for(lambda: model.asked("coder"))
    worker.terminate()

    assert worker.wait(60) == 0
    assert (engine.task().status, engine.events(kind="lease_lost")) == ("running", [])
    assert engine.settle().status() == "done"
    assert [asked.role for asked in model.requests] == ["spec", "coder", "judge"]


def test_two_workers_with_their_own_homes_finish_a_run_while_a_cache_is_deleted(engine, processes, tmp_path):
    names = [f"task{number}" for number in range(12)]
    engine.start(project(names, **NO_MODEL, **NO_REVIEW))
    homes = [tmp_path / "one", tmp_path / "two"]
    for home in homes:
        processes.start("worker", "--concurrency", 2, LIKEWISE_HOME=str(home))

    wait_for(lambda: "done" in engine.statuses().values() and all((home / "cache").exists() for home in homes))
    assert engine.status() == "running"
    (homes[0] / "cache").rename(tmp_path / "deleted")
    wait_for(lambda: engine.status() != "running", 300)

    assert engine.status() == "done"
    assert {engine.task(name).attempts for name in names} == {1}
    assert git(engine.repo, "rev-list", "--count", engine.run.branch) == "13"


def test_api_answers_503_while_postgres_is_down_and_everything_recovers_unaided(tmp_path):
    (tmp_path / "postgres").mkdir()
    postgres = Server(tmp_path / "postgres")
    postgres.start()
    repo = make_repo(tmp_path / "repo", project(**NO_MODEL, **NO_REVIEW))
    try:
        with Processes(tmp_path, LIKEWISE_DATABASE_URL=postgres.url, LIKEWISE_LEASE_S="4") as processes:
            server = processes.serve()
            token = processes.run("token", "create", "pipeline", "--role", "orchestrator").stdout.strip()
            with api(server, token) as client:
                run = client.post("/v1/runs", json={"repo": str(repo)}).json()
                postgres.stop("immediate")
                assert [client.get(path).status_code for path in ("/v1/runs", "/readyz", "/healthz")] == [503, 503, 200]
                postgres.start()
                wait_for(lambda: client.get(f"/v1/runs/{run['id']}").json().get("status") == "done")
            assert httpx.get(f"{server.url}/readyz", trust_env=False).status_code == 200
    finally:
        postgres.stop("immediate")


@needs_bubblewrap
def test_a_disk_that_fills_under_the_coder_is_a_fault_and_not_a_failed_attempt(engine, processes, tmp_path):
    coder = f"{CODER}pathlib.Path('scratch.bin').write_bytes(bytes(2**24))\n"
    engine.start(project(files={"harness/coder.py": coder, ".gitignore": "*.bin\n"}, **NO_MODEL, **NO_REVIEW))
    small = tmp_path / "small"
    small.mkdir()
    disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(2**23), "--tmpfs", str(small)]
    worker = processes.start("worker", command=[*disk, *COMMAND], LIKEWISE_HOME=str(small))

    assert wait_for(lambda: engine.events(kind="fault"))[0].data == {"cause": "disk_fault"}
    assert (engine.thread().node, engine.task().attempts) == ("generate", 0)
    processes.kill(worker)
    with engine.ctx.db.transaction() as tx:
        threads.retry(tx, engine.task().id)
    assert (engine.settle().status(), engine.task().attempts) == ("done", 1)


@pytest.mark.parametrize("point", ["before.model", "after.model", "before.push", "after.push"])
def test_a_kill_on_either_side_of_an_outside_effect_lands_one_commit(engine, processes, model, point):
    engine.start(project(**NO_REVIEW)).configure(lease_s=4)
    assert processes.start("worker", LIKEWISE_FAULT_POINTS=point, **model.env).wait(120) == -signal.SIGKILL

    assert (engine.settle().status(), engine.task().attempts) == ("done", 1)
    assert git(engine.repo, "rev-list", "--count", engine.run.branch) == "2"
    lost_before_it_was_stored = ["spec"] if point == "after.model" else []
    assert [asked.role for asked in model.requests] == [*lost_before_it_was_stored, "spec", "coder", "judge"]
