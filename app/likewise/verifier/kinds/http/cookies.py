"""The cookies of one case. The standard library's jar would judge them by the real clock, and drop `Secure` ones."""

import re
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import unquote

from likewise.verifier.kinds.freezing import FROZEN_EPOCH

REMOVED = "removed"
# Frameworks name, fill and renew these each in its own way. What they hold shows in later answers.
_FRAMEWORKS_OWN = re.compile(
    r"PHPSESSID|JSESSIONID|CGISESSID|ASP\.NET_SessionId|connect\.sid|(?:rack|dancer)\.session|sessionid|mojolicious"
    r"|laravel_session|ci_session|_\w+_session|csrftoken|session\.sig"
)
_SIGNED_SESSION = re.compile(r"\.?ey[\w=.-]+")


class Cookie(NamedTuple):
    name: str
    value: str
    attributes: dict[str, str]

    @classmethod
    def parse(cls, header: str, request_path: str) -> "Cookie":
        (name, _, value), *rest = (part.strip().partition("=") for part in header.split(";"))
        attributes = {key.strip().lower(): text.strip() for key, _, text in rest}
        if not attributes.get("path", "").startswith("/"):
            attributes["path"] = request_path.rpartition("/")[0] or "/"
        return cls(name.strip(), value.strip(), attributes)

    @property
    def is_removal(self) -> bool:
        try:
            if "max-age" in self.attributes:
                return int(self.attributes["max-age"]) <= 0
            return parsedate_to_datetime(self.attributes.get("expires", "")).timestamp() <= FROZEN_EPOCH
        except ValueError:
            return False

    @property
    def is_frameworks_own(self) -> bool:
        if self.name == "session":
            return self.is_removal or bool(_SIGNED_SESSION.fullmatch(self.value))
        return bool(_FRAMEWORKS_OWN.fullmatch(self.name))

    def meaning(self) -> Any:
        if self.is_removal:
            return REMOVED
        shown: dict[str, Any] = {"value": unquote(self.value.strip('"')), "path": self.attributes["path"]}
        shown |= {flag: True for flag in ("httponly", "secure") if flag in self.attributes}
        shown |= {key: self.attributes[key].lower() for key in ("samesite", "domain") if key in self.attributes}
        if "max-age" in self.attributes:
            shown["max-age"] = self.attributes["max-age"]
        elif "expires" in self.attributes:
            shown["expires"] = self.attributes["expires"].replace("-", " ")
        return shown


class Jar:
    def __init__(self) -> None:
        self._values: dict[tuple[str, str], str] = {}  # by path and name

    def keep(self, cookie: Cookie) -> None:
        key = (cookie.attributes["path"], cookie.name)
        if cookie.is_removal:
            self._values.pop(key, None)
        else:
            self._values[key] = cookie.value

    def header(self, path: str, stated: str) -> str:
        """What the server has set replaces a cookie of that name which the request states, as in a recording."""
        kept = [(name, value) for (scope, name), value in self._values.items() if _is_under(path, scope)]
        pairs = [pair.strip() for pair in stated.split(";") if pair.partition("=")[0].strip() not in dict(kept)]
        return "; ".join(filter(None, [*pairs, *(f"{name}={value}" for name, value in kept)]))


def _is_under(path: str, scope: str) -> bool:
    return path == scope or path.startswith(scope.removesuffix("/") + "/")
