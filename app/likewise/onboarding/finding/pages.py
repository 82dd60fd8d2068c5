"""Pages that run in a browser."""

import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from likewise.onboarding.finding.candidate import APPLICATION, Candidate
from likewise.onboarding.manifests import json_manifest, toolchain
from likewise.onboarding.survey import Survey

# By the package that serves the page.
_SERVERS = {
    "vite": "npx vite --port {port}",
    "@vue/cli-service": "npx vue-cli-service serve --host 127.0.0.1 --port {port}",
    "react-scripts": "npx react-scripts start",
    "webpack-dev-server": "npx webpack-dev-server --host 127.0.0.1 --port {port}",
    "parcel": "npx parcel index.html --port {port}",
}
_FRAMEWORKS = {"vue": "a Vue page", "react": "a React page", "svelte": "a Svelte page"}


def static_server(folder: str) -> str:
    return f"python3 -m http.server {{port}} --bind 127.0.0.1 --directory {shlex.quote(folder)}"


def page_guesses(opening: str = "/") -> Iterator[list[Any]]:
    """Search finds the steps from what the page offers."""
    yield [{"open": opening}]


def find_pages(survey: Survey, path: str, member: str, *, asked: bool = False) -> Iterator[Candidate]:
    place, text = PurePosixPath(path), survey.text(path)
    if member or place.suffix != ".html" or not (place.name == "index.html" or asked):
        return
    manifest = survey.nearest(path, "package.json")
    package = json_manifest(survey, manifest)
    packages = {*package.get("dependencies", ()), *package.get("devDependencies", ())}
    what = next((what for name, what in _FRAMEWORKS.items() if name in packages), "a page")
    command = next((command for name, command in _SERVERS.items() if name in packages), None)
    folder, weight = place.parent, APPLICATION + APPLICATION // 4
    if manifest and command:
        folder = PurePosixPath(manifest).parent
        if folder.parts:
            command = shlex.join(["sh", "-c", f"cd {shlex.quote(str(folder))} && exec {command}"])
    elif asked or ("<script" in text and "{%" not in text and "templates" not in place.parts):
        # A server's own static files look the same, so this weighs less than a server.
        command, weight = static_server(str(folder)), APPLICATION // 5
    else:
        return
    parts = survey.in_language("JavaScript", "TypeScript", "Vue", "Svelte")
    source = [path, *(each for each in parts if folder in PurePosixPath(each).parents)]
    opening = "/" + place.name.removesuffix("index.html")
    setup = toolchain(survey, path).setup if weight > APPLICATION or "node_modules" in text else []
    yield Candidate("page", path, what, weight, {"page": command}, source, lambda: page_guesses(opening), setup)
