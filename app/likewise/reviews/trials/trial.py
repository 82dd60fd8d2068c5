"""One input that an approver runs on the old and the new code."""

from datetime import datetime
from typing import Literal

from likewise.base.json_text import Embedded
from likewise.base.values import Value
from likewise.compare.evidence import Mismatch

TrialStatus = Literal["queued", "running", "done"]
# fault: the old code could not answer. Such a trial neither blocks an approval nor counts towards one.
TrialResult = Literal["exact", "tolerated", "waived", "empty", "both_error", "unstable", "mismatch", "fault"]


class TrialOutcome(Value):
    result: TrialResult | None = None
    old: Embedded | None = None  # a harness line without its id
    new: Embedded | None = None
    differences: list[Mismatch] = []
    problem: str | None = None


class TrialMark(Value):
    """As much of a trial as the policy needs."""

    id: str
    by: str
    case: str  # its id as a case, for a waiver
    status: TrialStatus
    result: TrialResult | None = None


class Trial(TrialOutcome, TrialMark):
    review: str
    task: str
    attempt: int
    input: Embedded
    created_at: datetime
    finished_at: datetime | None
