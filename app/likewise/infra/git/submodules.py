"""A commit's submodules: which there are, and where each may be fetched from."""

from pathlib import Path
from typing import NamedTuple

from likewise.base.errors import BadInput
from likewise.infra.git.addresses import entries_allowing, joined, local_path, safe_to_show
from likewise.infra.git.clones import git_folder, in_clone, origin_url
from likewise.infra.git.command import config_entries, git, names
from likewise.infra.git.remote import Remote

GITLINK_MODE = "160000"


class Gitlink(NamedTuple):
    name: str
    path: str  # from the top of the repository
    url: str
    commit: str


def gitlinks(store: Path, commit: str) -> list[Gitlink]:
    """Those that `git submodule update --init` checks out."""
    listed = git("config", "-z", "--no-includes", "--blob", f"{commit}:.gitmodules", "-l", cwd=store, allow=(0, 128))
    if listed.returncode and b"bad config" in listed.stderr:
        raise BadInput(f".gitmodules cannot be read: {listed.stderr.decode(errors='replace').splitlines()[0]}.")
    config = config_entries(listed.stdout)
    sections = {path: key.removesuffix(".path") for key, path in config.items() if key.endswith(".path")}
    if not sections:
        return []
    found = []
    for path, target in pinned_commits(store, commit).items():
        section = sections.get(path)
        if section and config.get(f"{section}.update") != "none":
            found.append(Gitlink(section.removeprefix("submodule."), path, config.get(f"{section}.url", ""), target))
    return found


def pinned_commits(store: Path, tree: str) -> dict[str, str]:
    """By path, whether or not .gitmodules names it."""
    found = {}
    for line in names(git("ls-tree", "-r", "-d", "-z", tree, cwd=store).stdout):
        summary, path = line.split("\t", 1)
        mode, _, target = summary.split()
        if mode == GITLINK_MODE:
            found[path] = target
    return found


def source_of(link: Gitlink, parent: Remote) -> Remote:
    """The clone's own copy if it has the commit, or else the submodule's address, if that is allowed."""
    base, other_cure = parent.address, ""
    if parent.clone:
        for clone in _with_local_origin(parent.clone):
            if copy := _own_copy(link, clone):
                return Remote.at(str(copy), parent.allowed)
            base = origin_url(clone) or base
        other_cure = ", or run `git submodule update --init --recursive` in the clone"
    address = joined(base, link.url)
    shown = safe_to_show(address)
    path = local_path(address)
    is_address = address.isprintable() and (path is None or address.startswith(("/", "file://")))
    if not (is_address and entries_allowing(address, parent.allowed)):
        raise BadInput(
            f"The submodule {link.path} comes from {shown or 'no address'}, which is not under LIKEWISE_REPOS. "
            f"Add it there{other_cure}.",
            code="repo_not_allowed",
        )
    return Remote.at(str(path or address), parent.allowed)


def _with_local_origin(clone: Path) -> list[Path]:
    """`likewise checkout` makes a clone of a clone, and it is the first that has or knows the submodules."""
    origin = origin_url(clone) or ""
    if origin.startswith("/") and Path(origin, ".git").exists():
        return [clone, Path(origin)]
    return [clone]


def _own_copy(link: Gitlink, clone: Path) -> Path | None:
    """Its name and path come from a commit, so they must not lead out of the clone."""
    places = [
        (git_folder(clone, "--git-dir") / "modules", link.name),
        (git_folder(clone) / "modules", link.name),
    ]
    # No commit can hold a `.git`, so this is a real checkout and not committed files that look like a repository.
    if (clone / link.path / ".git").exists():
        places.insert(0, (clone.resolve(), link.path))
    for root, step in places:
        copy = (root / step).resolve()
        if copy.is_dir() and copy != root and copy.is_relative_to(root):
            found = in_clone(copy, "cat-file", "-e", f"{link.commit}^{{commit}}", allow=(0, 1, 128))
            if found.returncode == 0:
                return copy
    return None
