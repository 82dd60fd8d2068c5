"""A bare copy of one repository. It is a cache: whatever is missing is fetched again."""

import re
import shutil
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from likewise.base.errors import BadInput, Fault
from likewise.base.settings import Settings
from likewise.base.values import digest
from likewise.infra.git import partial
from likewise.infra.git.clones import in_clone
from likewise.infra.git.command import GitFailed, git, object_format
from likewise.infra.git.committer import Committer
from likewise.infra.git.conversions import ancestry
from likewise.infra.git.filters import check_filters
from likewise.infra.git.lfs import LfsOrigin
from likewise.infra.git.memory import remembered
from likewise.infra.git.remote import Remote
from likewise.infra.git.submodules import Gitlink, gitlinks, source_of
from likewise.infra.git.tree import Submodule, Tree

# Files keep their bytes, whatever the repository's own .gitattributes ask for.
_ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding !diff !merge\n"
_BRANCHES = ("refs/heads/", "refs/remotes/")
_LOOSE_OBJECTS = 1024
_HASH = re.compile(r"[0-9a-f]{7,64}")
# Whatever the operator's configuration says, only the one ref moves.
_PUSH = ("push", "--quiet", "--no-follow-tags", "--recurse-submodules=no")


class Mirror:
    def __init__(self, cache: Path, repo: str | Remote, committer: Committer | None = None) -> None:
        if isinstance(repo, str):
            repo = Remote.at(repo)
        self.remote = repo
        self.repo = repo.address
        self.folder = cache / "repos" / digest(self.repo)[:16]
        self._store = self.folder / "git"
        self._committer = committer or Committer()

    @classmethod
    def open(cls, settings: Settings, repo: str, login: str = "") -> "Mirror":
        """With the operator's allow-list, logins and committer."""
        committer = Committer(settings.committer, settings.signing_key)
        return cls(settings.cache, Remote.at(repo, settings.repos, login), committer)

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

    def branch_named(self, ref: str) -> str | None:
        """The full name of the branch that `ref` stands for, such as refs/heads/main for HEAD."""
        if self.remote.clone:
            found = in_clone(self.remote.clone, "rev-parse", "--symbolic-full-name", ref).stdout
        else:
            found = self.remote.run("ls-remote", "--symref", "--", self.repo, ref, store=self.store).stdout
        named = [word for word in found.decode(errors="replace").split() if word.startswith(_BRANCHES)]
        if self.remote.clone or ref == "HEAD":
            return next(iter(named), None)
        return next((name for name in named if name in (ref, f"refs/heads/{ref}")), None)

    def branch_head(self, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        return self._list_refs(ref).get(ref)

    def tree(self, commit: str, folder: str | None = None) -> Tree:
        """The files of `folder` at `commit`, with those of its submodules. With none: the commit as git stores it."""
        with suppress(LookupError):
            return _tree_at(self.store, commit, folder, self.remote)
        self._ensure(commit)
        with suppress(LookupError):
            return _tree_at(self.store, commit, folder, self.remote)
        # Unlike the look-up, this fails where the commit itself is missing.
        if folder and not git("ls-tree", commit, "--", folder, cwd=self.store).stdout:
            raise BadInput(f"Commit {commit[:10]} of {self.repo} has no folder {folder}. Commit it first.")
        raise Fault("disk_fault", "The cache was deleted while in use. The step runs again.", passing=True)

    def commit(self, parent: str, folder: str, tree: Tree, message: str, when: datetime) -> str:
        """The same arguments and committer give the same commit on any machine, but for a signature."""
        root = self.tree(parent).grafted(folder, tree)
        return self._committer.commit(self.store, root.id, parent, message, when)

    def push(self, branch: str, commit: str, expected: str | None) -> bool:
        """Move the branch from `expected` (None: absent) to `commit`. False if it stands elsewhere."""
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected or ''}"
        config = []
        if partial.is_partial(self.store):
            # Otherwise git sends all history once the clone's branches have moved, and this mirror lacks it.
            config.append(("push.negotiate", "true"))
        try:
            self.remote.run(*_PUSH, lease, "--", self.repo, f"{commit}:{ref}", store=self.store, config=config)
        except GitFailed:
            head = self.branch_head(branch)
            if head == expected:
                raise
            return head == commit
        return True

    def delete_branch(self, branch: str) -> None:
        self.remote.run(*_PUSH, "--", self.repo, f":refs/heads/{branch}", store=self.store)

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
        if self.remote.clone:
            # Asking a local repository directly also understands names such as HEAD~2.
            arguments = ("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
            found = in_clone(self.remote.clone, *arguments, allow=(0, 1)).stdout.decode().strip()
        else:
            refs = self._list_refs()
            choices = (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref)
            found = next((refs[name] for name in choices if name in refs), "")
            if not found and _HASH.fullmatch(ref):
                self._fetch("+refs/heads/*:refs/heads/*")
                found = self._parse(f"{ref}^{{commit}}") or ""
        if found:
            self._ensure(found)
        return found or None

    def _list_refs(self, *patterns: str, store: Path | None = None) -> dict[str, str]:
        listed = self.remote.run("ls-remote", "--", self.repo, *patterns, store=store or self.store).stdout
        lines = listed.decode(errors="replace").split("\n")[:-1]
        return {name: commit for commit, name in (line.split("\t") for line in lines)}

    def _parse(self, name: str) -> str | None:
        found = git("rev-parse", "--verify", "--quiet", name, cwd=self.store, allow=(0, 1))
        return found.stdout.decode().strip() or None

    def _ensure(self, commit: str) -> None:
        if self.has(commit):
            return
        try:
            self._fetch(f"+{commit}:refs/fetched/{commit}")
        except GitFailed:
            clone = self.remote.clone
            if not (clone and clone.is_dir() and partial.promisor_url(clone)):
                raise
            partial.copy_from_partial(self.store, clone, commit)

    def _fetch(self, refspec: str) -> None:
        # One pack arrives whole or not at all, so a kill cannot leave a commit without its files.
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--keep", "--update-shallow")
        self.remote.run("fetch", *options, "--no-recurse-submodules", "--", self.repo, refspec, store=self.store)

    def _object_format(self, empty: Path) -> str:
        if self.remote.clone:
            return in_clone(self.remote.clone, "rev-parse", "--show-object-format").stdout.decode().strip()
        git("init", "--quiet", "--bare", "--template=", cwd=empty)
        commits = self._list_refs(store=empty).values()
        if not commits:
            raise BadInput(f"{self.repo} has no commit yet. Push the old code and the config there.")
        return object_format(next(iter(commits)))

    def _create(self) -> None:
        self._store.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._store.parent, ignore_cleanup_errors=True) as empty:
            hashes = self._object_format(Path(empty))
        draft = Path(tempfile.mkdtemp(dir=self._store.parent))
        git("init", "--quiet", "--bare", "--template=", f"--object-format={hashes}", cwd=draft)
        (draft / "info").mkdir()
        (draft / "info/attributes").write_text(_ATTRIBUTES)
        if not (self._store / "HEAD").exists():
            shutil.rmtree(self._store, ignore_errors=True)
        try:
            draft.rename(self._store)
        except OSError:  # another job made it first
            shutil.rmtree(draft, ignore_errors=True)


@remembered
def _tree_at(store: Path, commit: str, folder: str | None, remote: Remote) -> Tree:
    if partial.is_partial(store):
        partial.complete(store, remote, commit)
    found = git("rev-parse", "--verify", "--quiet", f"{commit}:{folder or ''}", cwd=store, allow=(0, 1))
    links = []
    if folder is not None:
        links = gitlinks(store, commit)
    for link in links:
        if f"{folder}/".startswith(f"{link.path}/"):
            raise BadInput(f"{folder} is in the submodule {link.path}. Name that submodule's own repository.")
    if found.returncode:
        raise LookupError(commit)
    above = ancestry(store, commit, folder or "")
    tree = Tree(store, found.stdout.decode().strip(), above, LfsOrigin(remote, commit))
    inside = [_submodule(store, link, above.prefix, remote) for link in links if link.path.startswith(above.prefix)]
    if inside:
        return tree.with_submodules(inside)
    return tree


@remembered
def _submodule(store: Path, link: Gitlink, prefix: str, parent: Remote) -> Submodule:
    """Copy what a checkout of the submodule has into `store`. It gets a mirror of its own beside that one."""
    mirror = Mirror(store.parents[2], source_of(link, parent))
    try:
        stored = mirror.tree(link.commit, "")
        check_filters(stored, mirror.remote.clone)
        tree = stored.checked_out()
    except GitFailed as error:
        raise GitFailed(f"The submodule {link.path} cannot be fetched at {link.commit[:10]}: {error}") from None
    except BadInput as error:
        raise BadInput(f"In the submodule {link.path}: {error}", code=error.code) from None
    if git("cat-file", "-e", tree.id, cwd=store, allow=(0, 1)).returncode:
        pack = git("pack-objects", "--quiet", "--revs", "--stdout", cwd=tree.store, stdin=f"{tree.id}\n".encode())
        git("index-pack", "--stdin", cwd=store, stdin=pack.stdout)
    path = link.path.removeprefix(prefix)
    return Submodule(path, link.commit, tree.id, tuple(f"{path}/{inner}" for inner in tree.submodule_paths()))
