"""Addresses of repositories: where they lead, which of them are allowed, and the logins that they may hold."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from likewise.base.errors import BadInput

# Over ssh the user is part of the address. Anywhere else it may be a token.
_SSH_PASSWORD = re.compile(r"(?i)^((?:git\+)?ssh://[^/:@]*):[^/]*(?=@)")
_LOGIN = re.compile(r"(?i)^(?!(?:git\+)?ssh:)([a-z][a-z0-9+.:-]*://)([^/]*)@")
_LOGIN_IN_TEXT = re.compile(r"(?i)(?<=://)(?:(?<=ssh://)[^\s/:@]*:|(?<!ssh://))[^\s/]*@")
_STRAY_SECRET = re.compile(r"^[^/]*://(?:.*[?#]|(?!\[)[^/:]*:(?!\d*/).*@)|^[^/:@]*:(?!//)[^/]*@")


def local_path(address: str) -> Path | None:
    if address.startswith("file://"):
        address = unquote(re.sub(r"(?s)^file://[^/?#]*|[?#].*", "", address))
    elif ":" in address.split("/")[0]:
        return None
    return Path(address.replace("\0", "")).resolve()


def without_login(address: str) -> str:
    return _LOGIN.sub(r"\1", _SSH_PASSWORD.sub(r"\1", address))


def login_in(address: str) -> str:
    """`user:password` or `user`, still percent-encoded. Empty if the address has neither."""
    found = _LOGIN.match(address)
    if found is None:
        return ""
    return found[2]


def masked(text: str) -> str:
    """`text` without the logins of the URLs in it."""
    return _LOGIN_IN_TEXT.sub("", text)


def safe_to_show(address: str) -> str:
    """The address without its login. One whose secret cannot be told from the rest is refused, and not repeated."""
    shown = without_login(address)
    if _STRAY_SECRET.match(shown):
        raise BadInput(
            "A repository's address has a query, or a password that cannot be told from the rest. "
            "Give it as https://host/path, and the token through a credential helper or LIKEWISE_REPOS."
        )
    return shown


def entries_allowing(address: str, allowed: Iterable[str]) -> list[str]:
    """The entries of an allow-list that `address` lies under, the narrowest first. Logins are not compared."""
    found = [entry for entry in allowed if _is_under(without_login(address), without_login(entry))]
    return sorted(found, key=lambda entry: -len(without_login(entry)))


def _is_under(address: str, entry: str) -> bool:
    if path := local_path(address):
        folder = local_path(entry)
        return folder is not None and path.is_relative_to(folder)
    if ".." in unquote(address):
        return False
    if address.removesuffix(".git") == entry.removesuffix(".git"):
        return True
    # A prefix ends at a separator, so git.example.com does not let git.example.com.evil.test in.
    if not entry.endswith(("/", ":")):
        entry += "/"
    return address.startswith(entry)


def joined(base: str, url: str) -> str:
    """A submodule's `url`. One that starts with ./ or ../ goes from `base` as from a folder."""
    if not url.startswith(("./", "../")):
        return url
    root = re.match(r"[^/]*://[^/]*/?|[^/]*:/?|/|", base)
    assert root
    steps = [step for step in base[root.end() :].split("/") if step]
    for step in url.split("/"):
        if step == "..":
            steps = steps[:-1]
        elif step not in ("", "."):
            steps.append(step)
    return root[0] + "/".join(steps)
