"""The old code's answers, taken twice."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager

from likewise.base.json_text import dump_string, surely_same
from likewise.base.text import counted
from likewise.base.values import JsonText, Value
from likewise.compare.answers import Substance, presentable, read_reply, substance
from likewise.compare.comparison import compare_replies
from likewise.compare.differences import Difference
from likewise.compare.evidence import Attachment, MismatchGroup
from likewise.compare.mismatches import Mismatches
from likewise.compare.rules import Scope, scope_of, show_path
from likewise.compare.verdict import suggest_rule
from likewise.project.verify_config import Rule
from likewise.verifier.harness.batches import NOT_RUN, BatchFailures, Harness

FORMAT = 1  # part of the cache's key


class Baseline(Value):
    answers: dict[str, JsonText] = {}
    hollow: dict[str, Substance] = {}  # the answers that are not "full"
    unstable: dict[str, JsonText] = {}  # the second answer, where it disagrees with the first
    attachments: list[Attachment] = []
    warnings: list[str] = []
    faults: list[str] = []  # a baseline with any supports no pass, and is not cached
    sound: list[str] = []  # despite faults: the cases that were answered twice, and so can still show a mismatch
    log: str = ""


def record(
    open_harness: Callable[[], AbstractContextManager[Harness]], inputs: Mapping[str, JsonText], rules: Sequence[Rule]
) -> Baseline:
    """Each run has a fresh process and a fresh folder."""
    recorder = _Recorder(rules)
    with open_harness() as harness:
        first = harness.run(inputs, recorder.first)
    collector = harness.collector
    if recorder.broke(first):
        return _salvaged(open_harness, inputs, recorder, first)
    with open_harness() as harness:
        second = harness.run(inputs, recorder.second)
    if recorder.broke(second):
        return recorder.faulty(second, recorder.answered(inputs, second))
    attachments: list[Attachment] = []
    attachment_warnings: list[str] = []
    if collector:
        attachments, attachment_warnings = collector.kept, sorted(collector.warnings)
    # The answers may be large and were checked as they came, so they are neither validated again nor copied.
    return Baseline.model_construct(
        answers=recorder.answers,
        hollow=recorder.hollow,
        unstable=recorder.unstable,
        attachments=attachments,
        warnings=[*first.warnings, *attachment_warnings, *recorder.warnings()],
    )


def _salvaged(
    open_harness: Callable[[], AbstractContextManager[Harness]],
    inputs: Mapping[str, JsonText],
    recorder: "_Recorder",
    first: BatchFailures,
) -> Baseline:
    """One case that hangs must not hide what the others show, so they get their second run without it."""
    rest = {case_id: inputs[case_id] for case_id in recorder.answered(inputs, first)}
    if not rest or len(rest) == len(inputs):
        return recorder.faulty(first, [])
    with open_harness() as harness:
        second = harness.run(rest, recorder.second, patient=False)
    if second.problems:
        return recorder.faulty(first, [])
    return recorder.faulty(first, recorder.answered(rest, second))


class _Recorder:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._scope = scope_of(rules)
        self._unused = dict.fromkeys(rules)
        self._faults: dict[str, JsonText] = {}
        self.answers: dict[str, JsonText] = {}
        self.hollow: dict[str, Substance] = {}
        self.unstable: dict[str, JsonText] = {}

    def first(self, case_id: str, text: JsonText) -> None:
        reply = read_reply(text)
        self.answers[case_id] = text
        content = substance(reply, self._scope)
        if content != "full":
            self.hollow[case_id] = content
        if reply.kind == "fault":
            self._faults[case_id] = presentable(text, reply)
        elif self._unused and reply.kind == "output":
            for rule in self._scope.rules_met(reply.value):
                self._unused.pop(rule, None)

    def second(self, case_id: str, text: JsonText) -> None:
        first = self.answers[case_id]
        if text == first or surely_same(first, text) or compare_replies(first, text, self._scope)[0] != "mismatch":
            return
        self.unstable[case_id] = text
        if read_reply(text).kind == "fault":
            self._faults[case_id] = presentable(text)

    def broke(self, batch: BatchFailures) -> bool:
        return bool(batch.problems or self._faults)

    def answered(self, ids: Iterable[str], batch: BatchFailures) -> list[str]:
        lost = {*self._faults, *batch.failed, *batch.unrun}
        return [case_id for case_id in ids if case_id in self.answers and case_id not in lost]

    def faulty(self, batch: BatchFailures, sound: list[str]) -> Baseline:
        faults = self._faults | batch.failed
        problems = list(batch.problems)
        if self._faults:
            problems.append(f"The old harness could not run {counted(len(self._faults), 'case')}.")
        details = [f"Case {case_id}: {read_reply(text).value}" for case_id, text in list(faults.items())[:5]]
        log = "\n".join([*details, batch.log]).strip()
        answers = self.answers | dict.fromkeys(batch.unrun, NOT_RUN) | faults
        return Baseline.model_construct(
            answers=answers, hollow=self.hollow, unstable=self.unstable, faults=problems, sound=sound, log=log
        )

    def warnings(self) -> list[str]:
        found = [
            f"The rule for {dump_string(rule.path)} matches nothing that it applies to. Correct its path, or remove it."
            for rule in self._unused
        ]
        if len(self.answers) > 1 and not self.hollow and len(set(self.answers.values())) == 1:
            found.append("The old code gives every case the same answer, which a constant would match. Vary the cases.")
        return found


def instability(
    baseline: Baseline, inputs: Mapping[str, JsonText], rules: Sequence[Rule], is_held_out: Callable[[str], bool]
) -> tuple[list[MismatchGroup], list[str]]:
    """Where the old code differs from itself, and a suggestion for each place."""
    found = Mismatches(is_held_out)
    reordered: set[str] = set()
    for case_id, second in baseline.unstable.items():
        first = baseline.answers[case_id]
        differences = compare_replies(first, second, scope_of(rules))[1]
        if shuffled := _shuffled_list(first, second, differences, rules):
            differences = [shuffled]
            reordered.add(show_path(shuffled.path, general=True))
        found.add(case_id, inputs[case_id], differences)
    groups = found.groups()
    return groups, [suggest_rule(group, reordered=group.path in reordered) for group in groups[:5]]


def _shuffled_list(
    first: JsonText, second: JsonText, differences: Sequence[Difference], rules: Sequence[Rule]
) -> Difference | None:
    """The list whose order alone explains the first difference, if there is one."""
    path = differences[0].path
    for place in (path[:depth] for depth, step in enumerate(path) if isinstance(step, int)):
        relaxed: Scope = scope_of([*rules, Rule(path=show_path(place, general=True), unordered=True)])
        if not any(each.path[: len(place)] == place for each in compare_replies(first, second, relaxed)[1]):
            lists = [read_reply(first).value, read_reply(second).value]
            for step in place:
                lists = [value[step] for value in lists]  # type: ignore[index]  # the path came from these values
            return Difference(place, *lists)
    return None
