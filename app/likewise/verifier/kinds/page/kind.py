"""`{ page = "command with {port}" }`."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec

from likewise.base.errors import Fault
from likewise.infra.sandbox.interface import Launch
from likewise.infra.sandbox.toolchains import search_path
from likewise.verifier.kinds.freezing import FROZEN_AT
from likewise.verifier.kinds.http.launching import ServerKind
from likewise.verifier.kinds.input_knowledge import InputContext, InputKnowledge
from likewise.verifier.kinds.interface import Site
from likewise.verifier.kinds.page.knowledge import PageKnowledge

_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the quickest first
_SCREENSHOTS = ".likewise-screenshots"
_PACKAGES = "node_modules"
_DESCRIPTION = """\
A page in Chromium, served by `{command}`. The server must stay in the foreground, and listen on loopback at the \
port that replaces `{{port}}`, which is also PORT in its environment. The page can reach no other host, so no CDN. \
Each case starts with empty storage at {now}, and one second of the page's time passes after each step, unless \
`wait_ms` follows.

An input is `{{"open": path, "steps": [...], "api": {{"GET /path": answer}}, "regions": [names]}}`. Steps find a \
control by its accessible name, or else by its label or text: `click`, `double_click`, `hover`, `type` or `choose` \
with `in`, `press` (a key, sent to what has the focus), `go` (back, forward, reload), `wait_ms`, and `api` (hold, \
release or fail an answer).

After opening and after each step, these are compared: the URL; the accessible tree as lines of an ARIA snapshot \
(roles, names, text, values, states and link targets, in order; only the `regions` if the case names any); dialogs; \
and the requests that the page made, with query, body and `X-` headers. So keep each role, label and text, move the \
focus as the old page does, and send no request more or fewer. Search tries other steps, such as Escape during an \
edit, a failed or late answer, and going back."""


class PageKind(ServerKind):
    search_size = 60  # each input opens the page on both sides

    @contextmanager
    def launch(self, site: Site) -> Iterator[Launch]:
        browser = _browser()
        left_alone = [_SCREENSHOTS, _PACKAGES, *site.launch.mounts]
        with self.launch_with_server(
            replace(site, launch=_with_writable_packages(site.launch)),
            "likewise.verifier.kinds.page.program",
            left_alone,
            browser=browser,
            screenshots=site.collect and _SCREENSHOTS,
        ) as launch:
            yield launch

    def describe(self) -> str:
        return _DESCRIPTION.format(command=self.target, now=FROZEN_AT)

    def knowledge(self, context: InputContext) -> InputKnowledge:
        return PageKnowledge()


def _browser() -> str:
    if find_spec("playwright") is None:
        raise Fault("harness_fault", "A `page` side needs Playwright. Run `pip install 'likewise[page]'`.")
    for name in _BROWSERS:
        if program := shutil.which(name, path=search_path()):
            return program
    raise Fault(
        "harness_fault",
        f"A `page` side needs Chromium, and none of {', '.join(_BROWSERS)} is on PATH. "
        "Install one, as with `apt-get install chromium`.",
    )


def _with_writable_packages(launch: Launch) -> Launch:
    """Vite and its like write inside `node_modules`, which `setup` keeps read-only. So it becomes a folder of links."""
    mounts = dict(launch.mounts)
    for name, kept in launch.mounts.items():
        folder = launch.folder / name
        leads_outside = not folder.resolve().is_relative_to(launch.folder.resolve())
        if folder.name != _PACKAGES or os.path.lexists(folder) or leads_outside:
            continue
        folder.mkdir(parents=True)
        mounts[f"{name}/.kept/{_PACKAGES}"] = mounts.pop(name)
        for package in kept.iterdir():
            if package.name == ".bin" or not package.name.startswith("."):
                (folder / package.name).symlink_to(f".kept/{_PACKAGES}/{package.name}")
    return replace(launch, mounts=mounts)
