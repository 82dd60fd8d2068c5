"""Whole runs, with real git, sandbox and harnesses: cost for each task as a run grows, and use of the model's time."""

import os
import subprocess
import time
from pathlib import Path

from benchmarks.rig import Rig, Site, names, report, rig
from tests.support.engine import NO_MODEL, NO_REVIEW, capable, project
from tests.support.model_server import ModelServer

SMALL, LARGE = 100, 1000
DELAY_S, CONCURRENCY, WAVES = 2, 16, 20
_TABLE_BYTES = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"


def started_worker(site: Site, *arguments: object, **env: str) -> "subprocess.Popen[bytes]":
    worker: subprocess.Popen[bytes] = site.processes.start("worker", *arguments, **env)
    site.wait("SELECT count(*) FROM procrastinate_workers")
    return worker


def finish(site: Site, repo: Path) -> str:
    run = site.start(repo)
    site.wait("SELECT outcome IS NOT NULL FROM runs WHERE id = %s", run.id, every_s=0.5)
    assert site.value("SELECT outcome FROM runs WHERE id = %s", run.id) == "done"
    return run.id


def cpu_seconds(pid: int) -> float:
    """With the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def kilobytes(folder: Path) -> int:
    return int(subprocess.run(["du", "-sk", str(folder)], capture_output=True, text=True).stdout.split()[0])


def cost_for_each_task(made: Rig, count: int, sources: int) -> tuple[float, float, float]:
    """Seconds, from the request to the end of the final regression, and kilobytes in Postgres and in the cache."""
    site = Site(made)
    plan = {"each": None, "table": "tasks.csv"}
    table = {"tasks.csv": "\n".join(["name", *names(count)])}
    repo = site.repo(project(names(sources), table, plan=plan, source=["legacy/{task}.py"], **NO_MODEL, **NO_REVIEW))
    empty = site.value(_TABLE_BYTES)
    started_worker(site)
    start = time.perf_counter()
    finish(site, repo)
    took = time.perf_counter() - start
    site.processes.kill_all()
    stored = float(site.value(_TABLE_BYTES) - empty) / 1024
    return took / count, stored / count, kilobytes(site.ctx.settings.cache) / count


def growth() -> bool:
    """The small run is measured twice: in the large run's repository, and in one a tenth of its size."""
    with rig() as made:
        small = {sources: cost_for_each_task(made, SMALL, sources) for sources in (LARGE, SMALL)}
        large = cost_for_each_task(made, LARGE, LARGE)
    met = []
    for sources, costs in small.items():
        for measure, few, many in zip(("Seconds", "kB in Postgres", "kB of cache"), costs, large, strict=True):
            figures = f"{many:.2f} at {LARGE:,} against {few:.2f} at {SMALL} of {sources:,}, {many / few:.2f} times"
            met.append(report(f"{measure} for each task", figures, "1.25 times at most", many <= 1.25 * few))
    return all(met)


def slow_model() -> bool:
    """Ideal is every slot waiting on the model all the time. A task makes three calls, the fewest that it can."""
    script = capable()
    with rig() as made, ModelServer(lambda asked: script(asked).after(DELAY_S)) as model:
        site = Site(made, **model.settings)
        repo = site.repo(project(names(CONCURRENCY * WAVES), **NO_REVIEW))
        started_worker(site, "--concurrency", CONCURRENCY, **model.env)
        run = finish(site, repo)
        took = site.value("SELECT max(finished_at) - min(started_at) FROM tasks WHERE run_id = %s", run).total_seconds()
    share = len(model.requests) * DELAY_S / CONCURRENCY / took
    figures = f"{CONCURRENCY * WAVES} tasks in {took:.0f} s, {share:.0%} of ideal"
    return report(f"A {DELAY_S} s model at concurrency {CONCURRENCY}", figures, "80% at least", share >= 0.8)
