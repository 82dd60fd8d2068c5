"""What every page does: keep what was typed, send a form once, and say when it has stopped updating."""

import pytest
from playwright.sync_api import expect

from likewise.access.tokens import create_token, revoke_tokens
from likewise.threads import audit
from tests.support.api import Api
from tests.support.browser import look, needs_chromium, open_page, press, serving
from tests.support.engine import NO_MODEL, project

REASON = "Checked with <b>finance</b>.\n金额一致"


def sign_in(page, ctx, name):
    page.get_by_label("Token").fill(create_token(ctx, name, ["approver"], "test")[1])
    press(page, "Sign in")


@needs_chromium
@pytest.mark.slow
def test_typed_text_outlasts_a_reload_and_a_session_and_is_forgotten_once_it_is_taken(engine):
    review = engine.start(project(**NO_MODEL)).settle().review()
    with serving(engine.ctx) as url, open_page(url) as page:
        page.goto(f"/reviews/{review.id}")
        sign_in(page, engine.ctx, "first")
        reason = page.locator("textarea[name=reason]")
        reason.fill(REASON)
        page.reload()
        expect(reason).to_have_value(REASON)

        revoke_tokens(engine.ctx, "first", "test")
        press(page, "Approve")
        expect(page.get_by_role("alert")).to_contain_text("Your session has ended, so nothing was done")
        expect(page.get_by_label("What you sent")).to_contain_text(REASON)
        look(page, "session-ended")

        sign_in(page, engine.ctx, "second")
        expect(reason).to_have_value("")
        revoke_tokens(engine.ctx, "second", "test")
        page.reload()
        sign_in(page, engine.ctx, "first")
        expect(reason).to_have_value(REASON)
        expect(page.locator("#restored")).to_be_visible()

        posts = []
        page.on("request", lambda request: posts.append(request) if request.method == "POST" else None)
        with page.expect_navigation():
            page.get_by_role("button", name="Approve", exact=True).dblclick()
        page.wait_for_load_state()
        assert (len(posts), page.evaluate("sessionStorage.length")) == (1, 0)
    assert [entry.reason for entry in engine.read(audit.page) if entry.action == "review.approved"] == [REASON]


@needs_chromium
@pytest.mark.slow
def test_page_that_cannot_update_says_why_and_since_when(engine):
    with serving(engine.ctx) as url, open_page(url) as page:
        page.goto("/stalled")
        sign_in(page, engine.ctx, "first")
        banner = page.locator("#stale")
        page.route("**/stalled", lambda route: route.abort())
        expect(banner.get_by_text("The server does not answer")).to_be_visible()
        assert banner.locator("time").text_content() == page.locator("#read-at time").text_content()
        look(page, "stale")

        page.unroute("**/stalled")
        expect(banner).to_be_hidden()
        revoke_tokens(engine.ctx, "first", "test")
        expect(banner.get_by_text("Your session has ended")).to_be_visible()


def test_form_of_an_earlier_session_is_refused_and_given_back(ctx):
    api = Api(ctx)
    client = api.client()
    client.post("/sign-in", data={"token": api.token("oncall")})
    reply = client.post("/confirm?action=freeze", data={"csrf": "of-another-session", "reason": "New <key>."})
    assert reply.status_code == 403
    assert "New &lt;key&gt;." in reply.text
    assert 'href="/confirm?action=freeze">Go back' in reply.text
