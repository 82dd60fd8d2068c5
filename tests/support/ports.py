"""A small old program, a harness for it, and ways to verify a port of it."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from likewise.base.settings import Settings, host_env
from likewise.infra.git.mirror import Mirror
from likewise.infra.sandbox import open_sandbox, sandbox_problem
from likewise.project.loading import load_project
from likewise.verifier.oracle import Oracle
from likewise.verifier.verify import verify
from tests.support.repos import make_repo

needs_bubblewrap = pytest.mark.skipif(sandbox_problem() is not None, reason="needs bubblewrap")

# Not a version manager's shim, which is slow to start.
PYTHON = f"{sys.executable} -S"

OLD = """\
def price(order):
    if order["qty"] < 0:
        raise ValueError("negative quantity")
    if not order["qty"]:
        return {"lines": [], "total": None}
    total = order["qty"] * order["cents"]
    if order["qty"] >= 10:
        total -= total // 20
    return {"lines": [order["qty"], order["cents"]], "total": total}
"""

HARNESS = """\
import json, sys
sys.path.insert(0, sys.argv[1])
from pricing import price
for line in sys.stdin:
    case = json.loads(line)
    try:
        answer = {"output": price(case["input"])}
    except ValueError as error:
        answer = {"error": {"kind": "refused", "message": str(error)}}
    print(json.dumps({"id": case["id"], **answer}), flush=True)
"""

QUANTITIES = (1, 2, 3, 9, 10, 11, 25, 40, 0, -1)


def cases_file(inputs):
    return "".join(json.dumps({"id": f"c{number}", "input": given}) + "\n" for number, given in enumerate(inputs))


def project_files(top="", verify="mutants = 0", files=None):
    config = f"""\
goal = "Port the pricing"
source = ["legacy/pricing.py"]
write = ["port/**"]
{top}
[verify]
old = "{PYTHON} harness/old.py legacy"
new = "{PYTHON} harness/new.py port"
cases = "cases/{{task}}.jsonl"
{verify}
"""
    return {
        "likewise.toml": config,
        "legacy/pricing.py": OLD,
        "harness/old.py": HARNESS,
        "harness/new.py": HARNESS,
        "cases/main.jsonl": cases_file({"qty": qty, "cents": 1000 + qty} for qty in QUANTITIES),
        **(files or {}),
    }


def make_oracle(folder, files, **settings):
    repo = make_repo(Path(folder) / "repo", files)
    settings = Settings(home=Path(folder) / "home", **settings)
    mirror = Mirror(settings.cache, str(repo))
    base = mirror.tree(mirror.resolve("HEAD"))
    project, tasks = load_project(base, "likewise.toml")
    return Oracle(project, tasks[0], base, open_sandbox(settings), settings)


def with_files(tree, files):
    return tree.with_files({path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()})


def rebased(oracle, files):
    """The oracle of a later commit, on the same cache."""
    base = with_files(oracle.base, files)
    project, tasks = load_project(base, "likewise.toml")
    return replace(oracle, project=project, task=tasks[0], base=base)


def attempt(oracle, files, **options):
    """Verify a patch. Plain text is the whole port."""
    files = {"port/pricing.py": files} if isinstance(files, str) else files
    return verify(oracle, with_files(oracle.base, files), changed=list(files), **options)


def run_verify(repo, home, *arguments, env=None):
    command = [sys.executable, "-m", "likewise", "verify", *arguments]
    variables = {**host_env(), "LIKEWISE_HOME": str(home), **(env or {})}
    return subprocess.run(command, cwd=repo, env=variables, capture_output=True, text=True)
