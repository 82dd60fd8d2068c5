"""Run commands that nobody has reviewed: inside bubblewrap, or failing that, as plain limited processes."""

import threading
from collections.abc import Sequence
from pathlib import Path

from likewise.base.errors import Fault
from likewise.base.settings import Settings, host_env
from likewise.infra.sandbox.bubblewrap import Bubblewrap, probe
from likewise.infra.sandbox.interface import Sandbox
from likewise.infra.sandbox.process import Unconfined


def open_sandbox(settings: Settings, stop: threading.Event | None = None, hide: Sequence[Path] = ()) -> Sandbox:
    """`hide` names folders to keep out of sight even if they lie in a system folder, such as the user's checkout."""
    if settings.sandbox == "off":
        return Unconfined(stop)
    found = probe(host_env().get("PATH", ""))
    if found.problem is None:
        repos = [Path(repo) for repo in settings.repos if repo.startswith("/")]
        return Bubblewrap(found, [settings.home, *repos, *hide], stop)
    if settings.sandbox == "required":
        raise Fault(
            "harness_fault",
            f"LIKEWISE_SANDBOX is `required`, but {found.problem} "
            "Or set LIKEWISE_SANDBOX=auto to run without a sandbox.",
        )
    return Unconfined(stop)


def sandbox_problem() -> str | None:
    """Why bubblewrap cannot run here and what to do about it, or None if it can."""
    return probe(host_env().get("PATH", "")).problem
