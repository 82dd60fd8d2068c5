"""A task's claims about the old code, and its open questions."""

from typing import Literal

from likewise.base.values import Value
from likewise.compare.evidence import Change

ClaimKind = Literal["interface", "logic", "view", "test"]
ClaimStatus = Literal["inferred", "observed", "approved", "covered", "migrated", "verified"]


class Citation(Value):
    """A verbatim quote. Code fills in where it stands; `first` stays None if it is not in the file's code."""

    path: str
    quote: str
    first: int | None = None
    last: int | None = None
    blob: str | None = None

    @property
    def lines(self) -> range:
        if self.first is None:
            return range(0)
        return range(self.first, (self.last or self.first) + 1)


class Claim(Value):
    id: str
    kind: ClaimKind = "logic"
    text: str
    given: str = ""  # precondition
    when: str = ""  # action
    then: str = ""  # expected result
    citations: list[Citation] = []
    kept_bug: bool = False  # a fault of the old code that is kept on purpose

    @property
    def observed(self) -> bool:
        """Whether code has found at least one of its quotes."""
        return any(citation.first is not None for citation in self.citations)

    def cites(self, path: str, line: int) -> bool:
        return any(citation.path == path and line in citation.lines for citation in self.citations)


class Question(Value):
    id: str
    text: str
    options: list[str] = []
    suspected_bug: bool = False
    citations: list[Citation] = []


class Spec(Value):
    summary: str = ""
    claims: list[Claim] = []
    questions: list[Question] = []
    drafts: list[Change] = []  # changes that the model proposes; none has any effect before a person approves it


class Answer(Value):
    """A person's answer. It holds for every task of the run."""

    question: str
    answer: str
    by: str
    task: str  # the name of the task that asked


class Ruling(Value):
    """A person's decision on a claim. It outlives replans, for as long as the claim says what they ruled on."""

    claim: str  # the claim's id
    action: Literal["confirm", "correct", "drop"]
    text: str = ""  # the claim as confirmed, corrected or dropped
    by: str = ""


class ClaimStatuses(Value):
    """Every status that one claim has earned. They are never merged into one."""

    claim: str
    statuses: list[ClaimStatus]
    cases: list[str] = []  # cases that kill a mutant inside its cited lines
    migrated_to: list[str] = []
