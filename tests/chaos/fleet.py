"""The processes of a chaos run, and the harm that can be done to them."""

import signal
import socket
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass

from tests.chaos.world import LEASE_S

# Every third worker dies by itself, now and then, right before or after a commit or an outside effect.
_FAULT_POINTS = "*.commit:0.003,*.model:0.03,*.push:0.2,*.hook.*:0.02"
_UNFENCED = (
    "from likewise.infra.postgres import database; database.check_lease = lambda tx, lease: None;"
    "from likewise.cli.main import main; main()"
)


@dataclass(frozen=True)
class Freeze:
    worker: str
    start: float
    end: float


class Fleet:
    """A worker's name is its key to the model and a setting of its connections, so that both know who is calling."""

    def __init__(self, processes, postgres, size, *, fenced=True, fault_points=True):
        self.freezes = []
        self.fault_points = fault_points
        self._processes = processes
        self._postgres = postgres
        self._command = None if fenced else [sys.executable, "-c", _UNFENCED]
        self._workers = {}
        self._places = [None] * size
        self._thaws = {}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        self._api = None

    def tend(self, model_env):
        """Replace what has died, as a supervisor would."""
        if self._api is None or self._api.poll() is not None:
            self._api = self._processes.start("serve", "--no-worker", "--port", self._port)
        for place, name in enumerate(self._places):
            if name is None or self._workers[name].poll() is not None:
                self._places[place] = self._start_worker(place, model_env)

    def awake(self, pids):
        """The workers among `pids` that are neither dead nor frozen."""
        running = {name: self._workers[name] for name in self._places if name not in self._thaws}
        return [name for name, process in running.items() if process.pid in pids and process.poll() is None]

    def kill(self, name):
        self._processes.kill(self._workers[name])

    def kill_api(self):
        self._processes.kill(self._api)

    def freeze(self, name, seconds=None):
        """With no `seconds`, until `thaw`."""
        self._workers[name].send_signal(signal.SIGSTOP)
        self._thaws[name] = time.time()
        if seconds:
            timer = threading.Timer(seconds, self.thaw, [name])
            timer.daemon = True
            timer.start()

    def thaw(self, name):
        self.freezes.append(Freeze(name, self._thaws[name], time.time()))
        self._workers[name].send_signal(signal.SIGCONT)
        del self._thaws[name]

    @property
    def any_frozen(self):
        return bool(self._thaws)

    def restart_postgres(self, down_s):
        self._postgres.stop("immediate")
        time.sleep(down_s)
        self._postgres.start("-c fsync=off")

    def deaths_at_fault_points(self):
        logs = (process.log.read_text(errors="replace").splitlines() for process in self._workers.values())
        return Counter(line.split()[-1] for log in logs for line in log if line.startswith("fault point "))

    def _start_worker(self, place, model_env):
        name = f"worker{len(self._workers)}"
        env = {
            **model_env,
            "OPENAI_API_KEY": name,
            "PGOPTIONS": f"-c chaos.worker={name}",
            "LIKEWISE_HOME": str(self._processes.folder / f"home{place}"),
            "LIKEWISE_LEASE_S": str(LEASE_S),
            "LIKEWISE_FAULT_POINTS": _FAULT_POINTS if self.fault_points and len(self._workers) % 3 == 2 else "",
        }
        self._workers[name] = self._processes.start("worker", command=self._command, **env)
        return name
