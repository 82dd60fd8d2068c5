"""Partial clones, which lack the files of most commits and so cannot be fetched from.

The mirror takes what the clone has. What a commit that is in use still lacks comes from the clone's own remote.
"""

import shutil
from pathlib import Path

from likewise.infra.git.clones import clone_config, git_folder, in_clone
from likewise.infra.git.command import GitFailed, git
from likewise.infra.git.memory import remembered
from likewise.infra.git.remote import Remote

_MARKER = "partial"


def promisor_url(clone: Path) -> str | None:
    """The remote that has what `clone` lacks. None if it is no partial clone."""
    config = clone_config(clone)
    promisors = [name for name, value in config.items() if name.endswith(".promisor") and value == "true"]
    for name in (*promisors, f"remote.{config.get('extensions.partialclone')}.promisor"):
        if url := config.get(name.removesuffix("promisor") + "url"):
            return url
    return None


def is_partial(store: Path) -> bool:
    return (store / _MARKER).exists()


def copy_from_partial(store: Path, clone: Path, commit: str) -> None:
    (store / _MARKER).touch()
    shallow = git_folder(clone) / "shallow"
    if shallow.exists():
        shutil.copyfile(shallow, store / "shallow")
    _copy(store, clone, commit)
    git("update-ref", f"refs/fetched/{commit}", commit, cwd=store)


@remembered
def complete(store: Path, remote: Remote, commit: str) -> None:
    """Get every file of `commit`. Raises LookupError if the commit itself is not here."""
    if not _missing(store, commit) or remote.clone is None:
        return
    _copy(store, remote.clone, "--no-walk", commit)
    missing, url = _missing(store, commit), promisor_url(remote.clone)
    if not (missing and url):
        return
    promisor = Remote.at(url, remote.allowed)
    # With nothing offered in return, the host sends these objects although the mirror has their commit.
    config = [("fetch.negotiationAlgorithm", "noop")]
    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--keep", "--stdin")
    try:
        promisor.run("fetch", *options, "--", promisor.address, store=store, stdin=missing, config=config)
    except GitFailed as error:
        raise GitFailed(
            f"{remote.address} is a partial clone that lacks files of {commit[:10]}, and {promisor.address} did not "
            f"give them. Check that commit out once in the clone. ({error})"
        ) from None


def _missing(store: Path, commit: str) -> bytes:
    listed = git("rev-list", "--objects", "--no-walk", "--missing=print", commit, cwd=store, allow=(0, 128))
    if listed.returncode:
        raise LookupError(commit)
    return b"".join(line[1:] + b"\n" for line in listed.stdout.split(b"\n") if line.startswith(b"?"))


def _copy(store: Path, clone: Path, *revisions: str) -> None:
    objects = in_clone(clone, "rev-list", "--objects", "--missing=allow-any", *revisions).stdout
    pack = in_clone(clone, "pack-objects", "--quiet", "--stdout", stdin=objects).stdout
    git("index-pack", "--stdin", cwd=store, stdin=pack)
