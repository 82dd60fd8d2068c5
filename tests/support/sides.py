"""Put inputs to one side of a shipped kind."""

import json
import shutil
import subprocess
from decimal import Decimal

import pytest

from likewise.base.settings import Settings
from likewise.infra.git.mirror import Mirror
from likewise.infra.sandbox import open_sandbox
from likewise.project.loading import load_project
from likewise.verifier.oracle import Oracle
from tests.support.repos import make_repo


def needs(program):
    works = shutil.which(program) is not None
    if works and program == "python2.7":  # a version manager has a shim for it even while it is not selected
        works = subprocess.run([program, "-V"], capture_output=True).returncode == 0
    return pytest.mark.skipif(not works, reason=f"needs {program}")


def side_project(old, new, files, inputs=({},), verify="mutants = 0", top=""):
    """`old` and `new` are TOML. The old code is under old/, and the new under new/."""
    config = (
        f'goal = "Port it"\nsource = "old/**"\nwrite = "new/**"\n{top}\n'
        f'[verify]\nold = {old}\nnew = {new}\ncases = "cases.jsonl"\n{verify}\n'
    )
    cases = "".join(json.dumps({"id": f"c{at}", "input": given}) + "\n" for at, given in enumerate(inputs))
    return {"likewise.toml": config, "cases.jsonl": cases, **files}


def oracle_of(folder, files, **settings):
    settings = Settings(home=folder / "home", **settings)
    mirror = Mirror(settings.cache, str(make_repo(folder / "repo", files)))
    base = mirror.tree(mirror.resolve("HEAD"))
    project, [task] = load_project(base, "likewise.toml")
    return Oracle(project, task, base, open_sandbox(settings), settings)


def answers(oracle, inputs):
    """The old side's, in one batch. A number with a fraction is a Decimal."""
    return [json.loads(text, parse_float=Decimal) for text in oracle.ask([json.dumps(given) for given in inputs])]
