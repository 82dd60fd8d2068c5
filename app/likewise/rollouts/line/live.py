"""The answer to "what is live?"."""

from datetime import datetime

from pydantic import BaseModel, Field

from likewise.infra.app_context import AppContext
from likewise.infra.postgres.database import Tx
from likewise.rollouts.line import flag_states, release_lines
from likewise.rollouts.rollout import RolloutStatus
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
    lease_s = ctx.settings.lease_s
    with ctx.db.transaction() as tx:
        tx.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        if run_id:
            run = runs.get(tx, run_id)
            return Live(projects=[_project(tx, run.repo, run.folder, lease_s)])
        return Live(projects=[_project(tx, repo, folder, lease_s) for repo, folder in release_lines.projects(tx)])


def _project(tx: Tx, repo: str, folder: str, lease_s: float) -> LiveProject:
    line = release_lines.get(tx, repo, folder)
    found = release_lines.rollouts_on(tx, line)
    flags = [
        LiveFlag(
            **{name: value for name, value in rollout if name in LiveFlag.model_fields},
            rollout=rollout.id,
            run=rollout.run_id,
            task=None if rollout.attempt is None else rollout.thread_id,
            waits_for=state.waits_for,
        )
        for rollout, state in zip(found, flag_states.read(tx, found, lease_s), strict=True)
    ]
    return LiveProject(
        repo=repo,
        folder=folder,
        commit=line.deployed,
        deployed_at=line.deployed_at,
        deploying=line.attempted if line.unsettled else None,
        flags=flags,
    )
