"""The user's rollout hooks. They run from the base commit's files, outside the sandbox."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from likewise.base.errors import LikewiseError, Superseded
from likewise.base.fault_points import fault_point
from likewise.base.settings import host_env
from likewise.base.text import clean, shorten
from likewise.infra.git.mirror import Mirror
from likewise.project.config_fields import command_words
from likewise.rollouts.health import HookError, Reading, read_health, read_percent
from likewise.rollouts.rollout import Rollout

TIMEOUT_S = 60
DEPLOY_TIMEOUT_S = 1800
MAX_OUTPUT_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Hooks:
    """Each method raises HookError if its command fails, and Superseded once `stop` is set."""

    mirror: Mirror
    base_commit: str
    folder: str
    stop: threading.Event = field(default_factory=threading.Event)

    def deploy(self, rollout: Rollout, commit: str, gate: Callable[[], None]) -> None:
        self._call("deploy", rollout.model_copy(update={"commit": commit}), rollout.created_at, DEPLOY_TIMEOUT_S, gate)

    def set(self, rollout: Rollout, gate: Callable[[], None]) -> None:
        self._call("set", rollout, rollout.changed_at, TIMEOUT_S, gate)

    def get(self, rollout: Rollout) -> int:
        return read_percent(self._call("get", rollout, rollout.changed_at, TIMEOUT_S))

    def health(self, rollout: Rollout, since: datetime) -> Reading:
        return read_health(self._call("health", rollout, since, TIMEOUT_S))

    def _call(
        self, hook: str, rollout: Rollout, since: datetime, timeout_s: float, gate: Callable[[], None] = lambda: None
    ) -> str:
        command = getattr(rollout.policy, hook)
        argv = command_words(command, percent=rollout.target, commit=rollout.commit, task=rollout.name)
        key = f"{rollout.id}-{hook}"
        if hook == "deploy":
            key += f"-{rollout.commit[:12]}"
        else:
            key += f"-{rollout.change}"
        env = {
            **host_env(),
            "LIKEWISE_TASK": rollout.name,
            "LIKEWISE_KEY": key,
            "LIKEWISE_SINCE": since.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        }
        try:
            tree = self.mirror.tree(self.base_commit, self.folder)
            with tree.checkout("hooks") as folder, fault_point(f"hook.{hook}"):
                gate()
                return _run(hook, argv, folder, env, timeout_s, self.stop)
        except (OSError, LikewiseError) as error:
            raise HookError(clean(f"`{hook}` could not be run: {error}.")) from None


def _run(
    hook: str, argv: Sequence[str], folder: Path, env: Mapping[str, str], timeout_s: float, stop: threading.Event
) -> str:
    if stop.is_set():
        raise Superseded
    deadline = time.monotonic() + timeout_s
    # Files and not pipes, since a deploy may leave a server running that holds them open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
        )
        # A deploy that outlived its worker could end after the next one. A late `set` is put right by reading back.
        guard = _dying_with_us(process) if hook == "deploy" else contextlib.nullcontext()
        try:
            with guard:
                while not _ends_soon(process):
                    if stop.is_set():
                        raise Superseded
                    if time.monotonic() > deadline:
                        raise HookError(f"`{hook}` was stopped after {timeout_s:g} s.")
                    if _size(out) + _size(err) > MAX_OUTPUT_BYTES:
                        raise HookError(f"`{hook}` was stopped after printing {MAX_OUTPUT_BYTES // 2**20} MB.")
        finally:
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if process.returncode:
            said = shorten(_end_of(err).strip() or _end_of(out).strip(), 600)
            if said:
                raise HookError(f"`{hook}` exited with {process.returncode}: {said}")
            raise HookError(f"`{hook}` exited with {process.returncode}.")
        return _end_of(out)


@contextlib.contextmanager
def _dying_with_us(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Kill the process's group if this process dies inside the block, which closes the watchdog's input."""
    script = f"read -r _; kill -s KILL -- -{process.pid}"
    with subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, env={}, start_new_session=True) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def _ends_soon(process: "subprocess.Popen[bytes]") -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(0.1)
    return process.returncode is not None


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _end_of(file: IO[bytes], limit: int = 8 * 2**20) -> str:
    return clean(os.pread(file.fileno(), limit, max(0, _size(file) - limit)).decode(errors="replace"))
