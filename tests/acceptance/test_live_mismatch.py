"""Approve, canary, live mismatch, rollback, new case, fix, second approval, 100%: with real processes."""

import signal
import uuid

import pytest
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import FlagNotFoundError

from likewise.access.tokens import create_token
from likewise.runs import added_cases
from tests.support.canaries import built_in, compared
from tests.support.engine import NO_MODEL, OLD, PYTHON, project, wait_for
from tests.support.processes import Processes, api
from tests.support.repos import git, make_repo

pytestmark = pytest.mark.slow

# Right for every case in the file, and wrong from 100 upwards. The second attempt repeats it; the third is right.
FLAWED = "run = lambda count: 3 * count if count < 10 else 1 + 2 * min(count, 99)\n"
PORTS = {"ports/main.1.py": FLAWED, "ports/main.2.py": FLAWED + "# again\n"}
REVIEWED = {"review": {"approvals": {"medium": 1}}}

# Health comes from running the deployed code beside the old.
HOOK = """\
import json, os, pathlib, runpy, subprocess, sys
state, hook, *given = sys.argv[1:]
os.chdir(state)
with open("calls", "a") as calls:
    print(hook, *given, os.environ["LIKEWISE_KEY"], file=calls)
if hook == "deploy":
    code = subprocess.check_output(["git", "-C", "repo", "show", given[0] + ":port/main.py"])
    pathlib.Path("live.py").write_bytes(code)
elif hook == "set":
    pathlib.Path("percent").write_text(given[0])
elif hook == "get":
    print(pathlib.Path("percent").read_text())
else:
    old, new = (runpy.run_path(path)["run"] for path in ("repo/legacy/main.py", "live.py"))
    differing = [number for number in range(-199, 101) if old(number) != new(number)]
    print(json.dumps({"samples": 300, "errors": 0, "mismatches": len(differing), "inputs": differing}))
"""


class Story:
    def __init__(self, ctx, processes):
        self.ctx, self.processes, self.repo = ctx, processes, processes.folder / "repo"
        self.server = processes.serve("--no-worker")
        roles = ("orchestrator", "approver", "app")
        self.tokens = {role: create_token(ctx, role, [role], "test")[1] for role in roles}
        self.starter, self.approver, self.app = (api(self.server, self.tokens[role]) for role in roles)
        self.approvals = 0

    def start(self, files):
        make_repo(self.repo, files)
        self.run = self.starter.post("/v1/runs", json={"repo": str(self.repo)}).raise_for_status().json()["id"]

    def approve_what_waits(self):
        for review in self.approver.get("/v1/reviews", params={"status": "open"}).json()["items"]:
            assert review["kind"] == "release", review
            decision = {"digest": review["digest"], "reason": "Read it."}
            self.approver.post(f"/v1/reviews/{review['id']}/approve", json=decision).raise_for_status()
            self.approvals += 1

    def rollouts(self):
        return self.starter.get("/v1/rollouts", params={"run": self.run}).json()["items"]

    def is_done(self):
        self.approve_what_waits()
        return self.starter.get(f"/v1/runs/{self.run}").json()["status"] == "done"

    def check_the_ending(self):
        first, second = self.rollouts()
        assert [(each["status"], each["percent"]) for each in (first, second)] == [
            ("rolled_back", 0),
            ("promoted", 100),
        ]
        assert [[step["percent"] for step in each["steps"]] for each in (first, second)] == [[5], [5, 100]]
        task = self.starter.get(f"/v1/tasks/{first['task']}").json()
        # The new case failed the second attempt, which every case in the file would have passed.
        assert (task["status"], task["attempts"], task["replans"], self.approvals) == ("done", 3, 1, 2)
        with self.ctx.db.read() as tx:
            assert [(case.origin, case.input) for case in added_cases.of_task(tx, task["id"])] == [("live", "100")]


@pytest.fixture
def story(ctx, database_url, tmp_path):
    with Processes(tmp_path, LIKEWISE_DATABASE_URL=database_url) as processes:
        story = Story(ctx, processes)
        with story.starter, story.approver, story.app:
            yield story


def function_in(source):
    names = {}
    exec(source, names)
    return names["run"]


def test_built_in_flag_and_observations_find_and_fix_a_defect_that_the_cases_missed(story):
    story.start(built_in(files=PORTS, config=REVIEWED))
    story.processes.start("worker")
    provider = OFREPProvider(
        story.server.url, headers_factory=lambda: {"Authorization": f"Bearer {story.tokens['app']}"}
    )
    provider.session.trust_env = False
    old, users = function_in(OLD), (f"user-{number}" for number in range(10**6))

    def serve_some():
        """As an application would, with the stock provider."""
        try:
            flags = [provider.resolve_string_details("main", "old", EvaluationContext(next(users))) for _ in range(40)]
        except FlagNotFoundError:
            return
        rollout = story.rollouts()[-1]
        new = function_in(git(story.repo, "show", f"{rollout['commit']}:port/main.py"))
        on_new = [flag for flag in flags if flag.value == "new" and flag.flag_metadata["rollout"] == rollout["id"]]
        items = [compared(number, old(number), new(number)) for _ in on_new for number in (7, 100)]
        batch = {"id": uuid.uuid4().hex, "flag": "main", "rollout": rollout["id"], "items": items}
        story.app.post("/v1/observations", json=batch).raise_for_status()

    with provider.session:
        wait_for(lambda: serve_some() or story.is_done(), 300)
        assert provider.resolve_string_details("main", "old", EvaluationContext("anyone")).value == "new"
    story.check_the_ending()


@pytest.mark.timeout(1800)
def test_same_story_by_hooks_survives_a_kill_before_and_after_each_call(story, tmp_path):
    hook = f"{PYTHON} ops/hook.py {tmp_path}"
    commands = {"deploy": "deploy {commit}", "set": "set {percent}", "get": "get", "health": "health"}
    rollout = {name: f"{hook} {words}" for name, words in commands.items()} | {"steps": [5, 100], "hold_s": 0}
    story.start(project(files={**PORTS, "ops/hook.py": HOOK}, **NO_MODEL, **REVIEWED, rollout=rollout))

    step = ["set", "get", "health"]
    for name in ["deploy", *step, "set", "get", "deploy", *step, *step]:
        for side in ("before", "after"):
            worker = story.processes.start("worker", LIKEWISE_FAULT_POINTS=f"{side}.hook.{name}")
            wait_for(lambda worker=worker: story.approve_what_waits() or worker.poll())
            assert worker.returncode == -signal.SIGKILL, worker.log.read_text()
            with story.ctx.db.transaction() as tx:  # spares the test the wait for its lease to run out
                tx.execute("UPDATE leases SET expires_at = now()")
                tx.execute("UPDATE procrastinate_workers SET last_heartbeat = now() - interval '1 hour'")
                tx.execute("UPDATE threads SET crashes = 0")  # so many deaths at one step would rightly park it
    story.processes.start("worker")
    wait_for(story.is_done)

    story.check_the_ending()
    calls = [line.split() for line in (tmp_path / "calls").read_text().splitlines()]
    moves = [(call[1] if call[0] == "set" else call[0], call[-1]) for call in calls if call[0] in ("deploy", "set")]
    assert len(moves) >= 12  # each was repeated, and under the same key
    assert [move for move, _ in dict.fromkeys(moves)] == ["deploy", "5", "0", "deploy", "5", "100"]
    assert (tmp_path / "percent").read_text() == "100"
