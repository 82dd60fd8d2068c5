"""Put a batch of cases to a harness. If it hangs or crashes, find the case at fault and run the rest."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from likewise.base.text import counted
from likewise.base.values import JsonText
from likewise.compare.answers import fault_text
from likewise.infra.sandbox.interface import Finished, Launch, Sandbox
from likewise.verifier.harness.collector import Collector
from likewise.verifier.harness.protocol import Flooded, Listener, request_lines

# How many cases may hang or crash, in a row and in all, before the rest are left unrun.
_MAX_HANGS = (4, 20)
_MAX_CRASHES = (10, 100)

NOT_RUN = fault_text("Not run: the harness had already failed.")


@dataclass(frozen=True)
class Harness:
    side: Literal["old", "new"]
    sandbox: Sandbox
    launch: Launch
    task: str
    timeout_s: float
    collector: Collector | None = None

    def run(
        self, inputs: Mapping[str, JsonText], on_answer: Callable[[str, JsonText], None], *, patient: bool = True
    ) -> "BatchFailures":
        """Calls `on_answer` at most once a case. Unless `patient`, it ends at the first case that hangs or crashes."""
        return _Runner(self, inputs, on_answer, patient).run()


@dataclass
class BatchFailures:
    """What went wrong. Every case was either answered, or is in `failed` or `unrun`."""

    failed: dict[str, JsonText] = field(default_factory=dict)  # a fault for each; it overrides any answer
    unrun: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # these name no case and quote no output
    warnings: list[str] = field(default_factory=list)
    log: str = ""
    hung: bool = False


class _Runner:
    def __init__(
        self,
        harness: Harness,
        inputs: Mapping[str, JsonText],
        on_answer: Callable[[str, JsonText], None],
        patient: bool,
    ) -> None:
        self._harness = harness
        self._inputs = inputs
        self._on_answer = on_answer
        self._patient = patient
        self._batch = BatchFailures()
        self._waiting = deque([list(inputs)] if inputs else [])
        self._answered = 0
        self._in_a_row = 0
        self._hangs = 0
        self._crashes = 0
        self._working_s = 0.0
        # Each process that had several cases and ended early: how it ended, and how many it had answered.
        self._interruptions: list[tuple[Finished, int]] = []

    def run(self) -> BatchFailures:
        while self._waiting:
            self._step(self._waiting.popleft())
        self._report_interruptions()
        return self._batch

    def _step(self, ids: list[str]) -> None:
        began = time.monotonic()
        listener = self._listener(ids)
        try:
            finished = self._run_process(ids, listener)
        except Flooded as flood:
            self._record_output(listener, "")
            self._give_up(f"{flood}, and was killed", listener.unanswered())
            return
        self._record_output(listener, finished.output)
        left = listener.unanswered()
        if finished.exit_code == 0 or not left:
            self._working_s += time.monotonic() - began
            self._ended(finished, left)
        elif len(ids) == 1:
            self._fail_case(ids[0], finished)
        else:
            # The first unanswered case is the likely cause. Halving finds it in a harness that answers only at the end.
            self._interruptions.append((finished, listener.answered))
            middle = (len(left) + 1) // 2
            self._waiting.appendleft(left[:1])
            self._waiting.extend(filter(None, (left[1:middle], left[middle:])))

    def _listener(self, ids: list[str]) -> Listener:
        collector = self._harness.collector
        on_files = collector.add if collector else lambda *_: None
        return Listener(ids, self._harness.timeout_s, self._on_answer, on_files)

    def _run_process(self, ids: list[str], listener: Listener) -> Finished:
        harness = self._harness
        requests = request_lines(harness.task, ids, self._inputs)
        finished = harness.sandbox.stream(harness.launch, requests, listener.take, timeout_s=harness.timeout_s)
        if finished.exit_code == 0:
            listener.finish()
        return finished

    def _record_output(self, listener: Listener, stderr: str) -> None:
        batch = self._batch
        self._answered += listener.answered
        if listener.answered:
            self._in_a_row = 0
        if not batch.failed and not batch.problems:
            batch.log = stderr or batch.log
        if listener.repeated:
            batch.failed |= dict.fromkeys(listener.repeated, fault_text("Answered more than once."))
            self._problem("answered a case more than once")
        if listener.strays and self._problem("printed lines on stdout that answer no case; logs belong on stderr"):
            batch.log += f"\nOn stdout: {listener.first_stray}"

    def _ended(self, finished: Finished, left: list[str]) -> None:
        if left:
            self._batch.failed |= dict.fromkeys(left, fault_text("Skipped: the harness exited without answering."))
            self._problem("exited without answering every case")
        elif finished.exit_code:
            self._problem(f"answered, but then {self._ending(finished)}")
        elif finished.exit_code is None:
            self._batch.warnings = [f"The {self._harness.side} harness did not exit after its last answer."]

    def _fail_case(self, case_id: str, finished: Finished) -> None:
        hung = finished.exit_code is None
        self._batch.hung |= hung
        self._batch.failed[case_id] = fault_text(f"The harness {self._ending(finished)}.")
        self._in_a_row += 1
        self._hangs += hung
        self._crashes += not hung
        if hung:
            so_far, (in_a_row, in_all) = self._hangs, _MAX_HANGS
        else:
            so_far, (in_a_row, in_all) = self._crashes, _MAX_CRASHES
        if not self._patient:
            self._give_up(self._ending(finished), [])
        elif not self._answered and self._in_a_row == 1 and self._fails_at_start(finished):
            self._give_up(f"cannot start: even with no case it {self._ending(finished)}", [])
        elif self._waiting and (self._in_a_row >= in_a_row or so_far >= in_all):
            self._give_up("hung or crashed so often that the remaining cases were not run", [])
        else:
            self._problem(f"{self._ending(finished)} on a case")

    def _fails_at_start(self, failure: Finished) -> bool:
        try:
            return self._run_process([], self._listener([])).exit_code == failure.exit_code
        except Flooded:
            return False

    def _give_up(self, why: str, left: list[str]) -> None:
        self._problem(why)
        self._batch.unrun = [*left, *(case_id for ids in self._waiting for case_id in ids)]
        self._waiting.clear()

    def _report_interruptions(self) -> None:
        """A failure that no single case repeats is still a failure, unless the batch was merely too slow as a whole."""
        if not self._interruptions or self._batch.problems:
            return
        slow = self._working_s >= self._harness.timeout_s / 2
        for finished, answered in self._interruptions:
            if finished.exit_code is not None or answered or not slow:
                self._batch.log = finished.output
                self._problem(
                    f"{self._ending(finished)} after {counted(answered, 'case')}, though a fresh process answers the "
                    "rest. Look for state that outlives a case, and flush each answer"
                )
                return
        self._batch.warnings.append(
            f"The {self._harness.side} harness was silent for longer than `timeout_s`, so the batch was split. "
            "Flush each answer as it is ready, or raise `timeout_s`."
        )

    def _ending(self, finished: Finished) -> str:
        if finished.exit_code is None:
            return f"hung (killed after {self._harness.timeout_s:g} s without an answer, or for flooding stderr)"
        return f"crashed (exit code {finished.exit_code})"

    def _problem(self, what: str) -> bool:
        """False if it is known already."""
        text = f"The {self._harness.side} harness {what}."
        if text in self._batch.problems:
            return False
        self._batch.problems.append(text)
        return True
