"""Stand between the verifier and a runner, and start it anew in a restored folder after a case that changed files."""

import json
import os
import subprocess
import sys
from typing import Any

from likewise.verifier.kinds.folders import Folder


def main(options: dict[str, Any]) -> int:
    folder = Folder(**options["folder"])
    line: bytes | None = None
    while line != b"":
        folder.restore()
        env = os.environ | folder.env
        with subprocess.Popen(options["argv"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as runner:
            assert runner.stdin and runner.stdout
            line = line or sys.stdin.buffer.readline()
            while line:
                answer = _ask(runner.stdin.fileno(), line) and runner.stdout.readline()
                if not answer:
                    return runner.wait() or 1
                sys.stdout.buffer.write(answer)
                sys.stdout.buffer.flush()
                line = sys.stdin.buffer.readline()
                if options["restart"] or not folder.is_untouched():
                    break
        if runner.returncode:
            return runner.returncode
    return 0


def _ask(descriptor: int, line: bytes) -> bytes:
    """The line, or nothing if the runner has ended."""
    try:
        with open(descriptor, "wb", closefd=False) as pipe:
            pipe.write(line)
    except BrokenPipeError:
        return b""
    return line


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1])))
