"""Old code in a real repository, as a tree or as an oracle."""

import json
import shutil

import pytest

from likewise.base.settings import Settings
from likewise.infra.git.mirror import Mirror
from likewise.infra.sandbox import open_sandbox
from likewise.project.loading import load_project
from likewise.project.starters.languages import LANGUAGES
from likewise.project.starters.starter import Starter
from likewise.spec.claims import Citation, Claim, Spec
from likewise.verifier.oracle import Oracle
from likewise.verifier.source.citations import ground
from tests.support.repos import make_repo


def require(language):
    if not shutil.which(command := LANGUAGES[language].command):
        pytest.skip(f"{command} is not installed")


def tree_of(folder, files):
    mirror = Mirror(folder / "home/cache", str(make_repo(folder / "repo", files)))
    return mirror.tree(mirror.resolve("HEAD"))


def oracle_of(folder, files, task=None):
    base = tree_of(folder, files)
    project, tasks = load_project(base, "likewise.toml")
    settings = Settings(home=folder / "home")
    return Oracle(
        project, next(each for each in tasks if task in (None, each.name)), base, open_sandbox(settings), settings
    )


def starter_files(language, path, code, inputs, mutants=40):
    """The files of `likewise init` around `code`, with one case an input."""
    require(language)
    files = Starter(LANGUAGES[language], LANGUAGES["sql" if language == "sql" else "python"], path, code).files()
    files["likewise.toml"] = files["likewise.toml"].replace("[verify]", f"[verify]\nmutants = {mutants}")
    return files | {path: code, "cases/main.jsonl": cases_file(inputs)}


def cases_file(inputs):
    return "".join(json.dumps({"id": f"c{number}", "input": given}) + "\n" for number, given in enumerate(inputs))


def spec_quoting(base, path, *quotes):
    """A grounded spec with one claim a quote: c0, c1 and so on."""
    claims = [
        Claim(id=f"c{number}", text="A rule.", citations=[Citation(path=path, quote=quote)])
        for number, quote in enumerate(quotes)
    ]
    return ground(Spec(claims=claims), base)
