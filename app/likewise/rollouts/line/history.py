"""What a run's branch holds besides the approved work of its tasks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from likewise.infra.git.command import git
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import Entry, PatchConflict
from likewise.infra.postgres.database import Database
from likewise.runs import attempts
from likewise.runs.runs import Run

_SPEC_SUFFIX = ".spec.md"  # written beside the code when it lands, and never run
_ATTEMPT = re.compile(r"^Likewise-Attempt: (\d{1,9}) of (task_\w+)$", re.MULTILINE)
_REVERT = re.compile(r"^Likewise-Revert: (task_\w+)$", re.MULTILINE)


@dataclass(frozen=True)
class _Commit:
    id: str
    parent: str  # the first
    message: str


@dataclass(frozen=True)
class Unapproved:
    commits: list[str]
    before: dict[str, Entry | None]  # what each changed file was without them, by its path in the repository


def contains(mirror: Mirror, commit: str, ancestor: str) -> bool:
    """`ancestor` is not fetched: if `commit` does not bring it along, it is none."""
    mirror.tree(commit)
    return git("merge-base", "--is-ancestor", ancestor, commit, cwd=mirror.store, allow=(0, 1, 128)).returncode == 0


def unapproved(db: Database, mirror: Mirror, run: Run, since: str, commit: str) -> Unapproved:
    """The changes from `since` to `commit` that people pushed, or that cancelled tasks left. Undone ones drop out."""
    walk = _walk(mirror, since, commit)
    own = _Authors(db, mirror, run).own_commits(walk)
    commits: list[str] = []
    before: dict[str, Entry | None] = {}
    previous = since
    for each in walk:
        if each.id not in own or each.parent != previous:
            commits.append(each.id)
            tree, earlier = mirror.tree(each.id), mirror.tree(previous)
            for path, entry in tree.changes(earlier).items():
                before.setdefault(path, entry)
            now = earlier.changes(tree)
            before = {path: entry for path, entry in before.items() if path not in now or now[path] != entry}
        previous = each.id
    return Unapproved(commits, before)


def _walk(mirror: Mirror, since: str, commit: str) -> list[_Commit]:
    """Oldest first."""
    mirror.tree(commit)
    arguments = ("log", "-z", "--first-parent", "--reverse", "--format=%H %P%n%B", f"{since}..{commit}")
    found = []
    for entry in git(*arguments, cwd=mirror.store).stdout.decode(errors="replace").split("\0")[:-1]:
        ids, _, message = entry.partition("\n")
        commit_id, parent = ids.split(" ")[:2]
        found.append(_Commit(commit_id, parent, message))
    return found


@dataclass(frozen=True)
class _Authors:
    """Anyone can write a trailer. So a commit is Likewise's own by its stored id, or else by what it changes."""

    db: Database
    mirror: Mirror
    run: Run

    def own_commits(self, walk: Sequence[_Commit]) -> set[str]:
        with self.db.read() as tx:
            rows = tx.execute(
                "SELECT commit, task_id, status, revert_commit FROM attempts JOIN tasks ON tasks.id = task_id"
                " WHERE run_id = %s AND commit IS NOT NULL ORDER BY number",
                (self.run.id,),
            ).fetchall()
        landed = {row["commit"]: row["task_id"] for row in rows}
        cancelled = {row["task_id"] for row in rows if row["status"] == "cancelled"}
        reverts = {row["revert_commit"] for row in rows}
        own = set()
        for each in walk:
            if each.id in landed:
                continue
            reverted = _REVERT.search(each.message)
            if reverted and (each.id in reverts or self._reverts(each, reverted[1], landed)):
                cancelled.discard(reverted[1])
                own.add(each.id)
            elif self._lands(each):
                own.add(each.id)
        return own | {commit for commit, task_id in landed.items() if task_id not in cancelled}

    def _reverts(self, commit: _Commit, task_id: str, landed: Mapping[str, str]) -> bool:
        patches = []
        for landing in reversed([each for each, task in landed.items() if task == task_id]):
            after, before = (self.mirror.tree(each, self.run.folder) for each in (landing, f"{landing}^"))
            patches.append(after.diff(before))
        return bool(patches) and self._only_applies(commit, patches)

    def _lands(self, commit: _Commit) -> bool:
        """A landing is pushed before its id is stored."""
        marker = _ATTEMPT.search(commit.message)
        if marker is None:
            return False
        with self.db.read() as tx:
            going_on = tx.execute(
                "SELECT 1 FROM tasks WHERE id = %s AND run_id = %s AND status <> 'cancelled'", (marker[2], self.run.id)
            ).fetchone()
            attempt = attempts.find(tx, marker[2], int(marker[1]))
        if not (going_on and attempt and attempt.pushing):
            return False
        return self._only_applies(commit, [attempt.patch])

    def _only_applies(self, commit: _Commit, patches: Sequence[bytes]) -> bool:
        tree = self.mirror.tree(commit.parent, self.run.folder)
        try:
            for patch in patches:
                tree = tree.apply(patch)
        except PatchConflict:
            return False
        expected = self.mirror.tree(commit.parent).grafted(self.run.folder, tree)
        return all(path.endswith(_SPEC_SUFFIX) for path in expected.changes(self.mirror.tree(commit.id)))
