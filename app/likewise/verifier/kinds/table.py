"""Each kind of side, by its key in likewise.toml."""

from likewise.project.sides import KindName, SideTable
from likewise.verifier.kinds.call.kind import Call
from likewise.verifier.kinds.command.kind import Command
from likewise.verifier.kinds.interface import HarnessKind, SideHarness
from likewise.verifier.kinds.own_program import OwnProgram

KINDS: dict[KindName, type[HarnessKind]] = {
    "call": Call,
    "command": Command,
}


def harness_for(side: str | SideTable, task: str) -> SideHarness:
    if isinstance(side, str):
        return OwnProgram(side, task)
    return KINDS[side.kind](side, task)
