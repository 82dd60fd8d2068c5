"""Drift, as people see it."""

from datetime import datetime

from pydantic import Field

from likewise.base.text import counted, first_few
from likewise.base.values import Value

# Each changed path with its blob on the branch, or None where it is deleted.
ChangedFiles = dict[str, str | None]


class DriftedTask(Value):
    task: str
    name: str
    files: list[str]
    acknowledged_by: str | None
    acknowledged_at: datetime | None


class Drift(Value):
    """Of a whole run, or of one task."""

    summary: str = Field(description="What has changed, in words. Empty if there is only a `problem`.")
    branch: str | None
    base_commit: str
    head: str | None
    checked_at: datetime | None
    problem: str | None = Field(description="Why this may be out of date.")
    tasks: list[DriftedTask] = Field(description="The first 100, those not yet acknowledged first.")
    total: int
    unacknowledged: int
    holds_approval: bool
    digest: str = Field(description="Names exactly these changes, for acknowledging them.")


def short_name(branch: str) -> str:
    return branch.removeprefix("refs/heads/").removeprefix("refs/remotes/")


def describe(branch: str, head: str, total: int, names: list[str], paths: list[str]) -> str:
    whose = first_few(names)
    if total > len(names):
        whose = counted(total, "task")
    return (
        f"Since this run started, {short_name(branch)} has changed the old code of {whose}: {first_few(paths)} "
        f"(as of {head[:10]}). The new code is checked against the old code as it was, without that change."
    )
