"""Filters other than LFS. Likewise runs none, so it refuses a file that a checkout has only through one."""

from collections.abc import Mapping
from pathlib import Path

from likewise.base.errors import BadInput
from likewise.base.text import first_few
from likewise.infra.git.clones import clone_config
from likewise.infra.git.folders import LINK_MODE
from likewise.infra.git.tree import Tree

# What these store is ciphertext or a pointer, wherever the commit is read.
_OPAQUE = ("git-crypt", "crypt", "annex", "fat", "media", "git-agecrypt", "strongbox")


def check_filters(tree: Tree, clone: Path | None) -> None:
    filters = {path: name for path, name in tree.filters().items() if name != "lfs"}
    needed = {path: name for path, name in filters.items() if name in _OPAQUE or name.startswith("git-crypt-")}
    if filters and clone:
        needed |= _smudged(tree, filters, clone)
    if needed:
        raise BadInput(
            f"A checkout has {first_few(sorted(needed))} only through the git filter "
            f"`{', '.join(sorted(set(needed.values())))}`, and Likewise runs no filter. Commit the content as it is, "
            "or keep those files outside the folder that holds the config."
        )


def _smudged(tree: Tree, filters: Mapping[str, str], clone: Path) -> dict[str, str]:
    """The files whose filter this clone defines, and that have other bytes there than Likewise would give them."""
    config, ours = clone_config(clone), tree.checked_out()
    found = {}
    for path, name in filters.items():
        program = config.get(f"filter.{name}.process") or config.get(f"filter.{name}.smudge", "cat")
        file = clone / tree.above.prefix / path
        comparable = program != "cat" and tree.files()[path].mode != LINK_MODE and file.is_file()
        if comparable and file.read_bytes() != ours.read(path):
            found[path] = name
    return found
