"""One input that an approver runs on the old and the new code."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field, model_validator

from likewise.base.json_text import Embedded
from likewise.base.values import Value
from likewise.compare.evidence import Mismatch

TrialStatus = Literal["queued", "running", "done"]
# fault: the old code could not answer. Such a trial neither blocks an approval nor counts towards one.
TrialResult = Literal["exact", "tolerated", "waived", "empty", "both_error", "unstable", "mismatch", "fault"]

SHOWED_NOTHING: dict[TrialResult | None, str] = {
    "both_error": "This trial showed nothing: the old and the new code both ended in an error.",
    "empty": "This trial showed nothing: both answers are empty.",
    "fault": "This trial showed nothing: the input could not be run.",
}


class Withdrawal(Value):
    reason: str
    at: datetime


class TrialOutcome(Value):
    result: TrialResult | None = None
    old: Embedded | None = None  # a harness line without its id
    new: Embedded | None = None
    differences: list[Mismatch] = []
    problem: str | None = None
    repeats_case: bool = Field(False, description="The input was a case already, and not by this person's trial.")
    unusual: str | None = Field(None, description='Of a mismatch: why its input may not occur, or "" if plausible.')


class TrialMark(Value):
    """As much of a trial as the policy needs."""

    id: str
    by: str
    case: str  # its id as a case, for a waiver
    status: TrialStatus
    result: TrialResult | None = None
    repeats_case: bool = False
    withdrawn: Withdrawal | None = Field(None, description="Its author took it back. It neither counts nor blocks.")

    @property
    def blocks(self) -> bool:
        return self.result == "mismatch" and not self.withdrawn


class Trial(TrialOutcome, TrialMark):
    review: str
    task: str
    attempt: int
    input: Embedded
    created_at: datetime
    finished_at: datetime | None
    showed_nothing: str | None = Field(None, description="A sentence, if no answer was put to the test.")

    @model_validator(mode="before")
    @classmethod
    def _say_if_it_showed_nothing(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {**given, "showed_nothing": SHOWED_NOTHING.get(given.get("result"))}
        return given
