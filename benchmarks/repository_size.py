"""CPU for each task in a repository of 50,000 files, against the same tasks in a small one.

The other files lie in the project's own folder, a hundred to a folder, so every checkout holds them. A first run warms
the worker's cache, and a second one, which writes other code, is measured from its request to its end.
"""

from benchmarks.rig import Rig, Site, names, report, rig
from benchmarks.runs import cpu_seconds, finish, started_worker
from tests.support.engine import NO_MODEL, NO_REVIEW, RIGHT, project
from tests.support.repos import commit

FILES, TASKS = 50_000, 20


def other_files(count: int) -> dict[str, str]:
    return {f"app/part{n // 2000}/module{n // 100}/file{n}.py": f"NUMBER = {n}\n" for n in range(count)}


def cpu_for_each_task(made: Rig, files: int) -> float:
    """In the worker and its commands."""
    site = Site(made)
    repo = site.repo(project(names(TASKS), other_files(files), **NO_MODEL, **NO_REVIEW))
    worker = started_worker(site, "--concurrency", 1)  # so that the first run warms every checkout that is used
    finish(site, repo)
    commit(repo, {"ports/right.py": f"{RIGHT}# another\n"})
    before = cpu_seconds(worker.pid)
    finish(site, repo)
    spent = cpu_seconds(worker.pid) - before
    site.processes.kill_all()
    return spent / TASKS


def main() -> bool:
    with rig() as made:
        small, large = (cpu_for_each_task(made, files) for files in (0, FILES))
    figures = f"{large:.2f} s against {small:.2f} s, {large / small:.2f} times"
    return report(f"CPU for each task beside {FILES:,} files", figures, "1.5 times at most", large <= 1.5 * small)
