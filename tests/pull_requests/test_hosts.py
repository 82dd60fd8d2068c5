"""A run in a clone whose `origin` is on GitHub or GitLab. Git's own traffic goes to a bare repository."""

import pytest

from likewise.base.errors import BadInput, Fault
from likewise.infra.git.mirror import Mirror
from likewise.operations import steering
from likewise.pull_requests import hosts
from likewise.pull_requests.destination import Destination
from likewise.pull_requests.proposing import propose
from likewise.runs.drift.watching import look_for_reader
from likewise.threads import audit
from tests.support.api import Api
from tests.support.engine import NO_MODEL, NO_REVIEW, OLD, project
from tests.support.git_hosts import TOKEN, GitHub, GitLab
from tests.support.repos import commit, git, make_repo


@pytest.fixture(autouse=True)
def _no_git_settings_of_the_developer(monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("GIT_ASKPASS", "SSH_ASKPASS", "GIT_CONFIG_COUNT"):
        monkeypatch.delenv(name, raising=False)


def clone_of(host, engine, token=TOKEN, **config):
    """Gives the bare repository. The clone is on `develop`, which is not the host's default branch."""
    hosted = engine.repo.parent / "hosted.git"
    git(make_repo(engine.repo, project(**NO_MODEL, **config)), "branch", "-m", "develop")
    git(engine.repo, "clone", "-q", "--bare", ".", hosted)
    git(engine.repo, "remote", "add", "origin", host.url)
    git(engine.repo, "config", f"url.{hosted}.insteadOf", host.url)
    set_token(host, engine, token)
    return hosted


def set_token(host, engine, token):
    git(engine.repo, "config", f"credential.{host.site}.helper", f"!echo username=bot; echo password={token}; :")


@pytest.mark.slow
@pytest.mark.parametrize("kind", [GitHub, GitLab])
def test_a_run_has_one_pull_request_whatever_goes_wrong_on_the_way(kind, engine):
    with kind() as host, kind() as elsewhere, Api(engine.ctx).person("ci", "orchestrator") as client:
        hosted = clone_of(host, engine)
        run = engine.start().settle().run
        path = f"/v1/runs/{run.id}/pull-request"

        def refused(status, code, words):
            answer = client.post(path)
            assert (answer.status_code, answer.json().get("code")) == (status, code), answer.text
            assert (words in answer.json()["detail"], TOKEN in answer.text) == (True, False), answer.text

        refused(409, "nothing_landed", "has landed yet")
        commit(engine.repo, {"legacy/main.py": OLD + "# hotfix\n"})
        look_for_reader(engine.ctx.db, engine.ctx.settings, run.id)
        engine.approve(actor="ann").settle()
        assert "develop has changed the old code of main" in client.get(path).json()["body"]
        assert "`main`: `ann`." in client.get(path).json()["body"]
        assert Api(engine.ctx).person("bo", "approver").post(path).status_code == 403
        assert host.requests == []

        set_token(host, engine, "expired")
        refused(409, "host_refused", host.unauthorized)
        set_token(host, engine, TOKEN)
        host.faults["POST"] = [(403, {}, {"message": f"{TOKEN} lacks a scope"}), (307, {"Location": elsewhere.url}, {})]
        refused(409, "host_refused", "lacks a scope")
        refused(409, "host_refused", "may have moved")
        host.faults["POST"] = [host.rate_limited]
        with pytest.raises(Fault) as raised:
            propose(engine.ctx.db, engine.ctx.settings, run.id, "ci")
        assert (raised.value.passing, raised.value.retry_after_s) == (True, 90)
        host.faults["POST"] = ["lost"]
        refused(503, "git_fault", "does not answer")

        [pull] = host.pulls
        assert (pull["base"], pull["title"], pull["branch"]) == ("develop", "Port it", run.branch)
        assert git(hosted, "rev-parse", run.branch) == git(engine.repo, "rev-parse", run.branch)
        for _ in range(4):  # forks' branches of the same name push it to the third page
            host.add(run.branch, repo=99)
        pull |= {"title": "Mine", "body": f"Ann's note\r\n\r\n{pull['body']}\n\nBo's note"}
        git(engine.repo, "checkout", "-q", "--detach", run.branch)
        pushed = commit(engine.repo, {"port/main.py": "edited"})
        git(engine.repo, "push", "-q", "origin", f"HEAD:refs/heads/{run.branch}")
        answer = client.post(path).json()
        assert (answer["number"], answer["created"], len(host.pulls), pull["title"]) == (1, False, 5, "Mine")
        assert (pull["body"][:10], pull["body"][-9:], pull["body"].count("Goal:")) == ("Ann's note", "Bo's note", 1)
        assert f"People pushed to the branch, up to `{pushed[:10]}`" in pull["body"]

        for state in ("closed", "merged"):
            pull |= {"state": state, "body": "as it was"}
            assert (client.post(path).json()["state"], pull["body"], len(host.pulls)) == (state, "as it was", 5)
        assert client.get(path).json()["url"] == answer["url"]
        assert [entry.actor for entry in engine.read(audit.page) if entry.action == "pull_request.opened"] == ["ci"]
        assert elsewhere.requests == []


@pytest.mark.slow
def test_a_pull_request_that_fails_when_the_run_ends_is_a_stall_that_a_retry_clears(engine):
    with GitLab() as host:
        clone_of(host, engine, "expired", pull_request={"auto": True, "host": "gitlab", "base": "next"}, **NO_REVIEW)
        thread = engine.start().settle().thread(None)
        assert (engine.status(), thread.parked, "401 Unauthorized" in thread.fault_message) == ("done", True, True)

        set_token(host, engine, TOKEN)
        steering.retry_task(engine.ctx, engine.run.id, "oncall", "Renewed.")
        assert engine.settle().thread(None).finished

        [pull] = host.pulls
        assert (pull["base"], "is **done**" in pull["body"]) == ("next", True)
        assert [len(engine.events(None, kind)) for kind in ("run_finished", "pull_request")] == [1, 1]
        assert all(path.startswith(host.root) for _, path in host.requests)


@pytest.mark.parametrize(
    ("origin", "host", "api"),
    [
        ("git@github.com:acme/shop.git", hosts.GitHub, "https://api.github.com/repos/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop", hosts.GitHub, "https://api.github.com/repos/acme/shop"),
        ("https://x:y@github.com.test/acme/shop/", hosts.GitHub, "https://github.com.test/api/v3/repos/acme/shop"),
        ("git@lab.test:a/b/c.git", hosts.GitLab, "https://lab.test:8443/api/v4/projects/a%2Fb%2Fc"),
        ("http://tea.test/git/acme/shop.git", hosts.Gitea, "http://tea.test/git/api/v1/repos/acme/shop"),
    ],
)
def test_the_api_is_on_the_repositorys_own_host(origin, host, api, settings, tmp_path):
    git(make_repo(tmp_path / "repo", {}), "remote", "add", "origin", origin)
    allowed = settings.model_copy(update={"repos": ["https://lab.test.other/", "https://t@lab.test:8443/a/"]})
    found = Destination.of(Mirror.open(allowed, str(tmp_path / "repo")))
    assert host.api_url(found.site, found.path) == api


@pytest.mark.parametrize(
    "setting",
    [
        ("http.https://git.test/.extraHeader", "AUTHORIZATION: basic eDpzZWNyZXQ="),
        ("http.https://git.test/.extraHeader", "Authorization: Bearer secret"),
        ("url.https://secret@git.test/.insteadOf", "https://git.test/"),
        ("credential.https://git.test.helper", "!echo username=x; echo password=secret; :"),
    ],
)
def test_the_token_is_the_one_that_git_has_for_that_site_and_never_anothers(setting, tmp_path):
    repo = make_repo(tmp_path / "repo", {})
    git(repo, "config", *setting)
    git(repo, "remote", "add", "origin", "git@git.test:acme/shop.git")
    mirror = Mirror(tmp_path / "cache", str(repo))
    assert Destination.of(mirror).credential().secret == "secret"

    git(repo, "remote", "set-url", "origin", "https://other.test/acme/shop.git")
    with pytest.raises(BadInput, match=r"git has no token for https://other\.test"):
        Destination.of(mirror).credential()
