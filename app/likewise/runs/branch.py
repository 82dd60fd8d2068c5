"""A run's branch. Its head in the repository is the truth, and `runs.head` follows it.

A commit is stored before it is pushed or built on, so that it outlives the branch and every cache.
"""

from dataclasses import dataclass

from likewise.base.errors import Fault
from likewise.base.fault_points import fault_point
from likewise.base.globs import matching
from likewise.infra.git.command import GitFailed
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import Tree
from likewise.infra.postgres.database import Database
from likewise.project.plan import evidence_folder
from likewise.runs import branch_commits, runs
from likewise.runs.branch_commits import BranchCommit
from likewise.runs.runs import Run
from likewise.threads import events

SPEC_SUFFIX = ".spec.md"
_MAX_PACK_BYTES = 64 * 2**20  # above the limit on a patch, so only a person's push can pass it


@dataclass(frozen=True)
class Branch:
    db: Database
    mirror: Mirror
    run: Run

    def tree(self, commit: str) -> Tree:
        """The project's files at `commit`, which is rebuilt if the repository has lost it."""
        try:
            return self.mirror.tree(commit, self.run.folder)
        except GitFailed:
            if not self._rebuild():
                raise
        return self.mirror.tree(commit, self.run.folder)

    def head(self) -> str:
        """Where the branch stands, or the base while there is no branch. A deleted branch is put back."""
        with self.db.read() as tx:  # before the repository is asked, so that its answer is the later one
            known = runs.get(tx, self.run.id)
        head = self.mirror.branch_head(self.run.branch)
        if head is None:
            self._put_back(known.head)
            head = known.head
        if head != known.head:
            self._check_additions(known, head)
        is_new = self._keep(known, head)
        if head != known.head:
            with self.db.transaction() as tx:
                if branch_commits.follow_head(tx, self.run.id, known.head, head) and is_new:
                    message = f"Someone pushed to {self.run.branch}. Work goes on from {head[:10]}."
                    events.record(tx, self.run.id, "branch", message, {"commit": head})
        return head

    def find(self, head: str, trailer: str) -> str | None:
        """The commit up to `head` that has this line in its message."""
        return self.mirror.find_commit(self.run.base_commit, head, trailer)

    def push(self, task_id: str, parent: str, commit: str) -> None:
        """Move the branch from `parent` to `commit`. If it has moved meanwhile, that is a passing fault."""
        pushed = BranchCommit(commit=commit, parent=parent)
        pack = self.mirror.pack(parent, commit)
        with self.db.transaction() as tx:
            branch_commits.add(tx, self.run.id, pushed, pack, task_id)
        if not self._send(task_id, pushed):
            raise self._moved()

    def finish_push(self, task_id: str) -> None:
        """Settle a push that was cut short. It cannot be called off, as its process may still be running.

        So the same commit is pushed again. Once the branch has left the parent, the first push can change nothing.
        """
        with self.db.read() as tx:
            pushed = branch_commits.on_its_way(tx, task_id)
        if pushed is None:
            return
        if self.head() == pushed.parent:
            self.tree(pushed.commit)
            self._send(task_id, pushed)
        else:
            self._end_push(task_id)

    def _send(self, task_id: str, pushed: BranchCommit) -> bool:
        expected: str | None = pushed.parent
        if pushed.parent == self.run.base_commit and self.mirror.branch_head(self.run.branch) is None:
            expected = None
        try:
            with fault_point("push"):
                arrived = self.mirror.push(self.run.branch, pushed.commit, expected)
        except GitFailed:
            self._end_push(task_id)
            raise
        self._end_push(task_id)
        return arrived

    def _end_push(self, task_id: str) -> None:
        with self.db.transaction() as tx:
            branch_commits.end_push(tx, task_id)

    def _check_additions(self, known: Run, head: str) -> None:
        """People may add to the branch, but not drop what has landed, or change what judges the work on it."""
        landed = known.landed_head
        touched = [path for path in self.tree(landed).changes(self.tree(head)) if not path.endswith(SPEC_SUFFIX)]
        # A landing writes these, and may not be on record yet. The run itself reads only the base commit's.
        evidence = f"{evidence_folder(self.run.project.config_name)}/"
        protected = [path for path in matching(self.run.project.protected, touched) if not path.startswith(evidence)]
        if protected:
            change = f"changed {', '.join(protected[:5])} on"
        elif self.mirror.merge_base(landed, head) != landed:
            change = "rewrote"
        else:
            return
        cure = f"Put the branch back at {known.head[:10]}, or delete it so that Likewise does. Then retry."
        raise Fault("git_fault", f"Someone {change} {self.run.branch}. {cure}")

    def _keep(self, known: Run, head: str) -> bool:
        """Store a head that no push of ours has stored. False if there was no need."""
        parent = self.run.base_commit
        with self.db.read() as tx:
            if head == parent or branch_commits.has(tx, self.run.id, head):
                return False
            if branch_commits.has(tx, self.run.id, known.landed_head):
                parent = known.landed_head
        pack = self.mirror.pack(parent, head)
        with self.db.transaction() as tx:
            kept = BranchCommit(commit=head, parent=parent)
            branch_commits.add(tx, self.run.id, kept, pack if len(pack) <= _MAX_PACK_BYTES else None)
        return True

    def _put_back(self, head: str) -> None:
        if head == self.run.base_commit:
            return
        self.tree(head)
        if not self.mirror.push(self.run.branch, head, None):
            raise self._moved()
        with self.db.transaction() as tx:
            message = f"{self.run.branch} was deleted, and is put back at {head[:10]}."
            events.record(tx, self.run.id, "branch", message, {"commit": head})

    def _rebuild(self) -> bool:
        """Put every stored commit in the mirror. False if none is stored."""
        with self.db.read() as tx:
            commits = branch_commits.of_run(tx, self.run.id)
        if commits:
            self.mirror.tree(self.run.base_commit)
        for commit in commits:
            if self.mirror.has(commit):
                continue
            with self.db.read() as tx:
                pack = branch_commits.pack(tx, self.run.id, commit)
            if pack is None:  # too large to store, so only the repository can have it
                self.mirror.tree(commit)
            else:
                self.mirror.unpack(pack)
        return bool(commits)

    def _moved(self) -> Fault:
        return Fault("git_fault", f"{self.run.branch} moved while Likewise was pushing to it.", passing=True)
