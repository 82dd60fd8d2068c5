"""Flag readings beside other work, and the wait for a 503 while Postgres is away.

One `likewise serve --no-worker` has a live canary. A caller reads its flag over one connection, and pauses 2 ms between
readings. Three rounds each measure an idle server, then each load, for five seconds apiece. A ratio is that of the p99
of all readings under a load to the p99 of all idle ones.

- Streams: 1,000, each on a task of its own, open for two seconds before the readings start.
- Batches: 1,000 observations in 3 MB, all compared and counted, sent back to back by one sender.
- Console: four people who load the page of a run of 1,000 tasks back to back. This has no target.

Then 200 callers arrive at once, a quarter each for the flag, a list, an order and a console page.
"""

import http.client
import json
import resource
import socket
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from urllib.parse import urlsplit

from benchmarks.rig import Rig, Site, names, report, rig
from likewise.access.people import ROLES
from likewise.access.sessions import sign_in
from likewise.access.tokens import create_token
from likewise.web.console.visits import COOKIE
from tests.support.canaries import built_in, compared
from tests.support.outages import all_at_once, frozen, request_bytes, stopped
from tests.support.stored_runs import store_run

ROUNDS = 3
WINDOW_S = 5
STREAMS = 1000
CALLERS = 200
MOST_TIMES = 5
MOST_WAIT_S = 3

_FLAG = "/ofrep/v1/evaluate/flags/main"
_USER = b'{"context": {"targetingKey": "ann"}}'


class Service:
    def __init__(self, made: Rig) -> None:
        site = Site(made)
        site.start(site.repo(built_in(hold_s=3600)))
        site.processes.run("worker", "--until-idle")
        with site.ctx.db.transaction() as tx:
            self._run, self._tasks = store_run(tx, *names(STREAMS))
        token = create_token(site.ctx, "everyone", ROLES, "benchmark")[1]
        self._bearer = {"Authorization": f"Bearer {token}"}
        self._cookie = {"Cookie": f"{COOKIE}={sign_in(site.ctx, 'benchmark', token=token)}"}
        self._url = site.processes.serve("--no-worker").url
        self._batch_ids = count()
        rows = [{"sku": f"item-{number}", "quantity": number, "price": 12.5} for number in range(20)]
        self._items = json.dumps([compared({"order": number, "rows": rows}, rows, rows) for number in range(1000)])
        assert 3_000_000 < len(self._items) < 3_500_000

    def _connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(urlsplit(self._url).netloc, timeout=60)

    def _call(self, connection: http.client.HTTPConnection, path: str, body: bytes | None = None) -> bytes:
        connection.request("POST" if body else "GET", path, body, self._bearer | self._cookie)
        response = connection.getresponse()
        content = response.read()
        assert response.status == 200, content
        return content

    def readings(self, window_s: float) -> list[float]:
        """Milliseconds for each."""
        taken, end = [], time.perf_counter() + window_s
        with closing(self._connect()) as connection:
            while (start := time.perf_counter()) < end:
                self._call(connection, _FLAG, _USER)
                taken.append((time.perf_counter() - start) * 1000)
                time.sleep(0.002)
        return taken

    @contextmanager
    def streams(self) -> Iterator[None]:
        address, headers = urlsplit(self._url), {**self._bearer, "Accept": "text/event-stream"}
        with ExitStack() as stack:
            for task in self._tasks.values():
                stream = stack.enter_context(socket.create_connection((address.hostname, address.port), 60))
                stream.sendall(request_bytes("GET", f"/v1/tasks/{task}/events", headers))
                assert stream.recv(4096).startswith(b"HTTP/1.1 200")
            time.sleep(2)
            yield

    @contextmanager
    def batches(self) -> Iterator[None]:
        def post(connection: http.client.HTTPConnection) -> None:
            body = f'{{"id": "{next(self._batch_ids)}", "flag": "main", "items": {self._items}}}'
            assert json.loads(self._call(connection, "/v1/observations", body.encode()))["counted"] == 1000

        with self._repeating(post, 1):
            yield

    @contextmanager
    def console(self) -> Iterator[None]:
        with self._repeating(lambda connection: self._call(connection, f"/runs/{self._run}"), 4):
            yield

    @contextmanager
    def _repeating(self, call: Callable[[http.client.HTTPConnection], object], callers: int) -> Iterator[None]:
        stop = threading.Event()

        def repeat() -> None:
            with closing(self._connect()) as connection:
                while not stop.is_set():
                    call(connection)

        with ThreadPoolExecutor(callers) as pool:
            running = [pool.submit(repeat) for _ in range(callers)]
            try:
                yield
            finally:
                stop.set()
        for caller in running:
            caller.result()

    def longest_wait_for_503(self) -> float:
        """Infinite if any caller gets another answer, or none in ten seconds."""
        requests = [
            request_bytes("POST", _FLAG, self._bearer, _USER),
            request_bytes("GET", "/v1/runs", self._bearer),
            request_bytes("POST", "/v1/freeze", self._bearer, b'{"reason": "The database is away."}'),
            request_bytes("GET", "/runs", self._cookie),
        ]
        answers = all_at_once(self._url, requests * (CALLERS // len(requests)), timeout_s=10)
        return max(waited_s if status == 503 else float("inf") for status, _, waited_s in answers)


def p99(values: list[float]) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[-1]


def flag_latency(service: Service) -> bool:
    loads = {"idle": ExitStack, "streams": service.streams, "batches": service.batches, "console": service.console}
    taken: dict[str, list[float]] = {name: [] for name in loads}
    service.readings(1)
    for _ in range(ROUNDS):
        for name, load in loads.items():
            with load():
                taken[name] += service.readings(WINDOW_S)
            time.sleep(0.5)
    idle = p99(taken["idle"])

    def figures(name: str) -> str:
        loaded = p99(taken[name])
        return f"{loaded:.1f} ms against {idle:.1f} ms, {loaded / idle:.1f} times, in {len(taken[name]):,} readings"

    print(f"Flag p99 beside a busy console: {figures('console')}.", flush=True)
    met = [
        report(f"Flag p99 beside {what}", figures(name), f"{MOST_TIMES} times", p99(taken[name]) <= MOST_TIMES * idle)
        for name, what in (("streams", f"{STREAMS:,} idle streams"), ("batches", "full batches of observations"))
    ]
    return all(met)


def main() -> bool:
    files, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(files, 2 * STREAMS), most))
    with rig() as made:
        service = Service(made)
        met = [flag_latency(service)]
        for state, outage in (("frozen", frozen), ("stopped", stopped)):
            service.readings(1)
            with outage(made.postgres):
                waited_s = service.longest_wait_for_503()
            measure = f"Longest wait for 503 among {CALLERS} callers, with Postgres {state}"
            met.append(report(measure, f"{waited_s:.2f} s", f"{MOST_WAIT_S} s", waited_s <= MOST_WAIT_S))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
