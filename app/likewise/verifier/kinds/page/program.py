"""The harness of a `page` side."""

import json
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playwright.sync_api import Error, Playwright, sync_playwright

from likewise.verifier.kinds.http.random_values import RandomValues, hidden
from likewise.verifier.kinds.http.server import Server, free_port
from likewise.verifier.kinds.page.case_steps import check_case
from likewise.verifier.kinds.page.tab import Tab
from likewise.verifier.kinds.page.visit import Visit
from likewise.verifier.kinds.serving import Answer, CannotRun, serve

_MOST_SCREENSHOTS = 20


class PageHarness:
    def __init__(self, options: Mapping[str, Any], playwright: Playwright) -> None:
        self._options = options
        self._playwright = playwright
        self._server = Server(options)
        self._port = free_port()
        self._seed = 0
        self._tab: Tab | None = None
        self._random_values = RandomValues()
        self._screenshots = 0

    def answer(self, case: Any) -> Answer:
        check_case(case)
        try:
            return self._answer(case)
        except Error as error:
            self.close()
            raise CannotRun(f"The browser failed: {error.message}") from None
        finally:
            if self._options["has_database"]:  # it is about to be read and reset
                self._server.stop()

    def _answer(self, case: Any) -> Answer:
        tab, seen = self._visit(case, seed=1)
        if not any(step.get("screen") for step in seen):
            return self._broken("shows nothing", f"The page shows nothing. {self._clues(tab, case)}")
        if tab.status >= 400 and len(seen) == 1:  # two servers that both lack the page have shown nothing
            return {"error": {"kind": f"status {tab.status}", "message": self._clues(tab, case)}}
        if "blocked" in seen[-1] and self._options["side"] == "old":
            return self._broken("blocked", f"{seen[-1]['blocked']}.")
        files = self._screenshot(tab)
        if not self._options["has_database"]:
            drawn = self._random_values.drawn(seen, case, lambda: self._visit(case, seed=2)[1])
            seen = hidden(seen, drawn)
        return {"output": {"steps": seen}, "files": files}

    def _broken(self, kind: str, message: str) -> Answer:
        """Two blank pages must never match, nor two that a case misspells. In a port it is a finding."""
        if self._options["side"] == "old":
            raise CannotRun(message)
        return {"error": {"kind": kind, "message": message}}

    def _visit(self, case: Any, seed: int) -> tuple[Tab, list[dict[str, Any]]]:
        tab = self._tab
        if tab:
            tab.empty(seed)
        # A server that only handed out the page's files is as it was. Starting Vite anew would cost more than the case.
        is_fresh = tab and not tab.network.server_was_called and seed == self._seed and self._server.is_running
        if not is_fresh or self._server.has_changed_files():
            self._server.start(self._port, seed)
            self._seed = seed
        if not tab:
            address = (self._server.host, self._port)
            tab = self._tab = Tab(self._playwright, self._options["browser"], address, self._options["patience_s"])
            tab.empty(seed)
        visit = Visit(tab, case)
        visit.run()
        return tab, visit.seen

    def _clues(self, tab: Tab, case: Any) -> str:
        clues = [f"A script failed: {error}." for error in tab.errors[:3]]
        clues += [
            f"{address} is on another host: serve a copy, or answer it in `api`." for address in tab.network.refused[:3]
        ]
        if case.get("regions"):
            clues.append("Only `regions` are looked at.")
        return " ".join([*clues, f"The server's output:\n{self._server.output()[-800:] or '(none)'}"])

    def _screenshot(self, tab: Tab) -> list[str]:
        folder = self._options["screenshots"]
        if not folder or self._screenshots >= _MOST_SCREENSHOTS:
            return []
        self._screenshots += 1
        Path(folder).mkdir(exist_ok=True)
        path = Path(tempfile.mkdtemp(dir=folder)) / "screen.png"
        tab.page.screenshot(path=path)
        return [os.path.relpath(path)]

    def close(self) -> None:
        tab, self._tab = self._tab, None
        self._server.stop()
        if tab:
            tab.close()


def main() -> None:
    # The browser gets a home of its own, since whatever appears in the server's is removed between cases.
    servers = {name: os.environ[name] for name in ("HOME", "TMPDIR")}
    os.environ.update(dict.fromkeys(servers, tempfile.mkdtemp(prefix="b")))
    with sync_playwright() as playwright:
        os.environ.update(servers)
        harness = PageHarness(json.loads(sys.argv[1]), playwright)
        serve(harness.answer)
        harness.close()


if __name__ == "__main__":
    main()
