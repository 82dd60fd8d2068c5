"""Launch and describe a side of the kind `command`."""

from collections.abc import Iterator
from contextlib import contextmanager

from likewise.infra.sandbox.interface import Launch
from likewise.project.config_fields import command_words
from likewise.verifier.kinds.command.invocations import CommandInputs
from likewise.verifier.kinds.freezing.preloading import frozen, frozen_php
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.kinds.interface import HarnessKind, Site
from likewise.verifier.kinds.shipping import pristine_copy, shipped

_DESCRIPTION = """\
Likewise runs `{command}` once a case, in a fresh copy of the project, with no shell. No other harness is needed.
  - An input's `args` are added to the command, `stdin` is fed to it, `files` are written into the folder first, and \
`env` is added to its environment. `steps` is a list of such runs in one folder.
  - Compared byte for byte: the exit code, stdout, and each file that it makes, changes or removes (null) in the \
folder. stderr is not compared. `{{"$latin1": ...}}` is bytes that are not UTF-8, one character each, and `$bytes` \
is base64. A run that fails with no other effect is the error `exit N`. The clock is frozen."""


class Command(HarnessKind):
    search_size = 300

    def programs(self) -> list[str]:
        return self._words()[:1]

    def _words(self) -> list[str]:
        return command_words(self.side.target, task=self.task)

    def describe(self) -> str:
        return _DESCRIPTION.format(command=self.target)

    def knowledge(self, context: InputContext) -> InputKnowledge:
        return CommandInputs(context)

    @contextmanager
    def launch(self, site: Site) -> Iterator[Launch]:
        with pristine_copy(frozen(site.launch)) as (launch, folder):
            options = {"argv": frozen_php(self._words()), "folder": folder}
            yield shipped(launch, "likewise.verifier.kinds.command.program", options)
