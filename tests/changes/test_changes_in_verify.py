import json

import pytest

from likewise.base.errors import BadInput
from tests.support.changes import CHANGED_OLD, FLAT, flat_port, verified, with_change
from tests.support.engine import OLD, RIGHT
from tests.support.ports import run_verify
from tests.support.repos import make_repo, write_files

pytestmark = pytest.mark.slow

SPEC = """
[[claim]]
id = "flat"
text = "From forty it is 77."
citations = [{ quote = "if n >= 40:\\n        return 77" }]
"""


def test_the_patched_old_code_is_the_oracle_for_cases_search_mutants_and_claims(tmp_path):
    files = {"port/main.py": flat_port(), "spec.toml": SPEC}
    repo = make_repo(tmp_path / "repo", with_change(files=files, spec="spec.toml", verify={"mutants": 6, "search": 80}))

    right = verified(repo)["main"]
    assert (right.evidence.verdict, right.evidence.counts.waived) == ("pass", 0)
    assert right.evidence.search.tried and "verified" in right.standings[0].statuses
    assert (repo / "legacy/main.py").read_text() == OLD

    write_files(repo, {"port/main.py": RIGHT})
    assert ("c50", "77", "101") in [(m.id, m.old, m.new) for m in verified(repo)["main"].evidence.mismatches]


def test_search_finds_a_port_that_has_the_new_rule_at_the_wrong_boundary(tmp_path):
    repo = make_repo(tmp_path / "repo", with_change(files={"port/main.py": flat_port(start=41)}, verify={"search": 80}))
    assert [(each.input, each.old) for each in verified(repo)["main"].evidence.found] == [("40", '{"output": 77}')]


def test_the_command_counts_what_each_change_alters_and_reads_a_patch_that_powershell_saved(tmp_path):
    files = with_change(files={"port/main.py": flat_port()})
    patch = files.pop(FLAT["patch"])
    repo = make_repo(tmp_path / "repo", files)
    write_files(repo, {FLAT["patch"]: patch.replace("\n", "\r\n").encode("utf-16")})

    shown = run_verify(repo, tmp_path / "home")
    assert shown.returncode == 0 and "flat alters 1 of 6 cases" in shown.stdout
    [change] = json.loads(run_verify(repo, tmp_path / "home", "--json").stdout)["tasks"][0]["changes"]
    assert change["altered"] == 1
    assert change["examples"] == [{"id": "c50", "input": 50, "before": {"output": 101}, "after": {"output": 77}}]


@pytest.mark.parametrize(
    ("said", "keys"),
    [
        ("`flat` alters no case", {"changed": CHANGED_OLD.replace("40", "400")}),
        ("`flat` has no patch", {"change": [{**FLAT, "patch": "nowhere.patch"}]}),
        ("`flat` is for the task `mian`.*`main`", {"change": [{**FLAT, "task": "mian"}]}),
        ("2 changes are named `flat`", {"change": [FLAT, FLAT]}),
        ("`again` does not apply", {"change": [FLAT, {**FLAT, "name": "again"}]}),
    ],
)
def test_a_change_that_cannot_be_checked_is_refused_by_name(tmp_path, said, keys):
    with pytest.raises(BadInput, match=said):
        verified(make_repo(tmp_path / "repo", with_change(files={"port/main.py": RIGHT}, **keys)))


def test_a_change_to_shared_code_must_alter_a_case_of_some_task_and_not_of_each(tmp_path):
    files = {
        "legacy/small.py": "from main import run\n",
        "cases/small.jsonl": '{"id": "s", "input": 3}\n',
        **dict.fromkeys(["port/small.py", "port/apart.py"], RIGHT),
        "port/main.py": flat_port(),
    }
    shares = [{"name": "small", "source": ["legacy/small.py", "legacy/main.py"]}]
    found = verified(make_repo(tmp_path / "repo", with_change(["main", "small", "apart"], files, task=shares)))

    assert {each.evidence.verdict for each in found.values()} == {"pass"}
    altered = {name: [change.altered for change in each.evidence.changes] for name, each in found.items()}
    assert altered == {"main": [1], "small": [0], "apart": []}
