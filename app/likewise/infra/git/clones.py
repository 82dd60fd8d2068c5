"""Repositories on this machine, which Likewise reads and never checks out or commits in."""

import re
import shlex
import subprocess
from pathlib import Path

from likewise.base.errors import BadInput
from likewise.infra.git.command import config_entries, git, names

_OWNED_BY_ANOTHER = re.compile(r"(?:dubious ownership in repository at|unsafe repository \()\s*'(.+?)(?:/\.git)?'")


def locate(path: Path) -> tuple[Path, str]:
    """The repository that holds the folder `path`, and that folder's place in it."""
    if not path.is_dir():
        raise BadInput(f"{path} is not a folder. Name the repository to migrate, or its likewise.toml.")
    found = git("rev-parse", "--show-toplevel", "--show-prefix", cwd=path, remote=True, allow=(0, 128))
    if found.returncode:
        words = found.stderr.decode(errors="replace").strip()
        check_ownership(words)
        if "not a git repository" in words:
            raise BadInput(f"{path} is not in a git repository. Run `git init` there and commit the old code.")
        raise BadInput(f"git cannot open {path} as a checkout: {words}")
    top, folder = found.stdout.decode().split("\n")[:2]
    return Path(top), folder.rstrip("/")


def check_ownership(words: str) -> None:
    """Give the cure if these words of git say that it distrusts a repository. Whom to trust is the operator's call."""
    found = _OWNED_BY_ANOTHER.search(words)
    if found is None:
        return
    # A fetch from a checkout is checked under the name of its .git.
    folders = [found[1], *filter(lambda folder: Path(folder).exists(), [f"{found[1]}/.git"])]
    cure = " && ".join(f"git config --global --add safe.directory {shlex.quote(folder)}" for folder in folders)
    raise BadInput(f"{found[1]} is owned by another user, so git does not open it. If you trust it, run `{cure}`.")


def in_clone(
    clone: Path, *args: str, stdin: bytes = b"", allow: tuple[int, ...] = (0,)
) -> subprocess.CompletedProcess[bytes]:
    """Run git in the repository at `clone`, bare or not, and never in one above it."""
    env = {"GIT_CEILING_DIRECTORIES": str(clone.resolve().parent), "GIT_NO_LAZY_FETCH": "1"}
    # It was named to Likewise, which is what `safe.bareRepository = explicit` asks for.
    config = [("safe.bareRepository", "all")]
    return git(*args, cwd=clone, stdin=stdin, env=env, config=config, remote=True, allow=allow)


def git_folder(clone: Path, option: str = "--git-common-dir") -> Path:
    return (clone / in_clone(clone, "rev-parse", option).stdout.decode().rstrip("\n")).resolve()


def clone_config(clone: Path) -> dict[str, str]:
    """The operator's settings and the clone's own."""
    return config_entries(in_clone(clone, "config", "-z", "--list").stdout)


def origin_url(clone: Path) -> str | None:
    """Where the clone came from: `origin`, or its only remote. It may hold a login."""
    urls = {name: url for name, url in clone_config(clone).items() if re.fullmatch(r"remote\..+\.url", name)}
    url = urls.get("remote.origin.url")
    if len(urls) == 1:
        [url] = urls.values()
    if url and ":" not in url.split("/")[0]:
        return str((clone / url).resolve())
    return url


def uncommitted(folder: Path) -> list[str]:
    """The changed and the new files under `folder`. Plain `git status` would run the repository's clean filters."""
    own = ("-z", "--local", "--includes", "--get-regexp", r"^filter\.")
    defined = git("config", *own, cwd=folder, remote=True, allow=(0, 1)).stdout
    filters = {name.rpartition(".")[0] for name in config_entries(defined)}
    config = [(f"{name}.{key}", "") for name in filters for key in ("clean", "process", "required")]
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "--", ".")
    env = {"GIT_OPTIONAL_LOCKS": "0"}
    listed = git("status", *options, cwd=folder, env=env, config=config, remote=True).stdout
    return [entry[3:] for entry in names(listed)]
