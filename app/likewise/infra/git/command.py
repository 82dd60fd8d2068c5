"""Run git with hooks off and none of the user's configuration."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from likewise.base.errors import Fault
from likewise.base.settings import host_env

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
_KEPT_VARIABLES = ("GIT_SSH", "GIT_ASKPASS", "GIT_SSL_")


class GitFailed(Fault):
    def __init__(self, message: str) -> None:
        disk_full = "No space left" in message
        super().__init__("disk_fault" if disk_full else "git_fault", message, passing=True)


def git(
    *args: str,
    cwd: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    remote: bool = False,
    allow: tuple[int, ...] = (0,),
) -> subprocess.CompletedProcess[bytes]:
    """`remote` keeps the operator's git configuration, which holds credentials and proxies."""
    options = [word for name, value in _OPTIONS.items() for word in ("-c", f"{name}={value}")]
    try:
        done = subprocess.run(
            ["git", *options, *args],
            cwd=cwd,
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT_S,
            env={**_environment(remote), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **(env or {})},
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitFailed(f"git {args[0]} could not run: {error}. Check that git is installed.") from None
    if done.returncode not in allow:
        raise GitFailed(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done


def _environment(remote: bool) -> Mapping[str, str]:
    if remote:
        return {k: v for k, v in host_env().items() if not k.startswith("GIT_") or k.startswith(_KEPT_VARIABLES)}
    return {**host_env(_LOCAL_VARIABLES), "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}


def names(output: bytes) -> list[str]:
    """The entries of NUL-separated output."""
    return output.decode(errors="surrogateescape").split("\0")[:-1]
