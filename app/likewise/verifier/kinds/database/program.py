"""The harness that puts a database around another kind's harness."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from decimal import Decimal
from typing import Any

from likewise.verifier.kinds.database.disposable import open_database, serve_with, split_input
from likewise.verifier.kinds.serving import Answer, exact_json

_EXIT_S = 3


class Wrapper:
    def __init__(self, options: dict[str, Any], stack: ExitStack) -> None:
        self._argv = options["argv"]
        self._database = open_database(options["database"], stack)
        self._inner: subprocess.Popen[bytes] | None = None
        self._asked = 0
        stack.callback(self._stop)

    def answer(self, given: Any) -> Answer:
        tables, rest = split_input(given)
        return self._database.watch(tables, lambda: self._ask(rest))

    def _ask(self, given: Any) -> Answer:
        engine = self._database.engine
        engine.release()
        if self._inner is None:
            pipe = subprocess.PIPE
            self._inner = subprocess.Popen(self._argv, stdin=pipe, stdout=pipe, env=os.environ | engine.env)
        assert self._inner.stdin and self._inner.stdout
        self._asked += 1
        case = {"id": f"case-{self._asked}", "task": os.environ.get("LIKEWISE_TASK"), "input": given}
        with suppress(BrokenPipeError):
            self._inner.stdin.write(exact_json(case).encode() + b"\n")
            self._inner.stdin.flush()
        line = self._inner.stdout.readline()
        if not line:
            raise SystemExit(self._inner.wait() or 1)
        # What it has not committed by now is lost, as it would be if it ended.
        if engine.in_use():
            self._stop()
            engine.evict()
        answer: Answer = json.loads(line, parse_float=Decimal)
        if answer.pop("id") != case["id"]:
            raise SystemExit("The harness answered another case than the one that it was asked.")
        return answer

    def _stop(self) -> None:
        inner, self._inner = self._inner, None
        if inner:
            try:
                inner.communicate(timeout=_EXIT_S)
            except subprocess.TimeoutExpired:
                inner.kill()
                inner.wait()


if __name__ == "__main__":
    serve_with(lambda stack: Wrapper(json.loads(sys.argv[1]), stack).answer)
