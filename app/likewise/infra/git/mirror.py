"""A bare copy of one repository. It is a cache: whatever is missing is fetched again."""

import re
import shutil
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from likewise.base.errors import BadInput, Fault
from likewise.base.values import digest
from likewise.infra.git.command import GitFailed, git
from likewise.infra.git.conversions import ancestry
from likewise.infra.git.memory import remembered
from likewise.infra.git.tree import Tree

# Files keep their bytes, whatever the repository's own .gitattributes ask for.
_ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding !diff !merge\n"
_IDENTITY = {"NAME": "Likewise", "EMAIL": "likewise@localhost"}
_LOOSE_OBJECTS = 1024
_HASH = re.compile(r"[0-9a-f]{7,64}")


def locate(path: Path) -> tuple[Path, str]:
    """The repository that holds the folder `path`, and that folder's place in it."""
    if not path.is_dir():
        raise BadInput(f"{path} is not a folder. Name the repository to migrate, or its likewise.toml.")
    found = git("rev-parse", "--show-toplevel", "--show-prefix", cwd=path, remote=True, allow=(0, 128))
    if found.returncode:
        raise BadInput(f"{path} is not in a git repository. Run `git init` there and commit the old code.")
    top, folder = found.stdout.decode().split("\n")[:2]
    return Path(top), folder.rstrip("/")


class Mirror:
    def __init__(self, cache: Path, repo: str) -> None:
        self.repo = repo
        self.folder = cache / "repos" / digest(repo)[:16]
        self._store = self.folder / "git"

    @property
    def store(self) -> Path:
        if not (self._store / "HEAD").exists():
            self._create()
        return self._store

    def resolve(self, ref: str) -> str:
        """Fetch what `ref` names now, and give its commit."""
        commit = None
        if ref and not ref.startswith("-") and ref.isprintable():
            commit = self._look_up(ref)
        if commit is None:
            raise BadInput(f"{self.repo} has no commit called {ref!r}. Name a branch, tag or commit that exists there.")
        return commit

    def branch_head(self, branch: str) -> str | None:
        listed = git("ls-remote", "--", self.repo, f"refs/heads/{branch}", cwd=self.store, remote=True).stdout
        return listed.split()[0].decode() if listed else None

    def tree(self, commit: str, folder: str = "") -> Tree:
        """The files of `folder` at `commit`."""
        with suppress(LookupError):
            return _tree_at(self.store, commit, folder, self.repo)
        self._ensure(commit)
        with suppress(LookupError):
            return _tree_at(self.store, commit, folder, self.repo)
        # Unlike the look-up, this fails where the commit itself is missing.
        if folder and not git("ls-tree", commit, "--", folder, cwd=self.store).stdout:
            raise BadInput(f"Commit {commit[:10]} of {self.repo} has no folder {folder}. Commit it first.")
        raise Fault("disk_fault", "The cache was deleted while in use. The step runs again.", passing=True)

    def commit(self, parent: str, folder: str, tree: Tree, message: str, when: datetime) -> str:
        """The same arguments give the same commit on any machine."""
        root = self.tree(parent).grafted(folder, tree)
        fields = {**_IDENTITY, "DATE": f"{int(when.timestamp())} +0000"}
        env = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in fields.items()}
        made = git("commit-tree", root.id, "-p", parent, cwd=self.store, env=env, stdin=message.encode())
        return made.stdout.decode().strip()

    def push(self, branch: str, commit: str, expected: str | None) -> bool:
        """Move the branch from `expected` (None: absent) to `commit`. False if it stands elsewhere."""
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected or ''}"
        try:
            git("push", "--quiet", lease, "--", self.repo, f"{commit}:{ref}", cwd=self.store, remote=True)
        except GitFailed:
            head = self.branch_head(branch)
            if head == expected:
                raise
            return head == commit
        return True

    def find_commit(self, since: str, head: str, text: str) -> str | None:
        """The commit after `since`, up to `head`, whose message has `text`."""
        self._ensure(since)
        self._ensure(head)
        found = git("rev-list", "-1", "--fixed-strings", f"--grep={text}", f"{since}..{head}", cwd=self.store)
        return found.stdout.decode().strip() or None

    def merge_base(self, one: str, other: str) -> str | None:
        self._ensure(one)
        self._ensure(other)
        return git("merge-base", one, other, cwd=self.store, allow=(0, 1)).stdout.decode().strip() or None

    def parent(self, commit: str) -> str:
        return git("rev-parse", "--verify", f"{commit}^", cwd=self.store).stdout.decode().strip()

    def has(self, commit: str) -> bool:
        """Without asking the repository."""
        return self._parse(f"{commit}^{{tree}}") is not None

    def pack(self, since: str, commit: str) -> bytes:
        """What `commit` adds to `since`, as git's own binary patch. It gives back the very same commits."""
        self._ensure(since)
        self._ensure(commit)
        wanted = f"{commit}\n^{since}\n".encode()
        return git("pack-objects", "--quiet", "--revs", "--thin", "--stdout", cwd=self.store, stdin=wanted).stdout

    def unpack(self, pack: bytes) -> None:
        """The commit that `pack` builds on must be here."""
        git("index-pack", "--stdin", "--fix-thin", cwd=self.store, stdin=pack)

    def pack_if_due(self) -> None:
        """Pack loose objects once there are many. Each tree that a task makes takes a whole file until then."""
        sample = self.store / "objects/17"  # one 256th of them, as git itself estimates
        if sum(1 for _ in sample.glob("*")) > _LOOSE_OBJECTS // 256:
            with suppress(GitFailed):  # another worker is packing, or the next step reports the problem
                git("maintenance", "run", "--quiet", "--task=loose-objects", cwd=self.store)
                git("prune-packed", "--quiet", cwd=self.store)

    def _look_up(self, ref: str) -> str | None:
        if Path(self.repo).is_dir():
            # Asking a local repository directly also understands names such as HEAD~2.
            env = {"GIT_CEILING_DIRECTORIES": str(Path(self.repo).resolve().parent)}
            arguments = ("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
            found = git(*arguments, cwd=Path(self.repo), env=env, remote=True, allow=(0, 1)).stdout.decode().strip()
        else:
            listed = git("ls-remote", "--", self.repo, cwd=self.store, remote=True).stdout.decode(errors="replace")
            refs = {name: commit for commit, name in (line.split("\t") for line in listed.splitlines())}
            choices = (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref)
            found = next((refs[name] for name in choices if name in refs), "")
            if not found and _HASH.fullmatch(ref):
                self._fetch("+refs/heads/*:refs/heads/*")
                found = self._parse(f"{ref}^{{commit}}") or ""
        if found:
            self._ensure(found)
        return found or None

    def _parse(self, name: str) -> str | None:
        found = git("rev-parse", "--verify", "--quiet", name, cwd=self.store, allow=(0, 1))
        return found.stdout.decode().strip() or None

    def _ensure(self, commit: str) -> None:
        if not self.has(commit):
            self._fetch(f"+{commit}:refs/fetched/{commit}")

    def _fetch(self, refspec: str) -> None:
        # One pack arrives whole or not at all, so a kill cannot leave a commit without its files.
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--keep", "--update-shallow")
        git("fetch", *options, "--", self.repo, refspec, cwd=self.store, remote=True)

    def _create(self) -> None:
        self._store.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=self._store.parent))
        git("init", "--quiet", "--bare", "--template=", cwd=draft)
        (draft / "info").mkdir()
        (draft / "info/attributes").write_text(_ATTRIBUTES)
        if not (self._store / "HEAD").exists():
            shutil.rmtree(self._store, ignore_errors=True)
        try:
            draft.rename(self._store)
        except OSError:  # another job made it first
            shutil.rmtree(draft, ignore_errors=True)


@remembered
def _tree_at(store: Path, commit: str, folder: str, repo: str) -> Tree:
    found = git("rev-parse", "--verify", "--quiet", f"{commit}:{folder}", cwd=store, allow=(0, 1))
    if found.returncode:
        raise LookupError(commit)
    return Tree(store, found.stdout.decode().strip(), ancestry(store, commit, folder), repo)
