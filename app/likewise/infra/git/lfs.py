"""Files in Git LFS. A commit holds a short pointer in their place, and only a checkout has their content."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from likewise.base.errors import BadInput
from likewise.base.text import first_few
from likewise.infra.git.addresses import entries_allowing, safe_to_show
from likewise.infra.git.clones import clone_config, git_folder, origin_url
from likewise.infra.git.command import GitFailed, git
from likewise.infra.git.remote import Remote

if TYPE_CHECKING:
    from likewise.infra.git.tree import Tree

_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+\r?\n?"
)
_POINTER_BYTES = range(125, 1024)


class LfsOrigin(NamedTuple):
    remote: Remote
    commit: str  # whose .lfsconfig applies


def lfs_pointers(tree: "Tree", paths: Iterable[str]) -> dict[str, str]:
    """For each of the paths that is a pointer, the SHA-256 of the content that it stands for."""
    small = [path for path, size in tree.sizes(paths).items() if size in _POINTER_BYTES]
    pointers = {}
    for path, pointer in zip(small, map(_POINTER.fullmatch, tree.read_many(small)), strict=True):
        if pointer and pointer[1]:
            raise BadInput(f"{path} is in Git LFS through an extension, which Likewise does not run. Store it without.")
        if pointer:
            pointers[path] = pointer[2].decode()
    return pointers


def lfs_object(folder: Path, sha256: str) -> Path:
    """Where the clone that holds `folder` keeps that content, once it has fetched it."""
    found = git("rev-parse", "--git-common-dir", cwd=folder, remote=True).stdout.decode().rstrip("\n")
    return _in_storage(folder / found / "lfs", sha256)


def has_content(file: Path, sha256: str) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == sha256


def lfs_blobs(tree: "Tree", origin: LfsOrigin, pointers: Mapping[str, str]) -> dict[str, str]:
    """The blob of each pointer's content, by path. Content that is out of reach is refused by name."""
    links = tree.store / "lfs-blobs"  # from each SHA-256 to the id of a blob in the store
    missing = {path: sha256 for path, sha256 in pointers.items() if not (links / sha256).is_symlink()}
    if missing:
        links.mkdir(exist_ok=True)
        _obtain(tree, origin.remote, origin.commit, missing, links)
    return {path: str((links / sha256).readlink()) for path, sha256 in pointers.items()}


def _obtain(tree: "Tree", remote: Remote, commit: str, missing: Mapping[str, str], links: Path) -> None:
    cure = "Check that the host has it, and that git can log in there."
    own_config = {}
    host: Remote | None = remote
    if remote.clone:
        own_config = clone_config(remote.clone)
        missing = _import(git_folder(remote.clone) / own_config.get("lfs.storage", "lfs"), missing, links)
        cure = f"Run `git lfs fetch` in {remote.address}, for the commit to start from."
        host = None
        if url := origin_url(remote.clone):
            host = Remote.at(url, remote.allowed)
    if missing and host:
        if not shutil.which("git-lfs"):
            raise BadInput(f"{_named(missing)} in Git LFS, which is not installed. Run `apt install git-lfs`.")
        server = own_config.get("lfs.url") or _stated_server(tree.store, commit, host, missing)
        with tempfile.TemporaryDirectory(dir=tree.store.parent) as scratch:
            try:
                _download(Path(scratch), host, server, tree.read_many(list(missing)))
            except GitFailed as error:
                raise GitFailed(f"{_named(missing)} in Git LFS, and could not be fetched. {cure} ({error})") from None
            missing = _import(Path(scratch, "lfs"), missing, links)
    if missing:
        raise BadInput(f"{_named(missing)} in Git LFS, and the content is out of reach. {cure}")


def _named(pointers: Mapping[str, str]) -> str:
    if len(pointers) == 1:
        return f"{next(iter(pointers))} is"
    return f"{first_few(list(pointers))} are"


def _stated_server(store: Path, commit: str, remote: Remote, missing: Mapping[str, str]) -> str | None:
    """The server that the commit's .lfsconfig names. A commit may send Likewise only where a caller may."""
    found = git("config", "--no-includes", "--blob", f"{commit}:.lfsconfig", "lfs.url", cwd=store, allow=(0, 1, 128))
    url = found.stdout.decode(errors="replace").strip()
    if url and not entries_allowing(url, [*remote.allowed, remote.address]):
        raise BadInput(
            f"{_named(missing)} in Git LFS at {safe_to_show(url)}, by .lfsconfig. Add that address to LIKEWISE_REPOS.",
            code="repo_not_allowed",
        )
    return url or None


def _download(scratch: Path, host: Remote, server: str | None, pointers: Iterable[bytes]) -> None:
    """git-lfs fetches for a commit, so it gets one of just these pointers. What it saves of its own goes with that."""
    script = b"commit refs/heads/pointers\ncommitter Likewise <likewise@localhost> 0 +0000\ndata 0\n"
    for number, pointer in enumerate(pointers):
        script += b"M 100644 inline %d\ndata %d\n%b\n" % (number, len(pointer), pointer)
    git("init", "--quiet", "--bare", "--template=", "--initial-branch=pointers", cwd=scratch)
    git("fast-import", "--quiet", cwd=scratch, stdin=script)
    config = [("remote.origin.url", host.address), ("lfs.storage", str(scratch / "lfs"))]
    if server:
        host = Remote.at(server, host.allowed)
        config.append(("lfs.url", host.address))
    host.run("lfs", "fetch", "--include=", "--exclude=", "origin", "pointers", store=scratch, config=config)


def _import(storage: Path, wanted: Mapping[str, str], links: Path) -> dict[str, str]:
    """Copy what `storage` has into the store, and give the rest."""
    there = [sha256 for sha256 in set(wanted.values()) if has_content(_in_storage(storage, sha256), sha256)]
    listed = b"".join(bytes(_in_storage(storage, sha256)) + b"\n" for sha256 in there)
    blobs = git("hash-object", "-w", "--no-filters", "--stdin-paths", cwd=links.parent, stdin=listed).stdout.split()
    for sha256, blob in zip(there, blobs, strict=True):
        with suppress(FileExistsError):
            (links / sha256).symlink_to(blob.decode())
    return {path: sha256 for path, sha256 in wanted.items() if not (links / sha256).is_symlink()}


def _in_storage(storage: Path, sha256: str) -> Path:
    return storage / "objects" / sha256[:2] / sha256[2:4] / sha256
