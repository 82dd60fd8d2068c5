"""One process under limits on time, memory and output. Nothing that it started in its group outlives it."""

import contextlib
import fcntl
import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from likewise.base.errors import Fault, Superseded
from likewise.base.text import clean
from likewise.infra.sandbox.interface import Finished, Launch
from likewise.infra.sandbox.mount_points import mount_points
from likewise.infra.sandbox.toolchains import command_env

MAX_MEMORY_BYTES = 4 * 2**30
MAX_FILE_BYTES = 8 * 2**30
MAX_LOG_BYTES = 256 * 2**20
_KEPT_LOG_BYTES = 32 * 2**10  # of the start, and again of the end
_TICK_S = 0.1
_PIPE_BYTES = 2**18
# Waking for each flushed line would cost more than reading it, so a small read is followed by a short pause.
_SMALL_READ_BYTES = 2**12
_SMALL_READ_PAUSE_S = 0.004
# A shell sets the limits because `preexec_fn` is unsafe beside threads. It is RLIMIT_DATA: Node dies under RLIMIT_AS.
_LIMITED = (
    f'{{ ulimit -d {MAX_MEMORY_BYTES // 1024}; ulimit -f {MAX_FILE_BYTES // 512}; ulimit -c 0; }} 2>&-; exec "$@"'
)

Take = Callable[[bytes], float | None]


class Command(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str]


class ProcessSandbox(ABC):
    def __init__(self, stop: threading.Event | None) -> None:
        self._stop = stop or threading.Event()

    @abstractmethod
    def _command(self, launch: Launch) -> AbstractContextManager[Command]: ...

    def run(self, launch: Launch, *, timeout_s: float, stdin: bytes = b"") -> Finished:
        return self._execute(launch, [stdin], None, timeout_s)

    def stream(self, launch: Launch, stdin: Iterable[bytes], take: Take, *, timeout_s: float) -> Finished:
        return self._execute(launch, stdin, take, timeout_s)

    def _execute(self, launch: Launch, stdin: Iterable[bytes], take: Take | None, timeout_s: float) -> Finished:
        if self._stop.is_set():
            raise Superseded
        if any("\x00" in word for word in launch.argv):
            return Finished(126, "An argument holds a NUL character, which no command can take.")
        try:
            with self._command(launch) as command, _started(command, launch.folder, merged=take is None) as process:
                finished = _Pump(process, iter(stdin), take, timeout_s).until_done(self._stop)
            _refuse_full_disk(launch.folder, finished)
        except OSError as error:
            message = f"`{launch.argv[0]}` could not be run: {error}. Check this machine's disk and memory."
            raise Fault("disk_fault", message, passing=True) from None
        return finished


@contextlib.contextmanager
def _started(command: Command, folder: Path, *, merged: bool) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        ["/bin/sh", "-c", _LIMITED, "likewise", *command.argv],
        cwd=folder,
        env=command.env,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if merged else subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            _kill_group(process)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _refuse_full_disk(folder: Path, finished: Finished) -> None:
    # A command may print anything, so its complaint counts only if the disk really is nearly full.
    min_free_bytes = 2**20
    if finished.exit_code and "No space left on device" in finished.output:
        min_free_bytes = 2**30
    if shutil.disk_usage(folder).free < min_free_bytes:
        raise Fault("disk_fault", f"The disk that holds {folder} is full. Free some space.", passing=True)


class _Log:
    """The start and the end of what a command printed."""

    def __init__(self) -> None:
        self.size = 0
        self._kept = b""

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._kept += data
        if len(self._kept) > 2 * _KEPT_LOG_BYTES:
            self._kept = self._kept[:_KEPT_LOG_BYTES] + self._kept[-_KEPT_LOG_BYTES:]

    def text(self) -> str:
        left_out = self.size - len(self._kept)
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return clean((self._kept[:_KEPT_LOG_BYTES] + gap + self._kept[_KEPT_LOG_BYTES:]).decode(errors="replace"))


class _Pump:
    """Feeds and drains a process from one thread, so that neither side can block the other."""

    def __init__(
        self, process: subprocess.Popen[bytes], stdin: Iterator[bytes], take: Take | None, timeout_s: float
    ) -> None:
        self._process = process
        self._stdin = stdin
        self._unsent = memoryview(b"")
        self._take = take
        self._log = _Log()
        self._deadline = time.monotonic() + timeout_s
        self._selector = selectors.PollSelector()
        self._open_outputs = 0
        for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
            os.set_blocking(pipe.fileno(), False)
            with contextlib.suppress(AttributeError, OSError):  # only Linux can, and only up to a quota
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            if pipe is process.stdin:
                self._selector.register(pipe, selectors.EVENT_WRITE, pipe)
            else:
                self._selector.register(pipe, selectors.EVENT_READ, pipe)
                self._open_outputs += 1

    def until_done(self, stop: threading.Event) -> Finished:
        while not stop.is_set():
            exited = self._process.poll() is not None
            if exited:
                _kill_group(self._process)  # a child left behind would hold the pipes open
            wait_s = 0 if exited or not self._open_outputs else _TICK_S
            moved = self._move(wait_s)
            if exited and not moved:
                return Finished(self._process.returncode, self._log.text())
            if self._log.size > MAX_LOG_BYTES:
                return Finished(None, f"{self._log.text()}\n[killed: over {MAX_LOG_BYTES // 2**20} MB of output]")
            if time.monotonic() >= self._deadline:
                return Finished(None, self._log.text())
            if not self._open_outputs and not moved:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(_TICK_S)
        raise Superseded

    def _move(self, wait_s: float) -> bool:
        ready = self._selector.select(wait_s)
        for key, _ in ready:
            if key.events == selectors.EVENT_WRITE:
                self._write(key.data)
            else:
                self._read(key.data)
        return bool(ready)

    def _write(self, pipe: IO[bytes]) -> None:
        try:
            self._unsent = self._unsent or memoryview(next(self._stdin))
            self._unsent = self._unsent[os.write(pipe.fileno(), self._unsent) :]
        except BlockingIOError:
            pass
        except (StopIteration, BrokenPipeError):
            self._selector.unregister(pipe)
            pipe.close()

    def _read(self, pipe: IO[bytes]) -> None:
        data = os.read(pipe.fileno(), _PIPE_BYTES)
        if not data:
            self._selector.unregister(pipe)
            self._open_outputs -= 1
        elif self._take is None or pipe is self._process.stderr:
            self._log.add(data)
        else:
            left_s = self._take(data)
            if left_s is not None:
                self._deadline = time.monotonic() + left_s
        if 0 < len(data) < _SMALL_READ_BYTES:
            time.sleep(_SMALL_READ_PAUSE_S)


class Unconfined(ProcessSandbox):
    isolated = False

    @contextmanager
    def _command(self, launch: Launch) -> Iterator[Command]:
        with (
            tempfile.TemporaryDirectory(prefix="likewise-", ignore_cleanup_errors=True) as scratch,
            mount_points(launch, as_links=True),
        ):
            yield Command(launch.argv, command_env(launch, home=scratch, temporary=scratch))
