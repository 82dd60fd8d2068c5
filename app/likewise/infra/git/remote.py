"""A repository as git reaches it. A login goes to git through its environment: into no URL, argument or file."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from likewise.base.settings import host_env
from likewise.infra.git.addresses import entries_allowing, login_in, without_login
from likewise.infra.git.command import GitFailed, git

_HELPER = (
    '!f() { test "$1" != get || printf "username=%s\\npassword=%s\\n" "$LIKEWISE_GIT_USER" "$LIKEWISE_GIT_PASSWORD"; }'
    "; f"
)
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Remote:
    address: str  # without a login
    login: str = field(default="", repr=False)
    allowed: tuple[str, ...] = field(default=(), repr=False)  # where its files may send Likewise: LIKEWISE_REPOS

    @classmethod
    def at(cls, address: str, allowed: Sequence[str] = (), login: str = "") -> "Remote":
        """The allow-list's login comes first, as that is the one which the operator can renew."""
        logins = [*map(login_in, entries_allowing(address, allowed)), login_in(address), login]
        return cls(without_login(address), next(filter(None, logins), ""), tuple(allowed))

    @property
    def clone(self) -> Path | None:
        """Its folder, if it is on this machine."""
        if self.address.startswith("/"):
            return Path(self.address)
        return None

    def run(
        self,
        *args: str,
        store: Path,
        stdin: bytes = b"",
        config: Sequence[tuple[str, str]] = (),
        allow: tuple[int, ...] = (0,),
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git in the bare repository `store`, with what it takes to reach this one."""
        user, _, password = map(unquote, self.login.partition(":"))
        # Under `safe.bareRepository = explicit`, git uses only a bare repository that is named to it.
        env = {"GIT_DIR": str(store)}
        if self.login:
            env |= {"LIKEWISE_GIT_USER": user, "LIKEWISE_GIT_PASSWORD": password}
        config = [*self._credential_config(), *config]
        try:
            return git(*args, cwd=store, stdin=stdin, env=env, config=config, remote=True, allow=allow)
        except GitFailed as error:
            raise GitFailed(self.masked(str(error))) from None

    def masked(self, text: str) -> str:
        """For a host's words, which may repeat what it was sent."""
        user, _, password = map(unquote, self.login.partition(":"))
        secret = password or user
        if len(secret) < _SHORTEST_SECRET:
            return text
        return text.replace(secret, "***")

    def _credential_config(self) -> list[tuple[str, str]]:
        """For this host alone, so that a redirect gets nothing."""
        if not self.login:
            return []
        section = "credential." + "/".join(self.address.split("/")[:3])
        if ":" in self.login:
            # The empty value turns the operator's helpers off, which would otherwise save the password.
            return [(f"{section}.helper", ""), (f"{section}.helper", _HELPER)]
        # A lone name is either a user, whose password the operator's helper or askpass knows, or a token.
        if host_env(["GIT_ASKPASS", "SSH_ASKPASS"]):
            return [(f"{section}.helper", '!f() { test "$1" != get || echo "username=$LIKEWISE_GIT_USER"; }; f')]
        return [(f"{section}.helper", _HELPER)]
