"""The fallback where bubblewrap cannot run: a clean environment and limits, but no wall."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from likewise.infra.sandbox.interface import Launch
from likewise.infra.sandbox.mount_points import mount_points
from likewise.infra.sandbox.process import Command, ProcessSandbox
from likewise.infra.sandbox.toolchains import command_env


class Unconfined(ProcessSandbox):
    isolated = False

    @contextmanager
    def _command(self, launch: Launch) -> Iterator[Command]:
        with (
            tempfile.TemporaryDirectory(prefix="likewise-", ignore_cleanup_errors=True) as scratch,
            mount_points(launch, as_links=True),
        ):
            yield Command(launch.argv, command_env(launch, home=scratch, temporary=scratch))
