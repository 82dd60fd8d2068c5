"""Which commits the release line may deploy for a rollout, and whose cases must pass on them first."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from likewise.base.errors import Suspend
from likewise.infra.git.command import GitFailed
from likewise.infra.git.mirror import Mirror
from likewise.infra.postgres.database import Database, Tx
from likewise.rollouts.line import history, lineage, release_lines
from likewise.rollouts.line.release_lines import ReleaseLine
from likewise.rollouts.rollout import Rollout
from likewise.runs import attempts, runs, tasks
from likewise.runs.runs import Run
from likewise.runs.tasks import Task


@dataclass(frozen=True)
class Served:
    """A task whose code has traffic, or may get it with no further deploy."""

    run: Run
    task: Task
    rollout: Rollout


def covered_tasks(tx: Tx, rollout: Rollout) -> list[Task]:
    if rollout.attempt is None:
        return tasks.of_run(tx, rollout.run_id)
    return [tasks.get(tx, rollout.thread_id)]


@dataclass(frozen=True)
class Admission:
    """True for as long as its reader has the line's turn: only a deploy adds to what is served."""

    db: Database
    mirror: Mirror
    run: Run
    rollout: Rollout
    line: ReleaseLine
    approved_up_to: str  # all of the run's branch up to this commit has been admitted before
    own: Sequence[Served]  # what the rollout is about to serve
    others: Sequence[Served]
    draining: Sequence[Rollout]  # newer releases that have yet to take their flag's traffic back
    reverts: Sequence[history.Revert]

    @classmethod
    def read(cls, db: Database, mirror: Mirror, run: Run, rollout: Rollout) -> "Admission":
        with db.read() as tx:
            line = release_lines.get(tx, run.repo, run.folder)
            approved_up_to = release_lines.last_attempted(tx, run.id) or run.base_commit
            reverts = history.reverts(tx, run.id)
            rest = [each for each in release_lines.rollouts_on(tx, line) if each.id != rollout.id]
            serving = [rollout, *(each for each in rest if each.serves)]
            by_id = {run_id: runs.get(tx, run_id) for run_id in {each.run_id for each in serving}}
            own: list[Served] = []
            others: list[Served] = []
            for each in serving:
                served = [Served(by_id[each.run_id], task, each) for task in covered_tasks(tx, each)]
                if each is rollout:
                    own += served
                else:
                    others += served
        draining = [each for each in rest if each.percent and not each.serves]
        return cls(db, mirror, run, rollout, line, approved_up_to, own, others, draining, reverts)

    @classmethod
    def of_live_commit(cls, db: Database, mirror: Mirror, run: Run, rollout: Rollout) -> "Admission | None":
        """For deploying again what is live, if that has the rollout's code. Nothing changes for any other task."""
        with db.read() as tx:
            line = release_lines.get(tx, run.repo, run.folder)
            own = [Served(run, task, rollout) for task in covered_tasks(tx, rollout)]
            reverts = history.reverts(tx, run.id)
        if line.deployed is None or (line.attempted, line.attempted_run) != (line.deployed, run.id):
            return None
        if not history.contains(mirror, line.deployed, rollout.commit):
            return None
        return cls(db, mirror, run, rollout, line, line.deployed, own, others=[], draining=[], reverts=reverts)

    def candidates(self, head: str) -> list[str]:
        """The branch's head, and then the oldest commit that holds the rollout's code, and no cancelled task's."""
        landed = self.rollout.commit
        if self.rollout.attempt is None:  # a run-wide approval names its commit
            return [landed]
        oldest = landed
        if history.contains(self.mirror, self.approved_up_to, landed):
            oldest = self.approved_up_to
        for revert in self.reverts:
            has_its_work = history.contains(self.mirror, oldest, revert.landings[0])
            if has_its_work and history.contains(self.mirror, revert.commit, oldest):
                oldest = revert.commit
        if head == oldest or not history.contains(self.mirror, head, landed):
            return [oldest]
        return [head, oldest]

    def confirm(self, tx: Tx) -> None:
        """Checks take time. If a task has been reverted meanwhile, start again from the branch as it is now."""
        if history.reverts(tx, self.run.id) != self.reverts:
            raise Suspend(0)

    def objection(self, commit: str) -> str | None:
        """Why `commit` may not be deployed, however its cases go."""
        if not history.contains(self.mirror, commit, self.approved_up_to):
            return (
                f"{commit[:10]} lacks {self.approved_up_to[:10]}, and a deploy never goes back. "
                f"Merge that commit into {self.run.branch}."
            )
        if newer := self._newer_run(commit):
            return (
                f"{newer.id} has deployed from a newer commit than this run began at, and a deploy never goes back. "
                f"Cancel this run, and start one from that commit with `--builds-on {self.run.id}`."
            )
        if self.draining:
            return f"The flag `{self.draining[0].flag}` has yet to go to 0%, or a deploy would hand its traffic on."
        for served in self.others:
            if served.run.id != self.run.id and not self._holds(commit, served):
                return (
                    f"{served.task.name} of {served.run.id} has traffic, and {commit[:10]} lacks its approved code. "
                    f"This rollout goes on once this run has landed that task too, or after "
                    f"`likewise rollback {served.rollout.thread_id}`. "
                    f"Or merge {served.run.branch}, and start a run from there."
                )
        return None

    def _newer_run(self, commit: str) -> Run | None:
        if self.line.attempted_run in (None, self.run.id):
            return None
        with self.db.read() as tx:
            other = runs.get(tx, str(self.line.attempted_run))
        if history.contains(self.mirror, commit, other.base_commit):
            return None
        with suppress(GitFailed):  # a commit that the repository has dropped is nothing to keep up with
            if history.contains(self.mirror, other.base_commit, self.run.base_commit):
                return other
        return None

    def _holds(self, commit: str, served: Served) -> bool:
        """Whether `commit` has the code of another run's task: reused, merged, or file for file the same."""
        with self.db.read() as tx:
            files = attempts.landed_files(tx, served.task.id)
            namesakes = tasks.named(tx, self.run.id, [served.task.name])
        for namesake in namesakes:
            with self.db.read() as tx:
                landed = attempts.landed(tx, namesake.id)
                reused = any(original.id == served.task.id for original in lineage.originals(tx, namesake))
            in_commit = [each for each in landed if history.contains(self.mirror, commit, str(each.commit))]
            rewritten = any(path in files for each in in_commit for path in each.files)
            if rewritten and namesake.status != "cancelled":
                return reused
        if history.contains(self.mirror, commit, served.rollout.commit):
            return True
        tree = self.mirror.tree(commit, self.run.folder)
        for known in filter(None, (self.line.deployed, served.rollout.commit)):
            with suppress(GitFailed):  # its branch may have been deleted
                if self.mirror.tree(known, self.run.folder).changes(tree).keys().isdisjoint(files):
                    return True
        return False
