"""All that a model, an outside coder or an engineer needs to take a task over. Assembled from stored state."""

from typing import Literal

from likewise.base.values import Tier, Value
from likewise.compare.evidence import Change, Counts, Waiver
from likewise.project.plan import TaskPlan
from likewise.spec.claims import Answer, Citation, ClaimStatuses, Ruling, Spec

SetbackKind = Literal[
    "mismatch", "veto", "conflict", "regression", "rejection", "rollback", "guidance", "restart", "unusable"
]


class Setback(Value):
    """Why the work went back. The text is safe to show to a coder: it holds no held-out case."""

    kind: SetbackKind
    text: str
    attempt: int = 0
    spec_version: int = 0
    approach: str = ""  # what the coder said it had done


class Conclusion(Value):
    """What a finished dependency established."""

    task: str
    spec: Spec
    files: list[str]
    direct: bool = True  # False for a dependency of a dependency


class Brief(Value):
    goal: str  # the run's
    notes: dict[str, str] = {}  # text by path
    answers: list[Answer] = []
    conclusions: list[Conclusion] = []
    task: TaskPlan
    spec: Spec = Spec()
    spec_version: int = 0
    rulings: list[Ruling] = []
    waivers: list[Waiver] = []
    changes: list[Change] = []  # in force, so the old code's answers have them
    standings: list[ClaimStatuses] = []
    setbacks: list[Setback] = []  # oldest first
    attempt: int = 0  # the latest stored attempt
    files: list[str] = []  # what that attempt changed
    verdict: str | None = None
    counts: Counts | None = None
    risks: list[str] = []
    next_step: str = ""  # as the task's node declares it; empty if the next step is to write code


class Judgement(Value):
    """The model's reading of a verified patch. It can hold work back or raise its tier, never pass it."""

    finding: Literal["no_objection", "veto", "spec_wrong"] = "no_objection"
    reason: str = ""
    citation: Citation | None = None
    tier: Tier = "low"
