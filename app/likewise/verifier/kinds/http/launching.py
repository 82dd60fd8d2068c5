"""What the harnesses of `http` and `page` need in order to start a server afresh."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from likewise.infra.sandbox.interface import Launch
from likewise.project.config_fields import command_words
from likewise.verifier.kinds.freezing.preloading import frozen, frozen_php
from likewise.verifier.kinds.interface import HarnessKind, Site
from likewise.verifier.kinds.shipping import pristine_copy, shipped

# A server that never listens has to be reported, with its output, before the harness is taken to have hung.
_SHARE_OF_TIMEOUT = 0.7


class ServerKind(HarnessKind):
    def programs(self) -> list[str]:
        return command_words(self.target)[:1]

    @contextmanager
    def launch_with_server(
        self, site: Site, module: str, left_alone: Sequence[str] = (), **options: object
    ) -> Iterator[Launch]:
        """`left_alone` names folders that are not put back between cases."""
        for_server = frozen(site.launch)
        with pristine_copy(replace(site.launch, visible=for_server.visible)) as (launch, folder):
            options |= {
                "command": frozen_php(command_words(self.target)),
                # Playwright's driver is a Node program, which must not be frozen along with the server.
                "env": {name: value for name, value in for_server.env.items() if launch.env.get(name) != value},
                "folder": folder | {"mounts": [*launch.mounts, *left_alone]},
                "side": site.side,
                "patience_s": round(site.timeout_s * _SHARE_OF_TIMEOUT, 1),
                "has_database": self.side.database is not None,
            }
            yield shipped(launch, module, options)
