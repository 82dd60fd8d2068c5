"""Files in Git LFS. A commit holds a short pointer in their place, and only a checkout has their content."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from likewise.base.errors import BadInput
from likewise.infra.git.command import git
from likewise.infra.git.memory import remembered

if TYPE_CHECKING:
    from likewise.infra.git.tree import Tree

_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize \d+\n")
_POINTER_BYTES = range(125, 145)


def lfs_pointers(tree: "Tree", paths: Iterable[str]) -> dict[str, str]:
    """For each of the paths that is a pointer, the SHA-256 of the content that it stands for."""
    small = [path for path, size in tree.sizes(paths).items() if size in _POINTER_BYTES]
    found = zip(small, map(_POINTER.fullmatch, tree.read_many(small)), strict=True)
    return {path: pointer[1].decode() for path, pointer in found if pointer}


def lfs_object(clone: Path, sha256: str) -> Path:
    """Where a clone keeps that content, once it has fetched it."""
    found = git("rev-parse", "--git-common-dir", cwd=clone, remote=True).stdout.decode().rstrip("\n")
    return clone / found / "lfs/objects" / sha256[:2] / sha256[2:4] / sha256


def has_content(file: Path, sha256: str) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == sha256


@remembered
def lfs_blob(store: Path, origin: str, sha256: str) -> str:
    """Copy that content from the repository `origin` into `store`, and give its blob."""
    if not Path(origin).is_dir():
        raise BadInput("Likewise does not fetch LFS content from a host. Run on a clone, after `git lfs fetch` in it.")
    stored = lfs_object(Path(origin), sha256)
    if not has_content(stored, sha256):
        raise BadInput(f"{origin} lacks its content. Run `git lfs fetch` there, for the commit to start from.")
    return git("hash-object", "-w", "--no-filters", "--", str(stored.absolute()), cwd=store).stdout.decode().strip()
