"""A program that the machine lacks is a fault of the machine, and no failure of the code that it was to run."""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from likewise.base.errors import Fault
from likewise.infra.sandbox.interface import Finished, Launch, Sandbox
from likewise.infra.sandbox.toolchains import search_path

_LAUNCHERS = ("bwrap: ", "likewise: ")  # how the complaint begins, with a sandbox and without
_LOOK_UP_TIMEOUT_S = 60


class ProgramMissing(Fault):
    def __init__(self, program: str) -> None:
        super().__init__(
            "harness_fault",
            f"`{program}` could not start, as this worker has no such program. "
            "Put it on the worker's PATH, and run `likewise retry`.",
        )


def require_program(program: str) -> None:
    """For a check before anything is run or paid for."""
    if _is_the_machines(program) and shutil.which(program, path=search_path()) is None:
        raise ProgramMissing(program)


def _is_the_machines(program: str) -> bool:
    """A relative path names a file of the project, which a patch may be meant to add."""
    return program.startswith("/") or "/" not in program


@dataclass(frozen=True)
class ProgramsRequired:
    """A sandbox that raises ProgramMissing where another would report a command that failed."""

    sandbox: Sandbox

    @property
    def isolated(self) -> bool:
        return self.sandbox.isolated

    def run(self, launch: Launch, *, timeout_s: float, stdin: bytes = b"") -> Finished:
        return self._checked(launch, self.sandbox.run(launch, timeout_s=timeout_s, stdin=stdin))

    def stream(
        self, launch: Launch, stdin: Iterable[bytes], take: Callable[[bytes], float | None], *, timeout_s: float
    ) -> Finished:
        return self._checked(launch, self.sandbox.stream(launch, stdin, take, timeout_s=timeout_s))

    def _checked(self, launch: Launch, finished: Finished) -> Finished:
        program = launch.argv[0]
        if finished.exit_code and finished.output.startswith(_LAUNCHERS) and _is_the_machines(program):
            # A command can print the same words, so ask the sandbox.
            look_up = replace(launch, argv=["/bin/sh", "-c", 'command -v -- "$1"', "sh", program])
            if self.sandbox.run(look_up, timeout_s=_LOOK_UP_TIMEOUT_S).exit_code:
                raise ProgramMissing(program)
        return finished
