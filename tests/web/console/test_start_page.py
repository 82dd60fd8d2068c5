"""Starting a run from the console."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from likewise.access.identities import caller_for
from likewise.access.sessions import start_session
from likewise.cli.commands.console_command import sign_in_link
from likewise.runs import runs
from likewise.web.console.visits import COOKIE
from tests.support.api import Api, decide, refusal
from tests.support.browser import look, needs_chromium, open_page, press, serving
from tests.support.console_client import send, signed_in, text_of
from tests.support.engine import NO_MODEL, project
from tests.support.repos import commit, git, install_hook, make_repo


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", project(**NO_MODEL))


@pytest.fixture
def ada(ctx):
    return signed_in(Api(ctx), "ada", "orchestrator", "approver")


def estimate(client, repo, **typed):
    return send(client, client.get("/start"), action="estimate", repo=str(repo), **typed)


def started(ctx):
    with ctx.db.read() as tx:
        return runs.page(tx)


def with_settings(ctx, **changes):
    return Api(replace(ctx, settings=ctx.settings.model_copy(update=changes)))


def test_a_double_click_starts_one_run_from_the_estimated_commit_which_its_starter_cannot_approve(engine, ada, repo):
    estimated, refs = git(repo, "rev-parse", "HEAD"), git(repo, "for-each-ref")
    offer = estimate(ada, repo, ref="main")
    assert (started(engine.ctx), git(repo, "for-each-ref")) == ([], refs)
    assert estimated[:10] in text_of(offer, "estimate") and "you cannot approve" in text_of(offer, "estimate")
    commit(repo, {"notes.txt": "Later"})

    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: send(ada, offer, action="start"), range(2)))

    [engine.run] = started(engine.ctx)
    assert [reply.headers["Location"] for reply in replies] == [f"/runs/{engine.run.id}"] * 2
    assert (engine.run.base_commit, engine.run.base_branch) == (estimated, "refs/heads/main")
    assert refusal(decide(Api(engine.ctx).person("Ada"), engine.settle().review())) == (403, "own_work")


def test_what_was_not_estimated_is_not_started(ctx, ada, repo):
    git(repo, "tag", "v1")

    changed = send(ada, estimate(ada, repo), action="start", ref="v1")
    unestimated = send(ada, ada.get("/start"), action="start", repo=str(repo))

    assert "Nothing was started" in text_of(changed, "estimate")
    assert (unestimated.status_code, started(ctx)) == (200, [])
    send(ada, changed, action="start")
    [run] = started(ctx)
    assert run.ref == "v1"
    assert f"{run.id} is of this same repository and config" in text_of(estimate(ada, repo), "estimate")


def test_each_error_stands_beside_its_field_and_nothing_but_a_secret_is_lost(
    ctx, ada, repo, tmp_path, tmp_path_factory
):
    commit(repo, {"broken.toml": "goal = "})
    (tmp_path / "plain").mkdir()
    address = repo.as_uri()
    mistakes = [
        ("repo", "", "", "Name the repository"),
        ("repo", str(tmp_path / "none"), None, "There is no repository"),
        ("repo", str(tmp_path / "plain"), None, "git repository"),
        ("repo", str(tmp_path_factory.mktemp("unlisted")), None, "LIKEWISE_REPOS"),
        ("repo", address.replace("//", "//ada:hunter2@"), address, "held a login"),
        ("repo", f"{address}?token=hunter2", address, "has a query"),
        ("repo", address.replace("//", "//ada:hunter2/@"), "", "cannot be told from the rest"),
        ("ref", "nowhere", None, "no commit called"),
        ("ref", "x" * 1001, None, "1,000 bytes"),
        ("config", "../likewise.toml", None, "inside the repository"),
        ("config", "none/likewise.toml", None, "has no folder"),
        ("config", "none.toml", None, "There is no none.toml"),
        ("config", "broken.toml", None, "broken.toml"),
    ]
    for field, typed, kept, said in mistakes:
        form = {"repo": str(repo), "ref": "main", "config": "likewise.toml", field: typed}
        page = estimate(ada, **form)

        assert said in text_of(page, "error"), typed
        assert re.findall(r'describedby="error (\w+)-hint', page.text) == [field], typed
        if kept is not None:
            form[field] = kept
        assert dict(re.findall(r'name="(repo|ref|config)" value="([^"]*)"', page.text)) == form
        assert "hunter2" not in page.text

    install_hook(repo / ".git", "pre-receive", "exit 1")
    refused = send(ada, estimate(ada, repo), action="start")
    assert ("cannot be pushed to" in text_of(refused, "error"), started(ctx)) == (True, [])


def test_the_limit_on_repositories_holds_at_the_start_too(ctx, ada, repo, tmp_path):
    offer = estimate(ada, repo)
    narrower = with_settings(ctx, repos=[str(tmp_path / "other")]).client()
    narrower.cookies = ada.cookies

    assert (send(narrower, offer, action="start").status_code, started(ctx)) == (403, [])
    assert (
        "No repository is allowed yet"
        in signed_in(with_settings(ctx, repos=[]), "bo", "orchestrator").get("/start").text
    )


def test_a_group_or_ones_own_link_gives_the_role_and_others_are_told_how_to_get_it(ctx, repo):
    api = with_settings(ctx, oidc_issuer="the-provider", oidc_roles=["orchestrator=platform", "approver=tax"])

    def by_group(group):
        client = api.client()
        client.cookies[COOKIE] = start_session(ctx, caller_for(api.ctx, {"sub": group, "groups": [group]}))
        return client

    def by_link(name):
        client = api.client()
        client.get(sign_in_link(ctx, "http://likewise", name))
        return client

    for client in (by_group("platform"), by_link(None)):
        assert "Start the run" in estimate(client, repo).text
    for client in (by_group("tax"), by_link("a guest")):
        assert re.search("needs the role orchestrator.*LIKEWISE_OIDC_ROLES", text_of(client.get("/start")))
        assert estimate(client, repo).status_code == 403


@needs_chromium
@pytest.mark.slow
def test_a_run_is_estimated_before_any_model_call_and_then_watched(engine, model):
    engine.configure(prices=["scripted=3/15"])
    make_repo(engine.repo, project(limits={"run_usd": 20}))
    with serving(engine.ctx) as url, open_page(url) as page:
        page.goto(sign_in_link(engine.ctx, url, page="/runs"))
        page.get_by_role("link", name="Start a run").click()
        page.get_by_label("Repository").fill(str(engine.repo))
        page.get_by_label("Ref", exact=True).fill("mian")
        press(page, "Estimate")
        expect(page.locator("#error")).to_be_focused()
        look(page, "start-error")

        page.get_by_label("Ref", exact=True).fill("main")
        press(page, "Estimate")
        expect(page.locator("#estimate")).to_contain_text(re.compile(r"Roughly \$0\.\d\d to \$"))
        expect(page.locator("#estimate")).to_be_focused()
        look(page, "start-estimate")
        assert model.requests == []

        with page.expect_navigation():
            page.get_by_role("button", name="Start the run").dblclick()
        [engine.run] = started(engine.ctx)
        engine.settle()
        expect(page.locator("#trace")).to_contain_text("Waiting for a person: Release main")
