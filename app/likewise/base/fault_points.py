"""Named places where a test can have the process killed.

LIKEWISE_FAULT_POINTS lists `name` (die each time) or `name:chance` (die that share of the times).
"""

import os
import random
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase

_armed: dict[str, float] = {}


def arm(points: Sequence[str]) -> None:
    for point in points:
        name, _, chance = point.partition(":")
        _armed[name] = float(chance or 1)


@contextmanager
def fault_point(name: str) -> Iterator[None]:
    """Wrap a commit or an outside effect, giving the points `before.<name>` and `after.<name>`."""
    _reach(f"before.{name}")
    yield
    _reach(f"after.{name}")


def _reach(name: str) -> None:
    for pattern, chance in _armed.items():
        if fnmatchcase(name, pattern) and random.random() < chance:
            os.write(2, f"fault point {name}\n".encode())
            os.kill(os.getpid(), signal.SIGKILL)
