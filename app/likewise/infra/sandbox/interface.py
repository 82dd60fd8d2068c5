"""What the rest of the code needs from a sandbox."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Launch:
    """A command to run in `folder`, the only place where it may write."""

    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    network: bool = False
    mounts: Mapping[str, Path] = field(default_factory=dict)  # read-only, by path inside `folder`
    # Absolute paths of this machine, read-only at the same path. A folder that the sandbox hides stays hidden.
    visible: Sequence[Path] = ()
    never_root: bool = False  # inside bubblewrap root is called nobody, for a program that refuses to run as root


@dataclass(frozen=True)
class Finished:
    exit_code: int | None  # None: killed at a limit
    output: str  # stdout and stderr, cut to a bound


@dataclass(frozen=True)
class Workspace:
    """A checkout with `setup` applied. Hand both fields to a Launch."""

    folder: Path
    mounts: Mapping[str, Path] = field(default_factory=dict)


class Sandbox(Protocol):
    """Raises Superseded, and kills the command, once the job that it serves has been stopped."""

    @property
    def isolated(self) -> bool: ...

    def run(self, launch: Launch, *, timeout_s: float, stdin: bytes = b"") -> Finished: ...

    def stream(
        self, launch: Launch, stdin: Iterable[bytes], take: Callable[[bytes], float | None], *, timeout_s: float
    ) -> Finished:
        """Hand stdout to `take` as it comes. A number from `take` is the time left from now; `output` is stderr."""
        ...
