"""Cost for each task as a run with a rollout grows: each task is deployed, and taken through two steps by commands.

`python -m benchmarks.rollouts 30 150` takes other sizes. The project's own programs are a line or two of shell and run
with no sandbox, so that they hide as little as possible of Likewise's own cost.
"""

import sys
import time
from pathlib import Path

import tomlkit

from benchmarks.rig import Rig, Site, names, report, rig
from benchmarks.runs import LARGE, SMALL, cpu_seconds, finish, started_worker

_HARNESS = """\
echo "$1" >> "$2/harness"; . "./$1/$LIKEWISE_TASK.sh"
while read -r line; do id=${line#*:} n=${line##*:}; run "${n%?}"; echo "{\\"id\\":${id%%,*},\\"output\\":$out}"; done
"""
_CODER = """mkdir -p port; echo 'run() { out=$(($1 * 2)); }' > "port/$LIKEWISE_TASK.sh"\n"""
_HOOK = """\
case $2 in
  deploy) echo "$3" >> "$1/deployed" ;;
  set) echo "$3" > "$1/percent-$LIKEWISE_TASK" ;;
  get) read -r percent < "$1/percent-$LIKEWISE_TASK"; echo "${percent:-0}" ;;
  health) echo '{"samples": 500, "errors": 0, "mismatches": 0}' ;;
esac
"""


def files(count: int, state: Path) -> dict[str, str]:
    commands = {"deploy": "deploy {commit}", "set": "set {percent}", "get": "get", "health": "health"}
    hooks = {name: f"sh ops/hook {state} {words}" for name, words in commands.items()}
    sides = {"old": f"sh harness/run.sh legacy {state}", "new": f"sh harness/run.sh port {state}"}
    config = {
        "goal": "Port it",
        "source": ["legacy/*.sh"],
        "write": ["port/**"],
        "spec": "none",
        "plan": {"each": "legacy/*.sh"},
        "coder": {"command": "sh harness/coder.sh"},
        "verify": {**sides, "cases": "cases/{task}.jsonl", "mutants": 0},
        "review": {"approvals": {"medium": 0}},
        "rollout": {**hooks, "steps": [5, 100], "hold_s": 0},
    }
    cases = '{"id": "c1", "input": 1}\n{"id": "c2", "input": 20}\n'
    return {
        "likewise.toml": tomlkit.dumps(config),
        "harness/run.sh": _HARNESS,
        "harness/coder.sh": _CODER,
        "ops/hook": _HOOK,
        **{f"legacy/{name}.sh": "run() { out=$(($1 + $1)); }\n" for name in names(count)},
        **{f"cases/{name}.jsonl": cases for name in names(count)},
    }


def cost_for_each_task(made: Rig, count: int) -> tuple[float, float]:
    """Seconds from the request to the end of the run: on the clock, and of CPU in the worker and its commands."""
    site = Site(made, sandbox="off")
    state = site.folder / "state"
    state.mkdir()
    repo = site.repo(files(count, state))
    worker = started_worker(site, LIKEWISE_SANDBOX="off")
    start, idle_cpu = time.perf_counter(), cpu_seconds(worker.pid)
    finish(site, repo)
    took, cpu = time.perf_counter() - start, cpu_seconds(worker.pid) - idle_cpu
    site.processes.kill_all()
    deployed, harness_runs = ((state / name).read_text().split() for name in ("deployed", "harness"))
    assert [path.read_text() for path in state.glob("percent-*")] == ["100\n"] * count
    print(
        f"{count:,} tasks: {len(deployed):,} deploys of {len(set(deployed))} commits, "
        f"{harness_runs.count('port') / count:.1f} runs of the new harness, {took / count:.2f} s and "
        f"{cpu / count:.2f} s of CPU for each task.",
        flush=True,
    )
    return took / count, cpu / count


def main(small: int = SMALL, large: int = LARGE) -> bool:
    with rig() as made:
        costs = [cost_for_each_task(made, count) for count in (small, large)]
    met = []
    for measure, few, many in zip(("Seconds", "CPU seconds"), *costs, strict=True):
        figures = f"{many:.2f} at {large:,} against {few:.2f} at {small}, {many / few:.2f} times"
        met.append(report(f"{measure} for each task, with a rollout", figures, "1.5 times at most", many <= 1.5 * few))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
