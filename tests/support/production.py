"""A project's production for tests, and the release line's invariants as its hooks' log and its repository show them.

Nothing here reads Likewise's tables. A test notes in the same log what people did, once Likewise has answered them.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from tests.support.engine import NO_MODEL, NO_REVIEW, project
from tests.support.repos import git

# A file called broken-<hook> or broken-<hook>-<task> makes that hook fail. While hung-<hook>-<task> exists, it hangs.
_HOOK = """\
state=$1 hook=$2 value=${3:--} task=$LIKEWISE_TASK
log() { echo "$(date +%s.%N) $1 $task $value $$" >> "$state/log"; }
case $hook in deploy|set) log "$hook" ;; esac
while [ -e "$state/hung-$hook-$task" ]; do sleep 0.2; done
if [ -e "$state/broken-$hook" ] || [ -e "$state/broken-$hook-$task" ]; then
  log "$hook-failed"; echo "the service is down" >&2; exit 1
fi
case $hook in
  deploy) sleep 0.1; log deploy-done ;;
  set) echo "$value" > "$state/next.$$"; log set-done; mv "$state/next.$$" "$state/percent-$task" ;;
  get) cat "$state/percent-$task" 2>/dev/null || echo 0 ;;
  health) cat "$state/health-$task" 2>/dev/null || cat "$state/health" ;;
esac
"""
_LOWERED_WITHIN_S = 30


@dataclass(frozen=True)
class Entry:
    at: float
    what: str
    task: str
    value: str
    process: str


class Production:
    def __init__(self, folder):
        self.folder = folder / "production"
        self.folder.mkdir()
        self.write("log")
        self.report()

    def project(self, names=("main",), *, files=None, config=None, without=(), **keys):
        hook = f"sh ops/hook {self.folder}"
        commands = {"deploy": "deploy {commit}", "set": "set {percent}", "get": "get", "health": "health"}
        rollout = {name: f"{hook} {words}" for name, words in commands.items() if name not in without}
        rollout |= {"steps": [5, 100], "hold_s": 0, **keys}
        settings = {**NO_MODEL, **NO_REVIEW, **(config or {})}
        return project(names, {"ops/hook": _HOOK, **(files or {})}, **settings, rollout=rollout)

    def write(self, name, text=""):
        (self.folder / "draft").write_text(text)
        (self.folder / "draft").replace(self.folder / name)

    def remove(self, *names):
        for name in names:
            (self.folder / name).unlink()

    def report(self, task=None, **health):
        counts = {"samples": 500, "errors": 0, "mismatches": 0, **health}
        self.write(f"health-{task}" if task else "health", json.dumps(counts))

    def note(self, what, task="-", value="-"):
        """What a person did or saw: frozen, unfrozen, paused, resumed, approved (a pushed commit as `value`),
        lower (an order that takes `task` to 0%) or failed-on (a live input as `value`)."""
        with (self.folder / "log").open("a") as log:
            log.write(f"{time.time()} {what} {task} {value} -\n")

    def percent(self, task="main"):
        path = self.folder / f"percent-{task}"
        return int(path.read_text()) if path.exists() else 0

    def log(self, *kinds, task=None):
        lines = (self.folder / "log").read_text().splitlines()
        entries = [Entry(float(at), *rest) for at, *rest in map(str.split, lines)]
        return [each for each in entries if each.what in (kinds or [each.what]) and task in (None, each.task)]

    def deployed(self):
        return [each.value for each in self.log("deploy-done")]


def violations(log, repo, *, run_wide=()):
    """Each breach of invariants 1, 2, 3, 5, 6 and 7. `run_wide` names the tasks behind the flag `run`."""
    checks = (_one_at_a_time, _never_back, _serves_verified_code, _only_approved, _gated, _lowered)
    history = _History(repo, tuple(run_wide))
    return list(dict.fromkeys(found for check in checks for found in check(log, history)))


def _one_at_a_time(log, history):
    """A deploy that was killed logs no end, so only one that ends after another's start is a breach."""
    latest = None
    for entry in log:
        if entry.what == "deploy":
            latest = entry
        elif entry.what in ("deploy-done", "deploy-failed") and latest.process != entry.process:
            yield f"1: the deploy for {latest.task} began during that for {entry.task}"


def _never_back(log, history):
    commits = [entry.value for entry in log if entry.what == "deploy"]
    for place, commit in enumerate(commits):
        for earlier in set(commits[:place]) - {commit}:
            if history.contains(earlier, commit):
                yield f"1: {commit[:10]} was deployed after the newer {earlier[:10]}"


def _serves_verified_code(log, history):
    deployed, percents, canaried, live_inputs = None, {}, {}, defaultdict(list)
    for entry in log:
        if entry.what == "failed-on":
            live_inputs[entry.task].append(entry.value)
        elif entry.what == "deploy-done":
            deployed = entry.value
        elif entry.what == "set-done":
            for task in history.tasks_behind(entry.task):
                if not percents.get(task):
                    canaried[task] = (deployed and history.landed_code(deployed, task), tuple(live_inputs[task]))
                percents[task] = int(entry.value)
        for task in (task for task, percent in percents.items() if percent):
            code, failed_on = canaried[task]
            if not code or history.landed_code(deployed, task) != code:
                yield f"1: {task} has traffic, and {str(deployed)[:10]} lacks the code that its canary began on"
            elif not history.agrees(deployed, task, ()):
                yield f"2: {task} has traffic, and fails its cases on {deployed[:10]}"
            elif failed_on and not history.agrees(deployed, task, failed_on):
                yield f"5: {task} has traffic again, and still fails a live input on {deployed[:10]}"


def _only_approved(log, history):
    approved = set()
    for entry in log:
        if entry.what == "approved":
            approved.add(entry.value)
        elif entry.what == "deploy":
            for commit, path in history.pushed_changes(entry.value):
                if commit not in approved:
                    yield f"3: {entry.value[:10]} holds the unapproved change of {commit[:10]} to {path}"


def _gated(log, history):
    closed, percents = set(), {}
    opens = {"unfrozen": "frozen", "resumed": "paused"}
    for entry in log:
        if entry.what in opens.values():
            closed.add(entry.what)
        elif entry.what in opens:
            closed.discard(opens[entry.what])
        elif entry.what == "set-done":
            percents[entry.task] = int(entry.value)
        rises = entry.what == "set" and int(entry.value) > percents.get(entry.task, 0)
        if closed and (rises or entry.what == "deploy"):
            yield f"6: `{entry.what}` was called for {entry.task} while {min(closed)}"


def _lowered(log, history):
    for place, order in enumerate(log):
        if order.what == "lower":
            zero = ("set-done", order.task, "0")
            times = [each.at for each in log[place:] if (each.what, each.task, each.value) == zero]
            if not times or times[0] - order.at > _LOWERED_WITHIN_S:
                yield f"7: {order.task} did not go to 0% within {_LOWERED_WITHIN_S} s"


@dataclass(frozen=True)
class _History:
    """The repository of a project laid out as engine.project does."""

    repo: object
    run_wide: tuple

    def tasks_behind(self, flag):
        return self.run_wide if flag == "run" else (flag,)

    def contains(self, commit, ancestor):
        return git(self.repo, "merge-base", commit, ancestor) == ancestor

    def landed_code(self, commit, task):
        return _landed_code(self.repo, commit, task)

    def agrees(self, commit, task, inputs):
        return _agrees(self.repo, commit, task, inputs)

    def pushed_changes(self, commit):
        """Each commit and file that a person has changed on a run's branch, unless a later push undid that."""
        before = {}
        for line in git(self.repo, "log", "--reverse", "--format=%H %an", commit, "--not", "HEAD").splitlines():
            each, author = line.split(" ", 1)
            if author == "Likewise":
                continue
            for change in git(self.repo, "diff-tree", "-r", "--no-commit-id", each).splitlines():
                _, _, old, new, _, path = change.split(None, 5)
                if before.setdefault(path, (each, old))[1] == new:
                    del before[path]
        return [(each, path) for path, (each, _) in before.items()]


@cache
def _landed_code(repo, commit, task):
    """The task's file as its last landing in `commit` left it. None if there is none, or it is gone."""
    landing = git(repo, "log", "-1", "--format=%H", f"--grep=^Likewise-Task: {task}$", commit)
    if not landing or not git(repo, "ls-tree", commit, f"port/{task}.py"):
        return None
    return git(repo, "rev-parse", f"{landing}:port/{task}.py")


@cache
def _agrees(repo, commit, task, inputs):
    """On those inputs, or with none on the task's cases."""
    cases = [json.loads(line)["input"] for line in git(repo, "show", f"{commit}:cases/{task}.jsonl").splitlines()]
    given = [json.loads(each) for each in inputs] or cases
    lines = "".join(json.dumps({"id": "c", "task": task, "input": each}) + "\n" for each in given)
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", commit], cwd=repo, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
        old, new = (
            subprocess.run(
                [sys.executable, "-S", "harness/run.py", side], cwd=folder, input=lines, capture_output=True, text=True
            ).stdout
            for side in ("legacy", "port")
        )
    return bool(old) and old == new
