"""Find out before a run starts, and before any model is paid, whether its work could be read and landed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from likewise.base.errors import BadInput, Fault
from likewise.base.settings import Settings
from likewise.base.text import counted
from likewise.infra.git.clones import check_ownership, locate
from likewise.infra.git.command import GitFailed, git
from likewise.infra.git.filters import check_filters
from likewise.infra.git.mirror import Mirror
from likewise.infra.postgres.database import new_id

logger = logging.getLogger(__name__)

_TRIAL_MESSAGE = "Check that Likewise can push\n\nThis commit changes nothing, and its branch can go.\n\n[skip ci]\n"


def check_repository(settings: Settings, config_file: Path) -> str:
    """For `likewise doctor`: say what works, or raise what a run would be refused with."""
    top, folder = locate(config_file.parent)
    mirror = Mirror.open(settings, str(top))
    with explaining_git(mirror, "cannot be read as a git repository"):
        commit = mirror.resolve("HEAD")
        # A folder that is not committed yet has nothing to check, and the config's own check says so.
        if git("ls-tree", commit, "--", folder or ".", cwd=mirror.store).stdout:
            tree = mirror.tree(commit, folder)
        else:
            tree = mirror.tree(commit).without_matching(["*"])
        check_filters(tree, top)
        counts = {"submodule": len(tree.submodule_paths()), "LFS file": len(tree.lfs_contents())}
    with explaining_git(mirror, "cannot be pushed to"):
        try_push(mirror, commit, settings.branch_prefix)
    also = "".join(f", with {counted(count, noun)}" for noun, count in counts.items() if count)
    return f"HEAD can be read{also}. A trial push to {settings.branch_prefix}* as {settings.committer} was accepted."


def try_push(mirror: Mirror, base: str, prefix: str) -> None:
    """Push an empty commit to a new branch, and delete that. A dry run would not meet the host's rules on commits."""
    branch = prefix + new_id("trial")
    if git("check-ref-format", "--branch", branch, cwd=mirror.store, allow=(0, 1, 128)).returncode:
        raise BadInput(f"LIKEWISE_BRANCH_PREFIX is {prefix!r}, which cannot start a branch's name. Try `likewise/`.")
    try:
        commit = mirror.commit(base, "", mirror.tree(base), _TRIAL_MESSAGE, datetime.now(UTC))
    except Fault as fault:
        if fault.passing:
            raise
        raise BadInput(str(fault)) from None
    try:
        mirror.push(branch, commit, None)
    except GitFailed as error:
        _check_prefix_is_free(mirror, prefix)
        raise GitFailed(
            f"A trial commit on {branch} was refused. If that is by a rule of the host, see LIKEWISE_COMMITTER, "
            f"LIKEWISE_SIGNING_KEY and LIKEWISE_BRANCH_PREFIX. {error}"
        ) from None
    try:
        mirror.delete_branch(branch)
    except GitFailed as error:
        logger.warning("The trial branch %s is left in %s, for you to delete: %s", branch, mirror.repo, error)


def _check_prefix_is_free(mirror: Mirror, prefix: str) -> None:
    steps = prefix.split("/")
    for branch in ("/".join(steps[:count]) for count in range(1, len(steps))):
        if mirror.branch_head(branch):
            raise BadInput(
                f"{mirror.repo} has a branch called `{branch}`, so git can make none under `{prefix}`. "
                "Rename that branch, or set LIKEWISE_BRANCH_PREFIX, such as to `likewise-`."
            )


@contextmanager
def explaining_git(mirror: Mirror, what_fails: str, *, dropped_login: bool = False) -> Iterator[None]:
    """Turn a failure of git into a refusal that has the host's own words."""
    try:
        yield
    except GitFailed as error:
        if error.cause == "disk_fault":
            raise
        check_ownership(str(error))
        cure = "Check the address and access to it."
        if dropped_login and not mirror.remote.login:
            cure = (
                "The login in a request's address is not used, as workers could have it only if it were stored. "
                "Put it in the address in LIKEWISE_REPOS, or in a git credential helper."
            )
        raise BadInput(f"{mirror.repo} {what_fails}. {cure} ({error})") from None
