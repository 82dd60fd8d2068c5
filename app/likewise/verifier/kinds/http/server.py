"""The server under test, as a child of the harness."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from likewise.verifier.kinds.folders import Folder
from likewise.verifier.kinds.serving import CannotRun

_LOOPBACK = ("127.0.0.1", "::1")  # a server that is told `localhost` may take either
_SHOWN_BYTES = 1500
_POLL_S = 0.005
_EXIT_S = 5
# The server has a process group of its own, so that it can be ended with all that it started. The subshell ends that
# group if the harness is killed first, which closes stdin.
_GUARDED = 'exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" 3<&-'


def free_port() -> int:
    with socket.create_server((_LOOPBACK[0], 0)) as listener:
        port: int = listener.getsockname()[1]
    return port


class Server:
    """`options` are those of `ServerKind.launch_with_server`."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._command: list[str] = options["command"]
        self._patience_s: float = options["patience_s"]
        self._log = Path(tempfile.mkdtemp(prefix="likewise-")) / "server.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._never_starts = ""
        self._env: dict[str, str] = options["env"]
        self._folder = Folder(**options["folder"])
        self._files = self._folder.restore()
        self._temporary = Path(os.environ["TMPDIR"])
        self._temporary_at_first = set(self._temporary.iterdir())
        self.host = ""
        self.port = 0

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def has_changed_files(self) -> bool:
        return self._folder.listing() != self._files

    def start(self, port: int, seed: int) -> None:
        """From the files as they were at first. It returns once the server accepts a connection."""
        if self._never_starts:
            raise CannotRun(self._never_starts)
        self.stop()
        self._restore_files()
        self.port = port
        if self._listening_host():
            raise CannotRun(f"Another program took port {port}, which was meant for the server. Verify again.")
        words = [word.replace("{port}", str(port)) for word in self._command]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _GUARDED, "sh", *words],
                env=self._environment(seed),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        problem = self._wait_until_ready(self._process)
        if problem:
            self.stop()
            message = f"The server {problem}. Its output:\n{self.output() or '(none)'}"
            if not self.host:
                self._never_starts = message
            raise CannotRun(message)

    def _restore_files(self) -> None:
        self._files = self._folder.restore()
        # In the sandbox the harness's own temporary folder is /tmp, where old code often writes by that name.
        for path in set(self._temporary.iterdir()) - self._temporary_at_first:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()

    def _environment(self, seed: int) -> dict[str, str]:
        env = {**os.environ, **self._env, **self._folder.env}
        env |= {"PORT": str(self.port), "LIKEWISE_SEED": str(seed), "PYTHONUNBUFFERED": "1", "NO_COLOR": "1"}
        # An empty first entry stands for PHP's own folder of settings.
        env["PHP_INI_SCAN_DIR"] = f"{env.get('PHP_INI_SCAN_DIR', '')}:{Path(__file__).parent}"
        return env

    def _wait_until_ready(self, process: subprocess.Popen[bytes]) -> str:
        deadline = time.monotonic() + self._patience_s
        while time.monotonic() < deadline:
            host = self._listening_host()
            if process.poll() is not None:
                return f"exited with code {process.returncode} before it was asked anything"
            if host:
                self.host = host
                return ""
            time.sleep(_POLL_S)
        return (
            f"did not listen within {self._patience_s:g} s. It must take its port from {{port}} in the command, or "
            "from PORT in the environment. If it is merely slow, raise `verify.timeout_s`"
        )

    def _listening_host(self) -> str:
        for host in _LOOPBACK:
            with contextlib.suppress(OSError), socket.create_connection((host, self.port), _EXIT_S):
                return host
        return ""

    def stop(self) -> None:
        if self._process is None:
            return
        with self._process, contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process = None
        deadline = time.monotonic() + _EXIT_S
        while self._listening_host():
            if time.monotonic() > deadline:
                self._never_starts = "The server outlives its command. Run it in the foreground, not as a daemon."
                raise CannotRun(self._never_starts)
            time.sleep(_POLL_S)

    def output(self) -> str:
        """The end of what it has printed since it was last started."""
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - _SHOWN_BYTES))
            return log.read().decode(errors="replace").strip()
