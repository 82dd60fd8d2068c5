"""`likewise verify` in a checkout that has submodules."""

import pytest

from likewise.base.settings import Settings
from likewise.verifier.working_tree import WorkingTree
from tests.support.ports import project_files
from tests.support.repos import add_submodule, commit, git, make_repo, write_files

READS_RATE = "def price(order):\n    return [order['qty'], open('lib/rate.txt').read()]\n"


@pytest.fixture
def repo(tmp_path):
    port = "def price(order):\n    return [order['qty'], '7']\n"
    made = make_repo(tmp_path / "repo", project_files(files={"legacy/pricing.py": READS_RATE, "port/pricing.py": port}))
    add_submodule(made, "lib", make_repo(tmp_path / "lib", {"rate.txt": "7"}))
    return made


def verdict(repo, base="HEAD"):
    working = WorkingTree(repo, base, Settings(home=repo.parent / "home"))
    [task] = working.choose(None)
    return working.verify(task).evidence.verdict


@pytest.mark.slow
def test_each_side_has_its_own_version_of_a_submodule(repo):
    assert verdict(repo) == "pass"
    write_files(repo, {"port/pricing.py": READS_RATE, "lib/rate.txt": "8"})
    assert verdict(repo) == "fail"
    commit(repo / "lib")
    commit(repo)
    assert verdict(repo, "HEAD~1") == "fail"


def test_a_submodule_that_is_not_checked_out_has_its_committed_files_on_both_sides(repo):
    git(repo, "submodule", "deinit", "-q", "lib")
    write_files(repo, {"port/pricing.py": READS_RATE + "# ported\n"})
    assert verdict(repo) == "pass"
