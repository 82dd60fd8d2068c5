"""Run git with hooks off, and with the operator's configuration only where it has to reach a repository."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from likewise.base.errors import Fault
from likewise.base.settings import host_env
from likewise.base.text import shorten
from likewise.infra.git.addresses import masked

LEAST_VERSION = (2, 34)
_TIMEOUT_S = 600
_OPTIONS = {
    "core.hooksPath": "/dev/null",
    "core.fsmonitor": "false",
    "core.autocrlf": "false",
    "core.quotePath": "false",
    "core.excludesFile": "/dev/null",
    "core.preloadIndex": "false",  # its threads only cost time beside other tasks
    "index.skipHash": "true",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "protocol.ext.allow": "never",
}
_LOCAL_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "TMPDIR", "HOME")
# These would point git at another repository, change what its arguments mean, or print credentials.
_DROPPED_VARIABLES = re.compile(
    r"GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|\w*OBJECT_DIRECTOR\w+|NAMESPACE|PREFIX|QUARANTINE_PATH|CONFIG"
    r"|(SHALLOW|GRAFT)_FILE|REPLACE_REF_BASE|CEILING_DIRECTORIES|DEFAULT_HASH|\w+_PATHSPECS|TRACE\w*|CURL_VERBOSE)"
)
_REFUSAL = re.compile(
    r"\[remote rejected\]|Authentication failed|could not read (Username|Password)|returned error: 40[13]"
    r"|Permission denied \(|Permission to \S+ denied|[Pp]ermission denied for writing|not allowed to|(is|as) read.only"
    r"|Host key verification failed|dubious ownership|[Rr]epository ('\S+' )?not found"
)
# Hosts report trouble of their own as a rejection too.
_HICCUP = re.compile(
    r"(?i)\.lock': File exists|internal (server )?error|again later|timed out|rate limit|No space left"
)


class GitFailed(Fault):
    """It passes, unless it is a refusal that asking again would not change."""

    def __init__(self, message: str) -> None:
        passing = not _REFUSAL.search(message) or bool(_HICCUP.search(message))
        super().__init__("disk_fault" if "No space left" in message else "git_fault", message, passing=passing)

    def lacks(self, commit: str) -> bool:
        """Whether the repository answered a fetch, and said that it has no such commit."""
        return f"not our ref {commit}" in str(self)


def git(
    *args: str,
    cwd: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    config: Sequence[tuple[str, str]] = (),
    remote: bool = False,
    allow: tuple[int, ...] = (0,),
) -> subprocess.CompletedProcess[bytes]:
    """`remote` keeps the operator's git configuration, which holds credentials and proxies."""
    git_version()
    options = [word for name, value in (*_OPTIONS.items(), *config) for word in ("-c", f"{name}={value}")]
    try:
        done = subprocess.run(
            ["git", *options, *args],
            cwd=cwd,
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT_S,
            env={**_environment(remote), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **(env or {})},
        )
    except subprocess.TimeoutExpired:
        raise GitFailed(
            f"git {args[0]} was stopped after {_TIMEOUT_S:g} s. The host or the network is slow, or the repository "
            "is very large. If that goes on, make a clone that the workers can reach, and run on that."
        ) from None
    except OSError as error:
        raise GitFailed(f"git {args[0]} could not run: {error}.") from None
    if done.returncode not in allow:
        words = masked(done.stderr.decode(errors="replace").strip())
        raise GitFailed(f"git {args[0]} failed: {shorten(words, 4000)}")
    return done


def git_version() -> str:
    """Raises a Fault if git is missing or too old."""
    return _checked_version(host_env(["PATH"]).get("PATH", ""))


@cache
def _checked_version(search_path: str) -> str:
    cure = "Install git {}.{} or later, such as with `apt install git`.".format(*LEAST_VERSION)
    try:
        done = subprocess.run(["git", "--version"], capture_output=True, env=_environment(False), timeout=_TIMEOUT_S)
    except FileNotFoundError:
        raise Fault("git_fault", f"git is not installed. {cure}") from None
    version = done.stdout.decode(errors="replace").strip()
    if not version:
        raise GitFailed(f"git does not start: {done.stderr.decode(errors='replace').strip()}")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < LEAST_VERSION:
        raise Fault("git_fault", f"This is {version}, which is too old. {cure}")
    return version


def _environment(remote: bool) -> Mapping[str, str]:
    if remote:
        return {name: value for name, value in host_env().items() if not _DROPPED_VARIABLES.fullmatch(name)}
    return {**host_env(_LOCAL_VARIABLES), "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}


def names(output: bytes) -> list[str]:
    """The entries of NUL-separated output."""
    return output.decode(errors="surrogateescape").split("\0")[:-1]


def config_entries(output: bytes) -> dict[str, str]:
    """What `git config -z` listed. The last value of a name counts."""
    entries = (entry.partition("\n") for entry in names(output))
    return {name: value for name, _, value in entries}


def object_format(object_id: str) -> str:
    if len(object_id) == 64:
        return "sha256"
    return "sha1"
