"""The answer to "what is live?"."""

from collections.abc import Mapping
from datetime import datetime

from pydantic import BaseModel, Field

from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.rollouts import freezes
from likewise.rollouts.line import release_lines
from likewise.rollouts.rollout import Rollout, RolloutStatus
from likewise.runs import runs


class LiveFlag(BaseModel):
    name: str = Field(description="The task's name, or `run` for a run-wide rollout.")
    flag: str
    rollout: str
    run: str
    task: str | None = Field(description="Null for a run-wide rollout.")
    status: RolloutStatus
    percent: int | None = Field(description="As last read back; null before that.")
    read_at: datetime | None
    target: int = Field(description="What Likewise has asked for.")
    waits_for: str | None = Field(description="Why it has not reached its target, or does not go on from there.")


class LiveProject(BaseModel):
    repo: str
    folder: str
    commit: str | None = Field(description="Of the last `deploy` that succeeded; null if there has been none.")
    deployed_at: datetime | None
    deploying: str | None = Field(description="The commit of a later `deploy` that is running, or has failed.")
    flags: list[LiveFlag] = Field(description="Each rollout that is in charge of a flag, or waits to be.")


class Live(BaseModel):
    projects: list[LiveProject]


def what_is_live(ctx: AppContext, run_id: str | None = None) -> Live:
    """For the project of that run, or else for each project that has had a rollout."""
    with ctx.db.transaction() as tx:
        tx.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        if run_id:
            run = runs.get(tx, run_id)
            return Live(projects=[_project(tx, run.repo, run.folder)])
        return Live(projects=[_project(tx, repo, folder) for repo, folder in release_lines.projects(tx)])


def _project(tx: Tx, repo: str, folder: str) -> LiveProject:
    line = release_lines.get(tx, repo, folder)
    found = release_lines.rollouts_on(tx, line)
    holdups = _holdups(tx, [each.id for each in found if each.status in ("waiting", "live")])
    flags = [
        LiveFlag(
            **{name: value for name, value in rollout if name in LiveFlag.model_fields},
            rollout=rollout.id,
            run=rollout.run_id,
            task=None if rollout.attempt is None else rollout.thread_id,
            waits_for=_waits_for(rollout, holdups),
        )
        for rollout in found
    ]
    return LiveProject(
        repo=repo,
        folder=folder,
        commit=line.deployed,
        deployed_at=line.deployed_at,
        deploying=line.attempted if line.unsettled else None,
        flags=flags,
    )


def _holdups(tx: Tx, rollout_ids: list[str]) -> dict[str, str]:
    """What keeps each of these open rollouts from going on, the weightiest reason alone."""
    freeze = freezes.current(tx)
    rows = tx.execute(
        """
        SELECT rollouts.id, coalesce(%s, held, fault_message, problem, steps.reason, 'It is due for a worker.') AS why
        FROM rollouts JOIN threads ON threads.id = thread_id JOIN runs ON runs.id = rollouts.run_id
        LEFT JOIN rollout_steps AS steps ON rollout_id = rollouts.id AND number = step WHERE rollouts.id = ANY(%s)
        """,
        (freeze and freeze.notice, rollout_ids),
    )
    return {row["id"]: row["why"] for row in rows}


def _waits_for(rollout: Rollout, holdups: Mapping[str, str]) -> str | None:
    if rollout.id in holdups:
        return holdups[rollout.id]
    if rollout.confirmed:
        return None
    return rollout.problem or f"{rollout.target}% has been asked for, and is not read back yet."
