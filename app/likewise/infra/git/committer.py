"""Who makes Likewise's commits."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from likewise.base.errors import Fault
from likewise.infra.git.command import GitFailed, git


@dataclass(frozen=True)
class Committer:
    identity: str = "Likewise <likewise@localhost>"
    signing_key: str | None = None

    def commit(self, store: Path, tree: str, parent: str, message: str, when: datetime) -> str:
        name, _, address = self.identity.removesuffix(">").partition(" <")
        fields = {"NAME": name, "EMAIL": address, "DATE": f"{int(when.timestamp())} +0000"}
        env = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in fields.items()}
        arguments = ("commit-tree", tree, "-p", parent)
        if not self.signing_key:
            return git(*arguments, cwd=store, env=env, stdin=message.encode()).stdout.decode().strip()
        # The operator's configuration and environment say which program signs, and where its agent is.
        config = [("i18n.commitEncoding", "UTF-8")]
        if self.signing_key.startswith(("/", "key::")):
            config.append(("gpg.format", "ssh"))
        env["GIT_DIR"] = str(store)
        signing = f"--gpg-sign={self.signing_key}"
        try:
            made = git(*arguments, signing, cwd=store, env=env, config=config, stdin=message.encode(), remote=True)
        except GitFailed as error:
            if error.cause == "disk_fault" or not store.exists():
                raise
            cure = "Give this user the key, with no passphrase or through an agent."
            raise Fault("git_fault", f"A commit cannot be signed with LIKEWISE_SIGNING_KEY. {cure} ({error})") from None
        return made.stdout.decode().strip()
