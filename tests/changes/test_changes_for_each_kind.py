import json

import pytest
import tomlkit

from likewise.verifier.changes.unified_diff import write_diff
from tests.support.changes import FLAT, verified
from tests.support.ports import PYTHON
from tests.support.repos import make_repo

SERVER = """\
import http.server, sys
class Fee(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(str(min(int(self.path[1:]) * 3, 1000)).encode())
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Fee).serve_forever()
"""
# For each kind: its file, that file's code, the side in a folder, and the input for a number.
KINDS = {
    "call": ("fee.py", "def fee(n):\n    return min(n * 3, 1000)\n", "{path}:fee", lambda n: {"args": [n]}),
    "command": (
        "fee.py",
        "import sys\nprint(min(int(sys.argv[1]) * 3, 1000))\n",
        f"{PYTHON} {{path}}",
        lambda n: {"args": [str(n)]},
    ),
    "http": ("fee.py", SERVER, f"{PYTHON} {{path}} {{port}}", lambda n: {"requests": [{"path": f"/{n}"}]}),
    "sql": ("fee.sql", "select min(n * 3, 1000) from orders\n", "{path}", lambda n: {"tables": {"orders": [{"n": n}]}}),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_runs_the_patched_old_code(tmp_path, kind):
    name, code, side, given = KINDS[kind]
    old, new, capped = f"legacy/{name}", f"port/{name}", code.replace("1000", "77")
    sides = {"old": {kind: side.replace("{path}", old)}, "new": {kind: side.replace("{path}", new)}}
    if kind == "sql":
        for table in sides.values():
            table["database"] = {"engine": "sqlite", "schema": ["schema.sql"]}
    verify = {**sides, "cases": "cases.jsonl", "mutants": 0}
    config = {"goal": "Port it", "source": [old], "write": [new], "change": [FLAT], "verify": verify}
    files = {
        "likewise.toml": tomlkit.dumps(config),
        "schema.sql": "create table orders (n integer);\n",
        "cases.jsonl": "".join(json.dumps({"id": f"c{n}", "input": given(n)}) + "\n" for n in (1, 2, 50)),
        FLAT["patch"]: write_diff(old, code, capped),
        old: code,
        new: capped,
    }
    evidence = verified(make_repo(tmp_path / "repo", files))["main"].evidence
    assert (evidence.verdict, [change.altered for change in evidence.changes]) == ("pass", [1]), evidence
