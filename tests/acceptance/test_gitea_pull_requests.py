"""`likewise pr` on a real host."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from likewise.pull_requests.proposing import propose
from tests.support.engine import NO_MODEL, NO_REVIEW, project, wait_for
from tests.support.gitea import USER, shared_gitea
from tests.support.repos import git, make_repo

pytestmark = pytest.mark.slow


def test_a_clones_run_gets_one_pull_request_through_a_crash_until_it_is_merged(engine, processes):
    gitea = shared_gitea()
    goal = f"Port it <img src=x> for @{USER}, fixes #1"
    path = gitea.api_path(gitea.publish(make_repo(engine.repo, project(["a", "b"], goal=goal, **NO_MODEL))))
    gitea.api.post(f"{path}/issues", json={"title": "Stays open"}).raise_for_status()
    run = engine.start().settle().approve("a", actor="ann").settle().run

    assert processes.run("pr", run.id, expect=None, LIKEWISE_FAULT_POINTS="after.pull_request").returncode == -9
    [first] = gitea.api.get(f"{path}/pulls").json()
    assert "`b` is paused, and none of its work" in first["body"]

    engine.approve("b", actor="bo").settle()
    assert processes.run("pr", run.id).stdout == f"Updated {first['html_url']}\n"
    [pull] = gitea.api.get(f"{path}/pulls").json()
    assert pull["body"] + "\n" == processes.run("pr", run.id, "--print").stdout
    assert "- `a`: `ann`.\n- `b`: `bo`." in pull["body"]
    assert (pull["base"]["ref"], pull["head"]["sha"]) == ("main", git(engine.repo, "rev-parse", run.branch))
    page = gitea.api.post("/markdown", json={"Text": pull["body"], "Mode": "comment", "Context": path[6:]}).text
    assert ("&lt;img src=x&gt;" in page, re.findall("<img|/issues/1|mention", page)) == (True, [])

    merge = {"Do": "merge", "delete_branch_after_merge": True}
    wait_for(lambda: gitea.api.post(f"{path}/pulls/{pull['number']}/merge", json=merge).is_success)
    assert propose(engine.ctx.db, engine.ctx.settings, run.id, "ci").state == "merged"
    assert gitea.api.get(f"{path}/issues/1").json()["state"] == "open"
    assert [branch["name"] for branch in gitea.api.get(f"{path}/branches").json()] == ["main"]


def test_callers_at_once_open_one_pull_request(engine, tmp_path):
    gitea = shared_gitea()
    engine.repo = gitea.publish(make_repo(tmp_path / "clone", project(**NO_MODEL, **NO_REVIEW)))
    engine.configure(repos=[gitea.with_token(gitea.url)])
    run = engine.start().settle().run

    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: propose(engine.ctx.db, engine.ctx.settings, run.id, "ci"), range(3)))

    assert sorted(answer.created for answer in answers) == [False, False, True]
    assert len(gitea.api.get(f"{gitea.api_path(engine.repo)}/pulls").json()) == 1
