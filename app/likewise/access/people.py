"""Who is calling, and what their roles allow."""

import unicodedata
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from likewise.base.errors import BadInput, Forbidden, LikewiseError
from likewise.base.values import Value

Role = Literal["orchestrator", "approver", "oncall", "app"]
ROLES: tuple[Role, ...] = ("orchestrator", "approver", "oncall", "app")
READERS: tuple[Role, ...] = ("orchestrator", "approver", "oncall")
MAX_NAME = 200


class Unauthenticated(LikewiseError):
    code = "unauthenticated"


class Caller(Value):
    name: str
    roles: list[Role]
    token_id: str | None = None  # None: the local account, or someone whom the sign-in provider vouches for
    expires_at: datetime | None = None  # when the provider must be asked again

    def has(self, *roles: Role) -> bool:
        return any(role in self.roles for role in roles)

    def require(self, *roles: Role) -> "Caller":
        if not self.has(*roles):
            raise Forbidden(
                f"This needs the role {' or '.join(roles)}, and {self.name} has {', '.join(self.roles)}. "
                f"`likewise token create NAME --role {roles[0]}` makes a token that has it.",
                code="role_missing",
            )
        return self


@dataclass(frozen=True)
class Person:
    """Someone under all the names that they are known by."""

    name: str
    other_names: frozenset[str] = frozenset()  # folded

    def respelled(self, name: str) -> str:
        """Their own name in place of any other of theirs."""
        if folded(name) in self.other_names:
            return self.name
        return name

    def is_called(self, name: str) -> bool:
        return same_person(self.name, self.respelled(name))


def same_person(one: str, other: str | None) -> bool:
    """`Ada` and `ada` are one person, both for a quorum and for approving one's own work."""
    return other is not None and folded(one) == folded(other)


def check_name(name: str) -> str:
    name = name.strip()
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise BadInput(f"A name is 1 to {MAX_NAME} printable characters, such as a login or a mail address.")
    return name


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
