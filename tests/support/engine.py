"""A tiny migration, a scripted model that can do it, and a way to run it on the real graphs and database."""

import json
import sys
import time
from dataclasses import replace
from itertools import pairwise

import tomlkit

from likewise.infra.postgres import checkpoints
from likewise.reviews import deciding, reviews
from likewise.reviews.answering import answer
from likewise.reviews.review import ReviewAnswer
from likewise.runs import runs, tasks
from likewise.runs.starting import StartRequest, start_run
from likewise.threads import events, threads
from likewise.wiring import running_worker
from tests.support.model_server import call, calls, finish
from tests.support.repos import commit, git, make_repo

PYTHON = f"{sys.executable} -S"  # not a version manager's shim, which is slow to start

OLD = "def run(n):\n    if n >= 10:\n        return n * 2 + 1\n    return n * 3\n"
RIGHT = "run = lambda count: 3 * count if count < 10 else 1 + count + count\n"

HARNESS = """\
import json, sys
sys.path.insert(0, sys.argv[1])
for line in sys.stdin:
    case = json.loads(line)
    print(json.dumps({"id": case["id"], "output": __import__(case["task"]).run(case["input"])}), flush=True)
"""

# As `coder.command`: copies in the port that the repository holds for this attempt, or else the right one.
CODER = """\
import os, pathlib
task, number = os.environ["LIKEWISE_TASK"], os.environ["LIKEWISE_ATTEMPT"]
own = pathlib.Path(f"ports/{task}.{number}.py")
pathlib.Path("port").mkdir(exist_ok=True)
pathlib.Path(f"port/{task}.py").write_text((own if own.exists() else pathlib.Path("ports/right.py")).read_text())
"""

NO_MODEL = {"spec": "none", "coder": {"command": f"{PYTHON} harness/coder.py"}}
NO_REVIEW = {"review": {"approvals": {"medium": 0}}}

CLAIM = {
    "id": "double",
    "text": "From ten upwards the result is twice the number plus one.",
    "citations": [{"path": "legacy/main.py", "quote": "if n >= 10:\n        return n * 2 + 1"}],
}


def wrong(by):
    """A port that fails in a way of its own for each `by`."""
    return f"run = lambda count: count + {by * 100}\n"


def project(names=("main",), files=None, **config):
    """Files for one task for each name. Keyword arguments are keys of likewise.toml; `verify` is merged."""
    verify = {
        "old": f"{PYTHON} harness/run.py legacy",
        "new": f"{PYTHON} harness/run.py port",
        "cases": "cases/{task}.jsonl",
        "mutants": 0,
        **config.pop("verify", {}),
    }
    plan = {"each": "legacy/*.py", **config.pop("plan", {})}
    keys = {"goal": "Port it", "source": ["legacy/*.py"], "write": ["port/**"], **config, "verify": verify}
    cases = "".join(json.dumps({"id": f"c{n}", "input": n}) + "\n" for n in (1, 2, 9, 10, 11, 50))
    return {
        "likewise.toml": tomlkit.dumps({**keys, "plan": {key: value for key, value in plan.items() if value}}),
        "harness/run.py": HARNESS,
        "harness/coder.py": CODER,
        "ports/right.py": RIGHT,
        **{f"legacy/{name}.py": OLD for name in names},
        **{f"cases/{name}.jsonl": cases for name in names},
        **(files or {}),
    }


def ports(*texts):
    return {f"ports/main.{number}.py": text for number, text in enumerate(texts, 1)}


def limits(retries, replans):
    return {"limits": {"retries": retries, "replans": replans}}


def canary(folder, health, **keys):
    """Rollout by commands, with the live percentage in a file and health read from another."""
    (folder / "percent").write_text("0")
    (folder / "health").write_text(json.dumps({"samples": 500, "errors": 0, "mismatches": 0, **health}))
    write = f"{sys.executable} -S -c 'import sys; open(sys.argv[1], \"w\").write(sys.argv[2])'"
    commands = {"set": f"{write} {folder}/percent {{percent}}", "get": f"cat {folder}/percent"}
    return {"rollout": {**commands, "health": f"cat {folder}/health", "steps": [50, 100], "hold_s": 0, **keys}}


def shared_rule(by):
    return {"port/shared.py": f"BONUS = {by}\n"}


USES_SHARED = "from shared import BONUS\nrun = lambda n: 3 * n if n < 10 else 2 * n + BONUS\n"


def spec_reply(task, **more):
    claim = {**CLAIM, "citations": [{**CLAIM["citations"][0], "path": f"legacy/{task}.py"}]}
    return finish(**{"summary": "Scales a number.", "claims": [claim], **more})


def writes(files):
    return calls(
        *(call("write", path=path, content=text) for path, text in files.items()), call("finish", summary="Ported.")
    )


def capable(**roles):
    """A script for ModelServer. `roles` may hold, for a role, a function that answers instead, or gives None."""

    def script(asked):
        if asked.role in roles and (own := roles[asked.role](asked)):
            return own
        return {
            "spec": lambda: spec_reply(asked.task),
            "coder": lambda: writes({f"port/{asked.task}.py": RIGHT}),
            "judge": lambda: finish(finding="no_objection", reason="It matches."),
            "proposer": lambda: finish(inputs=[]),
        }[asked.role]()

    return script


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.05)
    return found


class Engine:
    """Drives one run at a time, in this process. `run` is the latest that was started."""

    def __init__(self, ctx, folder):
        self.ctx = ctx
        self.repo = folder / "repo"
        self.run = None

    def configure(self, **settings):
        self.ctx = replace(self.ctx, settings=self.ctx.settings.model_copy(update=settings))

    def start(self, files=None, **request):
        if files:
            make_repo(self.repo, files)
        self.run = start_run(self.ctx, StartRequest(repo=str(self.repo), **request), "starter")
        return self

    def settle(self, concurrency=4, seconds=120):
        """Work until only people, or a long wait, can move anything."""
        with running_worker(self.ctx, concurrency) as worker:
            wait_for(worker.is_idle, seconds)
        return self

    def read(self, function, *arguments, **options):
        with self.ctx.db.read() as tx:
            return function(tx, *arguments, **options)

    def task(self, name="main"):
        [task] = self.read(tasks.named, self.run.id, [name])
        return task

    def thread_id(self, name):
        """`name` is a task's, or None for the run's own thread."""
        return self.task(name).id if name else self.run.id

    def thread(self, name="main"):
        return self.read(threads.get, self.thread_id(name))

    def status(self):
        return self.read(runs.status, self.read(runs.get, self.run.id))

    def statuses(self):
        return {task.name: task.status for task in self.read(tasks.of_run, self.run.id)}

    def events(self, name="main", kind=None):
        return [event for event in self.read(events.of_thread, self.thread_id(name)) if kind in (None, event.kind)]

    def review(self, name="main"):
        found = [review for review in self.read(reviews.of_thread, self.thread_id(name)) if review.status == "open"]
        assert len(found) == 1, [(event.kind, event.message) for event in self.events(name)]
        return found[0]

    def approve(self, name="main", reason="Checked.", actor="approver"):
        review = self.review(name)
        deciding.approve(self.ctx, review.id, actor, review.digest, reason)
        return self

    def reject(self, name="main", reason="Not like this.", target="code"):
        review = self.review(name)
        deciding.reject(self.ctx, review.id, "approver", review.digest, reason, target)
        return self

    def answer(self, name="main", **reply):
        review = self.review(name)
        answer(self.ctx, review.id, "approver", review.digest, ReviewAnswer(**reply))
        return self

    def landed(self, path):
        return git(self.repo, "show", f"{self.run.branch}:{path}") + "\n"

    def on_branch(self, folder="port"):
        return git(self.repo, "ls-tree", "-r", "--name-only", self.run.branch, folder).split()

    def trailers(self, key):
        """Oldest first."""
        values = git(self.repo, "log", "--reverse", f"--format=%(trailers:key={key},valueonly)", self.run.branch)
        return [value for value in values.splitlines() if value]

    def push(self, files, branch=None):
        """A person's commit on top of the run's branch, pushed to that branch or to another."""
        start = self.run.branch if git(self.repo, "branch", "--list", self.run.branch) else self.run.base_commit
        git(self.repo, "checkout", "-q", "--detach", start)
        made = commit(self.repo, files, "By hand")
        git(self.repo, "branch", "-f", branch or self.run.branch, made)
        git(self.repo, "checkout", "-q", "main")
        return made

    def edges(self, name="main"):
        """Each (node, outcome) that the thread's checkpoints show."""
        history = self.read(checkpoints.history, self.thread_id(name))
        moves = [(before.next or "__start__", after) for before, after in pairwise(history)]
        return [
            (node, after.state["outcome"])
            for node, after in moves
            if after.next or after.state.get("outcome") == "finished"
        ]
