"""A program that runs a `deploy`, and kills it once its worker has died, frozen or lost the database.

    python watchdog.py DEADLINE COMMAND...

Each line on stdin is a later deadline, by the monotonic clock. It leads a process group, which the command joins.
"""

import os
import select
import signal
import sys
import time

_LONGEST_PAUSE_S = 0.1


def main(deadline: float, argv: list[str]) -> int:
    _stop_if_past(deadline)
    no_input = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    try:
        command = os.posix_spawnp(argv[0], argv, os.environ, file_actions=no_input, setsigdef=ignored_by_python)
    except OSError as error:
        print(f"{argv[0]} could not be run: {error.strerror}.", file=sys.stderr)
        return 127
    pause_s = 0.001
    while True:
        ended, status = os.waitpid(command, os.WNOHANG)
        if ended and os.WIFSIGNALED(status):
            return 128 + os.WTERMSIG(status)
        if ended:
            return os.WEXITSTATUS(status)
        if select.select([0], [], [], pause_s)[0]:
            deadline = max(map(float, os.read(0, 2**16).split()), default=0)  # no line: the worker is dead
        _stop_if_past(deadline)
        pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)


def _stop_if_past(deadline: float) -> None:
    if time.monotonic() >= deadline:
        print("It was stopped, since its worker could no longer show that it had the turn.", file=sys.stderr)
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]), sys.argv[2:]))
