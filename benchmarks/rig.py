"""A Postgres as Likewise starts it, with fsync on, and installations of Likewise on it."""

import re
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx
import psycopg
from psycopg.conninfo import make_conninfo

from likewise.access.tokens import create_token
from likewise.base.settings import Settings
from likewise.infra.postgres.embedded import Server
from likewise.runs.runs import Run
from likewise.runs.starting import StartRequest, start_run
from likewise.wiring import connect
from tests.support.engine import NO_MODEL, project
from tests.support.processes import Processes, api
from tests.support.repos import make_repo

HOLLOW = [sys.executable, "-m", "benchmarks.hollow"]
ROOT = Path(__file__).parents[1]


@contextmanager
def rig() -> Iterator["Rig"]:
    with ExitStack() as stack:
        yield Rig(stack)


class Rig:
    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="likewise-bench-")))
        (self.folder / "postgres").mkdir()
        self.postgres = Server(self.folder / "postgres")
        self.postgres.start()
        stack.callback(self.postgres.stop, "immediate")

    def database(self) -> str:
        name = f"bench_{secrets.token_hex(4)}"
        with psycopg.connect(self.postgres.url, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        return make_conninfo(self.postgres.url, dbname=name)


class Site:
    """One installation: a database, a home folder and its processes."""

    def __init__(self, rig: Rig, **settings: Any) -> None:
        self.folder, url = Path(tempfile.mkdtemp(dir=rig.folder)), rig.database()
        given = Settings(database_url=url, home=self.folder / "home", repos=[str(self.folder)], **settings)
        self.ctx = rig.stack.enter_context(connect(given))
        self.processes = rig.stack.enter_context(
            Processes(self.folder, LIKEWISE_DATABASE_URL=url, PYTHONPATH=str(ROOT))
        )
        self._stack = rig.stack

    def serve_hollow(self, *arguments: str) -> None:
        self.server = self.processes.serve(*arguments, command=HOLLOW)
        token = create_token(self.ctx, "approver", ["approver"], "benchmark")[1]
        self.client: httpx.Client = self._stack.enter_context(api(self.server, token))

    def repo(self, files: Mapping[str, str]) -> Path:
        return make_repo(Path(tempfile.mkdtemp(dir=self.folder)), files)

    def start(self, repo: Path) -> Run:
        return start_run(self.ctx, StartRequest(repo=str(repo)), "starter")

    def pause(self, count: int) -> list[str]:
        """Start hollow tasks, and give their reviews once all of them wait."""
        run = self.start(self.repo(project(names(count), **NO_MODEL)))
        self.wait(f"SELECT count(*) = {count} FROM reviews WHERE run_id = %s", run.id)
        self.wait("SELECT count(*) = 0 FROM leases")
        return [row["id"] for row in self.rows("SELECT id FROM reviews WHERE run_id = %s ORDER BY seq", run.id)]

    def approve(self, review: str) -> None:
        self.client.post(f"/v1/reviews/{review}/approve", json={"digest": "digest"}).raise_for_status()

    def rows(self, query: str, *parameters: object) -> list[dict[str, Any]]:
        with self.ctx.db.read() as tx:
            return tx.execute(query, parameters or None).fetchall()

    def value(self, query: str, *parameters: object) -> Any:
        return next(iter(self.rows(query, *parameters)[0].values()))

    def wait(self, query: str, *parameters: object, every_s: float = 0.1) -> None:
        while not self.value(query, *parameters):
            if trouble := self.rows("SELECT fault_message FROM threads WHERE fault_cause IS NOT NULL"):
                raise RuntimeError(trouble[0]["fault_message"])
            time.sleep(every_s)


def names(count: int) -> list[str]:
    return [f"task{number}" for number in range(count)]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def p95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]


def process_status(process: "subprocess.Popen[bytes]", field: str) -> int:
    found = re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text(), re.M)
    assert found
    return int(found[1])


def report(measure: str, figures: str, target: str, met: bool) -> bool:
    print(f"{measure}: {figures}. Target: {target}. {'Met' if met else 'MISSED'}.", flush=True)
    return met
