"""Chromium, driven by Playwright, against a real server."""

import os
import shutil
import socket
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from likewise.wiring import build_app
from tests.support.engine import wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
AXE = Path(sys.prefix, "tools/axe/node_modules/axe-core/axe.min.js")
_SCREENS = {"desktop": {"width": 1280, "height": 900}, "phone": {"width": 375, "height": 740}}


@contextmanager
def serving(ctx):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(build_app(ctx), log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_for(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def open_page(url, **options):
    """Fails on any script error or refusal by the content security policy."""
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])
        page = browser.new_page(base_url=url, **options)
        page.set_default_timeout(60_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: errors.append(line.text) if "Content Security" in line.text else None)
        try:
            yield page
        finally:
            browser.close()
    assert errors == []


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def look(page, name):
    """Fails if the page is wider than a screen, or axe finds a serious fault: on a desktop in light, a phone in dark.

    With SHOTS=FOLDER in the environment, it also saves a picture for each screen in each colour scheme.
    """
    if not AXE.exists():
        pytest.skip("needs axe-core: make axe")
    page.evaluate(AXE.read_text())
    before = page.viewport_size
    for screen, scheme in (("desktop", "light"), ("phone", "dark")):
        page.set_viewport_size(_SCREENS[screen])
        page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("SHOTS"):
            _photograph(page, Path(folder, f"{name}-{screen}"), last=scheme)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{name} overflows a {screen}"
        found = page.evaluate("axe.run({resultTypes: ['violations']}).then(results => results.violations)")
        serious = [
            (fault["id"], node["html"][:200], node["failureSummary"])
            for fault in found
            if fault["impact"] in ("serious", "critical")
            for node in fault["nodes"][:3]
        ]
        assert serious == [], f"{name}, {screen}, {scheme}: {serious}"
    page.set_viewport_size(before)
    page.emulate_media(color_scheme="light")


def _photograph(page, stem, last):
    for scheme in sorted(("light", "dark"), key=last.__eq__):
        page.emulate_media(color_scheme=scheme)
        page.screenshot(path=f"{stem}-{scheme}.png", full_page=True)
