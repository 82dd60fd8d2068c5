"""One Chromium with one tab, which is emptied for each case."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playwright.sync_api import Dialog, Error, Playwright

from likewise.verifier.kinds.freezing import FROZEN_EPOCH
from likewise.verifier.kinds.page.network import BLANK, ORIGIN, Network
from likewise.verifier.kinds.serving import CannotRun

_PROBE = Path(__file__).with_name("probe.js")
_FLAGS = (
    *("--disable-gpu", "--in-process-gpu", "--disable-software-rasterizer", "--disable-site-isolation-trials"),
    *("--disable-quic", "--no-proxy-server", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp"),
    *("--no-zygote", "--enable-features=NetworkServiceInProcess2,CDPScreenshotNewSurface"),  # fewer processes
    # This replaces Playwright's list. The first five are whole pages of Chromium's own, which nobody would look at.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,LensOverlay,"
    "SpareRendererForSitePerProcess,RenderDocument,PaintHolding,HttpsUpgrades,MediaRouter,OptimizationHints,Translate,"
    "NetworkTimeServiceQuerying,AutofillServerCommunication,AimEnabled",
)
_MOST_RESTLESS_FRAMES = 30  # a page that keeps changing with no request under way is read as it is


class Tab:
    def __init__(self, playwright: Playwright, program: str, server: tuple[str, int], patience_s: float) -> None:
        host, port = server
        if ":" in host:
            host = f"[{host}]"
        # Routes do not see redirects and web sockets. This rule keeps those, too, from all but our server.
        rules = f"--host-resolver-rules=MAP localhost:80 {host}:{port}, MAP * ~NOTFOUND"
        self._browser = playwright.chromium.launch(executable_path=program, args=[*_FLAGS, rules], timeout=0)
        context = self._browser.new_context(
            viewport={"width": 1024, "height": 768},
            locale="en-US",
            timezone_id="UTC",
            service_workers="block",
            accept_downloads=False,
        )
        context.set_default_timeout(patience_s * 1000)
        context.add_init_script(f"(\n{_PROBE.read_text()}\n)({FROZEN_EPOCH * 1000})")
        self._patience_s = patience_s
        self.page = context.new_page()
        self._session = context.new_cdp_session(self.page)
        self.network = Network(self._session)
        self.dialogs: list[str] = []
        self.errors: list[str] = []
        self.status = 0  # of the document that was opened
        context.route("**/*", lambda route: self.network.handle(route))
        self.page.on("dialog", lambda dialog: self._accept(dialog))
        self.page.on("pageerror", lambda error: self.errors.append(error.message))

    def close(self) -> None:
        self._browser.close()

    def _accept(self, dialog: Dialog) -> None:
        self.dialogs.append(f"{dialog.type}: {dialog.message}")
        dialog.accept(dialog.default_value)

    def empty(self, seed: int) -> None:
        """The last page is left first, since it may store something as it goes."""
        for other in self.page.context.pages[1:]:
            other.close()
        self.page.goto(BLANK)
        self.page.evaluate("seed => __likewise.restart(seed)", seed)
        self.page.context.clear_cookies()
        self._session.send("Storage.clearDataForOrigin", {"origin": ORIGIN, "storageTypes": "all"})
        self._session.send("Page.resetNavigationHistory")

    def open(self, path: str, api: Mapping[str, Any]) -> None:
        self.network.begin(api)
        self.dialogs.clear()
        self.errors.clear()
        response = self.page.goto(ORIGIN + path, wait_until="commit")
        self.status = response.status if response else 0

    def can_go(self, way: str) -> bool:
        history = self._session.send("Page.getNavigationHistory")
        if way == "back":
            return bool(history["currentIndex"] > 1)  # the first entry is our blank page
        return bool(history["currentIndex"] + 1 < len(history["entries"]))

    def tick(self) -> None:
        self._probe("tick()", None)

    def let_pass(self, ms: int) -> None:
        """Move the page's clock on. It stands still while a request is under way."""
        deadline = time.monotonic() + self._patience_s
        while True:
            self._settle(deadline)
            left_ms, fired = self._probe(f"pass({ms})", (0, False))
            if not fired:
                return
            if time.monotonic() > deadline:
                raise CannotRun(f"The page's timers still ran after {self._patience_s:g} s. Use a shorter `wait_ms`.")
            ms = left_ms

    def _settle(self, deadline: float) -> None:
        restless = 0
        while restless < _MOST_RESTLESS_FRAMES:
            before = self.network.events
            rests = self._probe("rests()", True)
            awaited = self.network.awaited()
            if not awaited and rests and before == self.network.events:
                return
            restless += not awaited
            if awaited and time.monotonic() > deadline:
                raise CannotRun(
                    f"The page still waits for {awaited[0]} after {self._patience_s:g} s. If no answer is meant to "
                    'come, give it {"hold": true} in `api`. If the server is slow, raise `verify.timeout_s`.'
                )

    def _probe(self, call: str, otherwise: Any) -> Any:
        """`otherwise` is for a document with no probe, such as Chromium's page for an error."""
        while True:
            try:
                return self.page.evaluate(f"otherwise => window.__likewise ? __likewise.{call} : otherwise", otherwise)
            except Error as error:
                if "context was destroyed" not in error.message:
                    raise
