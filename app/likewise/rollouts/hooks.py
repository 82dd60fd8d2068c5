"""The user's rollout hooks. They run from the base commit's files, outside the sandbox."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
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
_WATCHDOG = Path(__file__).with_name("watchdog.py")


class Turn:
    """How long a deploy may run. It ends before the stored turn does, so that two never overlap."""

    def __init__(self, seconds: float, extend: Callable[[], bool]) -> None:
        """The caller stores a turn of `seconds` after this. `extend` does so again, and says if it could."""
        self._seconds = seconds
        self._extend = extend
        self.deadline = time.monotonic() + seconds

    def keep(self, watchdog: IO[bytes]) -> None:
        now = time.monotonic()
        if self.deadline - now < 0.8 * self._seconds and self._extend():
            self.deadline = now + self._seconds
            with contextlib.suppress(BrokenPipeError):  # it has just ended
                watchdog.write(f"{self.deadline}\n".encode())


@dataclass(frozen=True)
class Hooks:
    """Each method raises HookError if its command fails, and Superseded once `stop` is set."""

    mirror: Mirror
    base_commit: str
    folder: str
    stop: threading.Event = field(default_factory=threading.Event)
    shared_copy: Callable[[], Path] | None = None

    @contextlib.contextmanager
    def sharing_a_copy(self) -> Iterator["Hooks"]:
        """For several calls in a row, since a fresh copy costs a look at every file. `deploy` still gets its own."""
        with contextlib.ExitStack() as stack:
            yield replace(self, shared_copy=cache(lambda: stack.enter_context(self._fresh_copy())))

    def deploy(self, rollout: Rollout, commit: str, gate: Callable[[], Turn]) -> None:
        self._call("deploy", rollout.model_copy(update={"commit": commit}), rollout.created_at, DEPLOY_TIMEOUT_S, gate)

    def set(self, rollout: Rollout, gate: Callable[[], None]) -> None:
        self._call("set", rollout, rollout.changed_at, TIMEOUT_S, gate)

    def get(self, rollout: Rollout) -> int:
        return read_percent(self._call("get", rollout, rollout.changed_at, TIMEOUT_S))

    def health(self, rollout: Rollout, since: datetime) -> Reading:
        return read_health(self._call("health", rollout, since, TIMEOUT_S))

    def _call(
        self,
        hook: str,
        rollout: Rollout,
        since: datetime,
        timeout_s: float,
        gate: Callable[[], Turn | None] = lambda: None,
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
            with self._copy_for(hook) as folder, fault_point(f"hook.{hook}"):
                turn = gate()
                return _run(hook, argv, folder, env, timeout_s, self.stop, turn)
        except (OSError, LikewiseError) as error:
            raise HookError(clean(f"`{hook}` could not be run: {error}.")) from None

    def _copy_for(self, hook: str) -> contextlib.AbstractContextManager[Path]:
        if self.shared_copy and hook != "deploy":
            return contextlib.nullcontext(self.shared_copy())
        return self._fresh_copy()

    def _fresh_copy(self) -> contextlib.AbstractContextManager[Path]:
        return self.mirror.tree(self.base_commit, self.folder).checkout("hooks")


def _run(
    hook: str,
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    timeout_s: float,
    stop: threading.Event,
    turn: Turn | None,
) -> str:
    if stop.is_set():
        raise Superseded
    deadline = time.monotonic() + timeout_s
    # A deploy that outlived its turn could end after the next one. A late `set` is put right by reading back.
    stdin = subprocess.DEVNULL
    if turn:
        argv, stdin = [sys.executable, "-I", "-S", str(_WATCHDOG), str(turn.deadline), *argv], subprocess.PIPE
    # Files and not pipes, since a deploy may leave a server running that holds them open.
    with (
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
        subprocess.Popen(
            argv, bufsize=0, cwd=folder, env=env, stdin=stdin, stdout=out, stderr=err, start_new_session=True
        ) as process,
    ):
        try:
            while not _ends_soon(process):
                if stop.is_set():
                    raise Superseded
                if time.monotonic() > deadline:
                    raise HookError(f"`{hook}` was stopped after {timeout_s:g} s.")
                if _size(out) + _size(err) > MAX_OUTPUT_BYTES:
                    raise HookError(f"`{hook}` was stopped after printing {MAX_OUTPUT_BYTES // 2**20} MB.")
                if turn and process.stdin:
                    turn.keep(process.stdin)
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


def _ends_soon(process: "subprocess.Popen[bytes]") -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(0.1)
    return process.returncode is not None


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _end_of(file: IO[bytes], limit: int = 8 * 2**20) -> str:
    return clean(os.pread(file.fileno(), limit, max(0, _size(file) - limit)).decode(errors="replace"))
