"""Which files each side of `likewise verify` gets."""

import hashlib

import pytest

from likewise.base.errors import BadInput
from likewise.base.settings import Settings
from likewise.infra.git.mirror import Mirror
from likewise.project.loading import load_project
from likewise.verifier.working_tree import WorkingTree
from tests.support.ports import HARNESS, OLD, project_files
from tests.support.repos import commit, make_repo, write_files

USES_HELPER = "from helper import RATE\n" + OLD.replace("// 20", "// RATE")
READS_DATA = "def price(order):\n    return [order['qty'], open('rates.csv', newline='').read()]\n"


def in_place(write='"legacy/pricing.py"', top="", files=None):
    made = project_files(top, files=files)
    made["likewise.toml"] = made["likewise.toml"].replace('"port/**"', write).replace("new.py port", "new.py legacy")
    return made


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", {})


def verified(repo, base="HEAD"):
    working = WorkingTree(repo, base, Settings(home=repo.parent / "home"))
    [task] = working.choose(None)
    return working.verify(task).evidence


def test_a_helper_that_the_branch_breaks_outside_write_is_whole_on_the_old_side(repo):
    base = commit(repo, in_place(files={"legacy/pricing.py": USES_HELPER, "legacy/helper.py": "RATE = 20"}))
    commit(repo, {"legacy/pricing.py": USES_HELPER + "VERSION = 2\n", "legacy/helper.py": "RATE = 21"})
    evidence = verified(repo, base)
    assert (evidence.verdict, evidence.counts.mismatch) == ("fail", 4)
    assert "legacy/helper.py" in evidence.warnings[-1]


def test_changed_files_that_both_sides_use_are_named(repo):
    commit(repo, project_files(files={"port/pricing.py": OLD}))
    write_files(repo, {"harness/old.py": HARNESS + "\n", "rates.csv": "1"})
    write_files(repo, {"likewise.toml": project_files()["likewise.toml"] + "\n"})
    evidence = verified(repo)
    assert evidence.verdict == "pass"
    assert evidence.warnings[-1].endswith("was not verified: harness/old.py, rates.csv.")


@pytest.mark.parametrize("write", ['"legacy/**", "requirements.txt"', '"**"'])
def test_each_side_installs_its_own_requirements(repo, write):
    setup = 'setup = [{ run = "cp requirements.txt legacy/helper.py" }]'
    commit(repo, in_place(write, setup, {"legacy/pricing.py": USES_HELPER, "requirements.txt": "RATE = 20"}))
    write_files(repo, {"requirements.txt": "RATE = 21"})
    assert verified(repo).counts.mismatch == 4


@pytest.mark.parametrize("edits", [{}, {"legacy/pricing.py": OLD + "# migrated\n", "junit.xml": "<a/>"}])
def test_code_compared_with_itself_is_inconclusive(repo, edits):
    commit(repo, in_place('"**"'))
    write_files(repo, edits)
    evidence = verified(repo)
    assert (evidence.verdict, "--base" in evidence.reasons[0]) == ("inconclusive", True)


def test_a_committed_port_beside_a_writable_source_still_passes(repo):
    files = project_files(files={"port/pricing.py": OLD})
    commit(repo, files | {"likewise.toml": files["likewise.toml"].replace("port/**", "**")})
    assert verified(repo).verdict == "pass"


@pytest.mark.parametrize(
    ("port", "verdict", "mismatches"), [(OLD.replace("// 20", "// 21"), "fail", 4), (OLD, "fault", 0)]
)
def test_one_old_case_that_hangs_hides_no_mismatch_and_allows_no_pass(repo, port, verdict, mismatches):
    slow = "import time\n" + OLD.replace("(order):\n", "(order):\n    order['qty'] == 2 and time.sleep(600)\n")
    files = {"legacy/pricing.py": slow, "port/pricing.py": port}
    commit(repo, project_files(verify="mutants = 0\ntimeout_s = 2", files=files))
    evidence = verified(repo)
    assert (evidence.verdict, evidence.counts.mismatch) == (verdict, mismatches)
    assert "The old harness hung" in evidence.reasons[-1]


def test_both_sides_see_the_line_ends_that_attributes_above_the_project_ask_for(repo):
    port = "def price(order):\n    return [order['qty'], 'a\\r\\n']\n"
    files = project_files(files={"legacy/pricing.py": READS_DATA, "port/pricing.py": port, "rates.csv": "a\r\n"})
    write_files(repo / "app", files)
    commit(repo, {".gitattributes": "*.csv eol=crlf\n"})
    working = WorkingTree(repo / "app", "HEAD", Settings(home=repo.parent / "home"))
    assert working.verify(working.choose(None)[0]).evidence.verdict == "pass"


SHA256 = hashlib.sha256(b"real").hexdigest()
IN_LFS = {
    ".gitattributes": "*.csv filter=lfs -text\n",
    "rates.csv": f"version https://git-lfs.github.com/spec/v1\noid sha256:{SHA256}\nsize 4\n",
    "legacy/pricing.py": READS_DATA,
    "port/pricing.py": "def price(order):\n    return [order['qty'], 'real']\n",
}


def test_the_old_side_gets_the_bases_content_of_a_file_in_lfs_and_never_its_pointer(repo):
    commit(repo, project_files(files=IN_LFS))
    write_files(repo, {"rates.csv": "real"})
    assert verified(repo).verdict == "pass"
    write_files(repo, {"rates.csv": "edited"})
    with pytest.raises(BadInput, match=r"rates\.csv is in Git LFS"):
        verified(repo)
    write_files(repo, {f".git/lfs/objects/{SHA256[:2]}/{SHA256[2:4]}/{SHA256}": "real"})
    assert verified(repo).verdict == "pass"


LFS_OBJECT = f".git/lfs/objects/{SHA256[:2]}/{SHA256[2:4]}/{SHA256}"


def project_of_run(repo):
    mirror = Mirror(repo.parent / "cache", str(repo))
    base = mirror.tree(mirror.resolve("HEAD"))
    load_project(base, "likewise.toml")
    return base


def test_a_run_gets_the_content_of_a_file_in_lfs_and_lands_no_copy_of_it(repo):
    commit(repo, project_files(files=IN_LFS))
    write_files(repo, {LFS_OBJECT: "real"})
    base = project_of_run(repo)
    with base.checkout("coder") as folder:
        assert (folder / "rates.csv").read_text() == "real"
        (folder / "port/new.py").write_text("x = 1")
        assert list(base.changes(base.capture(folder))) == ["port/new.py"]


@pytest.mark.parametrize("stored", [{}, {LFS_OBJECT: "damaged"}])
def test_a_run_refuses_an_lfs_file_whose_content_is_out_of_reach_by_name(repo, stored):
    commit(repo, project_files(files=IN_LFS))
    write_files(repo, stored)
    with pytest.raises(BadInput, match=r"rates\.csv is in Git LFS.*git lfs fetch"):
        project_of_run(repo)


def test_a_run_refuses_a_source_in_lfs(repo):
    commit(repo, project_files(files=IN_LFS | {"legacy/pricing.py": IN_LFS["rates.csv"]}))
    write_files(repo, {LFS_OBJECT: "real"})
    with pytest.raises(BadInput, match=r"Git LFS: legacy/pricing\.py"):
        project_of_run(repo)
