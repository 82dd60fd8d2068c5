import re
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts

from likewise.access.tokens import revoke_tokens
from likewise.cli.commands.console_command import sign_in_link
from likewise.notifications import notices
from likewise.reviews import reviews
from likewise.web.console.code_view import diff_files
from likewise.wiring import build_app
from tests.support.api import Api
from tests.support.engine import NO_MODEL, project


@pytest.fixture
def api(ctx):
    return Api(ctx)


def signed_in(api, *roles):
    client = api.client()
    client.post("/sign-in", data={"token": api.token("-".join(roles), *roles)})
    return client


def csrf_of(client):
    return re.search(r'name="csrf" value="(\w+)"', client.get("/").text)[1]


def test_every_page_needs_a_session_and_every_form_its_csrf_token_and_role(api, engine):
    review = engine.start(project(**NO_MODEL)).settle().review()
    ids = {"reviews": review.id, "tasks": review.task_id, "runs": review.run_id}
    needs = {
        "/": "approver",
        "/reviews/{id}": "approver",
        "/runs/{id}": "approver",
        "/start": "orchestrator",
        "/confirm": "oncall",
    }
    clients = {role: signed_in(api, role) for role in ("orchestrator", "approver", "oncall")}
    pages = [
        (method, route.path)
        for route in iter_route_contexts(build_app(engine.ctx).routes)
        for method in route.methods
        if route.endpoint.__module__.startswith("likewise.web.console")
        and not re.search("sign-|static|attach|console", route.path)
    ]
    assert {path for method, path in pages if method == "POST"} == set(needs)

    for method, route in pages:
        path = route.replace("{id}", ids.get(route.split("/")[1], ""))
        if route == "/confirm":
            path += "?action=freeze"
        assert api.client().request(method, path).status_code == 401
        for role, client in clients.items():
            if method == "GET":
                reply = client.get(path)
                assert reply.status_code == (403 if route == "/confirm" and role != "oncall" else 200)
                assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
            else:
                assert client.post(path, data={"csrf": "wrong"}).status_code == 403
                empty_form = client.post(path, data={"csrf": csrf_of(client)})
                assert empty_form.status_code in ((200, 409, 422) if role == needs[route] else (403,)), (path, role)
    assert engine.read(reviews.get, review.id).status == "open"


def test_token_of_an_application_cannot_sign_in(api):
    assert signed_in(api, "app").get("/").status_code == 401


def test_cookie_opens_no_api_route_and_ends_with_its_token(api, ctx):
    client = signed_in(api, "approver")
    assert (client.get("/").status_code, client.get("/v1/runs").status_code) == (200, 401)
    revoke_tokens(ctx, "approver", "test")
    assert client.get("/").status_code == 401


def test_link_works_once_and_leads_to_no_other_site(api, ctx):
    link = sign_in_link(ctx, "http://likewise", page="//elsewhere.test/")
    first = api.client().get(link)
    assert (first.status_code, first.headers["Location"]) == (303, "/")
    assert "HttpOnly" in first.headers["Set-Cookie"]
    assert api.client().get(link).status_code == 401


def test_link_in_a_notification_leads_through_sign_in_to_the_review(api, engine):
    review = engine.start(project(**NO_MODEL)).settle().review()
    notice = SimpleNamespace(kind="review_opened", run=review.run_id, task=review.task_id, data={"review": review.id})
    client = api.client()

    form = client.get(notices.link(notice, "http://likewise"), follow_redirects=True)
    action = re.search(r'action="(.+?)"', form.text)[1]
    page = client.post(action, data={"token": api.token("approver")}, follow_redirects=True)

    assert (form.status_code, page.status_code, page.url.path) == (401, 200, f"/reviews/{review.id}")


def test_first_of_two_approvers_is_told_that_one_more_is_needed(api, engine):
    review = engine.start(project(review={"approvals": {"medium": 2, "high": 2}}, **NO_MODEL)).settle().review()
    client = signed_in(api, "approver")
    sent = {"csrf": csrf_of(client), "digest": review.digest, "action": "approve"}
    page = client.post(f"/reviews/{review.id}", data=sent, follow_redirects=True).text
    assert "needs 1 more approval" in page
    assert 'value="approve"' not in page


def test_another_site_cannot_sign_someone_in(api):
    sent = {"token": api.token("approver")}
    assert api.client().post("/sign-in", data=sent, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


def test_eleventh_failed_sign_in_of_a_minute_is_refused(api):
    statuses = [api.client().post("/sign-in", data={"token": "lw_guess"}).status_code for _ in range(11)]
    assert statuses == [401] * 10 + [429]


def test_diff_shows_every_line_and_reveals_characters_that_reorder_text():
    diff = (
        "diff --git a/a b.py b/a b.py\n--- a/a b.py\n+++ b/a b.py\n@@ -4,2 +4,2 @@\n x = '''\n--- old\n+++ \u202e<i>\n"
    )
    [file] = diff_files(diff)
    assert file.path == "a b.py"
    assert [(line.kind, line.number, line.code.striptags()) for line in file.lines[1:]] == [
        ("same", 4, "x = '''"),
        ("removed", None, "-- old"),
        ("added", 5, "++ <U+202E><i>"),
    ]
