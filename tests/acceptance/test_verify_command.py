"""`likewise verify`, as a person runs it on a port written in the working tree."""

import json
import shutil

import pytest

from tests.support.ports import OLD, cases_file, project_files, run_verify
from tests.support.repos import commit, make_repo, write_files

WRONG = OLD.replace("// 20", "// 21")


@pytest.fixture
def repo(tmp_path):
    """Only the old code is committed."""
    made = make_repo(tmp_path / "my 仓库", {"legacy/pricing.py": OLD})
    write_files(made, project_files(files={"port/pricing.py": OLD}))
    return made


@pytest.fixture
def verify(repo, tmp_path):
    return lambda *arguments, **env: run_verify(repo, tmp_path / "home", *arguments, env=env)


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_a_port_passes_with_the_old_source_deleted_and_nothing_is_written_or_imported(repo, verify):
    shutil.rmtree(repo / "legacy")
    before = snapshot(repo)
    done = verify(PYTHONPROFILEIMPORTTIME="1")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "PASS  main")
    assert snapshot(repo) == before
    assert "likewise.verifier" in done.stderr
    assert not [name for name in ("langgraph", "langchain", "openai", "psycopg") if name in done.stderr]


def test_json_has_the_promised_shape_and_shows_every_case_without_loss(repo, verify):
    write_files(repo, {"port/pricing.py": WRONG, "legacy/pricing.py": WRONG})
    write_files(repo, {"cases/main.jsonl": cases_file({"qty": qty, "cents": 10**30} for qty in (1, 20, 40, 60))})
    done = verify("--json")
    result = json.loads(done.stdout)
    [task] = result["tasks"]
    assert (done.returncode, result["verdict"], task["name"], task["verdict"]) == (1, "fail", "main", "fail")
    none = dict.fromkeys(("tolerated", "waived", "empty", "both_error", "unstable"), 0)
    assert (task["cases"], task["mutants"]) == (
        {"total": 4, "exact": 1, "mismatch": 3, **none},
        {"total": 0, "killed": 0},
    )
    assert len(task["mismatches"]) == 3
    new = 20 * 10**30 - 20 * 10**30 // 21
    given = {"qty": 20, "cents": 10**30}
    assert task["mismatches"][0] == {"id": "c1", "path": "total", "input": given, "old": 19 * 10**30, "new": new}


@pytest.mark.parametrize(
    ("files", "arguments", "code", "said"),
    [
        ({}, ["--task", "mian"], 2, "Did you mean `main`?"),
        ({}, ["--base", "nowhere"], 2, "no commit called"),
        ({"cases/main.jsonl": "\n{"}, [], 2, "cases/main.jsonl, line 2"),
        ({"cases/main.jsonl": ""}, [], 3, "no case"),
        ({"harness/old.py": "raise SystemExit('[red]\x1b[2Jno database')"}, [], 4, "[red]\\x1b[2Jno database"),
    ],
)
def test_exit_codes_tell_the_outcomes_apart(repo, verify, files, arguments, code, said):
    write_files(repo, files)
    done = verify(*arguments)
    assert done.returncode == code
    assert said in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
def test_a_rewrite_in_place_is_compared_with_the_base_in_a_folder_of_a_larger_repository(tmp_path):
    files = project_files()
    files["likewise.toml"] = files["likewise.toml"].replace("port/**", "**").replace("new.py port", "new.py legacy")
    files["harness/old.py"] += "import glob\nassert not glob.glob('*.big') + glob.glob('.env')"
    repo = make_repo(tmp_path / "mono", {".gitignore": "*.big", "app/legacy/pricing.py": OLD})
    write_files(repo / "app", {**files, "legacy/pricing.py": WRONG, "x.big": "", ".env": "KEY=1"})
    assert run_verify(repo, tmp_path / "home", "app").returncode == 1
    (repo / "app/.env").unlink()
    commit(repo)
    assert run_verify(repo, tmp_path / "home", "app/likewise.toml", "--base", "HEAD~1").returncode == 1
    same = run_verify(repo, tmp_path / "home", "app")
    assert (same.returncode, "compared with itself" in same.stdout, "--base" in same.stdout) == (3, True, True)


@pytest.mark.slow
def test_without_a_sandbox_the_result_says_so(verify):
    done = verify(LIKEWISE_SANDBOX="off")
    assert (done.returncode, "No sandbox was used" in done.stdout) == (0, True)


@pytest.mark.slow
def test_generated_cases_catch_what_the_file_misses_and_can_be_written_out(repo, verify):
    spec = '[[claim]]\nid = "bulk"\ntext = "Ten or more get 5% off"\ncitations = [{ quote = "total -= total // 20" }]'
    thin = cases_file([{"qty": 3, "cents": 100}, {"qty": 20, "cents": 100}])
    files = {"spec.toml": spec, "cases/main.jsonl": thin, "port/pricing.py": OLD.replace(">= 10", "> 10")}
    write_files(repo, project_files('spec = "spec.toml"', verify="", files=files))
    done = verify("--write-cases")
    assert done.returncode == 1
    assert "bulk  observed, covered, migrated" in done.stdout
    assert "Logic that no claim cites" in done.stdout
    written = (repo / "cases/main.jsonl").read_text().removeprefix(thin).splitlines()
    assert 10 in [json.loads(line)["input"]["qty"] for line in written]
