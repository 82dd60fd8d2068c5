"""Pausing and resuming, against bare LangGraph. The two take turns, so that both meet the same machine."""

import re
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from benchmarks.rig import ROOT, Rig, Site, report, rig, seconds

APPROVALS = 200
CYCLES = 200
ROUNDS = 5
CLIENTS = 4  # as many as the worker has slots
_QUIET_S = 0.1


class Baseline:
    def __init__(self, rig: Rig) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        process = subprocess.Popen([sys.executable, "-m", "benchmarks.baseline", rig.database(), str(port)], cwd=ROOT)
        rig.stack.callback(process.wait)
        rig.stack.callback(process.kill)
        self._client = rig.stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False))
        while process.poll() is None:
            with suppress(httpx.TransportError):
                self.pause("first")
                return
            time.sleep(0.2)
        raise RuntimeError("The baseline did not start.")

    def pause(self, thread: str) -> None:
        self._client.post(f"/threads/{thread}").raise_for_status()

    def approve(self, thread: str) -> float:
        """When the thread ran again."""
        return float(self._client.post(f"/threads/{thread}/approve").raise_for_status().json())


def latency(site: Site, baseline: Baseline) -> bool:
    sent, bare = {}, []
    for review in site.pause(APPROVALS):
        baseline.pause(review)
        time.sleep(_QUIET_S)
        start = time.time()
        bare.append(baseline.approve(review) - start)
        time.sleep(_QUIET_S)
        sent[review] = time.time()
        site.approve(review)
        time.sleep(_QUIET_S)
        site.wait("SELECT finished FROM threads JOIN reviews ON thread_id = threads.id WHERE reviews.id = %s", review)
    resumed = dict(re.findall(r"resumed (\w+) ([\d.]+)", site.server.log.read_text()))
    ours, theirs = statistics.median(float(resumed[each]) - sent[each] for each in sent), statistics.median(bare)
    figures = f"{ours * 1000:.1f} ms against {theirs * 1000:.1f} ms, {ours / theirs:.2f} times"
    return report("Approval sent until the thread runs again, median", figures, "2.5 at most", ours <= 2.5 * theirs)


def our_cycles(site: Site, clients: ThreadPoolExecutor) -> float:
    """Seconds from the first task's start to the last pause, and from the first approval to the last task's end."""
    reviews = site.pause(CYCLES)
    run = site.value("SELECT run_id FROM reviews WHERE id = %s", reviews[0])
    start = time.time()
    list(clients.map(site.approve, reviews))
    site.wait("SELECT outcome IS NOT NULL FROM runs WHERE id = %s", run)
    [times] = site.rows(
        "SELECT min(started_at) AS began, max(created_at) AS paused, max(finished_at) AS ended"
        " FROM tasks JOIN reviews ON task_id = tasks.id WHERE tasks.run_id = %s",
        run,
    )
    return float((times["paused"] - times["began"]).total_seconds() + times["ended"].timestamp() - start)


def bare_cycles(baseline: Baseline, clients: ThreadPoolExecutor, round: int) -> float:
    threads = [f"{round}-{number}" for number in range(CYCLES)]
    return seconds(lambda: (list(clients.map(baseline.pause, threads)), list(clients.map(baseline.approve, threads))))


def throughput(site: Site, baseline: Baseline) -> bool:
    with ThreadPoolExecutor(CLIENTS) as clients:
        rounds = [(our_cycles(site, clients), bare_cycles(baseline, clients, round)) for round in range(ROUNDS)]
    ours, theirs = (CYCLES / statistics.median(side) for side in zip(*rounds, strict=True))
    figures = f"{ours:.1f} against {theirs:.1f}, {ours / theirs:.2f} times"
    return report("Pause-and-resume cycles a second", figures, "0.5 times at least", ours >= theirs / 2)


def main() -> bool:
    with rig() as made:
        site, baseline = Site(made), Baseline(made)
        site.serve_hollow()
        return all([latency(site, baseline), throughput(site, baseline)])
