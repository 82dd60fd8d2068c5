"""Read and change a git tree folder by folder, so that the cost goes with the change and not with the repository.

Git's own way is an index, which lists every file.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from likewise.infra.git.command import GitFailed, git
from likewise.infra.git.memory import Memory, identity
from likewise.infra.git.submodules import GITLINK_MODE

LINK_MODE = "120000"
_FOLDER_MODE = "40000"
_KINDS = {_FOLDER_MODE: "tree", GITLINK_MODE: "commit"}
# What git leaves out of an index, since a checkout must never write there.
_FORBIDDEN = re.compile(r"(^|/)\.{0,2}(/|\Z)|(^|[/\\])(\.git|git~1)[. ]*([/\\:]|\Z)", re.IGNORECASE)
_FORBIDDEN_LINK = re.compile(r"(^|[/\\])(\.gitmodules|gitmod~[1-4]|gi7eba~\d)[. ]*([/\\:]|\Z)", re.IGNORECASE)


class Entry(NamedTuple):
    mode: str
    blob: str


Changes = Mapping[str, Entry | None]  # by path; None removes a file
_Folder = Mapping[str, Entry]  # by name

_folders: Memory[_Folder] = Memory(256)


def edited(store: Path, tree: str, changes: Changes) -> str:
    """A file takes the place of a folder of its name, and the reverse."""
    allowed = {path: entry for path, entry in changes.items() if not _is_forbidden(path, entry)}
    [top] = _edit(store, [(tree, allowed)])
    return top or _write(store, [{}])[0]


def entries_along(store: Path, tree: str, paths: Collection[str]) -> dict[str, Entry] | None:
    """What `tree` has at each path, or else in place of a folder above it. None if one of the paths is a folder."""
    found: dict[str, Entry] = {}
    level = [("", tree, paths)]
    while level:
        below: list[tuple[str, str, Collection[str]]] = []
        for (prefix, _, wanted), folder in zip(level, _read(store, [each[1] for each in level]), strict=True):
            for name, rests in _by_first_name(wanted).items():
                if name in folder and folder[name].mode != _FOLDER_MODE:
                    found[prefix + name] = folder[name]
                elif name in folder:
                    if "" in rests:
                        return None
                    below.append((f"{prefix}{name}/", folder[name].blob, rests))
        level = below
    return found


def _is_forbidden(path: str, entry: Entry | None) -> bool:
    return bool(_FORBIDDEN.search(path) or (entry and entry.mode == LINK_MODE and _FORBIDDEN_LINK.search(path)))


def _by_first_name(paths: Collection[str]) -> dict[str, list[str]]:
    """The rest of each path, which is empty where the first name is all of it."""
    groups = defaultdict(list)
    for path in paths:
        name, _, rest = path.partition("/")
        groups[name].append(rest)
    return groups


def _edit(store: Path, edits: Sequence[tuple[str | None, Changes]]) -> list[str | None]:
    """All the folders of one depth together, so that each depth takes two commands. None for one that ends empty."""
    if not edits:
        return []
    folders = [dict(folder) for folder in _read(store, [tree for tree, _ in edits])]
    places, inner_edits = [], []
    for folder, (_, changes) in zip(folders, edits, strict=True):
        for name, rests in _by_first_name(changes).items():
            subtree = folder[name].blob if name in folder and folder[name].mode == _FOLDER_MODE else None
            if entry := changes.get(name):
                folder[name], subtree = entry, None
            elif name in changes and not subtree:
                folder.pop(name, None)
            if inner := {rest: changes[f"{name}/{rest}"] for rest in rests if rest}:
                places.append((folder, name, subtree))
                inner_edits.append((subtree, inner))
    for (folder, name, subtree), made in zip(places, _edit(store, inner_edits), strict=True):
        if made:
            folder[name] = Entry(_FOLDER_MODE, made)
        elif subtree:
            del folder[name]
    written = iter(_write(store, [folder for folder in folders if folder]))
    return [next(written) if folder else None for folder in folders]


def _read(store: Path, trees: Sequence[str | None]) -> list[_Folder]:
    here = identity(store)
    known = {tree: _folders.get((here, tree)) for tree in trees if tree}
    if unknown := [tree for tree, folder in known.items() if folder is None]:
        output, at = git("cat-file", "--batch", cwd=store, stdin="\n".join(unknown).encode()).stdout, 0
        for tree in unknown:
            start = output.index(b"\n", at) + 1
            _, kind, *size = output[at:start].split()
            if kind != b"tree":
                raise GitFailed(f"The cache has lost the tree {tree}.")
            at = start + int(size[0]) + 1
            known[tree] = folder = _parsed(output[start : at - 1], len(tree) // 2)
            _folders.put((here, tree), folder)
    return [known.get(tree or "") or {} for tree in trees]


def _parsed(content: bytes, hash_bytes: int) -> _Folder:
    records = re.findall(rb"(?s)0*(\d+) ([^\0]+)\0(.{%d})" % hash_bytes, content)
    return {name.decode(errors="surrogateescape"): Entry(mode.decode(), raw.hex()) for mode, name, raw in records}


def _write(store: Path, folders: Sequence[_Folder]) -> list[str]:
    if not folders:
        return []
    here = identity(store)
    text = "".join(
        "".join(f"{mode} {_KINDS.get(mode, 'blob')} {blob}\t{name}\0" for name, (mode, blob) in folder.items()) + "\0"
        for folder in folders
    )
    options = ("-z", "--batch", "--missing")  # a partial clone lacks blobs
    trees = git("mktree", *options, cwd=store, stdin=text.encode(errors="surrogateescape")).stdout.decode().split()
    for tree, folder in zip(trees, folders, strict=True):
        _folders.put((here, tree), folder)
    return trees
