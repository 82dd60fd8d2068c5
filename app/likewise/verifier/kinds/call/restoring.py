"""Stand between the verifier and a runner, and start it anew in a restored folder after a case that changed files."""

import json
import os
import subprocess
import sys
from typing import Any

from likewise.verifier.kinds.folders import Folder


def main(options: dict[str, Any]) -> int:
    """With `restart` each case has a runner of its own, which has ended by the time its answer is passed on."""
    folder, cases = Folder(**options["folder"]), sys.stdin.buffer
    line = cases.readline()
    while True:
        folder.restore()
        env = os.environ | folder.env
        with subprocess.Popen(options["argv"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as runner:
            answer = _ask(runner, line)
            while answer and not options["restart"] and folder.is_untouched():
                _pass_on(answer)
                line = cases.readline()
                answer = _ask(runner, line)
        if not line:
            return runner.returncode
        if not answer:
            return runner.returncode or 1
        _pass_on(answer)
        line = cases.readline()
        if not line:
            return 0


def _ask(runner: subprocess.Popen[bytes], line: bytes) -> bytes:
    """Nothing if there is no case, or the runner has ended."""
    assert runner.stdin and runner.stdout
    if not line:
        return b""
    try:
        with open(runner.stdin.fileno(), "wb", closefd=False) as pipe:
            pipe.write(line)
    except BrokenPipeError:
        return b""
    return runner.stdout.readline()


def _pass_on(answer: bytes) -> None:
    sys.stdout.buffer.write(answer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1])))
