"""The hosted repository that gets a run's pull request, and the credential that git has for it."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from likewise.base.errors import BadInput
from likewise.infra.git.addresses import local_path, safe_to_show
from likewise.infra.git.clones import git_folder, origin_url
from likewise.infra.git.mirror import Mirror
from likewise.infra.git.remote import Remote

_WEB = re.compile(r"(?i)(https?://[^/]+)/(.+)")
_SSH = re.compile(r"(?i)(?:git\+)?ssh://(?:[^/@]*@)?([^/:]+)(?::\d+)?/(.+)|(?:[^/@:]*@)?([^/:]+):/?([^/].*)")
_AUTHORIZATION = re.compile(r"(?i)^authorization: *(basic|bearer|token) +([\w+/=.~-]+)$")
_SSH_ALIASES = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


class Credential(NamedTuple):
    user: str
    secret: str

    def __repr__(self) -> str:
        return "Credential(...)"


@dataclass(frozen=True)
class Destination:
    remote: Remote
    store: Path  # the repository to run git in: a clone has settings of its own for its remote
    site: str  # such as https://github.com
    path: str  # such as acme/shop

    @classmethod
    def of(cls, mirror: Mirror) -> "Destination":
        """The run's repository or, if that is a clone on this machine, the one that it came from."""
        remote, store = mirror.remote, mirror.store
        if remote.clone:
            url = origin_url(remote.clone)
            if url is None or local_path(url):
                raise BadInput(
                    f"{remote.address} has no remote on GitHub, GitLab or Gitea. Add one with `git remote add origin`, "
                    "or get the text with `likewise pr RUN --print`."
                )
            safe_to_show(url)
            store = git_folder(remote.clone)
            remote = Remote.at(url, remote.allowed)
        site, path = _on_the_web(remote)
        return cls(remote, store, site, unquote(path).strip("/").removesuffix(".git"))

    def credential(self) -> Credential:
        """Whatever git would send to this site, and so nothing that is meant for another."""
        web = self.remote
        if not _WEB.match(web.address):
            web = Remote.at(f"{self.site}/{self.path}.git", web.allowed)
        if header := _AUTHORIZATION.search(self._setting(web, "http.extraHeader")):
            return _from_header(header[1].lower(), header[2])
        # `insteadOf` is often used to add a token to an address.
        used = web.run("ls-remote", "--get-url", "--", web.address, store=self.store).stdout.decode().strip()
        rewritten = Remote.at(used)
        if rewritten.login and rewritten.address.startswith(f"{self.site}/") and not web.login:
            web = rewritten
        asked = f"url={web.address}\n\n".encode()
        filled = web.run("credential", "fill", store=self.store, stdin=asked, allow=(0, 128))
        fields = dict(line.partition("=")[::2] for line in filled.stdout.decode(errors="replace").split("\n"))
        if filled.returncode:
            raise BadInput(
                f"git has no token for {self.site}. Give it one through a credential helper, "
                "or in that site's address in LIKEWISE_REPOS. An ssh key does not open a host's API."
            )
        return _credential(fields.get("username", ""), fields.get("password", ""))

    def trusted_certificates(self) -> str | None:
        """The file of certificate authorities that git is told to use for this site."""
        return self._setting(Remote.at(f"{self.site}/{self.path}.git"), "http.sslCAInfo") or None

    def _setting(self, web: Remote, name: str) -> str:
        found = web.run("config", "--get-urlmatch", name, web.address, store=self.store, allow=(0, 1))
        return found.stdout.decode(errors="replace").strip()

    def head_of(self, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        listed = self.remote.run("ls-remote", "--", self.remote.address, ref, store=self.store).stdout
        lines = (line.split("\t") for line in listed.decode(errors="replace").split("\n")[:-1])
        return next((commit for commit, name in lines if name == ref), None)

    def continues(self, hosted: str, commit: str) -> bool:
        """Whether the host's commit builds on `commit`. It is fetched into the clone, where no ref moves."""
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        self.remote.run("fetch", *options, "--", self.remote.address, hosted, store=self.store)
        return not self.remote.run(
            "merge-base", "--is-ancestor", commit, hosted, store=self.store, allow=(0, 1)
        ).returncode

    def push(self, commit: str, branch: str) -> None:
        """Never by force: what people added on the host stays."""
        options = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
        self.remote.run("push", *options, "--", self.remote.address, f"{commit}:refs/heads/{branch}", store=self.store)


def _from_header(scheme: str, value: str) -> Credential:
    if scheme != "basic":
        return _credential(value, "")
    user, _, password = base64.b64decode(value + "==").decode(errors="replace").partition(":")
    return _credential(user, password)


def _credential(user: str, password: str) -> Credential:
    """A token may stand in either place."""
    if password in ("", "x-oauth-basic"):
        return Credential("likewise", user)
    return Credential(user, password)


def _on_the_web(remote: Remote) -> tuple[str, str]:
    if web := _WEB.fullmatch(remote.address):
        return web[1], web[2]
    ssh = _SSH.fullmatch(remote.address)
    if ssh is None:
        raise BadInput(f"{remote.address} is not an https or ssh address, so its host's API cannot be found.")
    host, path = filter(None, ssh.groups())
    host = _SSH_ALIASES.get(host, host)
    # An ssh address does not say on which port the same machine serves the web. The allow-list may.
    for entry in remote.allowed:
        if site := re.match(rf"https?://{re.escape(host)}(?::\d+)?(?=/|$)", Remote.at(entry).address):
            return site[0], path
    return f"https://{host}", path
