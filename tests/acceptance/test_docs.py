"""The manual's links lead somewhere, its commands exist, and its tutorial can be followed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.released.interfaces import command_line
from tests.support.doc_examples import DOCS
from tests.support.engine import capable, writes
from tests.support.model_server import ModelServer, finish
from tests.support.processes import Processes
from tests.support.repos import make_repo, write_files

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md")), *sorted(ROOT.glob("examples/**/README.md"))]
FENCED = re.compile(r"(?:^`([^`\s]+)`:\n+)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


def links(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(DOCS.rglob("*.md")) - {target for target, _ in links(ROOT / "README.md")} == set()


def test_every_command_and_option_that_a_page_names_exists():
    program, checked = command_line(), 0
    for page in PAGES:
        for line in re.findall(r"(?:`|^|\$\()likewise ([a-z][^`#\n|]*)", page.read_text(), re.MULTILINE):
            command, words = program, line.partition(" -- ")[0].split()
            while words and any(each.isalpha() for each in command["properties"]) and words[0][0].islower():
                assert words[0] in command["properties"], f"{page.name}: {line}"
                command = command["properties"][words.pop(0)]
            options = re.findall(r"(?<![\w\"'=-])--[a-z-]+", " ".join(words))
            assert set(options) <= {"--help", *command["properties"]}, f"{page.name}: {line}"
            checked += 1
    assert checked > 100


@pytest.mark.slow
def test_the_tutorial_can_be_followed_as_it_is_written(tmp_path):
    blocks = FENCED.findall((DOCS / "tutorial.md").read_text())
    port = {path: text for path, _, text in blocks if path.startswith("port/")}
    cited = {"path": "legacy/ship.py", "quote": "round(grams / 100) * 15"}
    claim = {"id": "steps", "text": "15 for each 100 g.", "citations": [cited]}
    script = capable(spec=lambda _: finish(summary="Prices a parcel.", claims=[claim]), coder=lambda _: writes(port))
    repo = make_repo(tmp_path / "repo", {path: text for path, _, text in reversed(blocks) if path})
    identity = {f"GIT_{who}_{what}": "a@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    printed = ""
    with ModelServer(script) as model:
        env = Processes(tmp_path, **model.env, **identity).env
        env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
        for path, language, text in blocks:
            if path:
                write_files(repo, {path: text})
            elif not language:
                assert all(line in printed for line in text.splitlines() if line != "..."), printed
            for line in text.splitlines() if language == "sh" else ():
                if not line.startswith(("pip install", "export")):
                    printed += follow(line, printed, repo, env)
    assert not (repo / "legacy/ship.py").exists()
    assert all(word in printed for word in ("PASS", "Cases", "Mutants", "Search"))


def follow(line, printed, repo, env):
    line = re.sub(r"\b(REVIEW|RUN)\b", lambda word: re.findall(rf"{word[0].lower()}_[0-9a-f]{{12}}", printed)[-1], line)
    done = subprocess.run(line, shell=True, cwd=repo, env=env, capture_output=True, text=True)
    [expected] = re.findall(r"# exits (\d)", line) or [0]
    assert done.returncode == int(expected), f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr
