"""A side that is a command: the user's own program, which speaks the harness protocol."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from likewise.infra.sandbox.interface import Launch
from likewise.project.config_fields import command_words
from likewise.verifier.kinds.interface import SideHarness, Site


class OwnProgram(SideHarness):
    def __init__(self, command: str, task: str) -> None:
        self._command = command
        self._words = command_words(command, task=task)

    def launch(self, site: Site) -> AbstractContextManager[Launch]:
        return nullcontext(replace(site.launch, argv=self._words))

    def describe(self) -> str:
        return f"`{self._command}`"

    def programs(self) -> list[str]:
        return self._words[:1]
