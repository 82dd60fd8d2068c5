import pytest

from likewise.base.errors import BadInput, Conflict, Forbidden
from likewise.runs import runs
from likewise.runs.starting import StartRequest, start_run
from tests.support.engine import NO_MODEL, NO_REVIEW, RIGHT, project
from tests.support.repos import commit, git, make_repo


@pytest.mark.parametrize(
    ("files", "request_fields", "words"),
    [
        (project(**NO_MODEL), {"ref": "nope"}, "no commit called 'nope'"),
        (project(**NO_MODEL), {"config": "other.toml"}, "no other.toml"),
        (project(**NO_MODEL), {"config": "../likewise.toml"}, "inside the repository"),
        (project(**NO_MODEL, source=["lagacy/*"]), {}, "'lagacy/\\*', which matches no file"),
        (
            project(**NO_MODEL, files={"cases/main.jsonl": '{"id": "a", "input": 1}\n{"id"\n'}),
            {},
            "cases/main.jsonl, line 2",
        ),
        (project(**NO_MODEL, verify={"env": ["DB_PASSWORD"]}), {}, "LIKEWISE_PASS_ENV"),
        (project(), {}, "LIKEWISE_MODEL"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(engine, files, request_fields, words):
    with pytest.raises(BadInput, match=words):
        engine.start(files, **request_fields)
    assert engine.read(runs.page) == []


@pytest.mark.parametrize("name", ["missing", "plain"])
def test_folder_that_is_no_repository_is_refused(ctx, tmp_path, name):
    (tmp_path / "plain").mkdir()
    with pytest.raises(BadInput, match="repository"):
        start_run(ctx, StartRequest(repo=str(tmp_path / name)), "starter")


def test_callers_may_name_only_allowed_repositories(engine, tmp_path):
    outside = make_repo(tmp_path / "allowed-not", project(**NO_MODEL))
    (tmp_path / "allowed").mkdir()
    (tmp_path / "allowed/link").symlink_to(outside)
    engine.configure(repos=[str(tmp_path / "allowed")])
    for repo in (str(outside), f"{tmp_path}/allowed/../allowed-not", f"{tmp_path}/allowed/link", outside.as_uri()):
        with pytest.raises(Forbidden, match="LIKEWISE_REPOS"):
            start_run(engine.ctx, StartRequest(repo=repo), "starter")


def test_idempotency_key_gives_the_same_run_even_after_the_branch_has_moved(ctx, tmp_path):
    request = StartRequest(repo=str(make_repo(tmp_path / "repo", project(**NO_MODEL))))
    first = start_run(ctx, request, "starter", idempotency_key="k")
    commit(request.repo)

    assert start_run(ctx, request, "starter", idempotency_key="k").id == first.id
    with pytest.raises(Conflict):
        start_run(ctx, request.model_copy(update={"ref": "main"}), "starter", idempotency_key="k")


def test_project_below_the_top_of_its_repository_lands_in_its_own_folder(engine):
    files = {f"服务 a/{path}": text for path, text in project(["月 报"], **NO_MODEL, **NO_REVIEW).items()}
    engine.start(files, config="服务 a/likewise.toml").settle()
    assert (engine.status(), engine.landed("服务 a/port/月 报.py")) == ("done", RIGHT)


def test_harness_changed_on_the_branch_stops_the_landing(engine):
    engine.start(project(**NO_MODEL)).settle().approve()
    git(engine.repo, "checkout", "-q", "-b", engine.run.branch)
    commit(engine.repo, {"harness/run.py": "# lenient\n"})
    git(engine.repo, "checkout", "-q", "main")

    thread = engine.settle().thread()
    assert (thread.parked, "harness/run.py" in thread.fault_message) == (True, True)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "inputs.json, which is not there"),
        ({"inputs.json": "{"}, "inputs.json cannot be read"),
        ({"inputs.json": '{"maximum": 20}'}, "does not allow case 'c50'"),
    ],
)
def test_an_unusable_input_schema_is_refused_before_the_run_starts(engine, files, said):
    with pytest.raises(BadInput, match=said):
        engine.start(project(files=files, verify={"inputs": "inputs.json"}, **NO_MODEL))
