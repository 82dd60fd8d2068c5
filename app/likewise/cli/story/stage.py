"""The demo's scratch folder, and the processes that it starts there."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from likewise.base.bundled import bundled
from likewise.base.errors import LikewiseError, Unavailable
from likewise.base.settings import host_env
from likewise.infra.git.command import git

_REPLIES = "replies.toml"
_START_S = 300
_STOP_S = 20
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# These would lead the demo to the user's own repository, database or tracing account.
_NOT_INHERITED = ("GIT_", "PG", "LANGCHAIN_", "LANGSMITH_")


class OffScript(LikewiseError):
    """Something other than the story happened."""

    code = "off_script"


@dataclass
class Process:
    name: str
    child: "subprocess.Popen[bytes]"
    log: Path
    required: bool  # the demo fails if it exits

    def wait_for(self, pattern: str) -> str:
        """Wait for a whole line of its output that holds `pattern`, and give the match."""
        deadline = time.monotonic() + _START_S
        while True:
            gone = self.child.poll() is not None
            if found := re.search(f"({pattern}).*\n", self.log.read_text(errors="replace")):
                return found[1]
            if gone or time.monotonic() > deadline:
                raise self.failure()
            time.sleep(0.05)

    def failure(self) -> OffScript:
        code = self.child.poll()
        what = "did not start" if code is None else f"exited with code {code}"
        last = "\n".join(self.log.read_text(errors="replace").splitlines()[-12:])
        return OffScript(f"`{self.name}` {what}. The end of {self.log}:\n{last}")

    def stop(self) -> bool:
        """False if it had to be killed."""
        self.required = False
        if self.child.poll() is None:
            self._signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self.child.wait(_STOP_S)
        if self.child.poll() is None:
            self._signal(signal.SIGKILL)
        return self.child.wait() >= 0

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, number)


class Stage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.repo = folder / "billing"
        self.home = folder / "home"
        self.replies = folder / _REPLIES
        self._processes: list[Process] = []
        inherited = {name: value for name, value in host_env().items() if not name.startswith(_NOT_INHERITED)}
        self._env = inherited | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), inherited.get("PATH", os.defpath)]),
            "PYTHONUNBUFFERED": "1",
            "no_proxy": "127.0.0.1",
            "LIKEWISE_HOME": str(self.home),
            "LIKEWISE_REPLAY": str(self.replies),
            "ACME_REPO": str(self.repo),
            "ACME_RELEASES": str(folder / "releases"),
        }

    def copy_example(self) -> None:
        """The replies stay outside the repository, where no coder can read them."""
        example = bundled("examples/billing")
        shutil.copytree(example, self.repo, ignore=shutil.ignore_patterns(_REPLIES, "README.md", "__pycache__"))
        shutil.copy(example / _REPLIES, self.replies)
        (self.folder / "logs").mkdir()
        author = ("-c", "user.name=Likewise demo", "-c", "user.email=demo@example.invalid")
        for words in (("init", "-b", "main"), ("add", "."), (*author, "commit", "-m", "Add the Perl billing code")):
            git(*words, cwd=self.repo)

    def likewise(self, *words: str, required: bool = False, **env: str) -> Process:
        return self._start(f"likewise {words[0]}", ["-m", "likewise", *words], required, env)

    def script(self, path: str, *words: str, **env: str) -> Process:
        return self._start(path, [str(self.repo / path), *words], True, env)

    def _start(self, name: str, words: list[str], required: bool, env: dict[str, str]) -> Process:
        """An empty value in `env` unsets that variable."""
        log = self.folder / "logs" / f"{len(self._processes) + 1:02}-{re.sub(r'[^a-z]+', '-', name)}.log"
        # In a session of its own, so that Ctrl-C reaches the demo alone, which stops them in order.
        with log.open("wb") as out:
            child = subprocess.Popen(
                [sys.executable, *words],
                cwd=self.folder,
                env={name: value for name, value in (self._env | env).items() if name not in env or value},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                start_new_session=True,
            )
            self._processes.append(Process(name, child, log, required))
        return self._processes[-1]

    def check(self) -> None:
        for process in self._processes:
            if process.required and process.child.poll() is not None:
                raise process.failure()

    def stop_all(self) -> None:
        stopped = [process.stop() for process in reversed(self._processes)]
        # The last command to exit stops the embedded Postgres. If that one was killed, run another to do it.
        if stopped and not stopped[-1] and self.home.exists():
            last = self.likewise("migrate")
            with suppress(subprocess.TimeoutExpired):
                last.child.wait(_START_S)
            last.stop()


@contextmanager
def open_stage() -> Iterator[Stage]:
    """Stop every process when the block ends, also on an error. The folder is kept for the user to inspect."""
    missing = [program for program in ("git", "perl", "tar") if not shutil.which(program)]
    if missing:
        raise Unavailable(f"The demo needs {' and '.join(missing)}. Install it, and run the demo again.")
    stage = Stage(Path(tempfile.mkdtemp(prefix="likewise-demo-")).resolve())
    earlier = {number: signal.signal(number, _interrupt) for number in _SIGNALS}
    try:
        stage.copy_example()
        yield stage
    finally:
        _ignore_signals()
        stage.stop_all()
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    _ignore_signals()
    raise KeyboardInterrupt


def _ignore_signals() -> None:
    """A second Ctrl-C must not cut the clearing up short."""
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
