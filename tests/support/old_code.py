"""Old code in a real repository, as a tree or as an oracle."""

import json
import shutil

import pytest

from likewise.base.settings import Settings
from likewise.infra.git.mirror import Mirror
from likewise.infra.sandbox import open_sandbox
from likewise.project.loading import load_project
from likewise.spec.claims import Citation, Claim, Spec
from likewise.verifier.oracle import Oracle
from likewise.verifier.source.citations import ground
from tests.support.repos import make_repo

_CONFIG = """goal = "Rewrite it"
source = ["/{path}"]
write = ["/port/**"]
[verify]
mutants = {mutants}
old = {side}
new = {side}
cases = "cases/{{task}}.jsonl"
"""
_HARNESS = """import json, runpy, sys
sys.path.insert(0, ".")
code = runpy.run_path(%r)
for line in sys.stdin:
    case = json.loads(line)
    try:
        answer = {"output": code[case["input"]["call"]](*case["input"]["args"])}
    except Exception as error:
        answer = {"error": {"kind": type(error).__name__, "message": str(error)}}
    print(json.dumps({"id": case["id"], **answer}), flush=True)
"""


def require(language):
    if not shutil.which(command := {"javascript": "node", "perl": "perl"}.get(language, "python3")):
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
    """A project around `code`, with one case an input. Python has a harness of its own, which a test may replace."""
    require(language)
    files = {path: code, "cases/main.jsonl": cases_file(inputs)}
    side = f'{{ call = "{path}:*" }}'
    if language == "sql":
        side = f'{{ sql = "{path}", database = {{ engine = "sqlite" }} }}'
    elif language == "python":
        side = '"python3 harness/old.py"'
        files["harness/old.py"] = _HARNESS % path
    return files | {"likewise.toml": _CONFIG.format(side=side, path=path, mutants=mutants)}


def cases_file(inputs):
    return "".join(json.dumps({"id": f"c{number}", "input": given}) + "\n" for number, given in enumerate(inputs))


def spec_quoting(base, path, *quotes):
    """A grounded spec with one claim a quote: c0, c1 and so on."""
    claims = [
        Claim(id=f"c{number}", text="A rule.", citations=[Citation(path=path, quote=quote)])
        for number, quote in enumerate(quotes)
    ]
    return ground(Spec(claims=claims), base)
