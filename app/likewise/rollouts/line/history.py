"""What a run's branch holds besides the approved work of its tasks."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from likewise.infra.git.command import git
from likewise.infra.git.folders import Entry
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.tree import PatchConflict
from likewise.infra.postgres.database import Database, Tx
from likewise.project.plan import evidence_folder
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


@dataclass(frozen=True)
class Revert:
    commit: str
    landings: list[str]  # those that it takes back, oldest first


def reverts(tx: Tx, run_id: str) -> list[Revert]:
    """Of the run's cancelled tasks, in the order of the branch."""
    rows = tx.execute(
        """
        SELECT revert_commit AS commit,
            ARRAY(SELECT commit FROM attempts WHERE task_id = id AND commit IS NOT NULL ORDER BY number) AS landings
        FROM tasks JOIN branch_commits AS kept ON (kept.run_id, kept.commit) = (tasks.run_id, revert_commit)
        WHERE tasks.run_id = %s ORDER BY kept.seq
        """,
        (run_id,),
    )
    return [Revert(**row) for row in rows]


def contains(mirror: Mirror, commit: str, ancestor: str) -> bool:
    """`ancestor` is not fetched: if `commit` does not bring it along, it is none."""
    mirror.tree(commit)
    return git("merge-base", "--is-ancestor", ancestor, commit, cwd=mirror.store, allow=(0, 1, 128)).returncode == 0


def reverted_after(db: Database, mirror: Mirror, run: Run, commit: str, head: str) -> list[str]:
    """The landings before `commit` that were reverted between it and `head`, newest first.

    Read from the branch, where a revert is before it is on record.
    """
    task_ids = [found[1] for each in _walk(mirror, commit, head) if (found := _REVERT.search(each.message))]
    with db.read() as tx:
        rows = tx.execute(
            "SELECT commit FROM attempts JOIN threads ON threads.id = task_id"
            " WHERE task_id = ANY(%s) AND (node = 'cancel' OR steering ->> 'action' = 'cancel')",
            (task_ids,),
        )
        landings = {row["commit"] for row in rows}
    earlier = _walk(mirror, run.base_commit, commit)[:-1]
    return [each.id for each in reversed(earlier) if each.id in landings]


def unapproved(db: Database, mirror: Mirror, run: Run, since: str, commit: str) -> Unapproved:
    """The changes from `since` to `commit` that people pushed, or that cancelled tasks left. Undone ones drop out."""
    if since == commit:
        return Unapproved([], {})
    walk = _walk(mirror, since, commit)
    own = _Authors(db, mirror, run).own_commits(walk)
    if any(_REVERT.search(each.message) for each in walk):
        own -= _reverts_over_pushes(db, mirror, run, commit)
    foreign: list[str] = []
    before: dict[str, Entry | None] = {}
    previous = since
    for each in walk:
        if each.id not in own or each.parent != previous:
            foreign.append(each.id)
            tree, earlier = mirror.tree(each.id), mirror.tree(previous)
            for path, entry in tree.changes(earlier).items():
                before.setdefault(path, entry)
            now = earlier.changes(tree)
            before = {path: entry for path, entry in before.items() if path not in now or now[path] != entry}
        previous = each.id
    return Unapproved(foreign, before)


def _reverts_over_pushes(db: Database, mirror: Mirror, run: Run, commit: str) -> set[str]:
    """A revert brings back what its task had replaced. Where a person pushed that, no review may have shown it."""
    walk = _walk(mirror, run.base_commit, commit)
    own = _Authors(db, mirror, run).own_commits(walk)
    pushed_to: set[str] = set()
    found = set()
    for each in walk:
        if each.id in own and not _REVERT.search(each.message):
            continue
        paths = mirror.tree(each.parent).changes(mirror.tree(each.id))
        if each.id not in own:
            pushed_to.update(paths)
        elif pushed_to.intersection(paths):
            found.add(each.id)
    return found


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
        stored = {row["revert_commit"] for row in rows}
        own = set()
        for each in walk:
            if each.id in landed:
                continue
            reverted = _REVERT.search(each.message)
            if reverted and (each.id in stored or self._reverts(each, reverted[1], landed)):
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
        evidence = posixpath.join(self.run.folder, evidence_folder(self.run.project.config_name), "")
        others = expected.changes(self.mirror.tree(commit.id))
        return all(path.endswith(_SPEC_SUFFIX) or path.startswith(evidence) for path in others)
