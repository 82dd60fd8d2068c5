import json

import psycopg
import pytest
from typer.testing import CliRunner

from likewise.cli.main import app
from tests.support.model_server import ModelServer, failure, finish, in_turn
from tests.support.old_code import starter_files
from tests.support.repos import git, make_repo, write_files

CODE = "def main(n):\n    return 42 // n\n"


@pytest.fixture
def repo(tmp_path, monkeypatch, database_url):
    monkeypatch.setenv("LIKEWISE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LIKEWISE_DATABASE_URL", database_url)
    monkeypatch.chdir(
        folder := make_repo(tmp_path / "repo", starter_files("python", "a.py", CODE, [{"call": "main", "args": [1]}]))
    )
    return folder


def doctor(**env):
    done = CliRunner().invoke(app, ["doctor", "--json"], env=env, catch_exceptions=False)
    report = json.loads(done.stdout)
    assert done.exit_code == (0 if report["ok"] else 1)
    return {check["name"]: f"{check['state']}: {check['detail']}" for check in report["checks"]} | {"ok": report["ok"]}


def test_a_complete_set_up_is_healthy(repo):
    with ModelServer(in_turn(finish())) as server:
        found = doctor(**server.env)
    assert found["ok"]
    assert found["model"] == "ok: scripted answers, and calls tools."
    assert found["config"] == "ok: likewise.toml is valid, with 1 task."
    assert found["old code"] == 'ok: It answers case c0 of main: {"output": 42}'
    assert "trial push" in found["repository"]
    assert git(repo, "branch", "--format=%(refname:short)") == "main"
    assert found["database"].endswith("the schema is up to date.")
    assert [asked.messages[-1]["role"] for asked in server.requests] == ["user", "tool"]


def test_a_role_s_endpoint_that_refuses_only_the_second_call_is_a_problem(repo):
    with ModelServer(in_turn(finish())) as server, ModelServer(in_turn(finish(), failure(400, "Bad turn"))) as other:
        found = doctor(**server.env, LIKEWISE_JUDGE_BASE_URL=other.url)["model"]
    assert found.startswith("problem: scripted (spec, coder) answers, and calls tools. scripted (judge): ")
    assert "Bad turn" in found


def test_each_problem_is_named_with_its_cure_and_hides_no_other(repo):
    write_files(repo, {"likewise.toml": (repo / "likewise.toml").read_text().replace("goal ", "gaol ")})
    with ModelServer(in_turn(failure(401, "Wrong key"))) as server:
        found = doctor(**server.env, LIKEWISE_DATABASE_URL="postgres:/me:secret", LIKEWISE_SANDBOX="off")
    assert not found["ok"]
    assert "Did you mean `goal`" in found["config"]
    assert found["model"].endswith("Check OPENAI_API_KEY.")
    assert "LIKEWISE_DATABASE_URL" in found["database"]
    assert "secret" not in found["database"]
    assert found["sandbox"].startswith("note: LIKEWISE_SANDBOX is `off`")


def test_missing_programs_are_named(repo, tmp_path):
    write_files(repo, {"likewise.toml": (repo / "likewise.toml").read_text().replace("python3", "cobol9")})
    assert "cobol9, which is not on PATH" in doctor()["config"]
    found = doctor(PATH=str(tmp_path), LIKEWISE_SANDBOX="required")
    assert found["git"].startswith("problem: git is not installed")
    assert found["sandbox"].startswith("problem: No sandbox")


def test_a_broken_cases_file_is_a_problem(repo):
    write_files(repo, {"cases/main.jsonl": "{oops"})
    assert doctor()["config"].startswith("problem: cases/main.jsonl")


def test_no_model_is_a_problem_only_for_a_config_that_needs_one(repo):
    assert doctor()["model"].startswith("problem: No model is set")
    (repo / "likewise.toml").unlink()
    found = doctor()
    assert found["ok"]
    assert "likewise init" in found["config"]


def test_the_database_is_left_as_it_was(repo, empty_database_url):
    assert "created at the next start" in doctor(LIKEWISE_DATABASE_URL=empty_database_url)["database"]
    with psycopg.connect(empty_database_url) as connection:
        assert not connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'public'").fetchall()


def test_a_wrong_setting_is_named(repo):
    assert "LIKEWISE_SANDBOX" in doctor(LIKEWISE_SANDBOX="maybe")["settings"]


def test_old_code_that_cannot_run_and_a_push_that_cannot_succeed_are_problems(repo):
    write_files(repo, {"a.py": "import not_installed\n"})
    git(repo, "commit", "-qam", "Break it")
    git(repo, "branch", "likewise")
    found = doctor()
    assert found["old code"].startswith("problem: It cannot run case c0 of main.")
    assert "not_installed" in found["old code"]
    assert found["repository"].startswith("problem: ")
    assert "LIKEWISE_BRANCH_PREFIX" in found["repository"]


def test_the_interpreter_of_a_shipped_kind_must_be_there_too(repo):
    config = 'goal = "x"\nsource = "a.py"\nwrite = "b.py"\n[verify]\ncases = "cases/main.jsonl"\n'
    sides = 'old = { call = "a.py:main" }\nnew = { call = "b.py:main", with = "python9" }\n'
    write_files(repo, {"likewise.toml": config + sides})
    assert "python9, which is not on PATH" in doctor()["config"]
