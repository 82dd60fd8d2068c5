"""A project's production for tests: hooks that log their calls. A test notes in the same log what people did."""

import json
import time
from dataclasses import dataclass

from tests.support.engine import NO_MODEL, NO_REVIEW, project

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


@dataclass(frozen=True)
class Entry:
    at: float
    what: str
    task: str
    value: str
    process: str
    run: str = "-"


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
        """tests/rollouts/line/invariants.py says what can be noted."""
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
