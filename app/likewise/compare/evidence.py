"""What verifying gives: counts, mismatches, checks, and how strong the cases are."""

from typing import Literal

from pydantic import Field

from likewise.base.values import JsonText, Value

Verdict = Literal["pass", "fail", "inconclusive", "fault"]
CaseOrigin = Literal["file", "generated", "search", "trial", "live", "person", "change"]
AnswerPair = tuple[JsonText, JsonText]  # old and new


class Case(Value):
    id: str
    input: JsonText
    origin: CaseOrigin = "file"


class Pin(Value):
    """One difference, with the values that a person saw and accepted."""

    case: str
    path: str
    old: JsonText | None = None  # None: absent
    new: JsonText | None = None


class Waiver(Value):
    """Differences from the old code that a person accepted.

    One stored by 0.1.0 has no pins, and accepts any value in its cases at its paths.
    """

    cases: list[str]
    paths: list[str]  # as in rules; "" is the whole answer
    reason: str
    by: str = ""
    group: bool = False  # given for every case that differed at `paths`
    pins: list[Pin] = []


class Change(Value):
    """An intended change: a patch to the old code."""

    name: str
    why: str
    diff: str
    by: str = ""  # who approved the model's draft; "" for a change in the config
    inputs: list[JsonText] = []  # that the model gave to show it; they become cases on approval


class Counts(Value):
    """Each case is counted under exactly one kind."""

    total: int = 0
    exact: int = 0
    tolerated: int = 0
    waived: int = 0
    empty: int = 0
    both_error: int = 0
    unstable: int = 0
    mismatch: int = 0


class Mismatch(Value):
    id: str
    path: str
    old: JsonText | None  # None: absent
    new: JsonText | None
    input: JsonText = "null"
    held_out: bool = False
    change: str = ""  # for a made-up input, such as "case c1, but `shift` is -1, not 3"


class MismatchGroup(Value):
    """Mismatches at the same path, list positions aside. The smallest example comes first."""

    path: str
    count: int  # of cases
    examples: list[Mismatch]
    held_out: int = 0  # how many of those cases no coder may see


class CheckResult(Value):
    run: str
    passed: bool
    output: str = ""
    signature: str = ""  # equal for the same failure, whatever the timings in the output


class Attachment(Value):
    """A file that a harness attached to a case, such as a screenshot."""

    case: str
    side: Literal["old", "new"]
    name: str
    sha256: str


class Example(Value):
    """One input with both answers, each a harness line without its id: `{"output": ...}` and so on."""

    id: str
    input: JsonText
    old: JsonText
    new: JsonText
    differences: list[Mismatch] = []


class ChangeEffect(Change):
    """What a change does to the old code's answers. Made-up cases are not counted."""

    altered: int
    total: int
    examples: list[Example] = []  # `old` is the answer before the change, and `new` after it; for people only


class Mutant(Value):
    path: str
    line: int
    column: int = 0  # counted from 1; 0 where it was not recorded
    before: str
    after: str
    code: str = ""  # the line as it stands in the source
    killed_by: list[str] = []  # a few of the cases that notice it; empty for a survivor


class Strength(Value):
    """How many deliberate faults in the old code the cases notice."""

    mutants: list[Mutant] = []
    discarded: int = 0  # mutants that did not run at all
    generated: list[Case] = []
    timed_out: bool = False  # the time limit ended the measuring early

    @property
    def survivors(self) -> list[Mutant]:
        return [mutant for mutant in self.mutants if not mutant.killed_by]

    @property
    def killed(self) -> int:
        return len(self.mutants) - len(self.survivors)


class Search(Value):
    """How many made-up inputs ran on both sides."""

    tried: int = 0
    complete: bool = False  # everything that the config asks for was done, or there was no further input to make
    left_out: str = ""  # what was left out and why, in whole sentences; a complete search may have some too


def as_change(source: str, change: str) -> str:
    """Such as "case c1, but `shift` is -1, not 3"."""
    if not source:
        return ""
    return f"case {source}, but {change}"


class Counterexample(Value):
    """A made-up input on which the sides differ, shrunk. It stands for all that differ in the same way."""

    id: str  # as a case; it depends on the input alone
    input: JsonText  # whole
    old: JsonText  # a harness line without its id, abridged if long
    new: JsonText
    path: str = ""  # of the first difference; "" is the whole answer
    source: str = ""  # the id of the real case that it comes from; "" for a proposed input
    change: str = ""  # from that case, such as "`shift` is -1, not 3"
    count: int = 1  # of inputs tried that differ like it
    kind: str = ""  # names the group. For an unusual one it depends on the input's oddity alone, so a ruling lasts
    why: str = ""  # what makes it unusual, such as "`rows.*.city` is null"; "" for a plausible one

    @property
    def as_change(self) -> str:
        return as_change(self.source, self.change)

    def case(self) -> Case:
        return Case(id=self.id, input=self.input, origin="search")


class Evidence(Value):
    """Lists are bounded; `counts` is always whole."""

    verdict: Verdict
    reasons: list[str] = []  # why it is no pass; safe to show to a coder
    counts: Counts = Counts()
    mismatches: list[Mismatch] = []
    groups: list[MismatchGroup] = []
    held_out_failures: int = 0
    checks: list[CheckResult] = []
    warnings: list[str] = []  # such as a rule that matches nothing
    examples: list[Example] = []
    attachments: list[Attachment] = []
    log: str = ""  # the end of the failing side's stderr, for people only: it may show held-out cases
    visible_log: str = ""  # the same from a process that saw no held-out case; safe to show to a coder
    unstable: list[MismatchGroup] = []  # where the old code differs from itself; `new` is its second answer
    sandboxed: bool = True
    basis: str = ""  # a digest of old code, harnesses, cases and rules; a pass is stale once it changes
    search: Search | None = None  # None: not asked for, or the cases already failed
    found: list[Counterexample] = []  # plausible, so they fail it and are in `mismatches` too; safe to show to a coder
    unusual: list[Counterexample] = []  # they fail nothing; for people only
    unexercised: list[Mutant] = []  # changes to the new code that no case and no made-up input notices
    changes: list[ChangeEffect] = []  # the old code that it was compared with has these
    unproven: list[Mutant] | None = None  # killed, but they verify no claim; None: not looked for
    # Both answers of the cases that differ, up to a limit, for waivers to pin. They are stored apart.
    differing: dict[str, AnswerPair] = Field(default={}, exclude=True)
