"""A real Gitea on loopback, started once for all the tests of a process. Its one user owns every repository."""

import atexit
import os
import pwd
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import httpx
import pytest

from tests.support.engine import wait_for
from tests.support.repos import git

USER = "acme"
_CONFIG = """\
RUN_USER = {account}
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = {ssh_port}
SSH_SERVER_HOST_KEYS = {folder}/host_key
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


@cache
def shared_gitea():
    for program in ("gitea", "git-lfs", "ssh-keygen"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    return Gitea()


class Gitea:
    """`url` is its address, `token` may do anything as its user, and `api` is a client of /api/v1 with that token."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="likewise-gitea-"))
        atexit.register(shutil.rmtree, self.folder, ignore_errors=True)
        account = pwd.getpwuid(os.getuid())
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "GITEA_WORK_DIR": str(self.folder)}
        self._options = {"cwd": self.folder, "env": env}
        if os.getuid() == 0:  # Gitea does not run as root
            account = pwd.getpwnam("nobody")
            self._options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        env["USER"] = account.pw_name
        port, self.ssh_port = _free_ports(2)
        self.url = f"http://127.0.0.1:{port}"
        config = _CONFIG.format(account=account.pw_name, port=port, ssh_port=self.ssh_port, folder=self.folder)
        (self.folder / "app.ini").write_text(config)
        for path in (self.folder, self.folder / "app.ini"):
            os.chown(path, account.pw_uid, -1)
        self._command = ["gitea", "--config", str(self.folder / "app.ini")]
        self._start()
        self._password = secrets.token_hex(12)
        user = ["--username", USER, "--password", self._password, "--email", "acme@example.com"]
        made = self._run(*self._command, "admin", "user", "create", *user, "--admin", "--access-token")
        self.token = re.search(r"\b[0-9a-f]{40}\b", made)[0]
        headers = {"Authorization": f"token {self.token}"}
        self.api = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=120, trust_env=False)
        atexit.register(self.api.close)

    def _run(self, *words):
        done = subprocess.run(words, capture_output=True, text=True, **self._options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _start(self):
        self._run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "host_key")  # Gitea's own RSA key takes seconds
        log = self.folder / "log.txt"
        with log.open("wb") as output:
            server = subprocess.Popen([*self._command, "web"], stdout=output, stderr=output, **self._options)
        atexit.register(server.wait)
        atexit.register(server.kill)

        def answers():
            assert server.poll() is None, log.read_text()
            try:
                return httpx.get(f"{self.url}/api/healthz", trust_env=False).is_success
            except httpx.TransportError:
                return False

        wait_for(answers)

    def new_token(self, *scopes):
        body = {"name": secrets.token_hex(4), "scopes": scopes}
        made = self.api.post(f"/users/{USER}/tokens", json=body, auth=(USER, self._password))
        return made.raise_for_status().json()["sha1"]

    def with_token(self, url, token=None):
        return url.replace("://", f"://{USER}:{token or self.token}@")

    def publish(self, clone, name=None):
        """Make a private repository, push `clone`'s main and its LFS content there, and give its address."""
        name = name or f"repo-{secrets.token_hex(4)}"
        hashes = git(clone, "rev-parse", "--show-object-format")
        body = {"name": name, "private": True, "default_branch": "main", "object_format_name": hashes}
        self.api.post("/user/repos", json=body).raise_for_status()
        url = f"{self.url}/{USER}/{name}.git"
        git(clone, "remote", "add", "origin", self.with_token(url))
        if (Path(clone) / ".git/lfs").exists():
            git(clone, "lfs", "push", "--all", "origin", "main")
        git(clone, "push", "--quiet", "--no-verify", "--set-upstream", "origin", "main")
        return url

    @staticmethod
    def api_path(url):
        """Of the repository at `url`, for `api`."""
        return f"/repos/{USER}/{url.rpartition('/')[2].removesuffix('.git')}"


def _free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports
