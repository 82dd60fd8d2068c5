"""Real `likewise` processes. Only those started here are ever signalled."""

import contextlib
import os
import re
import signal
import subprocess
import sys

import httpx

from likewise.base.settings import host_env
from tests.support.engine import wait_for

COMMAND = [sys.executable, "-m", "likewise"]


class Processes:
    def __init__(self, folder, **env):
        self.folder = folder
        self.env = {**host_env(), "LIKEWISE_HOME": str(folder / "home"), "LIKEWISE_REPOS": str(folder), **env}
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill_all()

    def run(self, *arguments, expect=0, **env):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)], cwd=self.folder, env={**self.env, **env}, capture_output=True, text=True
        )
        assert expect in (None, done.returncode), done.stdout + done.stderr
        return done

    def start(self, *arguments, command=None, **env):
        """The process has `.log`, the path of its output."""
        log = self.folder / f"{arguments[0]}-{len(self._started)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*(command or COMMAND), *map(str, arguments)],
                cwd=self.folder,
                env={**self.env, **env},
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        process.log = log
        self._started.append(process)
        return process

    def serve(self, *arguments, **env):
        """The process has `.url`."""
        server = self.start("serve", "--port", 0, *arguments, **env)

        def address():
            assert server.poll() is None, server.log.read_text()
            return re.search(r"listening on (\S+)", server.log.read_text())

        server.url = wait_for(address)[1]
        return server

    def kill(self, process):
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def kill_all(self):
        for process in self._started:
            self.kill(process)


def api(server, token):
    return httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
