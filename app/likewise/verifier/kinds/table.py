"""Each kind of side, by its key in likewise.toml."""

from likewise.project.sides import KindName, SideTable
from likewise.verifier.kinds.call.kind import Call
from likewise.verifier.kinds.command.kind import Command
from likewise.verifier.kinds.database.kind import WithDatabase
from likewise.verifier.kinds.http.kind import HttpKind
from likewise.verifier.kinds.interface import HarnessKind, SideHarness
from likewise.verifier.kinds.own_program import OwnProgram
from likewise.verifier.kinds.page.kind import PageKind
from likewise.verifier.kinds.sql.kind import Sql

KINDS: dict[KindName, type[HarnessKind]] = {
    "call": Call,
    "command": Command,
    "http": HttpKind,
    "sql": Sql,
    "page": PageKind,
}


def harness_for(side: str | SideTable, task: str) -> SideHarness:
    if isinstance(side, str):
        return OwnProgram(side, task)
    kind = KINDS[side.kind](side, task)
    if side.database and side.kind != "sql":
        return WithDatabase(kind)
    return kind
